//! Connecting to a database file, and refusing one that is not ours.

use super::migrate::{APPLICATION_ID, LATEST};
use anyhow::{Context, Result, bail, ensure};
use rusqlite::{
    Connection, OpenFlags,
    backup::{Backup, StepResult},
    config::DbConfig,
};
use std::{path::Path, time::Duration};

/// Reads every page, so it takes time in proportion to the database.
pub fn check_integrity(conn: &Connection) -> Result<()> {
    let verdict: String = conn.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        let corrupt = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
        bail!(rusqlite::Error::SqliteFailure(corrupt, Some(verdict)));
    }
    Ok(())
}

pub fn connect(path: &Path, flags: OpenFlags, patience: Duration) -> Result<Connection> {
    let conn = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    conn.busy_timeout(patience)?;
    conn.set_prepared_statement_cache_capacity(96);
    // Otherwise SQLite compiles a look-up by key afresh for every key, in case a better plan exists.
    conn.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // Our triggers are there to notice other programs' deletions.
    conn.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    // Rows and tables are replaced, which must not cascade into people's own tables.
    conn.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    Ok(conn)
}

/// The database's format, or 0 for an empty file. Refuses another program's database, and a newer
/// release's.
pub fn schema_version(conn: &Connection, path: &Path) -> Result<usize> {
    let application: i32 = conn.pragma_query_value(None, "application_id", |row| row.get(0))?;
    let version: i64 = conn.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let has_table = |pattern| {
        conn.prepare("SELECT 1 FROM sqlite_schema WHERE name GLOB ?1")?
            .exists([pattern])
    };
    let path = path.display();
    if (application, version) == (0, 0) {
        // A reload of sqlite3's `.dump` has lost both numbers, so its tables tell its format.
        for (table, format) in [("attachment_keys", 2), ("note_keys", 1)] {
            if has_table(table)? && has_table("prune_markers")? {
                return Ok(format);
            }
        }
        if !has_table("*")? {
            return Ok(0);
        }
    }
    ensure!(
        application == APPLICATION_ID,
        "{path} is another program's SQLite database and was left untouched; name another file"
    );
    usize::try_from(version)
        .ok()
        .filter(|&version| version <= LATEST)
        .with_context(|| {
            format!(
                "{path} was written by a newer mcp-usage and was left untouched; upgrade mcp-usage"
            )
        })
}

/// A database in a nameless file, which goes when it is closed.
pub fn temporary() -> Result<Connection> {
    connect(Path::new(""), OpenFlags::default(), Duration::ZERO)
}

pub fn in_memory() -> Result<Connection> {
    let conn = connect(Path::new(":memory:"), OpenFlags::default(), Duration::ZERO)?;
    conn.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(conn)
}

/// Reads the file as it lies, without its logs and without a lock.
pub fn immutable(path: &Path) -> Result<Connection> {
    let escaped = path
        .to_string_lossy()
        .replace('%', "%25")
        .replace('?', "%3f")
        .replace('#', "%23");
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    connect(
        format!("file:{escaped}?immutable=1").as_ref(),
        flags,
        Duration::ZERO,
    )
}

/// Copies in one step, and so from one snapshot.
pub fn copy_pages(from: &Connection, to: &mut Connection) -> Result<()> {
    // A database in memory takes no pages of another size.
    let page_bytes: u32 = from.pragma_query_value(None, "page_size", |row| row.get(0))?;
    to.pragma_update(None, "page_size", page_bytes)?;
    let step = Backup::new(from, to)?.step(-1)?;
    ensure!(step == StepResult::Done, "the database is busy; try again");
    Ok(())
}

pub fn temporary_copy(conn: &Connection) -> Result<Connection> {
    let mut copy = temporary()?;
    copy_pages(conn, &mut copy)?;
    Ok(copy)
}
