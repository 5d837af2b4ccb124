//! Each call with its true size and cost, as the last sync settled them.

use super::{Filter, History};
use crate::{
    model::{Key, Outcome},
    time::Time,
};
use anyhow::Result;
use foldhash::HashMap;
use rusqlite::Row;
use std::collections::BTreeMap;

pub struct CallCost {
    pub key: Key,
    pub thread: i64,
    /// In `History::tools`.
    pub tool: i64,
    pub at: Time,
    pub outcome: Option<Outcome>,
    pub oversized: bool,
    pub duration_ms: Option<u64>,
    pub input_tokens: u64,
    pub result_tokens: u64,
    pub is_measured: bool,
    /// Rises each time that the thread is compacted or cleared. Unknown where `carried_tokens` is.
    pub context: Option<i64>,
    /// Unknown in a thread whose requests were not all logged.
    pub carried_tokens: Option<u64>,
    /// Also unknown where no request that held the call has a price.
    pub cost_usd: Option<f64>,
    /// What each token of the result cost, over all the requests that held it.
    pub usd_per_carried_token: Option<f64>,
}

impl CallCost {
    /// What `read` expects at the start of a row of `sized_calls`.
    pub const COLUMNS: &str = "key, thread, tool, at, outcome, oversized IS 1, duration_ms, input_tokens,
        ifnull(result_tokens, 0), measured_tokens IS NOT NULL, context, carried_tokens, cost_usd, carry_cost / 1e9";
    pub const COLUMN_COUNT: usize = 14;

    pub fn read(row: &Row) -> rusqlite::Result<Self> {
        let (input_tokens, result_tokens): (u64, u64) = (row.get(7)?, row.get(8)?);
        let carry_usd: Option<f64> = row.get(13)?;
        Ok(Self {
            key: row.get(0)?,
            thread: row.get(1)?,
            tool: row.get(2)?,
            at: row.get(3)?,
            outcome: row.get(4)?,
            oversized: row.get(5)?,
            duration_ms: row.get(6)?,
            input_tokens,
            result_tokens,
            is_measured: row.get(9)?,
            context: row.get(10)?,
            carried_tokens: row.get(11)?,
            cost_usd: row.get(12)?,
            usd_per_carried_token: carry_usd
                .map(|usd| usd / (input_tokens + result_tokens).max(1) as f64),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    All,
    Mcp,
}

/// Shows `visit` each call in the filter's window.
/// A call is dated by itself, so requests after the window count towards it too.
pub fn each_call(
    history: &History,
    filter: &Filter,
    which: Calls,
    mut visit: impl FnMut(CallCost),
) -> Result<()> {
    let sql = format!(
        "SELECT {} FROM calls WHERE {}",
        CallCost::COLUMNS,
        if which == Calls::Mcp { "is_mcp" } else { "1" }
    );
    history.select(filter, &sql, |row| {
        visit(CallCost::read(row)?);
        Ok(())
    })?;
    Ok(())
}

/// How many of the window's calls went to each server.
pub fn calls_by_server(history: &History, filter: &Filter) -> Result<BTreeMap<String, u64>> {
    // GROUP BY would hold a row for every call.
    let mut by_tool: HashMap<i64, u64> = HashMap::default();
    history.select(filter, "SELECT tool FROM calls WHERE is_mcp", |row| {
        *by_tool.entry(row.get(0)?).or_default() += 1;
        Ok(())
    })?;
    let servers =
        history.names("SELECT id, server FROM names WHERE kind = 'tool' AND server IS NOT NULL")?;
    let mut by_server = BTreeMap::new();
    for (tool, server) in servers {
        if let Some(calls) = by_tool.get(&tool) {
            *by_server.entry(server).or_default() += calls;
        }
    }
    Ok(by_server)
}
