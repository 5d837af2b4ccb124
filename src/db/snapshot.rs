//! A private copy of a database's files.
//!
//! SQLite cannot read a database that has a write-ahead log without making files beside it, and one
//! from an earlier release has to be migrated. So the files are copied, and only the copy is opened.

use super::{connection::connect, errors::ensure_not_a_folder};
use crate::files::{self, create_private_folder, with_suffix};
use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OpenFlags};
use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

/// The database itself, and the logs that may hold a part of it.
pub const SUFFIXES: [&str; 3] = ["", "-wal", "-journal"];
const ATTEMPTS: u32 = 20;
const PAUSE: Duration = Duration::from_millis(250);

pub struct Snapshot {
    pub conn: Connection,
    /// Declared last, so that it is removed after the connection has closed.
    _folder: Scratch,
}

struct Scratch(PathBuf);

/// Where the holder of a database's write lock keeps a snapshot. It is always the same, so that
/// each clears away what a killed one left.
pub fn scratch_folder(own: &Path) -> PathBuf {
    with_suffix(
        &dunce::canonicalize(own).unwrap_or_else(|_| own.to_owned()),
        ".merging",
    )
}

impl Snapshot {
    /// `folder` is emptied first.
    pub fn take(other: &Path, folder: PathBuf) -> Result<Self> {
        ensure_not_a_folder(other)?;
        let cannot_read = || {
            format!(
                "cannot read {}; check its path and permissions",
                other.display()
            )
        };
        let source = other.canonicalize().with_context(cannot_read)?;
        File::open(&source).with_context(cannot_read)?;

        let folder = Scratch(folder);
        let copy = folder.0.join("copy.db");
        for _ in 0..ATTEMPTS {
            let is_whole = folder.empty().and_then(|()| copy_at_rest(&source, &copy));
            let is_whole = is_whole.with_context(|| {
                format!(
                    "cannot copy {} to {}; free some space there",
                    other.display(),
                    folder.0.display()
                )
            })?;
            if is_whole {
                let conn = connect(&copy, OpenFlags::SQLITE_OPEN_READ_WRITE, Duration::ZERO)?;
                return Ok(Self {
                    conn,
                    _folder: folder,
                });
            }
            thread::sleep(PAUSE);
        }
        bail!(
            "{} keeps changing; try again, or merge a copy made with `mcp-usage backup`",
            other.display()
        )
    }
}

/// False if the database changed meanwhile.
pub fn copy_at_rest(source: &Path, copy: &Path) -> io::Result<bool> {
    let stamps = || {
        SUFFIXES.map(|suffix| {
            let status = with_suffix(source, suffix).metadata().ok()?;
            Some((status.len(), status.modified().ok()))
        })
    };
    let before = stamps();
    for suffix in SUFFIXES {
        let mut file = match files::open(&with_suffix(source, suffix)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        // Not `fs::copy`, which would make the copy of a read-only file read-only.
        let copy = with_suffix(copy, suffix);
        files::create_private(&copy)?;
        io::copy(&mut file, &mut File::create(copy)?)?;
    }
    Ok(stamps() == before)
}

impl Scratch {
    fn empty(&self) -> io::Result<()> {
        if self.0.exists() {
            fs::remove_dir_all(&self.0)?;
        }
        create_private_folder(&self.0)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now, the next merge removes.
        _ = fs::remove_dir_all(&self.0);
    }
}
