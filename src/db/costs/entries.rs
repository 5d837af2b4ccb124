//! Stores what the ledger has worked out for a thread.

use crate::{
    cost::{Cause, Entries, Ledger, Spend, ToolTotal},
    db::row::{self, Row, row, sql},
    model::Money,
    time::Time,
};
use rusqlite::{Connection, Error, OptionalExtension, Result};

row! {
    struct ToolTotalRow {
        thread: i64,
        is_mcp: bool,
        tool: i64,
        calls: u64,
        input_tokens_est: u64,
        result_tokens_est: u64,
        errors: u64,
        denied: u64,
        oversized: u64,
        input_tokens: u64,
        result_tokens: u64,
        measured_tokens: u64,
        carried_tokens: Option<u64>,
        cost: Option<Money>,
        calls_without_cost: u64,
        first_at: Time,
        last_at: Time,
    }
}

impl ToolTotalRow {
    fn new(thread: i64, tool: i64, total: &ToolTotal) -> Self {
        let ToolTotal {
            is_mcp,
            calls,
            input_tokens_est,
            result_tokens_est,
            errors,
            denied,
            oversized,
            input_tokens,
            result_tokens,
            measured_tokens,
            carried_tokens,
            cost,
            calls_without_cost,
            first_at,
            last_at,
            ..
        } = *total;
        Self {
            thread,
            is_mcp,
            tool,
            calls,
            input_tokens_est,
            result_tokens_est,
            errors,
            denied,
            oversized,
            input_tokens,
            result_tokens,
            measured_tokens,
            carried_tokens,
            cost,
            calls_without_cost,
            first_at,
            last_at,
        }
    }
}

row! {
    struct SpendRow {
        thread: i64,
        position: i64,
        model: i64,
        last_position: i64,
        first_at: Time,
        last_at: Time,
        responses: u64,
        unpriced: u64,
        input: u64,
        output: u64,
        cache_write: u64,
        cache_read: u64,
        cost: Option<Money>,
        startup_block: Money,
        mcp_calls: Money,
        built_in_calls: Money,
        model_output: Money,
        user_input: Money,
        cache_rebuilds: Money,
        compaction: Money,
        block_cost: Money,
        output_cost: Money,
        unlogged_cost: Money,
    }
}

impl SpendRow {
    fn new(thread: i64, run: &Spend) -> Self {
        Self {
            thread,
            position: run.position,
            model: run.model,
            last_position: run.last_position,
            first_at: run.first_at,
            last_at: run.last_at,
            responses: run.responses,
            unpriced: run.unpriced,
            input: run.input,
            output: run.output,
            cache_write: run.cache_write,
            cache_read: run.cache_read,
            cost: run.cost,
            startup_block: run.causes[Cause::StartupBlock],
            mcp_calls: run.causes[Cause::McpCalls],
            built_in_calls: run.causes[Cause::BuiltInCalls],
            model_output: run.causes[Cause::ModelOutput],
            user_input: run.causes[Cause::UserInput],
            cache_rebuilds: run.causes[Cause::CacheRebuilds],
            compaction: run.causes[Cause::Compaction],
            block_cost: run.block_cost,
            output_cost: run.output_cost,
            unlogged_cost: run.unlogged_cost,
        }
    }
}

/// Removes what the ledger will give again after `position`, where it stands.
pub fn clear(conn: &Connection, thread: i64, position: i64, ledger: &Ledger) -> Result<()> {
    let (open_runs, context) = ledger.open_from();
    for (sql, from) in [
        (
            "DELETE FROM spend WHERE thread = ?1 AND position >= ?2",
            open_runs,
        ),
        (
            "DELETE FROM contexts WHERE thread = ?1 AND number >= ?2",
            context,
        ),
        (
            "DELETE FROM rebuilds WHERE thread = ?1 AND position > ?2",
            position,
        ),
        (
            "DELETE FROM checkpoints WHERE thread = ?1 AND position > ?2",
            position,
        ),
    ] {
        conn.prepare_cached(sql)?.execute((thread, from))?;
    }
    conn.prepare_cached("DELETE FROM tool_totals WHERE thread = ?1")?
        .execute([thread])
        .map(drop)
}

/// All but the costs of calls and attachments, which stand in those records' own rows.
pub fn store(conn: &Connection, thread: i64, entries: &Entries) -> Result<()> {
    let tools = entries
        .tools
        .iter()
        .map(|(tool, total)| ToolTotalRow::new(thread, *tool, total));
    row::execute(
        conn,
        sql!(ToolTotalRow::insert("INSERT", "tool_totals", 1)),
        tools,
    )?;
    let runs = entries.spend.iter().map(|run| SpendRow::new(thread, run));
    row::execute(conn, sql!(SpendRow::insert("INSERT", "spend", 1)), runs)?;
    for context in &entries.contexts {
        conn.prepare_cached(
            "INSERT INTO contexts (thread, number, requests, rate_sum) VALUES (?1, ?2, ?3, ?4)",
        )?
        .execute((thread, context.number, context.requests, context.rate_sum))?;
    }
    for rebuild in &entries.rebuilds {
        conn.prepare_cached("REPLACE INTO rebuilds (thread, position, at, cause, tokens, cost) VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?
            .execute((thread, rebuild.position, rebuild.at, rebuild.cause, rebuild.tokens, rebuild.cost))?;
    }
    Ok(())
}

pub fn store_checkpoint(
    conn: &Connection,
    thread: i64,
    checkpoint: Option<(i64, Ledger)>,
) -> Result<()> {
    let Some((position, ledger)) = checkpoint else {
        return Ok(());
    };
    let ledger = postcard::to_stdvec(&ledger)
        .map_err(|error| Error::ToSqlConversionFailure(error.into()))?;
    conn.prepare_cached("REPLACE INTO checkpoints (thread, position, ledger) VALUES (?1, ?2, ?3)")?
        .execute((thread, position, ledger))
        .map(drop)
}

/// The thread's checkpoint, if it comes before the position `changed`.
pub fn load_checkpoint(
    conn: &Connection,
    thread: i64,
    changed: i64,
) -> Result<Option<(i64, Ledger)>> {
    let mut select = conn.prepare_cached(
        "SELECT position, ledger FROM checkpoints WHERE thread = ?1 AND position < ?2",
    )?;
    let saved: Option<(i64, Vec<u8>)> = select
        .query_row((thread, changed), |row| row.try_into())
        .optional()?;
    Ok(saved.and_then(|(position, ledger)| Some((position, postcard::from_bytes(&ledger).ok()?))))
}
