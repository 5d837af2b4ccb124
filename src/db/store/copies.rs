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
use foldhash::HashSet;
use rusqlite::{Connection, Result};

/// Bounds the memory of the keys that wait to be filed.
const MOST_UNFILED: usize = 125_000;
const AT_SLOT: &str = "r.thread = ?1 AND r.position = ?2 AND r.key = ?3";

/// A row that may yet prove to be a copy of one in another slot.
#[derive(Clone, Copy)]
pub struct Unfiled {
    slot: Slot,
    is_local: bool,
}

impl Store<'_> {
    /// Merges a record with the row in its slot.
    pub(super) fn merge_in_place<R: Stored>(
        &mut self,
        conn: &Connection,
        record: &R,
        origin: Origin,
    ) -> Result<()> {
        let stored: R = row_at(conn, self.slot(conn, record)?)?;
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
        self.unfiled
            .entry(R::KEYS)
            .or_default()
            .push(Unfiled { slot, is_local });
        Ok(())
    }

    pub(super) fn file_keys_if_many(&mut self, conn: &Connection) -> Result<()> {
        if self.unfiled.values().any(|rows| rows.len() > MOST_UNFILED) {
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
        let mut unfiled = self.unfiled.remove(R::KEYS).unwrap_or_default();
        unfiled.sort_unstable_by_key(|row| row.slot.key);
        keys::update(
            conn,
            R::KEYS,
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
                    block.push(self.unite::<R>(conn, copies)?);
                }
                Ok(())
            },
        )
    }

    /// Leaves one row of those that a record has, and says where.
    fn unite<R: Stored>(&mut self, conn: &Connection, copies: &[Unfiled]) -> Result<Slot> {
        let mut slot = copies[0].slot;
        let mut seen = HashSet::default();
        for copy in &copies[1..] {
            if copy.slot != copies[0].slot && seen.insert(copy.slot) {
                let rows: [R; 2] = [row_at(conn, slot)?, row_at(conn, copy.slot)?];
                let merged = merged(rows[0].clone(), rows[1].clone(), copy.is_local);
                self.replace(conn, &rows, &merged)?;
                slot = self.slot(conn, &merged)?;
            }
        }
        Ok(slot)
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

fn row_at<R: Stored>(conn: &Connection, slot: Slot) -> Result<R> {
    conn.prepare_cached(&R::select(AT_SLOT))?
        .query_row(slot.params(), |row| R::read(conn, row))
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
