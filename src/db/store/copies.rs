//! Leaves one row for each record, however many copies of it arrive.
//!
//! A copy in the slot of its original is merged at once. Any other gets a row of its own until its
//! key is filed, which is before the commit at the latest.

use super::Store;
use crate::{
    db::{
        Origin,
        keys::{self, Slot},
        records::Stored,
    },
    model::{Call, Note, Response},
};
use rusqlite::{Connection, OptionalExtension, Result};
use std::iter;

/// Fewer keys than this wait for the commit.
pub const KEYS_WORTH_A_SWEEP: usize = 125_000;
/// A sweep rewrites all the keys that are filed, so sweeps must grow rarer for time to stay linear.
const FILED_PER_WAITING: usize = 8;
const AT_SLOT: &str = "r.thread = ?1 AND r.position = ?2 AND r.key = ?3";

/// A row that may yet prove to be a copy of one in another slot.
#[derive(Clone, Copy)]
struct Unfiled {
    slot: Slot,
    is_local: bool,
}

/// The keys of one table.
#[derive(Default)]
pub struct Backlog {
    waiting: Vec<Unfiled>,
    filed: usize,
}

impl Backlog {
    fn is_due(&self) -> bool {
        self.waiting.len() > KEYS_WORTH_A_SWEEP.max(self.filed / FILED_PER_WAITING)
    }

    fn take(&mut self) -> Vec<Unfiled> {
        self.filed += self.waiting.len();
        std::mem::take(&mut self.waiting)
    }
}

impl Store<'_> {
    /// Merges a record with the row in its slot.
    pub(super) fn merge_in_place<R: Stored>(
        &mut self,
        conn: &Connection,
        record: &R,
        origin: Origin,
    ) -> Result<()> {
        let mut select = conn.prepare_cached(&R::select(AT_SLOT))?;
        let stored =
            select.query_row(self.slot(conn, record)?.params(), |row| R::read(conn, row))?;
        let merged = merged(stored.clone(), record.clone(), origin.is_local);
        self.replace(conn, &[stored], &merged)
    }

    pub(super) fn file_key_later<R: Stored>(
        &mut self,
        conn: &Connection,
        record: &R,
        Origin { is_local, .. }: Origin,
    ) -> Result<()> {
        let slot = self.slot(conn, record)?;
        self.backlogs
            .entry(R::KEYS)
            .or_default()
            .waiting
            .push(Unfiled { slot, is_local });
        Ok(())
    }

    pub(super) fn file_keys_if_many(&mut self, conn: &Connection) -> Result<()> {
        if self.backlogs.values().any(Backlog::is_due) {
            self.file_keys(conn)?;
        }
        Ok(())
    }

    pub(super) fn file_keys(&mut self, conn: &Connection) -> Result<()> {
        self.file_keys_of::<Call>(conn)?;
        self.file_keys_of::<Response>(conn)?;
        self.file_keys_of::<Note>(conn)?;
        std::mem::take(&mut self.threads).store(conn)
    }

    /// Files the keys of the latest rows. Where a key has several rows, they become one.
    fn file_keys_of<R: Stored>(&mut self, conn: &Connection) -> Result<()> {
        let unfiled = self.backlogs.entry(R::KEYS).or_default().take();
        let mut contested = file(conn, R::KEYS, unfiled)?;
        // In the order of the table, since copies come in runs.
        contested.sort_unstable_by_key(|copies| copies[0].slot);
        let mut select = conn.prepare_cached(&R::select(AT_SLOT))?;
        let mut moved = Vec::new();
        for copies in contested {
            let (mut rows, mut merged_so_far) = (Vec::new(), None);
            for copy in &copies {
                // A filed key can have lost its row, to a salvage or to a DELETE by hand.
                let row = select.query_row(copy.slot.params(), |row| R::read(conn, row));
                let Some(row) = row.optional()? else { continue };
                rows.push(row.clone());
                merged_so_far = Some(match merged_so_far {
                    Some(earlier) => merged(earlier, row, copy.is_local),
                    None => row,
                });
            }
            let Some(merged) = merged_so_far else {
                continue;
            };
            self.replace(conn, &rows, &merged)?;
            moved.extend(Some(self.slot(conn, &merged)?).filter(|&slot| slot != copies[0].slot));
        }
        keys::redirect(conn, R::KEYS, moved)
    }

    /// Puts `merged` in place of `rows`, unless it is one of them already.
    fn replace<R: Stored>(&mut self, conn: &Connection, rows: &[R], merged: &R) -> Result<()> {
        for row in rows.iter().filter(|&row| row != merged) {
            let sql = format!("DELETE FROM {} AS r WHERE {AT_SLOT}", R::TABLE);
            conn.prepare_cached(&sql)?
                .execute(self.slot(conn, row)?.params())?;
            self.unsettle(conn, row)?;
        }
        if !rows.contains(merged) {
            let mut insert = conn.prepare_cached(&R::insert(1))?;
            self.insert(conn, &mut insert, std::slice::from_ref(merged), &[])?;
            self.unsettle(conn, merged)?;
        }
        Ok(())
    }
}

/// Files each key under its first slot. Returns the slots of those that have several, that one first.
fn file(conn: &Connection, table: &str, mut unfiled: Vec<Unfiled>) -> Result<Vec<Vec<Unfiled>>> {
    unfiled.sort_unstable_by_key(|row| (row.slot.key, row.slot));
    unfiled.dedup_by_key(|row| row.slot);
    let mut contested = Vec::new();
    keys::update(
        conn,
        table,
        &unfiled,
        |row| row.slot.key,
        |block, unfiled| {
            let filed = block.drain(..).map(|slot| Unfiled {
                slot,
                is_local: false,
            });
            let mut all: Vec<_> = filed.chain(unfiled.iter().copied()).collect();
            all.sort_by_key(|row| row.slot.key);
            for copies in all.chunk_by(|a, b| a.slot.key == b.slot.key) {
                let first = copies[0];
                block.push(first.slot);
                let mut others = copies
                    .iter()
                    .copied()
                    .filter(|copy| copy.slot != first.slot)
                    .peekable();
                if others.peek().is_some() {
                    contested.push(iter::once(first).chain(others).collect());
                }
            }
        },
    )?;
    Ok(contested)
}

/// Of equal copies the first stands. It must be a local one, for its content hashes.
fn merged<R: Stored>(earlier: R, later: R, is_later_local: bool) -> R {
    let (mut first, second) = if is_later_local {
        (later, earlier)
    } else {
        (earlier, later)
    };
    first.merge(second);
    first
}
