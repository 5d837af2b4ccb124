//! One snapshot of the database, and queries over the part of it that a filter picks.

use super::{Filter, ServerName};
use crate::db;
use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{CachedStatement, Connection, Row, ToSql};
use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// Stands before every query, so that the filter is written once. Each name is a table:
///
/// - `scope`: the filter's threads, with their session's columns; `has_totals` if a thread's own
///   totals are those of the window
/// - `calls`, `replies`, `notes`: their `sized_calls`, `priced_responses` and `note_rows` in the window
/// - `mcp`: the MCP calls among `calls`, with `server` and `tool_name`
/// - `config`: the `config_rows` that bear on the filter
static FILTERED: LazyLock<String> = LazyLock::new(|| {
    let machine = "(SELECT id FROM machines WHERE :machine IN (id, name))";
    let in_window = |table: &str| {
        format!(
            "SELECT r.*, scope.session, scope.agent, scope.project FROM scope CROSS JOIN {table} r
             ON r.thread = scope.thread WHERE r.at >= :since AND r.at < :until"
        )
    };
    // Threads are visited by number, as their rows are stored. The indexes only bound the numbers.
    let recent = |pick: &str| {
        format!(
            "iif(:session IS NULL,
                (SELECT {pick}(id) FROM threads INDEXED BY threads_by_time WHERE last_at >= :since),
                (SELECT {pick}(id) FROM threads WHERE session = :session))"
        )
    };
    format!(
        "WITH scope AS NOT MATERIALIZED (
            SELECT t.id AS thread, t.session, t.agent, t.is_ordered, t.calls, t.tokens_est, t.block_cost,
                t.calls IS NOT NULL AND t.first_at >= :since AND t.last_at < :until AS has_totals,
                s.name AS session_name, s.client, s.project
            FROM threads t CROSS JOIN session_rows s ON s.id = t.session
            WHERE t.id BETWEEN {first_thread} AND {last_thread} AND +t.last_at >= :since AND t.first_at < :until
                AND (:session IS NULL OR t.session = :session)
                AND (:project IS NULL OR {in_project})
                AND (:client IS NULL OR s.client = :client)
                AND (:machine IS NULL OR s.machine IN {machine})
                AND (s.is_local OR NOT :local_only)),
        calls AS NOT MATERIALIZED ({calls}),
        replies AS NOT MATERIALIZED ({replies}),
        notes AS NOT MATERIALIZED ({notes}),
        mcp AS NOT MATERIALIZED (
            SELECT c.*, n.server, n.tool AS tool_name FROM calls c CROSS JOIN names n ON n.id = c.tool WHERE c.is_mcp),
        config AS NOT MATERIALIZED (
            SELECT c.* FROM config_rows c
            WHERE (:project IS NULL OR c.project = '' OR {config_in_project})
                AND (:client IS NULL OR c.client = :client)
                AND (:machine IS NULL OR c.machine IN {machine})
                AND (NOT :local_only OR c.machine = (SELECT value FROM meta WHERE key = 'machine_id')))",
        first_thread = recent("min"), last_thread = recent("max"), in_project = db::is_within("s.project", ":project"),
        config_in_project = db::is_within("c.project", ":project"),
        calls = in_window("sized_calls"),
        replies = in_window("priced_responses"),
        notes = in_window("note_rows"),
    )
});

/// Whether a row of `scope` has a call or a response in the window. A session counts only if one has.
pub const IS_ACTIVE: &str = "(has_totals AND calls > 0)
    OR EXISTS (SELECT 1 FROM response_rows WHERE thread = scope.thread AND at >= :since AND at < :until)
    OR EXISTS (SELECT 1 FROM sized_calls WHERE thread = scope.thread AND at >= :since AND at < :until)";

pub struct History {
    conn: Connection,
    path: PathBuf,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct ToolName {
    /// `None` for a built-in tool.
    pub server: Option<ServerName>,
    pub tool: String,
}

/// `Bash`, `github: search`
impl std::fmt::Display for ToolName {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.server {
            Some(server) => write!(out, "{server}: {}", self.tool),
            None => out.write_str(&self.tool),
        }
    }
}

impl History {
    /// Never waits for a sync. Before the first one, history is empty.
    pub fn open(path: &Path) -> Result<Self> {
        let conn = db::open_for_reading(path)?.map_or_else(db::open_empty, Ok)?;
        conn.execute_batch("BEGIN")?;
        Ok(Self {
            conn,
            path: path.to_owned(),
        })
    }

    pub fn conn(&self) -> &Connection {
        &self.conn
    }

    pub fn conn_mut(&mut self) -> &mut Connection {
        &mut self.conn
    }

    /// Runs a `SELECT` over the filter's tables. To add tables of its own, `sql` starts with a comma.
    pub fn select<T>(
        &self,
        filter: &Filter,
        sql: &str,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.prepare(filter, sql)?;
        Ok(statement
            .raw_query()
            .mapped(read)
            .collect::<Result<_, _>>()?)
    }

    /// As `select`, for a query that gives exactly one row.
    pub fn select_one<T>(
        &self,
        filter: &Filter,
        sql: &str,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let row = self.select(filter, sql, read)?.pop();
        Ok(row.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    fn prepare(&self, filter: &Filter, sql: &str) -> Result<CachedStatement<'_>> {
        if let Some(machine) = &filter.machine {
            db::machines::ensure_known(&self.conn, machine)?;
        }
        let mut statement = self.conn.prepare_cached(&format!("{} {sql}", *FILTERED))?;
        let values: [(&str, &dyn ToSql); 8] = [
            (":since", &filter.window.start()),
            (":until", &filter.window.end()),
            (":session", &filter.session),
            (":project", &filter.project),
            (":server", &filter.server),
            (":client", &filter.client),
            (":machine", &filter.machine),
            (":local_only", &filter.local_only),
        ];
        for (name, value) in values {
            if let Some(index) = statement.parameter_index(name)? {
                statement.raw_bind_parameter(index, value)?;
            }
        }
        Ok(statement)
    }

    /// Runs two analyses at once, the second on a connection of its own to the same snapshot.
    pub fn both<A, B: Send>(
        &self,
        first: impl FnOnce(&Self) -> Result<A>,
        second: impl Fn(&Self) -> Result<B> + Sync,
    ) -> Result<(A, B)> {
        // Without the log, a second reader could queue behind a writer that waits for the first.
        if self
            .conn
            .pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))?
            != "wal"
        {
            return Ok((first(self)?, second(self)?));
        }
        let (path, revision) = (&self.path, self.revision()?);
        std::thread::scope(|scope| {
            let helper = scope.spawn(|| {
                let twin = Self::open(path)?;
                (twin.revision()? == revision)
                    .then(|| second(&twin))
                    .transpose()
            });
            let first = first(self)?;
            let second = match helper
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?
            {
                Some(answer) => answer,
                // A sync has committed in between, and only this connection still sees the snapshot.
                None => second(self)?,
            };
            Ok((first, second))
        })
    }

    fn revision(&self) -> Result<Option<i64>> {
        Ok(db::meta::get(&self.conn, db::meta::REVISION)?)
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(!self
            .conn
            .prepare("SELECT 1 FROM session_rows")?
            .exists([])?)
    }

    /// Every tool's name, by row number. With aliases, several numbers may have one name.
    pub fn tools(&self) -> Result<HashMap<i64, ToolName>> {
        let mut select = self
            .conn
            .prepare_cached("SELECT id, server, tool FROM names WHERE kind = 'tool'")?;
        let servers = self.server_names()?;
        let tools = select.query_map([], |row| {
            Ok((
                row.get(0)?,
                ToolName {
                    server: (row.get_ref(1)?.as_str_or_null()?).map(|server| servers.of(server)),
                    tool: row.get(2)?,
                },
            ))
        })?;
        Ok(tools.collect::<Result<_, _>>()?)
    }

    /// The names that `sql` selects, by the row number that stands before each.
    pub fn names(&self, sql: &str) -> Result<HashMap<i64, String>> {
        let mut select = self.conn.prepare_cached(sql)?;
        let names = select.query_map([], |row| row.try_into())?;
        Ok(names.collect::<Result<_, _>>()?)
    }

    /// The number of sessions with a call or a response in the window.
    pub fn active_sessions(&self, filter: &Filter) -> Result<u64> {
        let sql = format!("SELECT count(DISTINCT session) FROM scope WHERE {IS_ACTIVE}");
        self.select_one(filter, &sql, |row| row.get(0))
    }
}
