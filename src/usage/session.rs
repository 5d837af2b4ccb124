//! One session: what it has cost so far, and why.

use super::{
    Bill, Filter, History, ServerName, ToolFigures, ToolName, ToolUse,
    activity::{self, Glossary, Step},
    bill,
    history::IS_ACTIVE,
    ledger::Calls,
    stats::six_places,
    tally::Breakdown,
};
use crate::{
    advice::waste::{Finding, optimize},
    cost::carry::nanodollars,
    model::Client,
    project::catalog::Catalog,
    settings::Settings,
    time::{Time, Window},
};
use anyhow::{Result, bail};
use serde::Serialize;
use std::cmp::Reverse;

const COSTLIEST_CALLS: usize = 10;

#[derive(Serialize)]
pub struct SessionAnswer {
    /// In which it was looked for. Its figures are those of its whole length.
    #[serde(skip)]
    pub window: Window,
    /// If set, the figures of calls are this server's. The bill stays whole.
    pub server: Option<ServerName>,
    /// `None` if the filter picks no session.
    pub session: Option<SessionStats>,
}

#[derive(Serialize)]
pub struct SessionStats {
    pub id: String,
    pub client: Client,
    pub project: Option<String>,
    pub started_at: Time,
    pub ended_at: Time,
    /// Whether calls bear the time of the prompt before them.
    pub is_time_approximate: bool,
    pub calls: u64,
    pub subagents: u64,
    #[serde(flatten)]
    pub bill: Bill,
    /// The size of the main line's latest prompt.
    pub context_tokens: Option<u64>,
    pub unpriced_models: Vec<String>,
    pub all_tools: ToolFigures,
    pub tools: Vec<ToolUse>,
    pub costliest_calls: Vec<CostlyCall>,
    /// What `optimize` finds in this session.
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct CostlyCall {
    #[serde(flatten)]
    pub name: ToolName,
    /// The file, skill or subagent type.
    pub target: Option<String>,
    pub called_at: Time,
    pub input_tokens: u64,
    pub result_tokens: u64,
    pub is_measured: bool,
    pub carried_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

/// Narrows `filter` to all of one session: the one whose id starts with `id`, or else its newest.
pub fn pick(history: &History, filter: &Filter, id: Option<&str>) -> Result<Option<Filter>> {
    // A session in which nothing happened is shown only if asked for.
    let wanted = if id.is_some() { "1" } else { IS_ACTIVE };
    let sql = format!(
        "SELECT id, name FROM session_rows WHERE id IN (SELECT session FROM scope WHERE {wanted})
         ORDER BY ended_at DESC, name"
    );
    let mut sessions: Vec<(i64, String)> = history.select(filter, &sql, |row| row.try_into())?;
    if let Some(id) = id {
        let is_exact = sessions.iter().any(|(_, name)| name == id);
        sessions.retain(|(_, name)| {
            if is_exact {
                name == id
            } else {
                name.starts_with(id)
            }
        });
        match sessions.len() {
            0 => bail!("no session's id starts with `{id}`; leave it out for the newest session"),
            count if count > 1 && !is_exact => {
                bail!("{count} sessions' ids start with `{id}`; give more of it")
            }
            _ => {}
        }
    }
    Ok(sessions.first().map(|&(row, _)| Filter {
        session: Some(row),
        window: Window::default(),
        ..filter.clone()
    }))
}

/// Narrows `filter` to the session that an agent is most likely asking from: this machine's newest
/// in the current directory, or else its newest of all.
pub fn current(history: &History, filter: &Filter, settings: &Settings) -> Result<Filter> {
    let local = Filter {
        local_only: true,
        ..filter.clone()
    };
    let here = Filter {
        project: Some(settings.project_named(&settings.current_dir)?),
        ..local.clone()
    };
    Ok(match pick(history, &here, None)? {
        Some(session) => session,
        None => pick(history, &local, None)?.unwrap_or(local),
    })
}

pub fn session(
    history: &History,
    filter: &Filter,
    catalog: &Catalog,
    id: Option<&str>,
) -> Result<SessionAnswer> {
    let session = pick(history, filter, id)?
        .map(|filter| stats(history, &filter, catalog))
        .transpose()?;
    Ok(SessionAnswer {
        window: filter.window,
        server: history.picked_server(filter)?,
        session,
    })
}

fn stats(history: &History, filter: &Filter, catalog: &Catalog) -> Result<SessionStats> {
    let sql = "SELECT name, client, project, started_at, ended_at,
                   (SELECT count(DISTINCT agent) FROM threads WHERE session = :session AND agent <> ''),
                   (SELECT prompt FROM replies WHERE agent = '' AND NOT is_advisor AND prompt > 0 ORDER BY position DESC)
               FROM session_rows WHERE id = :session";
    let (id, client, project, started_at, ended_at, subagents, context_tokens) =
        history.select_one(filter, sql, |row| row.try_into())?;
    let (names, mut steps) = (Glossary::load(history)?, activity::steps(history, filter)?);
    steps.retain(|step| filter.picks(names.tool(step).server.as_deref()));
    let uses = Breakdown::load(history, filter, Calls::All)?;
    steps.sort_by_key(|Step { call, .. }| {
        Reverse((call.cost_usd.map(nanodollars), call.result_tokens, call.key))
    });
    let costliest = steps.iter().take(COSTLIEST_CALLS);
    Ok(SessionStats {
        id,
        client,
        project,
        started_at,
        ended_at,
        is_time_approximate: Client::is_time_approximate(client),
        calls: uses.all.calls,
        subagents,
        bill: bill::total(&bill::slices(history, filter)?),
        context_tokens,
        unpriced_models: bill::unpriced_models(history, filter)?,
        all_tools: uses.all,
        tools: uses.tools,
        costliest_calls: costliest.map(|step| costly_call(&names, step)).collect(),
        findings: optimize(history, filter, catalog)?.findings,
    })
}

fn costly_call(names: &Glossary, step: &Step) -> CostlyCall {
    let call = &step.call;
    CostlyCall {
        name: names.tool(step).clone(),
        target: names.target(step).map(str::to_owned),
        called_at: call.at,
        input_tokens: call.input_tokens,
        result_tokens: call.result_tokens,
        is_measured: call.is_measured,
        carried_tokens: call.carried_tokens,
        cost_usd: call.cost_usd.map(six_places),
    }
}
