//! Adds events to the database, merging each with the copy that is there already.

use super::{
    Catalog,
    ids::Ids,
    meta, prune,
    records::Stored,
    sessions::{Threads, store_session},
};
use crate::model::Events;
use anyhow::Result;
use rusqlite::{Connection, Statement, ToSql, params};
use std::time::{Duration, Instant};

/// A commit rewrites most pages of the key indexes, so commits grow rarer as a run goes on.
const FIRST_COMMIT_AFTER: Duration = Duration::from_millis(250);
const LONGEST_BETWEEN_COMMITS: Duration = Duration::from_secs(2);

/// Whose history the events are.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub machine: &'a str,
    /// Whether they come from this machine's own transcripts.
    pub is_local: bool,
}

/// Writes within a transaction, which rolls back unless it is committed.
pub struct Writer<'a> {
    conn: &'a Connection,
    catalog: Catalog<'a>,
    ids: Ids,
    threads: Threads,
    has_written: bool,
    started: Instant,
    commit_at: Instant,
}

impl<'a> Writer<'a> {
    pub fn begin(conn: &'a Connection, catalog: Catalog<'a>) -> Result<Self> {
        conn.execute_batch("BEGIN IMMEDIATE")?;
        let started = Instant::now();
        Ok(Self {
            conn,
            catalog,
            ids: Ids::default(),
            threads: Threads::default(),
            has_written: false,
            started,
            commit_at: started + FIRST_COMMIT_AFTER,
        })
    }

    pub fn write(&mut self, events: &Events, origin: Origin) -> Result<()> {
        self.has_written = true;
        for session in &events.sessions {
            store_session(self.conn, session, origin)?;
        }
        self.store(events.calls.as_slice(), origin)?;
        self.store(events.responses.as_slice(), origin)?;
        self.store(events.notes.as_slice(), origin)?;
        Ok(self.threads.store_spans(self.conn)?)
    }

    /// Commits now and then, so that a long run that is cut short keeps most of its work.
    pub fn commit_if_due(&mut self) -> Result<()> {
        if Instant::now() >= self.commit_at {
            self.commit_so_far()?;
            self.conn.execute_batch("BEGIN IMMEDIATE")?;
            self.commit_at =
                Instant::now() + (2 * self.started.elapsed()).min(LONGEST_BETWEEN_COMMITS);
        }
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.commit_so_far()
    }

    fn commit_so_far(&mut self) -> Result<()> {
        if self.has_written {
            prune::enforce_markers(self.conn)?;
        }
        // Pruning may have removed names, and the cache must not grow without end.
        self.ids = Ids::default();
        self.catalog.refresh(self.conn)?;
        if self.conn.total_changes() > 0 {
            meta::raise_revision(self.conn)?;
        }
        Ok(self.conn.execute_batch("COMMIT")?)
    }

    fn store<R: Stored>(&mut self, records: &[R], origin: Origin) -> rusqlite::Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let conn = self.conn;
        let mut insert = conn.prepare_cached(R::INSERT)?;
        for record in records {
            if self.insert(&mut insert, record)? {
                continue;
            }
            let mut select = conn.prepare_cached(&R::select("r.key = ?1"))?;
            let stored = select.query_row([record.key()], |row| R::read(conn, row))?;
            // Of equal copies the first stands. It must be a local one, for its content hashes.
            let (mut merged, other) = match origin.is_local {
                true => (record.clone(), stored.clone()),
                false => (stored.clone(), record.clone()),
            };
            merged.merge(other);
            if merged != stored {
                let delete = format!("DELETE FROM {} WHERE key = ?1", R::TABLE);
                conn.prepare_cached(&delete)?.execute([record.key()])?;
                self.insert(&mut insert, &merged)?;
            }
        }
        Ok(())
    }

    /// False if a record with this key is there already.
    fn insert<R: Stored>(&mut self, insert: &mut Statement, record: &R) -> rusqlite::Result<bool> {
        let place = record.place();
        let thread = self.threads.id(self.conn, place)?;
        record.with_values(self.conn, &mut self.ids, |values| {
            let first: &[&dyn ToSql] = params![
                thread,
                place.position,
                record.key(),
                place.at,
                place.inherited
            ];
            Ok(insert.execute(rusqlite::params_from_iter(first.iter().chain(values)))? > 0)
        })
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        if !self.conn.is_autocommit() {
            // If this fails too, closing the connection rolls back.
            _ = self.conn.execute_batch("ROLLBACK");
        }
    }
}
