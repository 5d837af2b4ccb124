//! Consistent copies of the database.

use super::{
    migrate,
    open::{check_integrity, open_as_it_is},
};
use crate::files::Draft;
use anyhow::{Context, Result, ensure};
use rusqlite::{
    Connection,
    backup::{Backup, StepResult},
};
use std::path::Path;

#[derive(serde::Serialize)]
pub struct BackedUp {
    pub path: String,
    pub bytes: u64,
}

/// Copies the database as of one moment, even while a sync writes.
pub fn backup(from: &Path, to: &Path) -> Result<BackedUp> {
    let (conn, version) = open_as_it_is(from)?.with_context(|| {
        format!(
            "there is no database at {} yet; run `mcp-usage sync`",
            from.display()
        )
    })?;
    ensure!(
        !to.exists(),
        "{} exists already; name a new file",
        to.display()
    );
    write_copy(&conn, to, version)?;
    Ok(BackedUp {
        path: to.display().to_string(),
        bytes: to.metadata()?.len(),
    })
}

/// The copy appears whole or not at all, and only its owner can read it.
pub(super) fn write_copy(conn: &Connection, to: &Path, version: usize) -> Result<()> {
    check_integrity(conn)?;
    let cannot_write = || format!("cannot write {}", to.display());
    let draft = Draft::new(to).with_context(cannot_write)?;
    let mut copy = Connection::open(draft.path())?;
    copy.execute_batch("PRAGMA synchronous = OFF")?;
    copy_pages(conn, &mut copy).map_err(|error| anyhow::anyhow!("{}: {error}", cannot_write()))?;
    // One self-contained file, which also opens from read-only media.
    copy.pragma_update(None, "journal_mode", "DELETE")?;
    if version == 1 && migrate::scrub_format_1(&copy)? {
        copy.execute_batch("VACUUM")?;
    }
    drop(copy);
    draft.commit().with_context(cannot_write)
}

/// All in one step, and so from one snapshot.
pub(super) fn copy_pages(from: &Connection, to: &mut Connection) -> Result<()> {
    let step = Backup::new(from, to)?.step(-1)?;
    ensure!(step == StepResult::Done, "the database is busy; try again");
    Ok(())
}
