//! The machines whose history the database holds.

use super::config::{load_config, store_config};
use crate::{model::ConfigEntry, time::Time};
use anyhow::bail;
use rusqlite::{Connection, OptionalExtension, Result};
use std::collections::BTreeSet;

/// A machine's name and config at one time. Of two, the later is kept.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct State {
    changed_at: Time,
    pub name: String,
    config: BTreeSet<ConfigEntry>,
}

impl State {
    pub fn load(conn: &Connection, id: &str) -> Result<Option<Self>> {
        let sql = "SELECT changed_at, name FROM machines WHERE id = ?1";
        let state = conn.query_row(sql, [id], |row| {
            Ok(Self {
                changed_at: row.get(0)?,
                name: row.get(1)?,
                config: load_config(conn, id)?,
            })
        });
        state.optional()
    }

    pub fn store(self, conn: &Connection, id: &str) -> Result<()> {
        let sql = "REPLACE INTO machines (id, name, changed_at) VALUES (?1, ?2, ?3)";
        conn.execute(sql, (id, self.name, self.changed_at))?;
        store_config(conn, id, Vec::from_iter(self.config), |_| false).map(drop)
    }
}

/// Stores this machine's name. A change gets a later time than the last, whatever the clock says.
pub fn record_own(
    conn: &Connection,
    id: &str,
    name: &str,
    is_new_config: bool,
    now: Time,
) -> Result<()> {
    let sql = "INSERT INTO machines (id, name, changed_at) VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET name = ?2, changed_at = max(?3, changed_at + 1) WHERE name <> ?2 OR ?4";
    conn.execute(sql, (id, name, now, is_new_config)).map(drop)
}

/// Each machine's id and name, by name.
pub(super) fn all(conn: &Connection) -> Result<Vec<(String, String)>> {
    let mut select = conn.prepare_cached("SELECT id, name FROM machines ORDER BY name, id")?;
    select.query_map([], |row| row.try_into())?.collect()
}

/// Refuses a mistyped name or id, which would otherwise look like an idle machine.
pub fn ensure_known(conn: &Connection, wanted: &str) -> anyhow::Result<()> {
    let machines = all(conn)?;
    // Before the first sync there is nothing to tell a typing error by.
    if machines.is_empty()
        || machines
            .iter()
            .any(|(id, name)| id == wanted || name == wanted)
    {
        return Ok(());
    }
    let known: Vec<_> = machines
        .iter()
        .map(|(id, name)| format!("{name} ({id})"))
        .collect();
    bail!(
        "this database has no machine `{wanted}`; merge its database in, or name one of: {}",
        known.join(", ")
    )
}
