//! Each machine's configured server names.

use super::{
    names::Names,
    row::{self, Row, row, sql},
};
use crate::{
    files,
    model::{ClientId, ConfigEntry, ConfigScope, ConfigState, names::NameKind},
    time::Time,
};
use rusqlite::{Connection, Result};
use std::collections::{BTreeMap, BTreeSet};

row! {
    struct ConfigRow {
        machine: String,
        client: ClientId,
        file: String,
        project: String,
        scope: ConfigScope,
        server: i64,
        state: ConfigState,
        since: Option<Time>,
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
    let stored = load_dated(conn, machine)?;
    let kept = stored.keys().filter(|entry| keep(entry)).cloned();
    let wanted: BTreeSet<_> = kept.chain(entries).collect();
    if wanted.iter().eq(stored.keys()) {
        return Ok(false);
    }
    conn.execute("DELETE FROM config_rows WHERE machine = ?1", [machine])?;
    let mut names = Names::default();
    for entry in wanted {
        let since = stored.get(&entry).copied().flatten();
        let since = since.or_else(|| files::modified(entry.file.as_ref()).map(Time::from));
        let ConfigEntry {
            client,
            file,
            project,
            scope,
            server,
            state,
        } = entry;
        let server = names.id(conn, NameKind::Server, &client, &server)?;
        let row = ConfigRow {
            machine: machine.to_owned(),
            client,
            file,
            project,
            scope,
            server,
            state,
            since,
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
    Ok(load_dated(conn, machine)?.into_keys().collect())
}

fn load_dated(conn: &Connection, machine: &str) -> Result<BTreeMap<ConfigEntry, Option<Time>>> {
    let select = sql!(format!(
        "SELECT {} FROM config_rows WHERE machine = ?1",
        ConfigRow::columns()
    ));
    let mut names = Names::default();
    let entry = |row: ConfigRow| {
        let ConfigRow {
            client,
            file,
            project,
            scope,
            state,
            ..
        } = row;
        let server = names.name(conn, row.server)?;
        Ok((
            ConfigEntry {
                client,
                file,
                project,
                scope,
                server,
                state,
            },
            row.since,
        ))
    };
    row::select(conn, select, [machine])?
        .into_iter()
        .map(entry)
        .collect()
}
