//! The machines whose history the database holds.

use super::{
    config::{load_config, store_config},
    meta,
};
use crate::{
    model::{ConfigEntry, Key},
    time::Time,
};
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

/// This machine's id. A database that is both in another file and on another host than at its last
/// sync is a copy, whose original may still be in use, so it gets an id of its own. Either alone is
/// only a restored backup, or a computer with a new name.
pub fn own_id(conn: &Connection, file: Key, host: Key) -> anyhow::Result<String> {
    let mut is_copy = true;
    for (fact, now) in [(meta::FILE_IDENTITY, file), (meta::HOST_IDENTITY, host)] {
        is_copy &= meta::get::<Key>(conn, fact)?.is_some_and(|before| before != now);
        meta::set(conn, fact, now)?;
    }
    let id = meta::machine_id(conn)?;
    if !is_copy {
        return Ok(id);
    }
    // A session belongs to the smallest id that has read it, so a greater one takes none away.
    let step = u64::from(getrandom::u32().map_err(anyhow::Error::msg)?) + 1;
    let new_id = format!(
        "{:016x}",
        u64::from_str_radix(&id, 16).unwrap_or(0).wrapping_add(step)
    );
    let former = [former_ids(conn)?, vec![id.clone()]].concat();
    meta::set(conn, meta::FORMER_MACHINE_IDS, former.join(" "))?;
    meta::set(conn, meta::MACHINE_ID, &new_id)?;
    // The config has moved here too, and would otherwise be listed for good as it was that day.
    conn.execute("DELETE FROM config_rows WHERE machine = ?1", [id])?;
    Ok(new_id)
}

pub(super) fn former_ids(conn: &Connection) -> Result<Vec<String>> {
    let ids: String = meta::get(conn, meta::FORMER_MACHINE_IDS)?.unwrap_or_default();
    Ok(ids.split_whitespace().map(str::to_owned).collect())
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
