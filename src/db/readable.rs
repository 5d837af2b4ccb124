//! Opening the database for reading, which never changes it and never waits long.

use super::{
    Busy, SILENT,
    connection::{self, connect, copy_pages, schema_version, temporary_copy},
    errors::ensure_not_a_folder,
    is_unwritable, migrate,
    snapshot::Snapshot,
};
use crate::{files::with_suffix, settings::UserConfig};
use anyhow::Result;
use rusqlite::{Connection, OpenFlags};
use std::{path::Path, time::Duration};

/// Long enough for a commit where there is no write-ahead log, or for a writer to close the file.
const PATIENCE: Duration = Duration::from_secs(2);
/// Answers read each table in order, and reusing a page of cache costs less than touching a new one.
const CACHE_KIB: i64 = 640;

/// A database that needs migrating is migrated in a temporary copy. `None` if it has not been set
/// up yet.
pub fn open_for_reading(path: &Path, config: &UserConfig) -> Result<Option<Connection>> {
    let Some((mut conn, version)) = open_as_it_is(path)? else {
        return Ok(None);
    };
    if !migrate::is_current(&conn, version)? {
        let migrated = |mut copy| -> Result<_> {
            copy_pages(&conn, &mut copy)?;
            migrate::migrate(&mut copy, version, Some(config), SILENT)?;
            Ok(copy)
        };
        conn = match connection::temporary().and_then(migrated) {
            Err(error) if is_unwritable(&error) => migrated(connection::in_memory()?),
            copy => copy,
        }?;
    }
    only_for_reading(conn).map(Some)
}

pub(super) fn only_for_reading(conn: Connection) -> Result<Connection> {
    conn.execute_batch("PRAGMA query_only = 1; PRAGMA temp_store = MEMORY")?;
    conn.pragma_update(None, "cache_size", -CACHE_KIB)?;
    Ok(conn)
}

/// The database with its format.
pub(super) fn open_as_it_is(path: &Path) -> Result<Option<(Connection, usize)>> {
    if !path.exists() {
        return Ok(None);
    }
    ensure_not_a_folder(path)?;
    let with_version =
        |conn: Connection| schema_version(&conn, path).map(|version| (conn, version));
    // Read-write, so that the last connection to close can tidy the write-ahead log away.
    let open = || connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, PATIENCE);
    let has_log = |suffix| {
        with_suffix(path, suffix)
            .metadata()
            .is_ok_and(|log| log.len() > 0)
    };
    let opened = match open().and_then(with_version) {
        // In a read-only folder or on a full disk, SQLite cannot make the index of its log.
        Err(error) if is_unwritable(&error) => match has_log("-wal") || has_log("-journal") {
            false => connection::immutable(path).and_then(with_version),
            true => open().and_then(|conn| {
                // This keeps the index in memory.
                conn.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
                with_version(conn)
            }),
        },
        opened => opened,
    };
    let (conn, version) = match opened {
        // A writer can be suspended while it has the file to itself.
        Err(error) if Busy::caused(&error) || is_unwritable(&error) => copy_of_files(path)
            .map_err(|_| error)
            .and_then(with_version)?,
        opened => opened?,
    };
    Ok((version > 0).then_some((conn, version)))
}

fn copy_of_files(path: &Path) -> Result<Connection> {
    let folder = tempfile::tempdir()?;
    temporary_copy(&Snapshot::take(path, folder.path().join("copy"))?.conn)
}

/// A database with no history, for answering before the first sync.
pub fn open_empty() -> Result<Connection> {
    let mut conn = connection::in_memory()?;
    migrate::migrate(&mut conn, 0, None, SILENT)?;
    Ok(conn)
}
