//! Opens OpenCode's database so that nothing is written, not even beside it, and nothing but its
//! sessions can be read: other tables hold credentials.

use crate::{clients::ReadError, files};
use rusqlite::{
    Connection, OpenFlags,
    config::DbConfig,
    hooks::{AuthAction, AuthContext, Authorization},
};
use std::{
    fmt::Write,
    io,
    path::Path,
    time::{Duration, SystemTime},
};

const TABLES: [&str; 4] = ["session", "message", "part", "session_message"];
/// A reader waits only while the client recovers its log, or folds it in as it ends.
const PATIENCE: Duration = Duration::from_secs(2);
const WITHOUT_LOCKS: &str = if cfg!(windows) {
    "vfs=win32-none"
} else {
    "vfs=unix-none"
};

/// The database as it was at one moment. The client goes on writing meanwhile.
pub struct Snapshot<'a> {
    pub conn: Connection,
    path: &'a Path,
    /// The file's size and time, if no lock keeps a client that starts now from changing it.
    unguarded: Option<(u64, SystemTime)>,
}

impl<'a> Snapshot<'a> {
    pub fn open(path: &'a Path) -> Result<Self, ReadError> {
        let has = |suffix| files::with_suffix(path, suffix).is_file();
        // Opened in the usual way, even for reading, SQLite would make both files and leave them.
        let (options, is_in_use) = match (has("-wal"), has("-shm")) {
            (true, true) => ("readonly_shm=1", true),
            (true, false) => (WITHOUT_LOCKS, false),
            (false, _) => ("immutable=1", false),
        };
        let unguarded = Some(status(path)?).filter(|_| !is_in_use);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut conn = Connection::open_with_flags(uri(path, options), flags)?;
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        conn.busy_timeout(PATIENCE)?;
        if options == WITHOUT_LOCKS {
            // Keeps the log's index in memory.
            conn.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        }
        // A sort must not spill conversation text to disk.
        conn.execute_batch("PRAGMA temp_store = MEMORY; BEGIN")?;
        conn.authorizer(Some(|context: AuthContext| match context.action {
            AuthAction::Read { table_name, .. } if !TABLES.contains(&table_name) => {
                Authorization::Deny
            }
            _ => Authorization::Allow,
        }))?;
        Ok(Self {
            conn,
            path,
            unguarded,
        })
    }

    /// Whether all that has been read so far belongs to one moment.
    pub fn is_intact(&self) -> bool {
        (self.unguarded).is_none_or(|before| status(self.path).is_ok_and(|now| now == before))
    }
}

fn status(path: &Path) -> io::Result<(u64, SystemTime)> {
    let status = path.metadata()?;
    Ok((status.len(), status.modified()?))
}

fn uri(path: &Path, options: &str) -> String {
    let mut uri = "file:".to_owned();
    for &byte in path.as_os_str().as_encoded_bytes() {
        _ = match byte.is_ascii_alphanumeric() || byte == b'/' {
            true => uri.write_char(byte.into()),
            false => write!(uri, "%{byte:02X}"),
        };
    }
    format!("{uri}?{options}")
}

impl From<rusqlite::Error> for ReadError {
    fn from(error: rusqlite::Error) -> Self {
        let cause = match error {
            rusqlite::Error::SqlInputError { msg, .. } => msg,
            other => other.to_string(),
        };
        Self::Io(io::Error::other(match cause.starts_with("no such ") {
            true => format!("{cause}; its format may have changed"),
            false => cause,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sessions_can_be_read_and_a_change_without_locks_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        // Windows allows no `?` in a name.
        let path = folder.path().join(if cfg!(windows) {
            "a b%#.db"
        } else {
            "a b?%#.db"
        });
        let write = |sql| Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        write("CREATE TABLE session (id); CREATE TABLE credential (key)");
        let snapshot = Snapshot::open(&path).ok().unwrap();
        assert!(snapshot.conn.prepare("SELECT id FROM session").is_ok());
        assert!(snapshot.conn.prepare("SELECT key FROM credential").is_err());
        assert!(snapshot.is_intact());
        write("INSERT INTO session VALUES (zeroblob(9000))");
        assert!(!snapshot.is_intact());
    }
}
