//! One piece of advice, with its evidence and the command that acts on it.

use super::{DEFAULT_PERIOD, blocks::Tally};
use crate::{
    clients::claude::Switch,
    model::Edit,
    time::{DAY_MS, Time, Window},
    usage::{Filter, report::Origin},
};
use serde::Serialize;

/// Advice needs this many fresh sessions, over this many days.
pub const MIN_STARTS: u64 = 20;
pub const MIN_DAYS: i64 = 7;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::EnumString,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Kind {
    UnusedMcpServer,
    UnusedSkill,
    DuplicateInstructions,
}

#[derive(Serialize)]
pub struct Recommendation {
    pub kind: Kind,
    /// A server's reported name, a skill, or a file.
    pub target: String,
    /// The one project that it is for; `None` for all.
    pub project: Option<String>,
    pub origin: Option<Origin>,
    pub evidence: String,
    pub window: Window,
    /// The fresh sessions that carried it, and the first and last of them.
    pub startups: u64,
    pub first: Time,
    pub last: Time,
    /// Estimated.
    pub tokens_per_start: u64,
    /// Modelled: its share of the block's cost in the window.
    pub cost_usd: Option<f64>,
    /// How to switch it off by hand.
    pub switch_off: String,
    /// The dry run of doing so; `None` where `apply` cannot.
    pub apply_command: Option<String>,
    #[serde(skip)]
    pub remedy: Remedy,
}

pub enum Remedy {
    /// One for each of a server's names.
    Switches(Vec<Switch>),
    Deletion {
        edit: Edit,
        diff: String,
        effect: String,
    },
    /// Why it has to be done by hand.
    Manual(&'static str),
}

/// A recommendation that has yet to be weighed against the sessions that carried its target.
pub struct Draft<'a> {
    pub kind: Kind,
    pub target: &'a str,
    pub project: Option<&'a str>,
    pub origin: Option<Origin>,
    /// What is wrong with it: "never used".
    pub fault: &'a str,
    pub switch_off: String,
    pub remedy: Remedy,
}

impl Draft<'_> {
    /// `None` unless the target has been carried for long enough.
    pub fn backed_by(self, tally: &Tally, filter: &Filter) -> Option<Recommendation> {
        let ((first, last), startups) = (tally.span?, tally.starts);
        let days = (last - first) / DAY_MS;
        if startups < MIN_STARTS || days < MIN_DAYS {
            return None;
        }
        Some(Recommendation {
            kind: self.kind,
            target: self.target.to_owned(),
            project: self.project.map(str::to_owned),
            origin: self.origin,
            evidence: format!(
                "in {startups} startups over {days} days, and {}",
                self.fault
            ),
            window: filter.window,
            startups,
            first,
            last,
            tokens_per_start: tally.tokens_per_start()?,
            cost_usd: tally.cost.get(),
            apply_command: self.command(filter),
            switch_off: self.switch_off,
            remedy: self.remedy,
        })
    }

    /// It names the window unless that is the default, since `apply` takes only current advice.
    fn command(&self, filter: &Filter) -> Option<String> {
        if let Remedy::Manual(_) = self.remedy {
            return None;
        }
        let request = format!("{}:{}", self.kind, self.target);
        let mut words = vec!["mcp-usage".to_owned(), "apply".to_owned(), request];
        let mut flag = |name: &str, value: Option<String>| {
            words.extend(value.into_iter().flat_map(|value| [name.to_owned(), value]))
        };
        let project = self.project.filter(|_| self.kind == Kind::UnusedMcpServer);
        flag("--project", project.map(str::to_owned));
        match filter.window {
            window if window == DEFAULT_PERIOD.window(filter.now) => {}
            Window {
                since: None,
                until: None,
            } => flag("--period", Some("all".to_owned())),
            Window { since, until } => {
                flag("--since", since.map(|time| bound(time, time)));
                flag("--until", until.map(|time| bound(time, time.plus_ms(-1))));
            }
        }
        shlex::try_join(words.iter().map(String::as_str)).ok()
    }
}

/// An end of a window as people type it: at midnight, the day of the moment `inside` it.
fn bound(time: Time, inside: Time) -> String {
    match time.local_day().start() == time {
        true => inside.local_day().to_string(),
        false => time.to_string(),
    }
}
