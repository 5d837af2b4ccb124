//! A person's or an agent's own SQL, which can only read this one database.

use super::History;
use anyhow::{Result, anyhow, ensure};
use rusqlite::{
    ErrorCode,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
    types::ValueRef,
};
use serde::Serialize;
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

/// How many steps SQLite takes between looks at the clock.
const STEPS_PER_CHECK: i32 = 1000;

#[derive(Serialize)]
pub struct QueryResult {
    pub columns: Vec<String>,
    pub rows: Vec<Map<String, Value>>,
    /// Whether there were more rows than the limit.
    pub truncated: bool,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub rows: usize,
    pub value_bytes: i32,
    pub time: Duration,
}

/// Takes `history` because it leaves the connection restricted.
pub fn query(mut history: History, sql: &str, limits: Option<Limits>) -> Result<QueryResult> {
    ensure!(!sql.trim().is_empty(), READ_ONLY);
    let conn = history.conn_mut();
    conn.authorizer(Some(only_reading))?;
    if let Some(limits) = limits {
        let deadline = Instant::now() + limits.time;
        conn.progress_handler(STEPS_PER_CHECK, Some(move || Instant::now() > deadline))?;
        conn.set_limit(Limit::SQLITE_LIMIT_LENGTH, limits.value_bytes)?;
    }
    let mut statement = conn.prepare(sql).map_err(explain)?;
    ensure!(
        statement.readonly() && statement.column_count() > 0,
        READ_ONLY
    );
    let columns = unique_names(statement.column_names());
    let (mut cursor, mut rows) = (statement.raw_query(), Vec::new());
    while let Some(row) = cursor.next().map_err(explain)? {
        if limits.is_some_and(|limits| rows.len() == limits.rows) {
            return Ok(QueryResult {
                columns,
                rows,
                truncated: true,
            });
        }
        let values = (0..).map_while(|index| row.get_ref(index).ok().map(to_json));
        rows.push(columns.iter().cloned().zip(values).collect());
    }
    Ok(QueryResult {
        columns,
        rows,
        truncated: false,
    })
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
