//! The key index: where each record's row is, by its key, so that a copy is noticed.
//!
//! Keys are random, so an SQL index would touch another page for every row, and slow down once it
//! outgrew the caches. Here they are sorted first and stored many to a row. The index is only a
//! cache: `Store::rebuild` makes it again from the rows.

use super::records::{RowId, Stored, for_each_kind};
use crate::model::Key;
use rusqlite::{Connection, OptionalExtension, Params, Result};

const ENTRY_BYTES: usize = 18;
/// Small enough that adding a single key is cheap, and that several blocks fill a page well.
const MAX_PER_BLOCK: usize = 112;
/// An empty index is one block, which would otherwise hold a copy of all the new keys.
const MAX_AT_ONCE: usize = 16 * MAX_PER_BLOCK;

impl RowId {
    fn from_bytes(bytes: &[u8; ENTRY_BYTES]) -> Self {
        let number = |part: &[u8]| {
            let mut wide = [0; 8];
            wide[..part.len()].copy_from_slice(part);
            i64::from_le_bytes(wide)
        };
        Self {
            key: Key(number(&bytes[..8])),
            thread: number(&bytes[8..12]),
            position: number(&bytes[12..]),
        }
    }

    fn to_bytes(self) -> [u8; ENTRY_BYTES] {
        let mut bytes = [0; ENTRY_BYTES];
        bytes[..8].copy_from_slice(&self.key.0.to_le_bytes());
        bytes[8..12].copy_from_slice(&self.thread.to_le_bytes()[..4]);
        bytes[12..].copy_from_slice(&self.position.to_le_bytes()[..6]);
        bytes
    }
}

/// Whether the index has as many keys as there are rows. Without that, copies may count twice.
pub fn is_complete(conn: &Connection) -> Result<bool> {
    let mut is_complete = true;
    for_each_kind!(R => {
        let sql = format!("SELECT (SELECT total(length(entries)) FROM {}) = (SELECT count(*) FROM {}) * {ENTRY_BYTES}", R::KEYS, R::TABLE);
        is_complete &= conn.query_row(&sql, [], |row| row.get::<_, bool>(0))?;
    });
    Ok(is_complete)
}

/// Deletes the rows `r` that meet an SQL condition, with their keys, and returns those.
pub(super) fn delete_rows<R: Stored>(
    conn: &Connection,
    condition: &str,
    params: impl Params,
) -> Result<Vec<Key>> {
    let mut delete = conn.prepare_cached(&format!(
        "DELETE FROM {} AS r WHERE {condition} RETURNING key",
        R::TABLE
    ))?;
    let mut keys: Vec<Key> = delete
        .query_map(params, |row| row.get(0))?
        .collect::<Result<_>>()?;
    keys.sort_unstable();
    forget(conn, R::KEYS, &keys)?;
    Ok(keys)
}

/// The rows of those `keys` that have one. Both are in order of key.
pub(super) fn locate<R: Stored>(conn: &Connection, keys: &[Key]) -> Result<Vec<RowId>> {
    let mut found = Vec::new();
    update(
        conn,
        R::KEYS,
        keys,
        |key| *key,
        |block, keys| {
            found.extend(
                block
                    .iter()
                    .filter(|row| keys.binary_search(&row.key).is_ok()),
            );
        },
    )?;
    Ok(found)
}

/// The `keys` that have no row, sorted.
pub(super) fn absent(conn: &Connection, mut keys: Vec<Key>) -> Result<Vec<Key>> {
    keys.sort_unstable();
    keys.dedup();
    for_each_kind!(R => {
        let found = locate::<R>(conn, &keys)?;
        keys.retain(|key| found.binary_search_by_key(key, |row| row.key).is_err());
    });
    Ok(keys)
}

/// Calls `change` with each block of `table` that some of `items` belong in, and with those items.
/// A block may come several times, but items with the same key come together.
/// Blocks and `items` are in order of key, and `change` must leave the block so, each key once.
pub(super) fn update<T>(
    conn: &Connection,
    table: &str,
    mut items: &[T],
    key_of: impl Fn(&T) -> Key,
    mut change: impl FnMut(&mut Vec<RowId>, &[T]),
) -> Result<()> {
    while let Some(first) = items.first() {
        let (last_key, stored) = load(conn, table, key_of(first))?;
        let until = (items.get(MAX_AT_ONCE)).map_or(last_key, |item| key_of(item).min(last_key));
        let inside = items.partition_point(|item| key_of(item) <= until);
        let mut block = stored.clone();
        change(&mut block, &items[..inside]);
        if block != stored {
            store(conn, table, last_key, &block)?;
        }
        items = &items[inside..];
    }
    Ok(())
}

/// Points keys that are indexed already to other rows.
pub(super) fn redirect(conn: &Connection, table: &str, mut rows: Vec<RowId>) -> Result<()> {
    rows.sort_unstable_by_key(|row| row.key);
    update(
        conn,
        table,
        &rows,
        |row| row.key,
        |block, rows| {
            for indexed in block {
                if let Ok(at) = rows.binary_search_by_key(&indexed.key, |row| row.key) {
                    *indexed = rows[at];
                }
            }
        },
    )
}

fn forget(conn: &Connection, table: &str, keys: &[Key]) -> Result<()> {
    update(
        conn,
        table,
        keys,
        |key| *key,
        |block, keys| {
            block.retain(|row| keys.binary_search(&row.key).is_err());
        },
    )
}

/// The block that `key` belongs in, with the last key that does.
fn load(conn: &Connection, table: &str, key: Key) -> Result<(Key, Vec<RowId>)> {
    let sql = format!(
        "SELECT last_key, entries FROM {table} WHERE last_key >= ?1 ORDER BY last_key LIMIT 1"
    );
    let block = conn.prepare_cached(&sql)?.query_row([key], |row| {
        let (rows, _) = row.get_ref(1)?.as_blob()?.as_chunks();
        Ok((row.get(0)?, rows.iter().map(RowId::from_bytes).collect()))
    });
    Ok(block.optional()?.unwrap_or((Key(i64::MAX), Vec::new())))
}

/// A block that has grown too long is stored as several.
fn store(conn: &Connection, table: &str, last_key: Key, block: &[RowId]) -> Result<()> {
    if block.is_empty() {
        let sql = format!("DELETE FROM {table} WHERE last_key = ?1");
        return conn.execute(&sql, [last_key]).map(drop);
    }
    let mut insert = conn.prepare_cached(&format!(
        "REPLACE INTO {table} (last_key, entries) VALUES (?1, ?2)"
    ))?;
    let parts = block.len().div_ceil(MAX_PER_BLOCK);
    for index in 0..parts {
        let part = &block[index * block.len() / parts..(index + 1) * block.len() / parts];
        let bytes: Vec<_> = part.iter().map(|row| row.to_bytes()).collect();
        let last_key = if index + 1 == parts {
            last_key
        } else {
            part[part.len() - 1].key
        };
        insert.execute((last_key, bytes.as_flattened()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    const TABLE: &str = "call_keys";

    fn row(key: Key) -> RowId {
        RowId {
            thread: key.0 & 0xFFFF_FFFF,
            position: !key.0 & 0xFFFF_FFFF_FFFF,
            key,
        }
    }

    /// Returns those of the keys that were there already.
    fn add(conn: &Connection, keys: &BTreeSet<Key>) -> BTreeSet<Key> {
        let (keys, mut found) = (Vec::from_iter(keys.iter().copied()), BTreeSet::new());
        let insert = |block: &mut Vec<RowId>, keys: &[Key]| {
            for &key in keys {
                match block.binary_search_by_key(&key, |row| row.key) {
                    Ok(at) => found.extend((block[at] == row(key)).then_some(key)),
                    Err(at) => block.insert(at, row(key)),
                }
            }
        };
        update(conn, TABLE, &keys, |key| *key, insert).unwrap();
        found
    }

    #[test]
    fn a_key_is_found_until_it_is_forgotten_however_blocks_split_and_empty() {
        let conn = crate::db::open_empty().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut all: Vec<_> = (0..3000).map(|_| Key(random.i64(..))).collect();
        all.extend([Key(i64::MIN), Key(i64::MAX)]);
        all.sort_unstable();
        let mut indexed = BTreeSet::new();
        for round in 0..60 {
            let count = if round == 0 {
                2500
            } else {
                random.usize(1..600)
            };
            let arriving = random
                .choose_multiple(all.iter().copied(), count)
                .into_iter()
                .collect();
            assert_eq!(add(&conn, &arriving), &indexed & &arriving);
            indexed.extend(arriving);

            let gone: Vec<_> = all
                .iter()
                .copied()
                .skip(random.usize(..all.len()))
                .take(300)
                .collect();
            indexed.retain(|key| !gone.contains(key));
            forget(&conn, TABLE, &gone).unwrap();
        }
        let sql = "SELECT sum(length(entries)), max(length(entries)) FROM call_keys";
        let (bytes, longest): (usize, usize) =
            conn.query_row(sql, [], |row| row.try_into()).unwrap();
        assert_eq!(bytes, indexed.len() * ENTRY_BYTES);
        assert!(longest <= MAX_PER_BLOCK * ENTRY_BYTES);
    }
}
