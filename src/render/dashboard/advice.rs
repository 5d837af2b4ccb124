//! What to do about it: servers that are never called, and the top findings.

use super::Paths;
use crate::{
    advice::{Advice, Kind, waste},
    render::{
        page::Cell,
        units,
        views::{
            report::{loaded_in, never_called},
            waste::{cost, subject, worth},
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

pub fn idle(report: &Report, advice: &[Advice], paths: &Paths) -> Vec<Idle> {
    let idle = |record: &Record| {
        let (step, command) = way_off(record, advice, paths);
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

fn way_off(record: &Record, advice: &[Advice], paths: &Paths) -> (Option<String>, Option<String>) {
    if record.disabled_everywhere == Some(true) {
        return (Some("Already off.".to_owned()), None);
    }
    let advice = advice
        .iter()
        .find(|one| one.is(Kind::UnusedMcpServer) && one.target == *record.server);
    match advice.map(|one| {
        (
            one.apply_command
                .clone()
                .and_then(|command| paths.text(command)),
            one,
        )
    }) {
        Some((Some(command), _)) => (None, Some(command)),
        Some((None, one)) => (paths.text(one.switch_off.clone()), None),
        None => (
            record
                .verdict_reason
                .clone()
                .and_then(|reason| paths.text(reason)),
            None,
        ),
    }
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
