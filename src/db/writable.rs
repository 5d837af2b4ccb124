//! Opening the database for writing: taking the write lock, then creating or upgrading it.

use super::{
    Busy, Progress, Task, backup,
    connection::{connect, schema_version},
    errors::ensure_not_a_folder,
    is_unwritable, journal, meta,
    migrate::{self, LATEST},
    readable,
};
use crate::{
    files::{self, Draft, with_suffix},
    model::Key,
    settings::UserConfig,
    time::Time,
};
use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OpenFlags};
use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub(super) const PAGE_BYTES: u32 = 16_384;
const LOCK_POLL: Duration = Duration::from_millis(10);
/// How long emptying the write-ahead log waits for its readers.
const CHECKPOINT_PATIENCE: Duration = Duration::from_secs(1);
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
                progress(Task::Upgrade, 0, 1);
                let copy = Self::backup_path(&self.path, version);
                Draft::leftovers(&copy)
                    .iter()
                    .try_for_each(|draft| files::remove(draft))?;
                backup::write_copy(&self.conn, &copy, version)?;
            }
            migrate::migrate(&mut self.conn, version, Some(config), progress)?;
        }
        // Short of disk space it is left for the next time, rather than stop this sync.
        match self.vacuum_if_needed() {
            Err(error) if !is_unwritable(&error) => Err(error),
            _ => Ok(()),
        }
    }

    /// Gives up the lock. The connection has the schema parsed already, which a new one would not.
    pub fn into_reader(mut self) -> Result<Connection> {
        let conn = std::mem::replace(&mut self.conn, Connection::open_in_memory()?);
        readable::only_for_reading(conn)
    }

    /// Differs in a copy of the file, and stays when it is renamed or written to.
    pub fn file_identity(&self) -> Result<Key> {
        let status = self.draft.as_ref().unwrap_or(&self.path).metadata()?;
        let created = Key(status.created().map_or(0, |created| Time::from(created).0));
        #[cfg(unix)]
        let created = created.with(std::os::unix::fs::MetadataExt::ino(&status).to_le_bytes());
        Ok(created)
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

    /// Gives the space back, and leaves no trace in the file of the rows that were removed. False
    /// if a reader keeps the old pages there; they go when it closes the database.
    pub(super) fn vacuum_if_needed(&self) -> Result<bool> {
        if meta::get::<bool>(&self.conn, meta::NEEDS_VACUUM)?.is_none() {
            return Ok(true);
        }
        self.conn.pragma_update(None, "temp_store", "FILE")?;
        let vacuumed = self.conn.execute_batch("VACUUM");
        self.conn.pragma_update(None, "temp_store", "MEMORY")?;
        vacuumed?;
        self.conn.busy_timeout(CHECKPOINT_PATIENCE)?;
        let is_blocked: bool =
            self.conn
                .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        self.conn.busy_timeout(self.patience)?;
        meta::remove(&self.conn, meta::NEEDS_VACUUM)?;
        Ok(!is_blocked)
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

pub(super) fn lock(db: &Path, patience: Duration) -> Result<File> {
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

pub(super) fn remove_logs(path: &Path) -> std::io::Result<()> {
    LOG_SUFFIXES
        .iter()
        .try_for_each(|suffix| files::remove(&with_suffix(path, suffix)))
}

fn checked(path: &Path, patience: Duration) -> Result<Connection> {
    let conn = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, patience)?;
    schema_version(&conn, path)?;
    Ok(conn)
}

fn needs_writable(path: &Path) -> String {
    format!(
        "cannot write {}; keep the database in a folder that you can write to",
        path.display()
    )
}
