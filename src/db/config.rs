//! Each machine's configured server names.

use super::ids::Ids;
use crate::model::{ConfigEntry, names::NameKind};
use rusqlite::{Connection, Result, params};
use std::collections::BTreeSet;

/// Replaces a machine's entries by `entries`, apart from the stored ones that `keep` picks.
/// Says whether that changed them.
pub fn store_config(
    conn: &Connection,
    machine: &str,
    entries: Vec<ConfigEntry>,
    keep: impl Fn(&ConfigEntry) -> bool,
) -> Result<bool> {
    let stored = load_config(conn, machine)?;
    let kept = stored.iter().filter(|entry| keep(entry)).cloned();
    let wanted: BTreeSet<_> = kept.chain(entries).collect();
    if wanted == stored {
        return Ok(false);
    }
    conn.execute("DELETE FROM config_rows WHERE machine = ?1", [machine])?;
    let mut insert = conn.prepare("INSERT INTO config_rows VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    let mut ids = Ids::default();
    for entry in wanted {
        let server = ids.name(conn, NameKind::Server, &entry.server)?;
        insert.execute(params![
            machine,
            entry.client,
            entry.file,
            entry.project,
            entry.scope,
            server,
            entry.disabled
        ])?;
    }
    Ok(true)
}

pub(super) fn load_config(conn: &Connection, machine: &str) -> Result<BTreeSet<ConfigEntry>> {
    let mut select = conn.prepare(
        "SELECT c.client, c.file, c.project, c.scope, n.name, c.disabled
         FROM config_rows c JOIN names n ON n.id = c.server WHERE c.machine = ?1",
    )?;
    let entries = select.query_map([machine], |row| {
        let (client, file, project, scope, server, disabled) = row.try_into()?;
        Ok(ConfigEntry {
            client,
            file,
            project,
            scope,
            server,
            disabled,
        })
    })?;
    entries.collect()
}
