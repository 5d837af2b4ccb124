//! What SQLite's errors mean to the user.

use anyhow::anyhow;
use rusqlite::ErrorCode;
use std::{io, path::Path};

/// Another sync, merge or prune holds the write lock.
#[derive(Debug)]
pub struct Busy;

impl std::fmt::Display for Busy {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("another mcp-usage is writing to the database; let it finish, or end it if it is suspended")
    }
}

impl Busy {
    /// Also true where another program has locked the database.
    pub fn caused(error: &anyhow::Error) -> bool {
        error.is::<Self>()
            || matches!(
                sqlite_code(error),
                Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed)
            )
    }
}

fn sqlite_code(error: &anyhow::Error) -> Option<ErrorCode> {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<rusqlite::Error>());
    causes.find_map(rusqlite::Error::sqlite_error_code)
}

/// Whether `error` means that the database cannot be written, though it may well be read.
pub fn is_unwritable(error: &anyhow::Error) -> bool {
    use {ErrorCode as Sqlite, io::ErrorKind as Io};
    let io = error.downcast_ref::<io::Error>().map(io::Error::kind);
    matches!(
        io,
        Some(Io::PermissionDenied | Io::ReadOnlyFilesystem | Io::StorageFull | Io::QuotaExceeded)
    ) || matches!(
        sqlite_code(error),
        Some(Sqlite::ReadOnly | Sqlite::CannotOpen | Sqlite::DiskFull | Sqlite::SystemIoFailure)
    )
}

/// Puts SQLite's errors in terms of the file at `path` and what to do about it.
pub fn explain(error: anyhow::Error, path: &Path) -> anyhow::Error {
    explain_with(error, path, &format!("{0} --db {0}", quoted(path)))
}

/// As `explain`, for a database that is being merged.
pub fn explain_other(error: anyhow::Error, path: &Path) -> anyhow::Error {
    explain_with(error, path, &quoted(path))
}

fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).unwrap_or_default().into_owned()
}

fn explain_with(error: anyhow::Error, path: &Path, salvage_args: &str) -> anyhow::Error {
    let path = path.display();
    match sqlite_code(&error) {
        Some(ErrorCode::NotADatabase) => {
            anyhow!(
                "{path} is damaged or not a database, and was left untouched; name another file or restore a backup"
            )
        }
        Some(ErrorCode::DatabaseCorrupt) => anyhow!(
            "{path} is corrupt and was left untouched; restore a backup, or keep what can be read with `mcp-usage merge --salvage {salvage_args}`"
        ),
        Some(ErrorCode::DatabaseBusy) => {
            anyhow!("another program has locked {path}; close it and try again")
        }
        Some(_) if is_unwritable(&error) => anyhow!(
            "cannot write {path} ({}); free some space or fix its permissions, and the next sync will finish the job",
            error.root_cause()
        ),
        _ => error,
    }
}

pub fn ensure_not_a_folder(path: &Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        !path.exists() || path.is_file(),
        "{} is not a file; name a database file, such as usage.db",
        path.display()
    );
    Ok(())
}
