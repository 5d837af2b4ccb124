//! The rows of sessions.

use super::{
    models::Models,
    row::{self, Row, row, sql},
};
use crate::{
    model::{ClientId, ClientTotal, Project, Session},
    time::Time,
};
use rusqlite::{Connection, Result};

/// Whose history the events are.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub machine: &'a str,
    /// Whether they come from this machine's own transcripts.
    pub is_local: bool,
}

row! {
    pub struct SessionRow {
        pub id: Option<i64>,
        pub client: ClientId,
        pub session_id: String,
        pub machine: String,
        pub is_local: bool,
        is_automated: Option<bool>,
        pub started_at: Time,
        ended_at: Time,
        pub project: Option<String>,
        project_by_subagent: Option<bool>,
        project_as_logged: Option<bool>,
        project_at: Option<Time>,
    }
}

impl SessionRow {
    pub fn find(conn: &Connection, client: &ClientId, id: &str) -> Result<Option<Self>> {
        let select = sql!(format!(
            "SELECT {} FROM session_rows WHERE session_id = ?1 AND client = ?2",
            SessionRow::columns()
        ));
        Ok(row::select(conn, select, (id, client))?.pop())
    }

    /// The sessions that started before `before`, oldest row first.
    pub fn all(conn: &Connection, before: Time) -> Result<Vec<Self>> {
        let select = sql!(format!(
            "SELECT {} FROM session_rows WHERE started_at < ?1 ORDER BY id",
            SessionRow::columns()
        ));
        row::select(conn, select, [before])
    }

    /// Without its client's totals.
    pub fn to_session(&self) -> Session {
        let project = |path: &String| Project {
            by_subagent: self.project_by_subagent == Some(true),
            is_as_logged: self.project_as_logged != Some(false),
            at: self.project_at.unwrap_or(self.started_at),
            path: path.clone(),
        };
        Session {
            client: self.client.clone(),
            id: self.session_id.clone(),
            started_at: self.started_at,
            ended_at: self.ended_at,
            project: self.project.as_ref().map(project),
            is_automated: self.is_automated,
            client_totals: Vec::new(),
        }
    }

    pub fn client_totals(&self, conn: &Connection) -> Result<Vec<ClientTotal>> {
        let mut select = conn.prepare_cached("SELECT name, tokens, cost FROM client_totals JOIN models ON id = model WHERE session = ?1")?;
        let totals = select.query_map([self.id], |row| {
            Ok(ClientTotal {
                model: row.get("name")?,
                tokens: row.get("tokens")?,
                cost: row.get("cost")?,
            })
        })?;
        totals.collect()
    }
}

/// Merges the session into its row, and returns that row's number.
pub fn store(
    conn: &Connection,
    models: &mut Models,
    session: &Session,
    origin: Origin,
) -> Result<i64> {
    let stored = SessionRow::find(conn, &session.client, &session.id)?;
    let (mut merged, mut machine, mut is_local) =
        (session.clone(), origin.machine, origin.is_local);
    if let Some(stored) = &stored {
        merged.merge(stored.to_session());
        (machine, is_local) = (machine.min(&stored.machine), is_local || stored.is_local);
    }
    let project = merged.project.as_ref();
    let row = SessionRow {
        id: stored.as_ref().and_then(|stored| stored.id),
        machine: machine.to_owned(),
        is_local,
        is_automated: merged.is_automated,
        started_at: merged.started_at,
        ended_at: merged.ended_at,
        project_by_subagent: project.map(|project| project.by_subagent),
        project_as_logged: project.map(|project| project.is_as_logged),
        project_at: project.map(|project| project.at),
        project: merged.project.map(|project| project.path),
        client: merged.client,
        session_id: merged.id,
    };
    // A REPLACE would copy every page that it touches to a statement journal.
    let stored_id = row.id;
    let write = match stored_id {
        Some(_) => sql!(SessionRow::update("session_rows")),
        None => sql!(SessionRow::insert("INSERT", "session_rows", 1)),
    };
    row::execute(conn, write, [row])?;
    let id = stored_id.unwrap_or_else(|| conn.last_insert_rowid());
    for total in &session.client_totals {
        // A total only grows.
        let upsert =
            "INSERT INTO client_totals (session, model, tokens, cost) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET tokens = ?3, cost = ?4 WHERE (?3, ?4) > (tokens, cost)";
        let model = models.id(conn, &total.model)?;
        conn.prepare_cached(upsert)?
            .execute((id, model, total.tokens, total.cost))?;
    }
    Ok(id)
}

/// The projects that this machine's own sessions ran in, each with its client.
pub fn local_projects(conn: &Connection) -> Result<Vec<(ClientId, String)>> {
    let sql =
        "SELECT DISTINCT client, project FROM session_rows WHERE is_local AND project IS NOT NULL";
    conn.prepare(sql)?
        .query_map([], |row| row.try_into())?
        .collect()
}
