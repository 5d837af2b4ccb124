//! One session: what it has cost so far, and why.

use super::{
    Bill, Filter, History, ToolFigures, ToolName, ToolUse,
    bill::{self, Pricing},
    calls::Breakdown,
    causes::Explanation,
    context::Context,
    limits::{LimitHit, limit_hits},
};
use crate::{
    clients::Caller,
    db::row::row,
    model::{ClientId, Key, Money},
    settings::Settings,
    time::Time,
};
use anyhow::{Result, bail};
use rusqlite::{OptionalExtension, ToSql};
use serde::Serialize;

const COSTLIEST_CALLS: usize = 10;

#[derive(Serialize)]
pub struct SessionStats {
    pub id: String,
    pub client: ClientId,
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
    #[serde(flatten)]
    pub pricing: Pricing,
    #[serde(flatten)]
    pub explanation: Explanation,
    pub limit_hits: Vec<LimitHit>,
    pub context: Context,
    pub all_tools: ToolFigures,
    pub tools: Vec<ToolUse>,
    pub costliest_calls: Vec<CostlyCall>,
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
    pub cost_usd: Option<Money>,
}

/// Narrows `filter` to all of one session: the one whose id starts with `id`, or else its newest.
pub fn pick(history: &History, filter: &Filter, id: Option<&str>) -> Result<Option<Filter>> {
    let sql = "SELECT id, session_id FROM session_rows WHERE id IN (SELECT session FROM thread_facts t WHERE true /* filter */)
               ORDER BY ended_at DESC, session_id";
    let mut sessions: Vec<(i64, String)> = history.select(filter, sql, |row| row.try_into())?;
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
    for (session, _) in sessions {
        let within_window = Filter {
            session: Some(session),
            ..filter.clone()
        };
        // A session in which nothing happened is shown only if asked for.
        if id.is_some() || !history.active_sessions(&within_window)?.is_empty() {
            return Ok(Some(Filter {
                window: Default::default(),
                model: None,
                ..within_window
            }));
        }
    }
    Ok(None)
}

/// Narrows `filter` to the session that an agent is asking from. Where its client does not tell,
/// that is most likely this machine's newest in the current directory, or else its newest of all.
pub fn current(
    history: &History,
    filter: &Filter,
    settings: &Settings,
    caller: &Caller,
) -> Result<Filter> {
    let by_call = "SELECT session FROM threads t CROSS JOIN call_rows c ON c.thread = t.id
                   WHERE c.is_mcp AND c.key = ?1 ORDER BY t.last_at DESC";
    let find = |sql, value: &dyn ToSql| {
        history
            .conn()
            .query_row(sql, [value], |row| row.get(0))
            .optional()
    };
    let mut session = caller
        .call
        .as_ref()
        .map_or(Ok(None), |call| find(by_call, &Key::of(call)))?;
    if let (None, Some(id)) = (session, &caller.session) {
        // No row has the number 0, so a session that is not stored yet is not taken for another.
        session = find("SELECT id FROM session_rows WHERE session_id = ?1", id)?.or(Some(0));
    }
    if session.is_some() {
        return Ok(Filter {
            session,
            window: Default::default(),
            ..filter.clone()
        });
    }
    let local = Filter {
        local_only: true,
        ..filter.clone()
    };
    let here = Filter {
        project: Some(settings.project_named(&settings.env.current_dir)?),
        ..local.clone()
    };
    Ok(match pick(history, &here, None)? {
        Some(session) => session,
        None => pick(history, &local, None)?.unwrap_or(local),
    })
}

/// `filter` picks one session.
pub fn stats(history: &History, filter: &Filter) -> Result<SessionStats> {
    let sql = "SELECT session_id, client, project, started_at, ended_at,
                   (SELECT is_time_approximate FROM clients WHERE id = client) IS 1,
                   (SELECT count(DISTINCT agent) FROM threads WHERE session = :session AND agent <> ''),
                   (SELECT prompt FROM response_facts WHERE kind IS NULL AND prompt > 0
                        AND thread = (SELECT id FROM threads WHERE session = :session AND agent = '' AND is_ordered)
                    ORDER BY position DESC)
               FROM session_rows WHERE id = :session";
    let (id, client, project, started_at, ended_at, is_time_approximate, subagents, context_tokens) =
        history.select_one(filter, sql, |row| row.try_into())?;
    let (uses, runs) = (
        Breakdown::load(history, filter)?,
        bill::runs(history, filter)?,
    );
    let limit_hits = limit_hits(history, filter)?;
    Ok(SessionStats {
        id,
        client,
        project,
        started_at,
        ended_at,
        is_time_approximate,
        calls: uses.all.calls,
        subagents,
        bill: Bill::of(&runs),
        context_tokens,
        pricing: Pricing::load(history, filter)?,
        explanation: Explanation::load(history, filter, &runs)?,
        context: Context::load(history, filter, &limit_hits)?,
        limit_hits,
        all_tools: uses.all,
        tools: uses.tools,
        costliest_calls: costliest_calls(history, filter)?,
    })
}

fn costliest_calls(history: &History, filter: &Filter) -> Result<Vec<CostlyCall>> {
    row! {
        struct Costly {
            server: Option<String>,
            tool: String,
            target: Option<String>,
            at: Time,
            input_tokens: u64,
            result_tokens: u64,
            is_measured: bool,
            carried_tokens: Option<u64>,
            cost: Option<Money>,
        }
    }
    let sql = format!(
        "SELECT n.server, n.tool, (SELECT name FROM names WHERE id = c.target) AS target, at, input_tokens,
             ifnull(result_tokens, 0) AS result_tokens, measured_tokens IS NOT NULL AS is_measured, carried_tokens, cost
         FROM thread_facts t CROSS JOIN call_facts c USING (thread) CROSS JOIN names n ON n.id = c.tool
         WHERE (:server IS NULL OR n.server = :server) /* filter */
         ORDER BY cost DESC, result_tokens DESC, key DESC LIMIT {COSTLIEST_CALLS}"
    );
    let servers = history.server_names()?;
    let call = |Costly {
                    server,
                    tool,
                    target,
                    at,
                    input_tokens,
                    result_tokens,
                    is_measured,
                    carried_tokens,
                    cost,
                }| {
        let name = ToolName {
            server: server.map(|server| servers.of(&server)),
            tool,
        };
        CostlyCall {
            name,
            target,
            called_at: at,
            input_tokens,
            result_tokens,
            is_measured,
            carried_tokens,
            cost_usd: cost,
        }
    };
    Ok(history.rows(filter, &sql)?.into_iter().map(call).collect())
}
