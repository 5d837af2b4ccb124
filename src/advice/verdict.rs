//! One word on each server, from the same evidence as the advice.

use super::{
    Advice, DEFAULT_PERIOD, Kind, evidence::Corpus, item::counted, servers, unused, uses::Uses,
    waste,
};
use crate::{
    clients::{self, Subject},
    settings::Settings,
    time::Window,
    usage::{
        Filter, History, ServerName, ServerNames,
        blocks::Blocks,
        report::{Record, Report, SuggestedAlias, Verdict},
    },
};
use anyhow::Result;
use foldhash::HashMap;
use std::collections::BTreeSet;

/// A verdict, unless there is too little evidence for one, and the reason.
type Judgement = (Option<Verdict>, String);

/// What the advice knows of one server.
struct Case {
    candidates: Vec<Advice>,
    /// How it is known to be wanted.
    sign_of_use: Option<&'static str>,
    /// Another name under which it seems to be used.
    used_twin: Option<ServerName>,
}

/// What the advice knows of all servers.
pub struct Judge {
    /// By server.
    candidates: HashMap<String, Vec<Advice>>,
    /// One for each client.
    uses: Vec<Uses>,
    names: ServerNames,
}

/// The servers that look like `server`, where one of the two goes by a UUID and so cannot be told from the other.
fn twins<'a>(aliases: &'a [SuggestedAlias], server: &'a str) -> impl Iterator<Item = &'a String> {
    let groups = aliases
        .iter()
        .filter(move |alias| alias.servers.iter().any(|id| id == server));
    groups
        .flat_map(|alias| &alias.servers)
        .filter(move |twin| clients::is_uuid(server) || clients::is_uuid(twin))
}

impl Judge {
    /// `blocks` must have been loaded with `filter`. A window shorter than the default for advice
    /// could never hold enough evidence, so it is widened to that.
    pub fn load(
        history: &History,
        filter: &Filter,
        settings: &Settings,
        blocks: &Blocks,
    ) -> Result<Self> {
        let usual = DEFAULT_PERIOD.window(filter.now.min(filter.window.end()));
        let widened = Filter {
            now: filter.now,
            window: Window {
                since: filter.window.since.min(usual.since),
                ..filter.window
            },
            client: filter.client.clone(),
            machine: filter.machine.clone(),
            only_mcp: true,
            ..Filter::default()
        };
        let blocks = match widened == filter.whole().mcp_only() {
            true => blocks.clone(),
            false => Blocks::load(history, &widened)?,
        };
        let mut judge = Self {
            candidates: HashMap::default(),
            uses: Vec::new(),
            names: history.server_names()?,
        };
        for evidence in Corpus::new(blocks, widened).evidence(history, settings)? {
            let candidates = servers::candidates(&evidence, None).into_iter();
            for candidate in candidates.chain(unused::tools(&evidence, &[])) {
                if let Some(server) = candidate.server.clone() {
                    judge.candidates.entry(server).or_default().push(candidate);
                }
            }
            judge.uses.push(evidence.uses);
        }
        Ok(judge)
    }

    pub fn add_verdicts(mut self, report: &mut Report) {
        for server in &mut report.unavailable {
            server.verdict = Some(Verdict::Fix);
            server.verdict_reason =
                connection_trouble(server.failed_sessions, server.needs_auth_sessions);
        }
        let sign = |server: &str| {
            self.uses
                .iter()
                .find_map(|uses| uses.of(Subject::Server, server))
        };
        for group in report.records.chunk_by_mut(|a, b| a.server == b.server) {
            if let [server, tools @ ..] = group {
                let used_twin = twins(&report.suggested_aliases, &server.server)
                    .find(|twin| sign(twin).is_some());
                let case = Case {
                    candidates: self.candidates.remove(&*server.server).unwrap_or_default(),
                    sign_of_use: sign(&server.server),
                    used_twin: used_twin.map(|twin| self.names.of(twin)),
                };
                let (verdict, reason) = case.judge(server, tools);
                (server.verdict, server.verdict_reason) = (verdict, Some(reason));
            }
        }
    }
}

impl Case {
    fn judge(&self, server: &Record, tools: &[Record]) -> Judgement {
        if server.disabled_everywhere == Some(true) {
            return (None, "already off".to_owned());
        }
        let unconnected = connection_trouble(
            server.failed_sessions.unwrap_or(0),
            server.needs_auth_sessions.unwrap_or(0),
        );
        let fault = unconnected.clone().filter(|_| server.is_down);
        if let Some(fault) = fault.or_else(|| failing_calls(server, tools)) {
            return (Some(Verdict::Fix), fault);
        }
        let use_seen = match self.sign_of_use {
            _ if server.sessions > 0 => {
                format!("called in {}", counted(server.sessions, "session"))
            }
            Some("it was called") => "called elsewhere or earlier".to_owned(),
            Some(sign) => sign.to_owned(),
            None => {
                let (verdict, reason) = self.unused(server.loaded_sessions.is_some());
                let trouble = unconnected.map(|trouble| format!("; {trouble}"));
                return (verdict, reason + &trouble.unwrap_or_default());
            }
        };
        (self.unused_tools().or_else(|| self.idle_places()))
            .unwrap_or((Some(Verdict::Keep), use_seen))
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Advice> {
        self.candidates.iter().filter(move |one| one.is(kind))
    }

    fn sound(&self, kind: Kind) -> impl Iterator<Item = &Advice> {
        self.of_kind(kind).filter(|one| one.doubt.is_none())
    }

    /// For a server with no sign of use.
    fn unused(&self, are_loads_logged: bool) -> Judgement {
        if let Some(twin) = &self.used_twin {
            return (None, format!("probably called as {twin}"));
        }
        let startups: u64 = self
            .sound(Kind::UnusedMcpServer)
            .filter_map(|one| one.startups)
            .sum();
        if startups > 0 {
            return (
                Some(Verdict::Drop),
                format!("unused in {startups} startups"),
            );
        }
        let best_known = (self.of_kind(Kind::UnusedMcpServer))
            .filter(|one| one.startups > Some(0))
            .max_by_key(|one| (one.startups, one.project.is_some()));
        let doubt = best_known.and_then(|one| one.doubt.as_deref());
        let no_startups = match are_loads_logged {
            true => "in no startup yet",
            false => "no session since its config changed",
        };
        (None, doubt.map_or(no_startups.to_owned(), clause))
    }

    /// Only a tool whose schema is sent costs enough to be worth hiding.
    fn unused_tools(&self) -> Option<Judgement> {
        let sent = BTreeSet::from_iter(self.of_kind(Kind::UnusedTool).map(|one| &one.target)).len();
        let idle = BTreeSet::from_iter(self.sound(Kind::UnusedTool).map(|one| &one.target)).len();
        (idle * 2 > sent).then(|| {
            (
                Some(Verdict::Trim),
                format!("{idle} of {sent} tools unused"),
            )
        })
    }

    fn idle_places(&self) -> Option<Judgement> {
        let idle = || self.sound(Kind::UnusedMcpServer);
        let projects = BTreeSet::from_iter(idle().filter_map(|one| one.project.as_deref()));
        let clients = idle().filter(|one| one.project.is_none());
        let mut places = Vec::from_iter(clients.map(|one| clients::label(&one.client).to_owned()));
        places.extend((!projects.is_empty()).then(|| counted(projects.len() as u64, "project")));
        (!places.is_empty()).then(|| {
            (
                Some(Verdict::Scope),
                format!("idle in {}", places.join(" and ")),
            )
        })
    }
}

pub fn connection_trouble(failed: u64, needs_auth: u64) -> Option<String> {
    let (count, trouble) = (failed, "failed").max((needs_auth, "signed out"));
    (count > 0).then(|| format!("{trouble} in {}", counted(count, "session")))
}

/// The server's own fault, or else that of its worst tool, which its other tools' calls would hide.
fn failing_calls(server: &Record, tools: &[Record]) -> Option<String> {
    let fault = |record: &Record| {
        let figures = &record.figures;
        let (failed, answered) = (
            figures.errors - figures.denied,
            figures.calls - figures.denied,
        );
        let (count, fault) = (failed, "failed").max((figures.oversized, "overflowed"));
        let reason = match &record.tool {
            Some(tool) => format!("{count} of {answered} calls {fault} in {tool}"),
            None => format!("{count} of {answered} calls {fault}"),
        };
        // In a single session, a few failures may be the model's own mistakes.
        let is_telling = record.sessions > 1 || count * 2 >= answered;
        (is_telling && waste::keeps_failing(count, answered)).then_some((count, reason))
    };
    let (_, reason) = fault(server).or_else(|| tools.iter().filter_map(fault).max())?;
    Some(reason)
}

/// A doubt, short enough for a table: `too early: 7 of 20 startups`.
fn clause(doubt: &str) -> String {
    let doubt = doubt.trim_end_matches('.');
    let mut clause = (doubt.replace("There is too little evidence", "too early"))
        .replace("The latest session no longer loads it", "no longer loaded");
    clause.get_mut(..1).map(str::make_ascii_lowercase);
    clause
}
