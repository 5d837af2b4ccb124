//! One piece of advice, with its evidence and the command that takes it.

use super::Removal;
use crate::{
    clients::Switch,
    model::{ClientId, Money},
    time::{Time, Window},
    usage::{Filter, Period, server_config::Origin},
};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};
use strum::VariantNames;

pub const DEFAULT_PERIOD: Period = Period::Month;

/// The kinds that `apply` takes.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
    VariantNames,
    schemars::JsonSchema,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
#[schemars(description = "")]
pub enum Kind {
    UnusedMcpServer,
    UnusedTool,
    UnusedPlugin,
    UnusedSkill,
    UnusedAgent,
    DuplicateInstructions,
    DeferTools,
    CacheTtl,
    CompactWindow,
}

/// `KIND:TARGET`, split at the first colon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(description = "")]
pub struct Request {
    pub kind: Kind,
    pub target: String,
}

impl FromStr for Request {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once(':')
            .filter(|(_, target)| !target.is_empty());
        let request = parts.and_then(|(kind, target)| {
            Some(Self {
                kind: kind.parse().ok()?,
                target: target.to_owned(),
            })
        });
        request.ok_or_else(|| {
            format!(
                "expected KIND:TARGET, where KIND is one of {}",
                Kind::VARIANTS.join(", ")
            )
        })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", <&str>::from(self.kind), self.target)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    High,
    Medium,
    #[default]
    Low,
}

impl Severity {
    /// By a saving's share of the bill.
    pub fn of(share: Option<f64>) -> Self {
        match share.unwrap_or(0.0) {
            0.05.. => Self::High,
            0.01.. => Self::Medium,
            _ => Self::Low,
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    Measured,
    Estimated,
    #[default]
    Modelled,
}

#[derive(Clone, Default, Serialize)]
pub struct Advice {
    /// A `Kind`, a kind that has no edit, or a waste rule.
    pub kind: &'static str,
    pub target: String,
    pub client: ClientId,
    /// The one project that it is for; `None` for all.
    pub project: Option<String>,
    /// What to do, in a few words.
    pub title: String,
    /// What the window would have cost less, net of what the change costs.
    pub saving_usd: Option<Money>,
    /// Whether that leaves out calls or requests whose cost is unknown.
    pub is_saving_partial: bool,
    /// Of the window's bill.
    pub share: Option<f64>,
    pub severity: Severity,
    pub basis: Basis,
    /// What it takes off the first prompt of a session that has it.
    pub tokens_per_start: Option<u64>,
    pub evidence: String,
    /// What the saving rests on.
    pub assumption: String,
    /// What the person gives up.
    pub trade_off: Option<String>,
    /// The dry run of taking it; `None` where `apply` cannot.
    pub apply_command: Option<String>,
    /// How to take it by hand.
    pub switch_off: String,
    /// What its target cost in the window.
    pub cost_usd: Option<Money>,
    pub origin: Option<Origin>,
    pub window: Window,
    /// The fresh sessions that carried it, and the first and last of them.
    pub startups: Option<u64>,
    pub first: Option<Time>,
    pub last: Option<Time>,
    /// For a tool: its server.
    #[serde(skip)]
    pub server: Option<String>,
    #[serde(skip)]
    pub change: Change,
    /// Why the evidence does not support it.
    #[serde(skip)]
    pub doubt: Option<String>,
    /// How the client makes the change, or why it cannot. `None` for a change of habit.
    #[serde(skip)]
    pub switch: Option<Result<Switch, String>>,
    /// What a deletion would do to its file.
    #[serde(skip)]
    pub diff: Option<String>,
}

/// What taking a piece of advice would have done to the logged requests.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    #[default]
    Unknown,
    Block(Removal),
    /// Tokens off calls, each with its thread and position.
    Calls(Vec<(i64, i64, u64)>),
    Setting(Setting),
}

impl Advice {
    pub fn is(&self, kind: Kind) -> bool {
        self.kind == <&str>::from(kind)
    }

    pub(super) fn with_switch(self, switch: Result<Switch, String>) -> Self {
        let Ok(Switch {
            step, trade_off, ..
        }) = switch.clone()
        else {
            return Self {
                switch: Some(switch),
                ..self
            };
        };
        Self {
            switch_off: step,
            trade_off: trade_off.or(self.trade_off),
            switch: Some(switch),
            ..self
        }
    }

    /// The one reason why it is not advised, if it is not.
    pub fn refusal(&self) -> Option<&str> {
        match &self.switch {
            Some(Err(reason)) => Some(reason),
            Some(Ok(switch)) => switch.objection.as_deref().or(self.doubt.as_deref()),
            None => self.doubt.as_deref(),
        }
    }

    pub fn has_edits(&self) -> bool {
        matches!(self.switch, Some(Ok(Switch { edits: Ok(_), .. })))
    }

    /// Whether `apply --all` takes it.
    pub fn is_free(&self) -> bool {
        self.refusal().is_none() && self.has_edits() && self.trade_off.is_none()
    }

    pub(super) fn command(&self, filter: &Filter, names_client: bool) -> Option<String> {
        let project = self
            .project
            .clone()
            .filter(|_| self.is(Kind::UnusedMcpServer));
        let flags = vec![
            ("--project", project),
            ("--client", names_client.then(|| self.client.to_string())),
        ];
        self.has_edits()
            .then(|| apply_command(format!("{}:{}", self.kind, self.target), flags, filter))
    }
}

/// The `apply` command line. It names the window unless that is the default, since `apply` takes
/// only current advice.
pub fn apply_command(
    what: String,
    mut flags: Vec<(&str, Option<String>)>,
    filter: &Filter,
) -> String {
    match filter.window {
        window if window == DEFAULT_PERIOD.window(filter.now) => {}
        Window {
            since: None,
            until: None,
        } => flags.push(("--period", Some("all".to_owned()))),
        Window { since, until } => {
            flags.push(("--since", since.map(|time| bound(time, time))));
            flags.push(("--until", until.map(|time| bound(time, time.plus_ms(-1)))));
        }
    }
    let flags = flags
        .iter()
        .filter_map(|(name, value)| Some([*name, value.as_deref()?]))
        .flatten();
    shlex::try_join(["mcp-usage", "apply", &what].into_iter().chain(flags)).unwrap_or_default()
}

/// An end of a window as people type it: at midnight, the day of the moment `inside` it.
fn bound(time: Time, inside: Time) -> String {
    match time.local_day().start() == time {
        true => inside.local_day().to_string(),
        false => time.to_string(),
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    CacheLife { is_long: bool, of_subagents: bool },
    CompactAbove(u64),
    CompactBeforePause,
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
