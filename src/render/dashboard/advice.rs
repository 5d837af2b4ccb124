//! What to do about it: servers that are never called, and the top findings.

use super::Paths;
use crate::{
    analysis::{
        servers::{Record, Report},
        startup::{Kind, Startup, SwitchOff, switch_off},
    },
    render::{page::Cell, units, views::report::never_called},
};

pub struct Idle {
    pub name: String,
    pub origin: Option<String>,
    pub loaded: Cell,
    pub tokens: Cell,
    pub cost: Cell,
    /// How to switch it off, in words, as a command, or both.
    pub step: Option<String>,
    pub command: Option<String>,
}

pub fn idle(report: &Report, startup: &Startup, paths: &Paths) -> Vec<Idle> {
    let idle = |record: &Record| {
        let (step, command) = way_off(record, startup, paths);
        Idle {
            name: record.label().to_owned(),
            origin: record.origin.map(|origin| origin.to_string()),
            loaded: match record.loaded_sessions.unwrap_or(0) {
                0 => "not seen".into(),
                sessions => units::counted(sessions, "session").into(),
            },
            tokens: units::tokens(record.startup_tokens),
            cost: units::usd(record.startup_cost_usd),
            step,
            command,
        }
    };
    never_called(report).into_iter().map(idle).collect()
}

fn way_off(record: &Record, startup: &Startup, paths: &Paths) -> (Option<String>, Option<String>) {
    if record.disabled_everywhere == Some(true) {
        return (Some("Already off.".to_owned()), None);
    }
    // `apply` can be undone, so it is the better way wherever the evidence allows it.
    let mut advice = startup.recommendations.iter();
    let advice =
        advice.find(|one| one.kind == Kind::UnusedMcpServer && one.target == record.server);
    if let Some(apply) = advice.and_then(|one| paths.text(one.apply_command.clone()?)) {
        return (None, Some(apply));
    }
    match switch_off(&record.server, record.name.as_deref(), record.origin) {
        Some(SwitchOff {
            step,
            command: None,
        }) => (Some(step), None),
        Some(SwitchOff { step, command }) => {
            (Some(format!("{step} Or remove it for good:")), command)
        }
        None => (Some("Part of the client.".to_owned()), None),
    }
}
