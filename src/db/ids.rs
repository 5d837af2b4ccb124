//! Row numbers for names and models, made on first use.

use crate::model::names::NameKind;
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Params, Result};

/// One transaction may see any number of file paths.
const MAX_CACHED: usize = 50_000;

#[derive(Default)]
pub struct Ids {
    /// Indexed by `NameKind`.
    names: [HashMap<String, i64>; 3],
    models: HashMap<String, i64>,
}

impl Ids {
    pub fn name(&mut self, conn: &Connection, kind: NameKind, name: &str) -> Result<i64> {
        cached(&mut self.names[kind as usize], name, || {
            let select = "SELECT id FROM names WHERE kind = ?1 AND name = ?2";
            find_or_add(
                conn,
                select,
                "INSERT INTO names (kind, name) VALUES (?1, ?2)",
                (kind, name),
            )
        })
    }

    pub fn model(&mut self, conn: &Connection, name: &str) -> Result<i64> {
        cached(&mut self.models, name, || {
            let select = "SELECT id FROM models WHERE name = ?1";
            find_or_add(
                conn,
                select,
                "INSERT INTO models (name) VALUES (?1)",
                [name],
            )
        })
    }
}

fn cached(
    cache: &mut HashMap<String, i64>,
    name: &str,
    look_up: impl FnOnce() -> Result<i64>,
) -> Result<i64> {
    if let Some(&id) = cache.get(name) {
        return Ok(id);
    }
    let id = look_up()?;
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(name.to_owned(), id);
    Ok(id)
}

fn find_or_add(
    conn: &Connection,
    select: &str,
    insert: &str,
    params: impl Params + Copy,
) -> Result<i64> {
    match conn
        .prepare_cached(select)?
        .query_row(params, |row| row.get(0))
        .optional()?
    {
        Some(id) => Ok(id),
        None => conn.prepare_cached(insert)?.insert(params),
    }
}
