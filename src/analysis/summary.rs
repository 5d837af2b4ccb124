//! The whole bill, and where it went.

use super::{
    Bill, Filter, History, ThreadInfo, ToolFigures, ToolUse,
    bill::{self, Slice},
    ledger::{self, Calls},
    tally::{Breakdown, ranked_tools},
};
use crate::{model::Client, time::Window};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::collections::BTreeMap;

/// How many tools and files are listed.
const TOP: usize = 15;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub window: Window,
    pub sessions: u64,
    pub calls: u64,
    #[serde(flatten)]
    pub bill: Bill,
    pub unpriced_models: Vec<String>,
    /// All the calls together.
    pub all_tools: ToolFigures,
    pub clients: Vec<Part>,
    pub models: Vec<Part>,
    pub projects: Vec<Part>,
    pub servers: Vec<ServerUse>,
    pub top_tools: Vec<ToolUse>,
    pub top_files: Vec<FileReads>,
    pub subagents: Vec<SubagentUse>,
    pub skills: Vec<SkillUse>,
}

/// A client's, model's or project's part of the bill.
#[derive(Serialize)]
pub struct Part {
    pub name: Option<String>,
    pub sessions: u64,
    #[serde(flatten)]
    pub bill: Bill,
}

#[derive(Serialize)]
pub struct ServerUse {
    /// `None` for the built-in tools.
    pub server: Option<String>,
    #[serde(flatten)]
    pub figures: ToolFigures,
}

#[derive(Serialize)]
pub struct FileReads {
    pub path: String,
    pub reads: u64,
    pub result_tokens: u64,
}

#[derive(Serialize)]
pub struct SubagentUse {
    /// Unknown where the call named no type, or is not logged.
    pub subagent_type: Option<String>,
    pub calls: u64,
    /// What the subagents' own requests cost.
    #[serde(flatten)]
    pub bill: Bill,
}

#[derive(Serialize)]
pub struct SkillUse {
    pub name: String,
    /// By the model, through its tool.
    pub calls: u64,
    /// By the user, as a slash command.
    pub typed: u64,
}

pub fn summary(history: &History, filter: &Filter) -> Result<Summary> {
    let names = history.tools()?;
    let (mut summary, uses) = history.both(
        |history| from_responses(history, filter),
        |history| {
            let mut uses = Breakdown::new(&names);
            ledger::each_call(history, filter, Calls::All, |call| uses.add(&call, filter))?;
            Ok(uses)
        },
    )?;
    summary.all_tools = uses.all.finish();
    summary.calls = summary.all_tools.calls;
    summary.top_tools = ranked_tools(uses.tools);
    summary.top_tools.truncate(TOP);
    let servers = uses.servers.into_iter();
    summary.servers = servers
        .map(|(server, tally)| ServerUse {
            server: server.map(str::to_owned),
            figures: tally.finish(),
        })
        .collect();
    summary
        .servers
        .sort_by(|a, b| (b.figures.tokens(), &a.server).cmp(&(a.figures.tokens(), &b.server)));
    Ok(summary)
}

/// All but what the ledger gives.
fn from_responses(history: &History, filter: &Filter) -> Result<Summary> {
    let (slices, threads, models) = (
        bill::slices(history, filter)?,
        history.threads(filter)?,
        bill::model_names(history)?,
    );
    let thread = |slice: &Slice| threads.get(&slice.thread);
    let of_subagents = slices
        .iter()
        .filter_map(|slice| Some((thread(slice)?.agent.as_str(), slice)));
    let clients = by_client(history, filter, &slices, |slice| {
        Some(thread(slice)?.client)
    })?;
    Ok(Summary {
        window: filter.window,
        sessions: clients.iter().map(|client| client.sessions).sum(),
        calls: 0,
        bill: bill::total(&slices),
        unpriced_models: bill::unpriced_models(history, filter)?,
        all_tools: ToolFigures::default(),
        clients,
        models: by_model(&slices, &models),
        projects: by_project(&slices, &threads),
        servers: Vec::new(),
        top_tools: Vec::new(),
        top_files: top_files(history, filter)?,
        subagents: subagents(
            history,
            filter,
            of_subagents.filter(|(agent, _)| !agent.is_empty()),
        )?,
        skills: skills(history, filter)?,
    })
}

/// The costliest first. A client counts even where it logged calls but no tokens.
fn by_client(
    history: &History,
    filter: &Filter,
    slices: &[Slice],
    client_of: impl Fn(&Slice) -> Option<Client>,
) -> Result<Vec<Part>> {
    let part = |(client, sessions): (Client, u64)| {
        let mut bill = Bill::default();
        (slices
            .iter()
            .filter(|slice| client_of(slice) == Some(client)))
        .for_each(|slice| bill.add(slice));
        Part {
            name: Some(client.to_string()),
            sessions,
            bill,
        }
    };
    let mut parts: Vec<_> = history
        .active_sessions_by_client(filter)?
        .into_iter()
        .map(part)
        .collect();
    parts.sort_by(|a, b| b.bill.by_cost(&a.bill));
    Ok(parts)
}

pub(super) fn by_model(slices: &[Slice], names: &HashMap<i64, String>) -> Vec<Part> {
    parts(slices, |slice| Some(names.get(&slice.model)?.as_str()))
}

pub(super) fn by_project(slices: &[Slice], threads: &HashMap<i64, ThreadInfo>) -> Vec<Part> {
    parts(slices, |slice| {
        threads.get(&slice.thread)?.project.as_deref()
    })
}

/// The costliest first.
fn parts<'a>(slices: &[Slice], name_of: impl Fn(&Slice) -> Option<&'a str>) -> Vec<Part> {
    let mut groups: BTreeMap<_, (HashSet<i64>, Bill)> = BTreeMap::new();
    for slice in slices {
        let (sessions, bill) = groups.entry(name_of(slice)).or_default();
        sessions.insert(slice.session);
        bill.add(slice);
    }
    let part = |(name, (sessions, bill)): (Option<&str>, (HashSet<_>, _))| Part {
        name: name.map(str::to_owned),
        sessions: sessions.len() as u64,
        bill,
    };
    let mut parts: Vec<_> = groups.into_iter().map(part).collect();
    parts.sort_by(|a, b| b.bill.by_cost(&a.bill));
    parts
}

fn top_files(history: &History, filter: &Filter) -> Result<Vec<FileReads>> {
    let sql = format!(
        "SELECT n.name, reads, tokens FROM (
            SELECT target, count(*) AS reads, ifnull(sum(result_tokens), 0) AS tokens FROM calls
            WHERE action IN ('read', 'shell_read') AND outcome = 'ok'
                AND (:server IS NULL OR tool IN (SELECT id FROM names WHERE kind = 'tool' AND server = :server))
            GROUP BY target)
         JOIN names n ON n.id = target ORDER BY tokens DESC, n.name LIMIT {TOP}"
    );
    history.select(filter, &sql, |row| {
        Ok(FileReads {
            path: row.get(0)?,
            reads: row.get(1)?,
            result_tokens: row.get(2)?,
        })
    })
}

/// `slices` are those of subagents, each with the subagent's id.
fn subagents<'a>(
    history: &History,
    filter: &Filter,
    slices: impl Iterator<Item = (&'a str, &'a Slice)>,
) -> Result<Vec<SubagentUse>> {
    let sql = "SELECT session, subagent, (SELECT name FROM names WHERE id = target) FROM calls WHERE action = 'subagent' ORDER BY 3";
    let calls: Vec<(i64, Option<String>, Option<String>)> =
        history.select(filter, sql, |row| row.try_into())?;
    let mut uses: BTreeMap<Option<&str>, (u64, Bill)> = BTreeMap::new();
    let mut types = HashMap::default();
    for (session, agent, kind) in &calls {
        uses.entry(kind.as_deref()).or_default().0 += 1;
        types.insert((*session, agent.as_deref()), kind.as_deref());
    }
    for (agent, slice) in slices {
        let kind = types.get(&(slice.session, Some(agent))).copied().flatten();
        uses.entry(kind).or_default().1.add(slice);
    }
    let mut uses: Vec<_> = (uses.into_iter())
        .map(|(kind, (calls, bill))| SubagentUse {
            subagent_type: kind.map(str::to_owned),
            calls,
            bill,
        })
        .collect();
    uses.sort_by(|a, b| b.bill.by_cost(&a.bill).then(b.calls.cmp(&a.calls)));
    Ok(uses)
}

fn skills(history: &History, filter: &Filter) -> Result<Vec<SkillUse>> {
    let sql = "SELECT n.name, sum(NOT typed), sum(typed) FROM (
                   SELECT target AS name, 0 AS typed FROM calls WHERE action = 'skill'
                   UNION ALL SELECT i.name, 1 FROM notes CROSS JOIN listing_items i USING (listing)
                   WHERE i.kind = 'command' AND NOT inherited) used
               JOIN names n ON n.id = used.name GROUP BY n.name ORDER BY count(*) DESC, n.name";
    history.select(filter, sql, |row| {
        Ok(SkillUse {
            name: row.get(0)?,
            calls: row.get(1)?,
            typed: row.get(2)?,
        })
    })
}
