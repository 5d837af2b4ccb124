//! Consistent copies of the database.

use super::{
    SILENT,
    connection::{self, check_integrity, copy_pages, schema_version},
    is_unwritable,
    markers::Markers,
    meta, migrate,
    readable::open_as_it_is,
    sessions::SessionRow,
};
use crate::{
    files::{self, Draft, with_suffix},
    time::Time,
};
use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};
use std::{
    io::{self, ErrorKind, Read},
    path::Path,
    time::Duration,
};

/// The byte of a database's header that is 2 if it uses a write-ahead log, as no copy does.
const WRITE_VERSION: usize = 18;

#[derive(serde::Serialize)]
pub struct BackedUp {
    pub path: String,
    pub bytes: u64,
}

/// Copies the database as of one moment, even while a sync writes. It replaces only an earlier copy.
pub fn backup(from: &Path, to: &Path) -> Result<BackedUp> {
    // Checked before the database is open: closing a second handle on it would drop SQLite's locks.
    let is_unused = is_unused_database(to) && !same_file::is_same_file(from, to).unwrap_or(false);
    let (conn, version) = open_as_it_is(from)?.with_context(|| {
        format!(
            "there is no database at {} yet; run `mcp-usage sync`",
            from.display()
        )
    })?;
    if to.exists() {
        let own = meta::machine_id(&conn)?;
        let earlier = is_unused.then(|| open_copy_of(&own, to)).flatten();
        let shown = to.display();
        let (earlier, its_version) = earlier.with_context(|| {
            format!("{shown} exists already, and is not a backup of this database; name a new file")
        })?;
        let (now, then) = (migrated(&conn, version)?, migrated(&earlier, its_version)?);
        ensure!(
            !has_lost_sessions(
                now.as_ref().unwrap_or(&conn),
                then.as_ref().unwrap_or(&earlier)
            )?,
            "{shown} holds sessions that the database has lost; merge it in first, or name a new file"
        );
    }
    write_copy(&conn, to, version)?;
    Ok(BackedUp {
        path: to.display().to_string(),
        bytes: to.metadata()?.len(),
    })
}

/// Whether no sync or merge has written to the file.
fn is_unused_database(path: &Path) -> bool {
    let mut header = [0; WRITE_VERSION + 1];
    let read = files::open(path).and_then(|mut file| file.read_exact(&mut header));
    let real = dunce::canonicalize(path).unwrap_or_default();
    read.is_ok() && header[WRITE_VERSION] == 1 && !with_suffix(&real, ".lock").exists()
}

/// The file with its format, if it is this machine's database.
fn open_copy_of(machine: &str, path: &Path) -> Option<(Connection, usize)> {
    let conn = connection::immutable(path).ok()?;
    let version = schema_version(&conn, path).ok()?;
    (meta::machine_id(&conn).ok()? == machine).then_some((conn, version))
}

/// A temporary copy in the latest format, unless it is in that already.
fn migrated(conn: &Connection, version: usize) -> Result<Option<Connection>> {
    if version == migrate::LATEST {
        return Ok(None);
    }
    let mut copy = connection::temporary_copy(conn)?;
    migrate::migrate(&mut copy, version, None, SILENT)?;
    Ok(Some(copy))
}

/// After an older backup was restored, a newer one is the only copy of what came between.
fn has_lost_sessions(now: &Connection, earlier: &Connection) -> Result<bool> {
    let markers = Markers::load(now)?;
    for row in SessionRow::all(earlier, Time::MAX)? {
        let session = row.to_session();
        if SessionRow::find(now, &session.client, &session.id)?.is_none()
            && markers.kept_since(now, &session)? <= session.ended_at
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The copy appears whole or not at all, and only its owner can read it.
pub(super) fn write_copy(conn: &Connection, to: &Path, version: usize) -> Result<()> {
    check_integrity(conn)?;
    let cannot_write = || format!("cannot write {}", to.display());
    let draft = Draft::new(to).with_context(cannot_write)?;
    let mut copy = connection::connect(
        draft.path(),
        OpenFlags::SQLITE_OPEN_READ_WRITE,
        Duration::ZERO,
    )?;
    copy.execute_batch("PRAGMA synchronous = OFF")?;
    copy_pages(conn, &mut copy).map_err(|error| match is_unwritable(&error) {
        // As an error of SQLite's, it would be blamed on the database.
        true => anyhow::Error::new(io::Error::new(ErrorKind::StorageFull, error.to_string()))
            .context(cannot_write()),
        false => error,
    })?;
    // One self-contained file, which also opens from read-only media.
    copy.pragma_update(None, "journal_mode", "DELETE")?;
    if version == 1 && migrate::format_1::scrub(&copy)? {
        copy.execute_batch("VACUUM")?;
    }
    drop(copy);
    draft.commit().with_context(cannot_write)
}
