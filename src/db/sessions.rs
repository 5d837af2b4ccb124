//! The rows of sessions and their threads.

use super::Origin;
use crate::{
    cost::carry::{self, Load, Request},
    model::{Place, Project, Session, Thread},
    time::Time,
};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use std::sync::Arc;

pub const SESSION_COLUMNS: &str =
    "client, name, started_at, ended_at, project, project_by_subagent, project_at";

pub fn session_from_row(row: &Row) -> Result<Session> {
    let project = |path| {
        Ok::<_, rusqlite::Error>(Project {
            path,
            by_subagent: row.get(5)?,
            at: row.get(6)?,
        })
    };
    Ok(Session {
        client: row.get(0)?,
        id: row.get(1)?,
        started_at: row.get(2)?,
        ended_at: row.get(3)?,
        project: row.get::<_, Option<String>>(4)?.map(project).transpose()?,
    })
}

pub fn store_session(conn: &Connection, session: &Session, origin: Origin) -> Result<()> {
    let select =
        format!("SELECT {SESSION_COLUMNS} FROM session_rows WHERE name = ?1 AND client = ?2");
    let stored = conn
        .prepare_cached(&select)?
        .query_row((&session.id, session.client), session_from_row)
        .optional()?;
    let mut session = session.clone();
    if let Some(stored) = stored {
        session.merge(stored);
    }
    let project = session.project.as_ref();
    let mut upsert = conn.prepare_cached(
        "INSERT INTO session_rows (client, name, machine, is_local, started_at, ended_at, project, project_by_subagent, project_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
         ON CONFLICT DO UPDATE SET machine = min(machine, ?3), is_local = is_local OR ?4,
             started_at = ?5, ended_at = ?6, project = ?7, project_by_subagent = ?8, project_at = ?9",
    )?;
    upsert.execute(params![
        session.client,
        session.id,
        origin.machine,
        origin.is_local,
        session.started_at,
        session.ended_at,
        project.map(|project| &project.path),
        project.map(|project| project.by_subagent),
        project.map(|project| project.at),
    ])?;
    Ok(())
}

/// The projects that this machine's own sessions ran in.
pub fn local_projects(conn: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT project FROM session_rows WHERE is_local AND project IS NOT NULL";
    conn.prepare(sql)?
        .query_map([], |row| row.get(0))?
        .collect()
}

/// A whole thread's figures, which spare an analysis its rows. Where they are missing, it reads those.
#[derive(Clone, Copy)]
pub struct Totals {
    calls: usize,
    tokens_est: u64,
    block_cost: Option<f64>,
}

impl Totals {
    pub fn of(requests: &[Request], loads: &[Load]) -> Self {
        Self {
            calls: loads.len(),
            tokens_est: loads.iter().map(|load| load.tokens_est).sum(),
            block_cost: carry::cost_of_block(requests),
        }
    }

    pub fn store(totals: Option<Self>, conn: &Connection, thread: i64) -> Result<()> {
        let (calls, tokens_est) = totals
            .map(|totals| (totals.calls, totals.tokens_est))
            .unzip();
        let mut update = conn.prepare_cached(
            "UPDATE threads SET calls = ?2, tokens_est = ?3, block_cost = ?4 WHERE id = ?1",
        )?;
        update
            .execute((
                thread,
                calls,
                tokens_est,
                totals.and_then(|totals| totals.block_cost),
            ))
            .map(drop)
    }
}

/// The threads that the current batch writes to, with the span of time that it adds to each.
#[derive(Default)]
pub struct Threads {
    touched: Vec<Touched>,
    index: HashMap<Arc<Thread>, usize>,
    /// Most records are of the thread of the one before, which spares hashing its names.
    latest: usize,
}

struct Touched {
    thread: Arc<Thread>,
    id: i64,
    is_new: bool,
    totals: Option<Totals>,
    first_at: Time,
    last_at: Time,
}

impl Threads {
    /// The row number of the thread at `place`, whose session must be stored already.
    pub fn id(&mut self, conn: &Connection, place: &Place) -> Result<i64> {
        Ok(self.touch(conn, place)?.id)
    }

    /// Whether the thread at `place` had no row before this batch.
    pub fn is_new(&mut self, conn: &Connection, place: &Place) -> Result<bool> {
        Ok(self.touch(conn, place)?.is_new)
    }

    /// Takes effect only for a new thread, of which the batch is the whole.
    pub fn set_totals(&mut self, thread: i64, totals: Totals) {
        if let Some(new) = self
            .touched
            .iter_mut()
            .rfind(|touched| touched.id == thread && touched.is_new)
        {
            new.totals = Some(totals);
        }
    }

    fn touch(&mut self, conn: &Connection, place: &Place) -> Result<&Touched> {
        let is_latest = self
            .touched
            .get(self.latest)
            .is_some_and(|latest| latest.thread == place.thread);
        if !is_latest {
            self.latest = *self
                .index
                .entry(place.thread.clone())
                .or_insert(self.touched.len());
            if self.latest == self.touched.len() {
                self.touched.push(find_or_add(conn, place)?);
            }
        }
        let touched = &mut self.touched[self.latest];
        touched.first_at = touched.first_at.min(place.at);
        touched.last_at = touched.last_at.max(place.at);
        Ok(touched)
    }

    pub fn store(self, conn: &Connection) -> Result<()> {
        let mut widen = conn.prepare_cached(
            "UPDATE threads SET first_at = min(first_at, ?2), last_at = max(last_at, ?3)
             WHERE id = ?1 AND (first_at > ?2 OR last_at < ?3)",
        )?;
        for touched in self.touched {
            widen.execute((touched.id, touched.first_at, touched.last_at))?;
            if touched.totals.is_some() {
                Totals::store(touched.totals, conn, touched.id)?;
            }
        }
        Ok(())
    }
}

fn find_or_add(conn: &Connection, place: &Place) -> Result<Touched> {
    let Thread {
        client,
        session,
        agent,
        is_ordered,
    } = &*place.thread;
    let session: i64 = conn
        .prepare_cached("SELECT id FROM session_rows WHERE name = ?1 AND client = ?2")?
        .query_row((session, client), |row| row.get(0))?;
    let stored = conn
        .prepare_cached(
            "SELECT id FROM threads WHERE session = ?1 AND agent = ?2 AND is_ordered = ?3",
        )?
        .query_row((session, agent, is_ordered), |row| row.get(0))
        .optional()?;
    let id = match stored {
        Some(id) => id,
        None => conn
            .prepare_cached(
                "INSERT INTO threads VALUES (NULL, ?1, ?2, ?3, ?4, ?4, NULL, NULL, NULL)",
            )?
            .insert((session, agent, is_ordered, place.at))?,
    };
    Ok(Touched {
        thread: place.thread.clone(),
        id,
        is_new: stored.is_none(),
        totals: None,
        first_at: place.at,
        last_at: place.at,
    })
}
