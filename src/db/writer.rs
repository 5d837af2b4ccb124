//! The transaction that history is written in.

use super::{Catalog, meta, open::use_log, prune, store::Store};
use crate::model::Events;
use anyhow::Result;
use rusqlite::Connection;
use std::time::{Duration, Instant};

/// A commit rewrites most blocks of `keys`, so commits grow rarer as a run goes on.
const FIRST_COMMIT_AFTER: Duration = Duration::from_millis(250);
const LONGEST_BETWEEN_COMMITS: Duration = Duration::from_secs(4);
/// See `use_log`.
const LONGEST_WITHOUT_LOG: Duration = Duration::from_secs(2);

/// Whose history the events are.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub machine: &'a str,
    /// Whether they come from this machine's own transcripts.
    pub is_local: bool,
}

/// Writes within a transaction, which rolls back unless it is committed.
pub struct Writer<'a> {
    /// Exclusive, so that threads can take turns with the writer.
    conn: &'a mut Connection,
    store: Store<'a>,
    has_written: bool,
    started: Instant,
    commit_at: Instant,
}

impl<'a> Writer<'a> {
    pub fn begin(conn: &'a mut Connection, catalog: Catalog<'a>) -> Result<Self> {
        conn.execute_batch("BEGIN IMMEDIATE")?;
        let started = Instant::now();
        Ok(Self {
            store: Store::new(conn, catalog)?,
            conn,
            has_written: false,
            started,
            commit_at: started + FIRST_COMMIT_AFTER,
        })
    }

    /// For what else belongs in the same transaction.
    pub fn conn(&self) -> &Connection {
        self.conn
    }

    pub fn write(&mut self, events: &Events, origin: Origin) -> Result<()> {
        self.has_written = true;
        Ok(self.store.add(self.conn, events, origin)?)
    }

    /// Commits now and then, so that a long run that is cut short keeps most of its work.
    pub fn commit_if_due(&mut self) -> Result<()> {
        if Instant::now() >= self.commit_at {
            self.commit_so_far()?;
            if self.started.elapsed() >= LONGEST_WITHOUT_LOG {
                use_log(self.conn)?;
            }
            self.conn.execute_batch("BEGIN IMMEDIATE")?;
            self.commit_at =
                Instant::now() + (2 * self.started.elapsed()).min(LONGEST_BETWEEN_COMMITS);
        }
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.commit_so_far()?;
        use_log(self.conn)
    }

    fn commit_so_far(&mut self) -> Result<()> {
        self.store.settle(self.conn)?;
        if self.has_written {
            prune::enforce_markers(self.conn)?;
        }
        if self.conn.total_changes() > 0 {
            meta::raise_revision(self.conn)?;
        }
        Ok(self.conn.execute_batch("COMMIT")?)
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
