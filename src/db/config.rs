//! Each machine's configured server names.

use super::{
    names::Names,
    row::{self, Row, row, sql},
};
use crate::model::{ClientId, ConfigEntry, ConfigScope, ConfigState, names::NameKind};
use rusqlite::{Connection, Result};
use std::collections::BTreeSet;

row! {
    struct ConfigRow {
        machine: String,
        client: ClientId,
        file: String,
        project: String,
        scope: ConfigScope,
        server: i64,
        state: ConfigState,
    }
}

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
    let mut names = Names::default();
    for ConfigEntry {
        client,
        file,
        project,
        scope,
        server,
        state,
    } in wanted
    {
        let server = names.id(conn, NameKind::Server, &client, &server)?;
        let row = ConfigRow {
            machine: machine.to_owned(),
            client,
            file,
            project,
            scope,
            server,
            state,
        };
        row::execute(
            conn,
            sql!(ConfigRow::insert("INSERT", "config_rows", 1)),
            [row],
        )?;
    }
    Ok(true)
}

pub(super) fn load_config(conn: &Connection, machine: &str) -> Result<BTreeSet<ConfigEntry>> {
    let select = sql!(format!(
        "SELECT {} FROM config_rows WHERE machine = ?1",
        ConfigRow::columns()
    ));
    let mut names = Names::default();
    let entry = |ConfigRow {
                     client,
                     file,
                     project,
                     scope,
                     server,
                     state,
                     ..
                 }| {
        Ok(ConfigEntry {
            client,
            file,
            project,
            scope,
            server: names.name(conn, server)?,
            state,
        })
    };
    row::select(conn, select, [machine])?
        .into_iter()
        .map(entry)
        .collect()
}
