//! One snapshot of the database, and queries over the part of it that a filter picks.

use super::{Filter, ServerName, filter::PICKED_MODELS, server_name::ServerNames};
use crate::{
    db::{self, row},
    settings::{Settings, UserConfig},
};
use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{CachedStatement, Connection, Row, ToSql};
use std::{path::PathBuf, sync::Arc};

/// Where a query takes the filter's conditions on `t`, a view with the columns of `thread_facts`.
/// It is a comment, so that the query runs in `sqlite3` as it stands.
const FILTER: &str = "/* filter */";
/// Where a query takes the condition on the column `model`. A query without this marker gets the
/// threads that used the model.
const MODEL: &str = "/* model */";

pub struct History {
    conn: Connection,
    path: PathBuf,
    config: Arc<UserConfig>,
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
    pub fn open(settings: &Settings) -> Result<Self> {
        Self::at(settings.db.clone(), settings.config.clone())
    }

    pub(super) fn at(path: PathBuf, config: Arc<UserConfig>) -> Result<Self> {
        let conn = db::open_for_reading(&path, &config)?.map_or_else(db::open_empty, Ok)?;
        Self::on(conn, path, config)
    }

    /// What a sync has just left in `db`.
    pub fn after_sync(db: db::Writable, settings: &Settings) -> Result<Self> {
        Self::on(
            db.into_reader()?,
            settings.db.clone(),
            settings.config.clone(),
        )
    }

    fn on(conn: Connection, path: PathBuf, config: Arc<UserConfig>) -> Result<Self> {
        conn.execute_batch("BEGIN")?;
        Ok(Self { conn, path, config })
    }

    pub fn conn(&self) -> &Connection {
        &self.conn
    }

    pub fn conn_mut(&mut self) -> &mut Connection {
        &mut self.conn
    }

    /// Runs a `SELECT` with the filter's conditions and its `:since`, `:until` and `:server`.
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

    /// As `select`, with columns read by their names.
    pub fn rows<T: row::Row>(&self, filter: &Filter, sql: &str) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.for_each(filter, sql, |row| rows.push(row))?;
        Ok(rows)
    }

    pub fn for_each<T: row::Row>(
        &self,
        filter: &Filter,
        sql: &str,
        mut visit: impl FnMut(T),
    ) -> Result<()> {
        let mut statement = self.prepare(filter, sql)?;
        let indexes = row::indexes(&statement, T::COLUMNS)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            visit(T::read(row, &indexes)?);
        }
        Ok(())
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
        let mut statement = self.conn.prepare_cached(&narrowed(sql, filter))?;
        let values: [(&str, &dyn ToSql); 9] = [
            (":since", &filter.window.start()),
            (":until", &filter.window.end()),
            (":session", &filter.session),
            (":project", &filter.project),
            (":server", &filter.server),
            (":client", &filter.client),
            (":machine", &filter.machine),
            (":model", &filter.model),
            (":only_mcp", &filter.only_mcp),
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
        // Without the write-ahead log, a second reader could queue behind a writer that waits for
        // the first.
        if self
            .conn
            .pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))?
            != "wal"
        {
            return Ok((first(self)?, second(self)?));
        }
        let (path, config, revision) = (self.path.clone(), self.config.clone(), self.revision()?);
        std::thread::scope(|scope| {
            let helper = scope.spawn(|| {
                let twin = Self::at(path, config)?;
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

    pub fn server_names(&self) -> Result<ServerNames> {
        ServerNames::load(&self.conn)
    }

    /// The server that a filter picks.
    pub fn picked_server(&self, filter: &Filter) -> Result<Option<ServerName>> {
        let name_of = |server| Ok(self.server_names()?.of(server));
        filter.server.as_deref().map(name_of).transpose()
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

    /// The sessions with a call or a response in the window.
    pub fn active_sessions(&self, filter: &Filter) -> Result<Vec<ActiveSession>> {
        self.rows(filter, include_str!("sql/sessions.sql"))
    }
}

fn narrowed(sql: &str, filter: &Filter) -> String {
    let (conditions, of_model) = (
        filter.conditions(),
        format!("AND model IN ({PICKED_MODELS})"),
    );
    match filter.model {
        None => sql.replace(FILTER, &conditions),
        Some(_) if sql.contains(MODEL) => {
            sql.replace(FILTER, &conditions).replace(MODEL, &of_model)
        }
        Some(_) => sql.replace(
            FILTER,
            &format!(
                "{conditions} AND t.thread IN (SELECT thread FROM spend WHERE true {of_model})"
            ),
        ),
    }
}

row::row! {
    pub struct ActiveSession {
        pub session: i64,
        pub session_id: String,
        pub client: crate::model::ClientId,
        pub project: Option<String>,
        pub machine: String,
    }
}
