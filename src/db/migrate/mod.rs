//! Brings a database of any released format to the current one.

pub mod format_1;
mod schema;

use super::{Progress, meta, store::Store};
use crate::{clients, model::Key, settings::UserConfig};
use anyhow::Result;
use rusqlite::{Connection, config::DbConfig};

pub const APPLICATION_ID: i32 = i32::from_be_bytes(*b"mcpu");
/// A released migration is never edited.
pub const MIGRATIONS: [&str; 2] = [
    include_str!("../../../migrations/01-initial.sql"),
    include_str!("../../../migrations/02-corrections-and-totals.sql"),
];
pub const LATEST: usize = MIGRATIONS.len();
const VIEWS: &str = include_str!("../../../migrations/views.sql");

/// Whether `migrate` has nothing to do.
pub fn is_current(conn: &Connection, version: usize) -> Result<bool> {
    Ok(version == LATEST
        && conn.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))?
            == APPLICATION_ID
        && meta::get(conn, meta::VIEWS)? == Some(views_fingerprint())
        && meta::get::<bool>(conn, meta::NEEDS_REBUILD)?.is_none())
}

/// The views read `clients`, so a new client counts as a change to them.
fn views_fingerprint() -> Key {
    clients::ALL
        .iter()
        .fold(Key::of(VIEWS), |key, client| key.with(&*client.info().id.0))
}

/// All in one transaction. Without `config`, keys, costs and totals are not worked out: only the
/// records can be read then.
pub fn migrate(
    conn: &mut Connection,
    version: usize,
    config: Option<&UserConfig>,
    progress: Progress,
) -> Result<()> {
    let tx = conn.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    if (1..LATEST).contains(&version) {
        schema::make_room(
            &tx,
            &MIGRATIONS[..version],
            &[&MIGRATIONS[version..], &[VIEWS]].concat(),
        )?;
        meta::set(&tx, meta::NEEDS_REBUILD, true)?;
        meta::set(&tx, meta::NEEDS_VACUUM, true)?;
    }
    change_tables(&tx, version, LATEST)?;
    meta::draw_identity(&tx)?;
    tx.pragma_update(None, "application_id", APPLICATION_ID)?;
    tx.pragma_update(None, "user_version", LATEST)?;
    schema::drop_views(&tx, VIEWS)?;
    tx.execute_batch(VIEWS)?;
    for info in clients::ALL.iter().map(|client| client.info()) {
        let replace = "REPLACE INTO clients (id, label, is_time_approximate) VALUES (?1, ?2, ?3)";
        tx.execute(replace, (&info.id, info.label, info.is_time_approximate))?;
    }
    meta::set(&tx, meta::VIEWS, views_fingerprint())?;
    if let Some((config, true)) = config.zip(meta::get(&tx, meta::NEEDS_REBUILD)?) {
        let mut store = Store::new(&tx, config)?;
        store.rebuild(&tx)?;
        store.flush(&tx, progress)?;
        meta::remove(&tx, meta::NEEDS_REBUILD)?;
        meta::raise_revision(&tx)?;
    }
    Ok(tx.commit()?)
}

/// Takes the tables from one format to a later one.
pub fn change_tables(conn: &Connection, from: usize, to: usize) -> Result<()> {
    // Tables are renamed away, and people's own views must not follow them.
    conn.set_db_config(DbConfig::SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, true)?;
    for (format, sql) in MIGRATIONS.into_iter().enumerate().take(to).skip(from) {
        if format == 1 {
            schema::drop_views(conn, MIGRATIONS[0])?;
            format_1::scrub(conn)?;
        }
        conn.execute_batch(sql)?;
        if format == 1 {
            format_1::finish(conn)?;
        }
    }
    Ok(())
}
