//! What to do about it: servers that are never called, and the top findings.

use super::Paths;
use crate::{
    advice::{
        startup::{Kind, Startup, SwitchOff},
        waste,
    },
    render::{
        page::Cell,
        units,
        views::{
            optimize::{cost, subject, worth},
            report::{loaded_in, never_called},
        },
    },
    usage::report::{Record, Report},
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
            name: record.label(),
            origin: record.origin.map(|origin| origin.to_string()),
            loaded: loaded_in(record),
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
        advice.find(|one| one.kind == Kind::UnusedMcpServer && one.target == *record.server);
    if let Some(apply) = advice.and_then(|one| paths.text(one.apply_command.clone()?)) {
        return (None, Some(apply));
    }
    let ways = SwitchOff::of(record);
    if ways.is_empty() {
        return (Some("Part of the client.".to_owned()), None);
    }
    let command = ways.iter().find_map(|way| way.command.clone());
    let or = command.as_ref().map(|_| "Or remove it for good:");
    let steps: Vec<_> = ways.iter().map(|way| &*way.step).chain(or).collect();
    (Some(steps.join(" ")), command)
}

pub struct Finding {
    pub severity: String,
    pub title: String,
    /// `12 times · 40.1k tokens · $1.20`
    pub extent: String,
    pub description: String,
    pub advice: String,
    pub example: Option<String>,
    /// In dollars, and in tokens with their basis.
    pub saving: Option<(Cell, String)>,
}

pub fn finding(finding: &waste::Finding, paths: &Paths) -> Finding {
    let waste = finding.waste;
    let saving = waste
        .saving_tokens
        .filter(|&tokens| tokens > 0)
        .zip(finding.basis)
        .map(|(tokens, basis)| {
            let tokens = format!("{} tokens to save, {basis}", units::tokens(tokens));
            (worth(&waste), tokens)
        });
    Finding {
        severity: finding.severity.to_string(),
        title: finding.rule.replace('-', " ").replace("mcp", "MCP"),
        extent: format!(
            "{} · {} tokens · {}",
            units::counted(waste.occurrences, "time"),
            units::tokens(waste.current_tokens),
            cost(&waste)
        ),
        description: finding.description.clone(),
        advice: finding.advice.clone(),
        example: (finding.examples.first()).and_then(|example| paths.text(subject(example).short)),
        saving,
    }
}
