//! The transaction that history is written in.

use super::{
    Origin, Progress, SILENT, Writable,
    markers::Markers,
    meta,
    store::{Added, Store},
};
use crate::{
    model::{Events, Key},
    settings::UserConfig,
};
use anyhow::Result;
use foldhash::HashSet;
use rusqlite::Connection;
use std::time::{Duration, Instant};

/// A commit rewrites most blocks of `keys`, so commits grow rarer as a run goes on.
const FIRST_COMMIT_AFTER: Duration = Duration::from_secs(2);
const LONGEST_BETWEEN_COMMITS: Duration = Duration::from_secs(4);

/// Writes within a transaction, which rolls back unless it is committed.
pub struct Writer<'a> {
    db: &'a mut Writable,
    store: Store<'a>,
    commit_at: Instant,
}

impl<'a> Writer<'a> {
    pub fn begin(db: &'a mut Writable, config: &'a UserConfig) -> Result<Self> {
        db.conn.execute_batch("BEGIN IMMEDIATE")?;
        Ok(Self {
            store: Store::new(&db.conn, config)?,
            db,
            commit_at: Instant::now() + FIRST_COMMIT_AFTER,
        })
    }

    /// For what else belongs in the same transaction.
    pub fn conn(&self) -> &Connection {
        &self.db.conn
    }

    pub fn markers(&self) -> &Markers {
        self.store.markers()
    }

    pub(super) fn reload_markers(&mut self) -> Result<()> {
        Ok(self.store.reload_markers(&self.db.conn)?)
    }

    pub fn write(&mut self, mut events: Events, origin: Origin) -> Result<Added> {
        Ok(self.store.add(&self.db.conn, &mut events, origin)?)
    }

    /// Works out the key index, the costs and the totals again from the rows.
    pub fn rebuild(&mut self) -> Result<()> {
        Ok(self.store.rebuild(&self.db.conn)?)
    }

    /// From here on, notes the records whose stored figures disagree with the transcripts.
    pub fn note_disputes(&mut self) {
        self.store.note_disputes();
    }

    /// The keys of the records noted since `note_disputes`.
    pub fn take_disputes(&mut self) -> Result<HashSet<Key>> {
        Ok(self.store.take_disputes(&self.db.conn)?)
    }

    /// Stores the figures of `events`, which must hold each record as all the transcripts give it.
    pub fn correct(&mut self, events: &Events) -> Result<()> {
        Ok(self.store.correct(&self.db.conn, events)?)
    }

    /// Has the next flush check every fork's copies, since their originals may have arrived.
    pub(super) fn check_all_forks(&mut self) -> Result<()> {
        Ok(self.store.check_all_forks(&self.db.conn)?)
    }

    /// Brings all that is derived from the rows up to date.
    pub(super) fn flush(&mut self, progress: Progress) -> Result<()> {
        Ok(self.store.flush(&self.db.conn, progress)?)
    }

    /// Commits now and then, so that a long run that is cut short keeps most of its work.
    pub fn commit_if_due(&mut self) -> Result<()> {
        if Instant::now() >= self.commit_at {
            self.commit_so_far()?;
            self.conn().execute_batch("BEGIN IMMEDIATE")?;
            self.commit_at = Instant::now() + LONGEST_BETWEEN_COMMITS;
        }
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.commit_so_far()
    }

    fn commit_so_far(&mut self) -> Result<()> {
        self.flush(SILENT)?;
        if self.conn().total_changes() > 0 {
            meta::raise_revision(self.conn())?;
        }
        self.conn().execute_batch("COMMIT")?;
        self.db.publish()
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        if !self.conn().is_autocommit() {
            // If this fails too, closing the connection rolls back.
            _ = self.conn().execute_batch("ROLLBACK");
        }
    }
}
