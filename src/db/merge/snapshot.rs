//! A private copy of another database.
//!
//! SQLite cannot read a database that has a write-ahead log without making files beside it, and one
//! from an earlier release has to be migrated. So the files are copied, and only the copy is opened.

use crate::{
    db::{errors::ensure_not_a_folder, explain, open::open_copy},
    files::{create_private_folder, with_suffix},
};
use anyhow::{Context, Result, bail};
use rusqlite::Connection;
use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

/// The database itself, and the logs that may hold a part of it.
const SUFFIXES: [&str; 3] = ["", "-wal", "-journal"];
const ATTEMPTS: u32 = 20;
const PAUSE: Duration = Duration::from_millis(250);

pub struct Snapshot {
    pub conn: Connection,
    /// Declared last, so that it is removed after the connection has closed.
    _folder: Scratch,
}

struct Scratch(PathBuf);

/// Always the same name, so that a merge clears away what a killed one left.
pub fn scratch_folder(own: &Path) -> PathBuf {
    with_suffix(own, ".merging")
}

impl Snapshot {
    /// The caller must hold the write lock of `own`, beside which the copy is kept.
    pub fn take(other: &Path, own: &Path) -> Result<Self> {
        ensure_not_a_folder(other)?;
        let cannot_read = || {
            format!(
                "cannot read {}; check its path and permissions",
                other.display()
            )
        };
        let source = other.canonicalize().with_context(cannot_read)?;
        File::open(&source).with_context(cannot_read)?;

        let folder = Scratch(scratch_folder(own));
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
                let conn = open_copy(&copy, other).map_err(|error| explain(error, other))?;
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
fn copy_at_rest(source: &Path, copy: &Path) -> io::Result<bool> {
    let stamps = || {
        SUFFIXES.map(|suffix| {
            let status = with_suffix(source, suffix).metadata().ok()?;
            Some((status.len(), status.modified().ok()))
        })
    };
    let before = stamps();
    for suffix in SUFFIXES {
        let mut file = match File::open(with_suffix(source, suffix)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        // Not `fs::copy`, which would make the copy of a read-only file read-only.
        io::copy(&mut file, &mut File::create(with_suffix(copy, suffix))?)?;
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
