//! Where each record's row is, by its key, so that a copy is noticed.
//!
//! Keys are random, so an SQL index would touch another page for every row, and slow down once it
//! outgrew the caches. Here they are sorted first and filed many to a row, in one sweep.

use crate::model::Key;
use rusqlite::{Connection, OptionalExtension, Result};

const ENTRY_BYTES: usize = 24;
/// Small enough that filing a single key is cheap, however many there are.
const MOST_PER_BLOCK: usize = 128;

/// A row's primary key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub thread: i64,
    pub position: i64,
    pub key: Key,
}

impl Slot {
    pub fn params(self) -> (i64, i64, Key) {
        (self.thread, self.position, self.key)
    }

    fn from_bytes(bytes: &[u8; ENTRY_BYTES]) -> Self {
        let number = |index: usize| i64::from_le_bytes(bytes.as_chunks().0[index]);
        Self {
            key: Key(number(0)),
            thread: number(1),
            position: number(2),
        }
    }

    fn to_bytes(self) -> [[u8; 8]; 3] {
        [self.key.0, self.thread, self.position].map(i64::to_le_bytes)
    }
}

/// Calls `change` with each block of `table` that some of `items` belong in, and with those items.
/// Blocks and `items` are in order of key, and `change` must leave the block so, each key once.
pub fn update<T>(
    conn: &Connection,
    table: &str,
    mut items: &[T],
    key_of: impl Fn(&T) -> Key,
    mut change: impl FnMut(&mut Vec<Slot>, &[T]),
) -> Result<()> {
    while let Some(first) = items.first() {
        let (last_key, stored) = load(conn, table, key_of(first))?;
        let inside = items.partition_point(|item| key_of(item) <= last_key);
        let mut block = stored.clone();
        change(&mut block, &items[..inside]);
        if block != stored {
            store(conn, table, last_key, &block)?;
        }
        items = &items[inside..];
    }
    Ok(())
}

/// Points keys that are filed already to other slots.
pub fn redirect(conn: &Connection, table: &str, mut slots: Vec<Slot>) -> Result<()> {
    slots.sort_unstable_by_key(|slot| slot.key);
    update(
        conn,
        table,
        &slots,
        |slot| slot.key,
        |block, slots| {
            for filed in block {
                if let Ok(at) = slots.binary_search_by_key(&filed.key, |slot| slot.key) {
                    *filed = slots[at];
                }
            }
        },
    )
}

pub fn forget(conn: &Connection, table: &str, mut keys: Vec<Key>) -> Result<()> {
    keys.sort_unstable();
    update(
        conn,
        table,
        &keys,
        |key| *key,
        |block, keys| {
            block.retain(|slot| keys.binary_search(&slot.key).is_err());
        },
    )
}

/// The block that `key` belongs in, with the last key that does.
fn load(conn: &Connection, table: &str, key: Key) -> Result<(Key, Vec<Slot>)> {
    let sql = format!(
        "SELECT last_key, slots FROM {table} WHERE last_key >= ?1 ORDER BY last_key LIMIT 1"
    );
    let block = conn.prepare_cached(&sql)?.query_row([key], |row| {
        let (slots, _) = row.get_ref(1)?.as_blob()?.as_chunks();
        Ok((row.get(0)?, slots.iter().map(Slot::from_bytes).collect()))
    });
    Ok(block.optional()?.unwrap_or((Key(i64::MAX), Vec::new())))
}

/// A block that has grown too long is stored as several.
fn store(conn: &Connection, table: &str, last_key: Key, block: &[Slot]) -> Result<()> {
    if block.is_empty() {
        let sql = format!("DELETE FROM {table} WHERE last_key = ?1");
        return conn.execute(&sql, [last_key]).map(drop);
    }
    let mut insert = conn.prepare_cached(&format!("REPLACE INTO {table} VALUES (?1, ?2)"))?;
    let parts = block.len().div_ceil(MOST_PER_BLOCK);
    for index in 0..parts {
        let part = &block[index * block.len() / parts..(index + 1) * block.len() / parts];
        let bytes: Vec<_> = part.iter().map(|slot| slot.to_bytes()).collect();
        let last_key = if index + 1 == parts {
            last_key
        } else {
            part[part.len() - 1].key
        };
        insert.execute((last_key, bytes.as_flattened().as_flattened()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    const TABLE: &str = "call_keys";

    fn slot(key: Key) -> Slot {
        Slot {
            thread: key.0 / 3,
            position: !key.0,
            key,
        }
    }

    /// Returns those of the keys that were there already.
    fn file(conn: &Connection, keys: &BTreeSet<Key>) -> BTreeSet<Key> {
        let (keys, mut found) = (Vec::from_iter(keys.iter().copied()), BTreeSet::new());
        let add = |block: &mut Vec<Slot>, keys: &[Key]| {
            for &key in keys {
                match block.binary_search_by_key(&key, |slot| slot.key) {
                    Ok(at) => found.extend((block[at] == slot(key)).then_some(key)),
                    Err(at) => block.insert(at, slot(key)),
                }
            }
        };
        update(conn, TABLE, &keys, |key| *key, add).unwrap();
        found
    }

    #[test]
    fn a_key_is_found_until_it_is_forgotten_however_blocks_split_and_empty() {
        let conn = crate::db::open_empty().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut all: Vec<_> = (0..3000).map(|_| Key(random.i64(..))).collect();
        all.extend([Key(i64::MIN), Key(i64::MAX)]);
        all.sort_unstable();
        let mut filed = BTreeSet::new();
        for _ in 0..60 {
            let count = random.usize(1..600);
            let arriving = random
                .choose_multiple(all.iter().copied(), count)
                .into_iter()
                .collect();
            assert_eq!(file(&conn, &arriving), &filed & &arriving);
            filed.extend(arriving);

            let gone: Vec<_> = all
                .iter()
                .copied()
                .skip(random.usize(..all.len()))
                .take(300)
                .collect();
            filed.retain(|key| !gone.contains(key));
            forget(&conn, TABLE, gone).unwrap();
        }
        let sql = "SELECT sum(length(slots)), max(length(slots)) FROM call_keys";
        let (bytes, longest): (usize, usize) =
            conn.query_row(sql, [], |row| row.try_into()).unwrap();
        assert_eq!(bytes, filed.len() * ENTRY_BYTES);
        assert!(longest <= MOST_PER_BLOCK * ENTRY_BYTES);
    }
}
