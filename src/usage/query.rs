//! A person's or an agent's own SQL, which can only read this one database.

use super::History;
use anyhow::{Result, anyhow, ensure};
use rusqlite::{
    Connection, ErrorCode, Statement,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
    types::ValueRef,
};
use serde::Serialize;
use serde_json::{Map, Value};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// How many steps SQLite takes between looks at the clock.
const STEPS_PER_CHECK: i32 = 1000;
/// A person's own query may read in any order.
const CACHE_KIB: i64 = 4096;
const BATCH_ROWS: usize = 1000;
/// The most that a batch takes once its rows are padded to the widest.
const BATCH_BYTES: usize = 4 << 20;

#[derive(Serialize)]
pub struct QueryResult {
    pub columns: Vec<String>,
    pub rows: Vec<Map<String, Value>>,
    /// Whether more rows follow these.
    pub truncated: bool,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub rows: usize,
    pub value_bytes: i32,
    pub columns: i32,
    /// For all of SQLite, and for the rest of the process: SQL can only lower this limit.
    pub memory_bytes: i64,
    pub time: Duration,
}

/// The rows of a running query.
pub struct Cursor<'a> {
    columns: Vec<String>,
    rows: rusqlite::Rows<'a>,
    /// Read ahead, to know whether a batch is the last.
    next: Option<Map<String, Value>>,
}

/// Lets `read` take any number of rows. Takes `history` because it leaves the connection restricted.
pub fn streamed(
    mut history: History,
    sql: &str,
    read: impl FnOnce(Cursor) -> Result<()>,
) -> Result<()> {
    // Large sorts go to disk. SQLite refuses this once there are temporary tables.
    _ = history.conn_mut().pragma_update(None, "temp_store", "FILE");
    read(Cursor::of(&mut prepare(history.conn_mut(), sql)?)?)
}

/// The first rows, or an error as soon as the query passes a limit or is cancelled.
pub fn limited(
    mut history: History,
    sql: &str,
    limits: Limits,
    cancellation: CancellationToken,
) -> Result<QueryResult> {
    let conn = history.conn_mut();
    // Sorts stay off the disk, where nothing would bound them.
    conn.pragma_update(None, "temp_store", "MEMORY")?;
    conn.pragma_update(None, "hard_heap_limit", limits.memory_bytes)?;
    conn.set_limit(Limit::SQLITE_LIMIT_LENGTH, limits.value_bytes)?;
    conn.set_limit(Limit::SQLITE_LIMIT_COLUMN, limits.columns)?;
    let deadline = Instant::now() + limits.time;
    let stops = move || Instant::now() > deadline || cancellation.is_cancelled();
    conn.progress_handler(STEPS_PER_CHECK, Some(stops))?;
    Cursor::of(&mut prepare(conn, sql)?)?.take(limits.rows)
}

fn prepare<'a>(conn: &'a mut Connection, sql: &str) -> Result<Statement<'a>> {
    ensure!(!sql.trim().is_empty(), READ_ONLY);
    conn.pragma_update(None, "cache_size", -CACHE_KIB)?;
    conn.authorizer(Some(only_reading))?;
    let statement = conn.prepare(sql).map_err(explain)?;
    ensure!(
        statement.readonly() && statement.column_count() > 0,
        READ_ONLY
    );
    Ok(statement)
}

impl<'a> Cursor<'a> {
    fn of(statement: &'a mut Statement) -> Result<Self> {
        let columns = unique_names(statement.column_names());
        let mut cursor = Self {
            columns,
            rows: statement.raw_query(),
            next: None,
        };
        cursor.advance()?;
        Ok(cursor)
    }

    pub fn next_batch(&mut self) -> Result<QueryResult> {
        self.take(BATCH_ROWS)
    }

    fn take(&mut self, most_rows: usize) -> Result<QueryResult> {
        let (mut rows, mut widest) = (Vec::new(), 0);
        while let Some(next) = &self.next {
            let bytes = next
                .iter()
                .map(|(name, value)| name.len() + value.as_str().map_or(8, str::len));
            widest = widest.max(bytes.sum());
            if rows.len() == most_rows || rows.len() * widest > BATCH_BYTES {
                break;
            }
            rows.extend(self.advance()?);
        }
        Ok(QueryResult {
            columns: self.columns.clone(),
            rows,
            truncated: self.next.is_some(),
        })
    }

    /// Returns the row that was read ahead, and reads the next.
    fn advance(&mut self) -> Result<Option<Map<String, Value>>> {
        let row = self.rows.next().map_err(explain)?.map(|row| {
            let values = (0..).map_while(|index| row.get_ref(index).ok().map(to_json));
            self.columns.iter().cloned().zip(values).collect()
        });
        Ok(std::mem::replace(&mut self.next, row))
    }
}

const READ_ONLY: &str = "a query can only read this database; write one SELECT statement";

fn only_reading(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => Authorization::Allow,
        AuthAction::Pragma {
            pragma_name: "table_info" | "table_list" | "integrity_check",
            ..
        } => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

fn explain(error: rusqlite::Error) -> anyhow::Error {
    let advice = |cause: &str| {
        anyhow!(
            "{cause}; the views are tool_calls, responses, sessions, server_loads and configured_servers"
        )
    };
    match (&error, error.sqlite_error_code()) {
        (rusqlite::Error::MultipleStatement, _)
        | (_, Some(ErrorCode::AuthorizationForStatementDenied)) => anyhow!(READ_ONLY),
        (_, Some(ErrorCode::OperationInterrupted)) => {
            anyhow!("the query ran out of time; narrow it")
        }
        (_, Some(ErrorCode::OutOfMemory)) => {
            anyhow!("the query needs too much memory; sort or group fewer rows, or add a LIMIT")
        }
        (_, Some(ErrorCode::TooBig)) => {
            anyhow!("a value or a sorted row is too long; select less, or cut it with substr()")
        }
        (rusqlite::Error::SqlInputError { msg, .. }, _) => advice(msg),
        (_, Some(ErrorCode::Unknown)) => advice(&error.to_string()),
        _ => error.into(),
    }
}

/// A join may give two columns one name, and a JSON object cannot.
fn unique_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut unique: Vec<String> = Vec::new();
    for name in names {
        let mut candidate = name.to_owned();
        while unique.contains(&candidate) {
            candidate.push('_');
        }
        unique.push(candidate);
    }
    unique
}

fn to_json(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}
