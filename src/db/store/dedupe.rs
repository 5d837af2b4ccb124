//! Leaves one row for each record, however many copies of it arrive.
//!
//! A copy with its original's thread and position is merged at once. Any other gets a row of its
//! own, and is merged when the key index is flushed, which is before the commit at the latest.

use super::Store;
use crate::db::{
    Origin, keys,
    records::{RowId, Stored, for_each_kind},
    row::Select,
};
use rusqlite::{Connection, Result};
use std::iter;

/// Fewer keys than this wait for the commit.
pub const FLUSH_THRESHOLD: usize = 125_000;
/// Merging a fork's copies is slow, so with this many it is done while other threads still parse.
const COPIES_THRESHOLD: usize = 1_000;
/// A flush rewrites the whole index, so flushes must grow rarer for time to stay linear.
const FLUSHED_PER_PENDING: usize = 8;

/// A row that may yet prove to be a copy of another.
#[derive(Clone, Copy)]
struct PendingKey {
    id: RowId,
    is_local: bool,
}

/// The keys of one table.
#[derive(Default)]
pub struct PendingKeys {
    pending: Vec<PendingKey>,
    /// How many of them are marked as a fork's.
    copies: usize,
    flushed: usize,
}

impl PendingKeys {
    pub(super) fn add(&mut self, id: RowId, is_copy: bool, Origin { is_local, .. }: Origin) {
        self.copies += usize::from(is_copy);
        self.pending.push(PendingKey { id, is_local });
    }

    pub fn is_due(&self) -> bool {
        (self.pending.len() > FLUSH_THRESHOLD || self.copies > COPIES_THRESHOLD)
            && self.pending.len() > self.flushed / FLUSHED_PER_PENDING
    }

    fn take(&mut self) -> Vec<PendingKey> {
        self.flushed += self.pending.len();
        self.copies = 0;
        std::mem::take(&mut self.pending)
    }
}

impl Store<'_> {
    /// Merges a record with the row that has its id.
    pub(super) fn merge_in_place<R: Stored>(
        &mut self,
        conn: &Connection,
        record: &R,
        id: RowId,
        origin: Origin,
    ) -> Result<()> {
        let select = &mut self.select_by_id::<R>(conn)?;
        let Some(stored) = self.load::<R>(conn, select, id)? else {
            return Ok(());
        };
        let merged = self.merged(stored.clone(), record.clone(), origin.is_local);
        self.replace(conn, &[stored], &merged)
    }

    pub(super) fn flush_keys(&mut self, conn: &Connection) -> Result<()> {
        for_each_kind!(R => { self.flush_keys_of::<R>(conn)? });
        std::mem::take(&mut self.threads).store(conn)
    }

    /// Empties the index, and leaves every row's key pending.
    pub(super) fn rebuild_keys<R: Stored>(&mut self, conn: &Connection) -> Result<()> {
        conn.execute_batch(&format!("DELETE FROM {}", R::KEYS))?;
        let mut select =
            conn.prepare(&format!("SELECT thread, position, key FROM {}", R::TABLE))?;
        let all = select.query_map([], |row| {
            let (thread, position, key) = row.try_into()?;
            Ok(PendingKey {
                id: RowId {
                    thread,
                    position,
                    key,
                },
                is_local: false,
            })
        })?;
        self.pending_keys.entry(R::KEYS).or_default().pending = all.collect::<Result<_>>()?;
        self.flush_keys_of::<R>(conn)
    }

    /// Adds the pending keys to the index. Where a key has several rows, they become one.
    fn flush_keys_of<R: Stored>(&mut self, conn: &Connection) -> Result<()> {
        let pending = self.pending_keys.entry(R::KEYS).or_default().take();
        let mut duplicates = add_to_index(conn, R::KEYS, pending)?;
        // In the order of the table, since copies come in runs.
        duplicates.sort_unstable_by_key(|copies| copies[0].id);
        if duplicates.is_empty() {
            return Ok(());
        }
        let (mut moved, select) = (Vec::new(), &mut self.select_by_id::<R>(conn)?);
        for copies in duplicates {
            let (mut rows, mut merged_so_far) = (Vec::new(), None);
            for copy in &copies {
                // An indexed key can have lost its row to a DELETE by hand.
                let Some(row) = self.load::<R>(conn, select, copy.id)? else {
                    continue;
                };
                rows.push(row.clone());
                merged_so_far = Some(match merged_so_far {
                    Some(earlier) => self.merged(earlier, row, copy.is_local),
                    None => row,
                });
            }
            if let Some(merged) = merged_so_far {
                self.replace(conn, &rows, &merged)?;
                moved.extend(Some(self.row_id(&merged)?.0).filter(|&id| id != copies[0].id));
            }
        }
        keys::redirect(conn, R::KEYS, moved)
    }

    /// Of equal copies the first is kept. It must be a local one, for its content hashes.
    fn merged<R: Stored>(&mut self, mut earlier: R, mut later: R, is_later_local: bool) -> R {
        if !is_later_local {
            earlier.merge(later);
            return earlier;
        }
        let reading = self
            .disputes
            .as_mut()
            .map(|disputes| (disputes, later.clone()));
        later.merge(earlier);
        if let Some((disputes, reading)) = reading
            && reading.correct(&later).is_some()
        {
            disputes.insert(later.key());
        }
        later
    }

    pub(super) fn select_by_id<'c, R: Stored>(
        &mut self,
        conn: &'c Connection,
    ) -> Result<Select<'c, R::Row<'static>>> {
        let sql = self.selects.entry(R::TABLE).or_insert_with(|| {
            R::select(&format!(
                "{} AND EXISTS (SELECT 1 FROM thread_facts WHERE thread = ?1 AND session_id IS NOT NULL)",
                RowId::MATCHES
            ))
        });
        Select::prepare(conn, sql)
    }

    pub(super) fn load<R: Stored>(
        &mut self,
        conn: &Connection,
        select: &mut Select<R::Row<'static>>,
        id: RowId,
    ) -> Result<Option<R>> {
        let row = select.rows(id.params())?.pop();
        row.map(|row| R::from_row(conn, &mut self.lookups, row))
            .transpose()
    }

    /// Puts `merged` in place of `rows`, unless it is one of them already.
    pub(super) fn replace<R: Stored>(
        &mut self,
        conn: &Connection,
        rows: &[R],
        merged: &R,
    ) -> Result<()> {
        let places = rows.iter().chain([merged]).map(R::place);
        self.threads.touch(conn, places)?;
        for row in rows.iter().filter(|&row| row != merged) {
            let (id, _) = self.row_id(row)?;
            conn.prepare_cached(&format!(
                "DELETE FROM {} WHERE {}",
                R::TABLE,
                RowId::MATCHES
            ))?
            .execute(id.params())?;
            self.dirty.mark(id.thread, id.position);
        }
        if !rows.contains(merged) {
            let mut insert = conn.prepare_cached(self.insert_sql::<R>(1))?;
            self.insert(conn, &mut insert, std::slice::from_ref(merged), &[])?;
            let (id, _) = self.row_id(merged)?;
            self.dirty.mark(id.thread, id.position);
        }
        Ok(())
    }
}

/// Indexes each key under its first row. Returns the rows of those that have several, that one first.
fn add_to_index(
    conn: &Connection,
    table: &str,
    mut pending: Vec<PendingKey>,
) -> Result<Vec<Vec<PendingKey>>> {
    pending.sort_unstable_by_key(|row| (row.id.key, row.id));
    pending.dedup_by_key(|row| row.id);
    let mut duplicates = Vec::new();
    keys::update(
        conn,
        table,
        &pending,
        |row| row.id.key,
        |block, pending| {
            let indexed = block.drain(..).map(|id| PendingKey {
                id,
                is_local: false,
            });
            let mut all: Vec<_> = indexed.chain(pending.iter().copied()).collect();
            all.sort_by_key(|row| row.id.key);
            for copies in all.chunk_by(|a, b| a.id.key == b.id.key) {
                let first = copies[0];
                block.push(first.id);
                let mut others = copies
                    .iter()
                    .copied()
                    .filter(|copy| copy.id != first.id)
                    .peekable();
                if others.peek().is_some() {
                    duplicates.push(iter::once(first).chain(others).collect());
                }
            }
        },
    )?;
    Ok(duplicates)
}
