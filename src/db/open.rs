//! Opening the database: refusing what is not ours, taking turns, and migrating.

use super::{backup, is_unwritable, meta};
use crate::{
    db::errors::ensure_not_a_folder,
    files::{create_private, with_suffix},
};
use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags, Transaction, config::DbConfig};
use rusqlite_migration::{HookError, HookResult, M, Migrations};
use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"mcpu");
/// How long to wait for another program's write. Our own writers queue on the lock file instead.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

fn migrations() -> Vec<M<'static>> {
    vec![M::up_with_hook(
        include_str!("../../migrations/01-initial.sql"),
        draw_identity,
    )]
}

fn draw_identity(tx: &Transaction) -> HookResult {
    let random = || getrandom::u64().map_err(|error| HookError::Hook(error.to_string()));
    meta::set(tx, meta::MACHINE_ID, format!("{:016x}", random()?))?;
    Ok(meta::set(tx, meta::HASH_KEY, random()? as i64)?)
}

/// A connection that has the database's one turn to write.
pub struct Writable {
    pub conn: Connection,
    /// Declared last, so that it is released after the connection has closed.
    _lock: File,
}

impl Writable {
    /// Creates or migrates the database as needed. Waits while another sync has it.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, migrations())
    }

    fn open_with(path: &Path, migrations: Vec<M>) -> Result<Self> {
        ensure_not_a_folder(path)?;
        create_private(path).with_context(|| needs_writable(path))?;
        let mut conn = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // Checked before the lock file is made too, so that nothing appears beside a stranger's file.
        schema_version(&conn, path, migrations.len())?;
        let lock_path = with_suffix(&path.canonicalize()?, ".lock");
        let lock = create_private(&lock_path)
            .and_then(|()| File::options().write(true).open(&lock_path))
            .with_context(|| needs_writable(&lock_path))?;
        lock.lock()?;

        let version = schema_version(&conn, path, migrations.len())?;
        if version < migrations.len() {
            if version > 0 {
                let copy = with_suffix(path, &format!(".v{version}.backup"));
                backup::replace_with_copy(&conn, &copy)?;
            }
            conn.pragma_update(None, "page_size", 16384)?;
            Migrations::new(migrations).to_latest(&mut conn)?;
        }
        conn.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -4096")?;
        if version > 0 {
            use_log(&conn)?;
        }

        Ok(Self { conn, _lock: lock })
    }
}

/// Switches to the write-ahead log, under which readers and the writer never wait for each other.
/// A new database starts without: the log would write each of its pages twice.
pub(super) fn use_log(conn: &Connection) -> Result<()> {
    Ok(conn.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?)
}

/// Opens the database without waiting for a sync. `None` if it has not been set up yet.
pub fn open_for_reading(path: &Path) -> Result<Option<Connection>> {
    if !path.exists() {
        return Ok(None);
    }
    ensure_not_a_folder(path)?;
    let latest = migrations().len();
    let open = |name: &Path, flags| -> Result<_> {
        let conn = connect(name, flags)?;
        Ok((schema_version(&conn, path, latest)?, conn))
    };
    // Read-write, so that the last connection to close can tidy the write-ahead log away.
    let (version, conn) = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE).or_else(|error| {
        // In a read-only folder SQLite cannot make the index of its log. Without a log, it needs none.
        if !is_unwritable(&error) || with_suffix(path, "-wal").exists() {
            return Err(error);
        }
        let escaped = path
            .to_string_lossy()
            .replace('%', "%25")
            .replace('?', "%3f")
            .replace('#', "%23");
        let uri = PathBuf::from(format!("file:{escaped}?immutable=1"));
        open(
            &uri,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )
    })?;
    if version == 0 {
        return Ok(None);
    }
    if version < latest {
        Writable::open(path)?;
    }
    conn.execute_batch("PRAGMA query_only = 1; PRAGMA temp_store = MEMORY")?;
    Ok(Some(conn))
}

/// Opens and migrates a private copy of the database at `original`, which errors name.
pub(super) fn open_copy(copy: &Path, original: &Path) -> Result<Connection> {
    let mut conn = connect(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    ensure!(
        schema_version(&conn, original, migrations().len())? > 0,
        "{} is empty; make it again with `mcp-usage backup`",
        original.display()
    );
    check_integrity(&conn)?;
    Migrations::new(migrations()).to_latest(&mut conn)?;
    Ok(conn)
}

/// A database with no history, for answering before the first sync.
pub fn open_empty() -> Result<Connection> {
    let mut conn = Connection::open_in_memory()?;
    Migrations::new(migrations()).to_latest(&mut conn)?;
    Ok(conn)
}

/// Reads every page, so it takes time in proportion to the database.
pub fn check_integrity(conn: &Connection) -> Result<()> {
    let verdict: String = conn.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        let corrupt = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
        bail!(rusqlite::Error::SqliteFailure(corrupt, Some(verdict)));
    }
    Ok(())
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let conn = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    conn.busy_timeout(BUSY_TIMEOUT)?;
    conn.set_prepared_statement_cache_capacity(64);
    // Otherwise SQLite compiles a look-up by key afresh for every key, in case a better plan exists.
    conn.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(conn)
}

/// 0 for an empty file. Refuses another program's database, and a newer release's.
fn schema_version(conn: &Connection, path: &Path, latest: usize) -> Result<usize> {
    let sql = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let (application, version, has_tables): (i32, i64, bool) =
        conn.query_row(sql, [], |row| row.try_into())?;
    let is_empty = application == 0 && version == 0 && !has_tables;
    let path = path.display();
    ensure!(
        is_empty || application == APPLICATION_ID,
        "{path} is another program's SQLite database and was left untouched; name another file"
    );
    usize::try_from(version)
        .ok()
        .filter(|&version| version <= latest)
        .with_context(|| {
            format!(
                "{path} was written by a newer mcp-usage and was left untouched; upgrade mcp-usage"
            )
        })
}

fn needs_writable(path: &Path) -> String {
    format!(
        "cannot write {}; keep the database in a folder that you can write to",
        path.display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_up_by_key_is_compiled_once() {
        use crate::{db::records::Stored, model::Call};
        let folder = tempfile::tempdir().unwrap();
        let db = Writable::open(&folder.path().join("usage.db")).unwrap();
        let mut select = db.conn.prepare(&Call::select("r.thread = ?1")).unwrap();
        for key in 0..3 {
            select.exists([key]).unwrap();
        }
        assert_eq!(select.get_status(rusqlite::StatementStatus::RePrepare), 0);
    }

    #[test]
    fn a_migration_backs_the_database_up_first() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("usage.db");
        meta::set(&Writable::open(&path).unwrap().conn, "kept", 7).unwrap();

        let later = [migrations(), vec![M::up("DELETE FROM meta")]].concat();
        let migrated = Writable::open_with(&path, later).unwrap();

        assert_eq!(meta::get::<i64>(&migrated.conn, "kept").unwrap(), None);
        let copy = open_for_reading(&with_suffix(&path, ".v1.backup"))
            .unwrap()
            .unwrap();
        assert_eq!(meta::get(&copy, "kept").unwrap(), Some(7));
    }
}
