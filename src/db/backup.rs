//! Consistent copies of the database.

use super::check_integrity;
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
pub fn backup(conn: &Connection, to: &Path) -> Result<BackedUp> {
    ensure!(
        !to.exists(),
        "{} exists already; name a new file",
        to.display()
    );
    replace_with_copy(conn, to)?;
    Ok(BackedUp {
        path: to.display().to_string(),
        bytes: to.metadata()?.len(),
    })
}

/// The copy appears whole or not at all, and only its owner can read it.
pub(super) fn replace_with_copy(conn: &Connection, to: &Path) -> Result<()> {
    check_integrity(conn)?;
    let cannot_write = || format!("cannot write {}", to.display());
    let draft = Draft::new(to).with_context(cannot_write)?;
    let mut copy = Connection::open(draft.path())?;
    // All pages in one step, and so from one snapshot.
    let step = Backup::new(conn, &mut copy)?.step(-1);
    let step = step.map_err(|error| anyhow::anyhow!("{}: {error}", cannot_write()))?;
    ensure!(step == StepResult::Done, "the database is busy; try again");
    // One self-contained file, which also opens from read-only media.
    copy.pragma_update(None, "journal_mode", "DELETE")?;
    drop(copy);
    draft.commit().with_context(cannot_write)
}
