//! The whole bill, and where it went.

use super::{
    Bill, Filter, History, Narrowing, ServerName, ServerUse, ToolFigures, ToolUse,
    bill::{self, Pricing, Run},
    calls::{Breakdown, Samples},
    causes::Explanation,
    history::ActiveSession,
    limits::{LimitHit, limit_hits},
    machines::{Machine, machines},
    top_sessions::{SessionUse, top_sessions},
};
use crate::time::Window;
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::collections::BTreeMap;

/// How many sessions, tools and files are listed.
const TOP: usize = 15;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub window: Window,
    /// If set, the figures of calls and files are this server's. The bill stays whole.
    pub server: Option<ServerName>,
    pub filter: Narrowing,
    pub sessions: u64,
    pub calls: u64,
    #[serde(flatten)]
    pub bill: Bill,
    #[serde(flatten)]
    pub pricing: Pricing,
    pub top_sessions: Vec<SessionUse>,
    pub limit_hits: Vec<LimitHit>,
    #[serde(flatten)]
    pub explanation: Explanation,
    /// All the calls together.
    pub all_tools: ToolFigures,
    pub clients: Vec<Part>,
    pub models: Vec<Part>,
    pub projects: Vec<Part>,
    pub machines: Vec<MachineUse>,
    pub servers: Vec<ServerUse>,
    pub top_tools: Vec<ToolUse>,
    pub top_files: Vec<FileReads>,
    pub subagents: Vec<SubagentUse>,
    pub skills: Vec<SkillUse>,
}

/// A client's, model's or project's part of the bill.
#[derive(Default, Serialize)]
pub struct Part {
    pub name: Option<String>,
    pub sessions: u64,
    #[serde(flatten)]
    pub bill: Bill,
}

#[derive(Default, Serialize)]
pub struct MachineUse {
    #[serde(flatten)]
    pub machine: Machine,
    pub sessions: u64,
    #[serde(flatten)]
    pub bill: Bill,
}

#[derive(Default, Serialize)]
pub struct FileReads {
    pub path: String,
    pub reads: u64,
    pub result_tokens: u64,
}

#[derive(Default, Serialize)]
pub struct SubagentUse {
    /// Unknown where the call named no type, or is not logged.
    pub subagent_type: Option<String>,
    pub calls: u64,
    /// What the subagents' own requests cost.
    #[serde(flatten)]
    pub bill: Bill,
}

#[derive(Default, Serialize)]
pub struct SkillUse {
    pub name: String,
    /// By the model, through its tool.
    pub calls: u64,
    /// By the user, as a slash command.
    pub typed: u64,
}

pub fn summary(history: &History, filter: &Filter) -> Result<Summary> {
    let ((uses, runs, skills, sessions), (samples, top_files, limit_hits, pricing)) = history
        .both(
            |history| {
                Ok((
                    Breakdown::sums(history, filter)?,
                    bill::runs(history, filter)?,
                    skills(history, filter)?,
                    history.active_sessions(filter)?,
                ))
            },
            |history| {
                Ok((
                    Samples::load(history, filter)?,
                    top_files(history, filter)?,
                    limit_hits(history, filter)?,
                    Pricing::load(history, filter)?,
                ))
            },
        )?;
    let mut uses = uses.with_percentiles(filter, &samples);
    uses.tools.truncate(TOP);
    Ok(Summary {
        window: filter.window,
        server: history.picked_server(filter)?,
        filter: filter.narrowing(),
        sessions: sessions.len() as u64,
        calls: uses.all.calls,
        bill: Bill::of(&runs),
        pricing,
        top_sessions: top_sessions(history, &runs, TOP)?,
        limit_hits,
        explanation: Explanation::load(history, filter, &runs)?,
        all_tools: uses.all,
        clients: by_session(&sessions, &runs, |session| Some(&session.client.0)),
        models: by_model(history, &runs)?,
        projects: by_project(&sessions, &runs),
        machines: by_machine(history, filter, &sessions, &runs)?,
        servers: uses.servers,
        top_tools: uses.tools,
        top_files,
        subagents: subagents(history, filter, &runs)?,
        skills,
    })
}

pub fn by_model(history: &History, runs: &[Run]) -> Result<Vec<Part>> {
    let names = history.names("SELECT id, name FROM models")?;
    let mut parts = Parts::default();
    for run in runs {
        let name = names.get(&run.model).map(String::as_str);
        parts.bill_of(name, run.session).add(run);
    }
    Ok(parts.costliest_first())
}

pub fn by_project(sessions: &[ActiveSession], runs: &[Run]) -> Vec<Part> {
    by_session(sessions, runs, |session| session.project.as_deref())
}

/// The costliest first, including machines without a session in the window.
pub fn by_machine(
    history: &History,
    filter: &Filter,
    sessions: &[ActiveSession],
    runs: &[Run],
) -> Result<Vec<MachineUse>> {
    let parts = by_session(sessions, runs, |session| Some(&session.machine));
    let mut machines = Vec::from_iter(machines(history, filter)?.into_iter().map(|machine| {
        let part = parts
            .iter()
            .find(|part| part.name.as_ref() == Some(&machine.id));
        MachineUse {
            sessions: part.map_or(0, |part| part.sessions),
            bill: part.map(|part| part.bill.clone()).unwrap_or_default(),
            machine,
        }
    }));
    machines.sort_by(|a, b| b.bill.by_cost(&a.bill));
    Ok(machines)
}

/// A session counts even where it logged calls but no tokens.
fn by_session(
    sessions: &[ActiveSession],
    runs: &[Run],
    name: fn(&ActiveSession) -> Option<&str>,
) -> Vec<Part> {
    let names: HashMap<_, _> = sessions
        .iter()
        .map(|session| (session.session, name(session)))
        .collect();
    let mut parts = Parts::default();
    for (&session, &name) in &names {
        parts.bill_of(name, session);
    }
    for run in runs {
        parts
            .bill_of(names.get(&run.session).copied().flatten(), run.session)
            .add(run);
    }
    parts.costliest_first()
}

/// By name, the sessions and the bill of each part.
#[derive(Default)]
struct Parts<'a>(BTreeMap<Option<&'a str>, (HashSet<i64>, Bill)>);

impl<'a> Parts<'a> {
    /// Also counts `session` for that part.
    fn bill_of(&mut self, name: Option<&'a str>, session: i64) -> &mut Bill {
        let (sessions, bill) = self.0.entry(name).or_default();
        sessions.insert(session);
        bill
    }

    fn costliest_first(self) -> Vec<Part> {
        let mut parts: Vec<_> = (self.0.into_iter())
            .map(|(name, (sessions, bill))| Part {
                name: name.map(str::to_owned),
                sessions: sessions.len() as u64,
                bill,
            })
            .collect();
        parts.sort_by(|a, b| b.bill.by_cost(&a.bill));
        parts
    }
}

fn top_files(history: &History, filter: &Filter) -> Result<Vec<FileReads>> {
    let sql = format!(
        "SELECT n.name, reads, tokens FROM (
            SELECT target, count(*) AS reads, ifnull(sum(result_tokens), 0) AS tokens
            FROM thread_facts t CROSS JOIN call_rows USING (thread)
            WHERE action IN ('read', 'shell_read') AND outcome = 'ok' AND at >= :since AND at < :until /* model */ /* filter */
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

fn subagents(history: &History, filter: &Filter, runs: &[Run]) -> Result<Vec<SubagentUse>> {
    let sql = "SELECT session, subagent, (SELECT name FROM names WHERE id = target) 
               FROM call_rows INDEXED BY invocations CROSS JOIN thread_facts t USING (thread)
               WHERE action = 'subagent'
                   AND at >= :since AND at < :until /* filter */ ORDER BY 3";
    // A subagent may run on another model than the one that started it.
    let any_model = Filter {
        model: None,
        ..filter.clone()
    };
    let calls: Vec<(i64, Option<String>, Option<String>)> =
        history.select(&any_model, sql, |row| row.try_into())?;
    let mut uses: BTreeMap<Option<&str>, (u64, Bill)> = BTreeMap::new();
    let mut types = HashMap::default();
    for (session, agent, kind) in &calls {
        uses.entry(kind.as_deref()).or_default().0 += 1;
        types.insert((*session, agent.as_deref()), kind.as_deref());
    }
    let sql = "SELECT thread, agent FROM thread_facts t WHERE agent <> '' /* filter */";
    let agents: HashMap<i64, String> =
        HashMap::from_iter(history.select(filter, sql, |row| row.try_into())?);
    for run in runs {
        if let Some(agent) = agents.get(&run.thread) {
            let kind = types
                .get(&(run.session, Some(agent.as_str())))
                .copied()
                .flatten();
            uses.entry(kind).or_default().1.add(run);
        }
    }
    let mut uses: Vec<_> = (uses.into_iter())
        .map(|(kind, (calls, bill))| SubagentUse {
            subagent_type: kind.map(str::to_owned),
            calls,
            bill,
        })
        .collect();
    uses.retain(|one| filter.model.is_none() || one.bill.responses > 0);
    uses.sort_by(|a, b| b.bill.by_cost(&a.bill).then(b.calls.cmp(&a.calls)));
    Ok(uses)
}

pub fn skills(history: &History, filter: &Filter) -> Result<Vec<SkillUse>> {
    history.select(filter, include_str!("sql/skills.sql"), |row| {
        Ok(SkillUse {
            name: row.get(0)?,
            calls: row.get(1)?,
            typed: row.get(2)?,
        })
    })
}
