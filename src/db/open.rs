//! Opening the database: refusing what is not ours, and taking the write lock.

use super::{
    Busy, Progress, SILENT, backup,
    errors::ensure_not_a_folder,
    is_unwritable, journal, meta,
    migrate::{self, APPLICATION_ID, LATEST},
};
use crate::{
    files::{self, with_suffix},
    settings::UserConfig,
};
use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags, config::DbConfig};
use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

const PAGE_BYTES: u32 = 16_384;
const LOCK_POLL: Duration = Duration::from_millis(10);
/// How long a reader waits for a commit, where there is no write-ahead log.
const READ_PATIENCE: Duration = Duration::from_secs(5);
/// What SQLite may keep beside a database.
const LOG_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// A connection that holds the write lock.
pub struct Writable {
    pub conn: Connection,
    path: PathBuf,
    /// A new database is filled here, with no log to write each page twice and no reader to block.
    draft: Option<PathBuf>,
    patience: Duration,
    /// Declared last, so that it is released after the connection has closed.
    _lock: File,
}

impl Writable {
    /// Long enough for any other sync that is not stuck.
    pub const PATIENCE: Duration = Duration::from_secs(60);

    /// Creates or migrates the database as needed. Fails with `Busy` if another writer has it for
    /// longer than `patience`.
    pub fn open(
        path: &Path,
        config: &UserConfig,
        patience: Duration,
        progress: Progress,
    ) -> Result<Self> {
        ensure_not_a_folder(path)?;
        if path.is_symlink() {
            files::create_private(path).with_context(|| needs_writable(path))?;
        }
        // Checked before the lock file is made, so that nothing appears beside a stranger's file.
        let existing = path.exists().then(|| checked(path, patience)).transpose()?;
        let path = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let lock = lock(&path, patience)?;
        let draft = (!path.exists()).then(|| with_suffix(&path, ".new"));
        let conn = match (&draft, existing) {
            (Some(draft), _) => new_draft(draft)?,
            (None, Some(conn)) => conn,
            (None, None) => checked(&path, patience)?,
        };
        let mut db = Self {
            conn,
            path,
            draft,
            patience,
            _lock: lock,
        };
        db.upgrade(config, progress)?;
        Ok(db)
    }

    fn upgrade(&mut self, config: &UserConfig, progress: Progress) -> Result<()> {
        let version = schema_version(&self.conn, &self.path)?;
        if version == 0 {
            self.conn.pragma_update(None, "page_size", PAGE_BYTES)?;
        }
        self.configure()?;
        if !migrate::is_current(&self.conn, version)? {
            if (1..LATEST).contains(&version) {
                progress(super::Task::Upgrade, 0, 1);
                backup::write_copy(&self.conn, &Self::backup_path(&self.path, version), version)?;
            }
            migrate::migrate(&mut self.conn, version, Some(config), progress)?;
        }
        // Short of disk space it is left for the next time, rather than stop this sync.
        self.vacuum_if_needed().or_else(|error| {
            if is_unwritable(&error) {
                Ok(())
            } else {
                Err(error)
            }
        })
    }

    fn configure(&self) -> Result<()> {
        match self.draft {
            Some(_) => self
                .conn
                .execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?,
            None => journal::choose(&self.conn, &self.path)?,
        }
        Ok(self
            .conn
            .execute_batch("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -4096")?)
    }

    /// The copy that is kept of a database before it leaves format `version`.
    pub fn backup_path(path: &Path, version: usize) -> PathBuf {
        with_suffix(path, &format!(".v{version}.backup"))
    }

    /// Puts a new database in its place. There must be no transaction.
    pub(super) fn publish(&mut self) -> Result<()> {
        let Some(draft) = self.draft.take() else {
            return Ok(());
        };
        journal::choose(&self.conn, &draft)?;
        std::mem::replace(&mut self.conn, Connection::open_in_memory()?)
            .close()
            .map_err(|(_, error)| error)?;
        File::options().write(true).open(&draft)?.sync_all()?;
        // The log of a database that was deleted would be played into this one.
        remove_logs(&self.path)?;
        fs::rename(&draft, &self.path)?;
        files::sync_folder_of(&self.path)?;
        self.conn = checked(&self.path, self.patience)?;
        self.configure()
    }

    /// Gives the space back, and leaves no trace in the file of the rows that were removed.
    pub(super) fn vacuum_if_needed(&self) -> Result<()> {
        if meta::get::<bool>(&self.conn, meta::NEEDS_VACUUM)?.is_some() {
            self.conn
                .execute_batch("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY")?;
            meta::remove(&self.conn, meta::NEEDS_VACUUM)?;
            self.conn.busy_timeout(Duration::ZERO)?;
            self.conn.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
            self.conn.busy_timeout(self.patience)?;
        }
        Ok(())
    }
}

impl Drop for Writable {
    fn drop(&mut self) {
        if let Some(draft) = &self.draft {
            // What cannot be removed now, the next sync removes.
            _ = fs::remove_file(draft);
        }
    }
}

fn lock(db: &Path, patience: Duration) -> Result<File> {
    let path = with_suffix(db, ".lock");
    let lock = files::create_private(&path)
        .and_then(|()| File::options().write(true).open(&path))
        .with_context(|| needs_writable(db))?;
    let deadline = Instant::now() + patience;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => bail!(Busy),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_POLL),
        }
    }
}

fn new_draft(path: &Path) -> Result<Connection> {
    remove_logs(path)?;
    files::remove(path)?;
    files::create_private(path).with_context(|| needs_writable(path))?;
    connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, Duration::ZERO)
}

fn remove_logs(path: &Path) -> std::io::Result<()> {
    LOG_SUFFIXES
        .iter()
        .try_for_each(|suffix| files::remove(&with_suffix(path, suffix)))
}

fn checked(path: &Path, patience: Duration) -> Result<Connection> {
    let conn = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, patience)?;
    schema_version(&conn, path)?;
    Ok(conn)
}

/// Opens the database without waiting for a sync, and never changes it: one of an earlier format is
/// migrated in a temporary copy. `None` if it has not been set up yet.
pub fn open_for_reading(path: &Path, config: &UserConfig) -> Result<Option<Connection>> {
    let Some((mut conn, version)) = open_as_it_is(path)? else {
        return Ok(None);
    };
    if !migrate::is_current(&conn, version)? {
        let mut copy = Connection::open("")?;
        backup::copy_pages(&conn, &mut copy)?;
        migrate::migrate(&mut copy, version, Some(config), SILENT)?;
        conn = copy;
    }
    conn.execute_batch("PRAGMA query_only = 1; PRAGMA temp_store = MEMORY")?;
    Ok(Some(conn))
}

/// The database for reading, with its format.
pub(super) fn open_as_it_is(path: &Path) -> Result<Option<(Connection, usize)>> {
    if !path.exists() {
        return Ok(None);
    }
    ensure_not_a_folder(path)?;
    let open = |name: &Path, flags, pragmas| -> Result<_> {
        let conn = connect(name, flags, READ_PATIENCE)?;
        conn.execute_batch(pragmas)?;
        schema_version(&conn, path).map(|version| (conn, version))
    };
    // Read-write, so that the last connection to close can tidy the write-ahead log away.
    let (conn, version) = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE, "").or_else(|error| {
        // In a read-only folder or on a full disk, SQLite cannot make the index of its log.
        let has_log = with_suffix(path, "-wal")
            .metadata()
            .is_ok_and(|log| log.len() > 0);
        match (is_unwritable(&error), has_log) {
            (false, _) => Err(error),
            // It keeps the index in memory then.
            (true, true) => open(
                path,
                OpenFlags::SQLITE_OPEN_READ_WRITE,
                "PRAGMA locking_mode = EXCLUSIVE",
            ),
            (true, false) => {
                let escaped = path
                    .to_string_lossy()
                    .replace('%', "%25")
                    .replace('?', "%3f")
                    .replace('#', "%23");
                let uri = PathBuf::from(format!("file:{escaped}?immutable=1"));
                open(
                    &uri,
                    OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
                    "",
                )
            }
        }
    })?;
    Ok((version > 0).then_some((conn, version)))
}

/// Opens and migrates a private copy of the database at `original`, which errors name.
pub(super) fn open_copy(copy: &Path, original: &Path) -> Result<Connection> {
    let mut conn = connect(copy, OpenFlags::SQLITE_OPEN_READ_WRITE, Duration::ZERO)?;
    let version = schema_version(&conn, original)?;
    ensure!(
        version > 0,
        "{} is empty; make it again with `mcp-usage backup`",
        original.display()
    );
    check_integrity(&conn)?;
    migrate::migrate(&mut conn, version, None, SILENT)?;
    Ok(conn)
}

/// A database with no history, for answering before the first sync.
pub fn open_empty() -> Result<Connection> {
    let mut conn = Connection::open_in_memory()?;
    migrate::migrate(&mut conn, 0, None, SILENT)?;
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

fn connect(path: &Path, flags: OpenFlags, patience: Duration) -> Result<Connection> {
    let conn = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    conn.busy_timeout(patience)?;
    conn.set_prepared_statement_cache_capacity(96);
    // Otherwise SQLite compiles a look-up by key afresh for every key, in case a better plan exists.
    conn.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // A migration renames tables away, and people's own views must not follow them.
    conn.set_db_config(DbConfig::SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, true)?;
    Ok(conn)
}

/// 0 for an empty file. Refuses another program's database, and a newer release's.
fn schema_version(conn: &Connection, path: &Path) -> Result<usize> {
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

fn needs_writable(path: &Path) -> String {
    format!(
        "cannot write {}; keep the database in a folder that you can write to",
        path.display()
    )
}
