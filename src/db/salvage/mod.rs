//! Makes a sound database of what can still be read from a corrupt one.

mod scan;

use super::{
    Progress, SILENT, Writable,
    connection::{connect, schema_version},
    meta,
    migrate::{self, LATEST},
    records::{RowId, Stored, for_each_kind},
    repair,
    row::{self, Row},
    snapshot::{self, Snapshot},
    writable::{self, PAGE_BYTES},
};
use crate::{
    files::{Draft, with_suffix},
    model::{ConfigScope, ConfigState, ItemKind, names::NameKind},
    settings::UserConfig,
};
use anyhow::{Result, ensure};
use rusqlite::{Connection, OpenFlags, config::DbConfig, types::FromSql};
use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

pub fn damaged_path(db: &Path) -> PathBuf {
    with_suffix(db, ".damaged")
}

/// Replaces the database. Returns where the damaged file is kept, and its damaged tables.
pub fn in_place(
    path: &Path,
    config: &UserConfig,
    progress: Progress,
) -> Result<(PathBuf, Vec<String>)> {
    let path = dunce::canonicalize(path)?;
    let _lock = writable::lock(&path, Writable::PATIENCE)?;
    let kept = damaged_path(&path);
    ensure!(
        !kept.exists(),
        "{} is left from an earlier salvage; move it away first",
        kept.display()
    );
    let source = Snapshot::take(&path, snapshot::scratch_folder(&path))?;
    let draft = Draft::new(&path)?;
    let mut sound = connect(
        draft.path(),
        OpenFlags::SQLITE_OPEN_READ_WRITE,
        Duration::ZERO,
    )?;
    sound.pragma_update(None, "page_size", PAGE_BYTES)?;
    sound.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?;
    let damaged = copy(&source.conn, &path, &mut sound)?;
    migrate::migrate(&mut sound, LATEST, Some(config), progress)?;
    drop((sound, source));
    ensure!(
        snapshot::copy_at_rest(&path, &kept)?,
        "another program is writing to {}; close it first",
        path.display()
    );
    File::options().write(true).open(&kept)?.sync_all()?;
    writable::remove_logs(&path)?;
    draft.commit()?;
    Ok((kept, damaged))
}

/// Fills the empty database `to`, in the latest format but without costs and totals. Returns the
/// tables of which some was lost. `path` is for messages.
pub fn copy(from: &Connection, path: &Path, to: &mut Connection) -> Result<Vec<String>> {
    // This lets SQLite open a file that is cut short, or whose schema is partly lost.
    from.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
    from.execute_batch("PRAGMA cell_size_check = ON")?;
    let version = schema_version(from, path)?;
    ensure!(version > 0, "{} is empty; restore a backup", path.display());
    let tx = to.transaction()?;
    migrate::change_tables(&tx, 0, version)?;
    // People's own tables and views. Making one of ours again fails, as it should.
    let definitions = texts(
        from,
        "SELECT sql FROM sqlite_schema WHERE sql GLOB 'CREATE *' AND type IN ('table', 'view')",
    );
    for sql in definitions.unwrap_or_default() {
        _ = tx.execute(&sql, []);
    }
    let mut damaged = Vec::new();
    for table in texts(
        &tx,
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'",
    )? {
        if !scan::copy_table(from, &tx, &table)? {
            damaged.push(table);
        }
    }
    ensure!(
        tx.prepare("SELECT 1 FROM call_rows UNION ALL SELECT 1 FROM response_rows")?
            .exists([])?
            || !damaged.iter().any(|table| table == "call_rows"),
        "no history can be read from {}, which was left untouched; restore a backup, or move it away and sync",
        path.display()
    );
    replace_lost_parents(&tx, version, &damaged)?;
    tx.commit()?;
    migrate::migrate(to, version, None, SILENT)?;
    let tx = to.transaction()?;
    remove_unreadable_rows(&tx)?;
    repair::clamp_times(&tx)?;
    repair::mend_references(&tx)?;
    tx.execute_batch("DELETE FROM cursors; DELETE FROM sync_state; DELETE FROM checkpoints")?;
    meta::set(&tx, meta::NEEDS_REBUILD, true)?;
    tx.commit()?;
    Ok(damaged)
}

fn texts(conn: &Connection, sql: &str) -> rusqlite::Result<Vec<String>> {
    conn.prepare(sql)?
        .query_map([], |row| row.get(0))?
        .collect()
}

/// Records whose thread or session is lost go to a stand-in. Its id sorts last, so that the real
/// session takes them back if a sync or a merge brings it.
fn replace_lost_parents(conn: &Connection, version: usize, damaged: &[String]) -> Result<()> {
    let (id_column, parser_column, parser) = match version {
        1 => ("name", "", ""),
        _ => ("session_id", ", oldest_parser", ", 0"),
    };
    let is_damaged = |name| damaged.iter().any(|table| table == name);
    if is_damaged("threads") {
        conn.execute_batch(&format!(
            "INSERT OR IGNORE INTO threads (id, session, agent, is_ordered, first_at, last_at{parser_column})
             SELECT thread, -thread, '', 1, min(at), max(at){parser}
             FROM (SELECT thread, at FROM call_rows UNION ALL SELECT thread, at FROM response_rows) GROUP BY thread"
        ))?;
    }
    if is_damaged("threads") || is_damaged("session_rows") {
        meta::draw_identity(conn)?;
        let insert = format!(
            "INSERT OR IGNORE INTO session_rows (id, client, {id_column}, machine, is_local, started_at, ended_at)
             SELECT session, 'unknown', '~lost-' || abs(session), ?1, 0, min(first_at), max(last_at) FROM threads GROUP BY session"
        );
        conn.execute(&insert, [meta::machine_id(conn)?])?;
    }
    Ok(())
}

/// Damage inside a page can leave values that are of the right type, but mean nothing.
fn remove_unreadable_rows(conn: &Connection) -> Result<()> {
    for_each_kind!(R => {
        let mut select = conn.prepare(&R::select("1"))?;
        let indexes = row::indexes(&select, <R as Stored>::Row::COLUMNS)?;
        let (mut rows, mut unreadable) = (select.raw_query(), Vec::<(i64, i64, i64)>::new());
        while let Some(row) = rows.next()? {
            if <R as Stored>::Row::read(row, &indexes).is_err() {
                unreadable.push((row.get("thread")?, row.get("position")?, row.get("key")?));
            }
        }
        for id in unreadable {
            conn.execute(&format!("DELETE FROM {} WHERE {}", R::TABLE, RowId::MATCHES), id)?;
        }
    });
    remove_unknown::<NameKind>(conn, "names", "kind")?;
    remove_unknown::<ItemKind>(conn, "listing_items", "kind")?;
    remove_unknown::<ConfigScope>(conn, "config_rows", "scope")?;
    remove_unknown::<ConfigState>(conn, "config_rows", "state")
}

fn remove_unknown<T: FromSql>(conn: &Connection, table: &str, column: &str) -> Result<()> {
    for value in texts(conn, &format!("SELECT DISTINCT {column} FROM {table}"))? {
        if T::column_result(value.as_str().into()).is_err() {
            conn.execute(&format!("DELETE FROM {table} WHERE {column} = ?1"), [value])?;
        }
    }
    Ok(())
}
