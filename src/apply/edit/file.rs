//! Reading and replacing files so that a crash or a concurrent writer loses nothing.

use crate::files::{self, Draft};
use anyhow::{Context, Result, ensure};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

pub const CHANGED_MEANWHILE: &str = "the file changed meanwhile; run the command again";

/// The path with every symbolic link resolved; its last components need not exist.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = path
        .ancestors()
        .find(|ancestor| ancestor.symlink_metadata().is_ok());
    let existing = existing.context("no part of the path exists")?;
    let mut resolved = dunce::canonicalize(existing).context("a link on the path leads nowhere")?;
    resolved.extend(path.strip_prefix(existing)?);
    Ok(resolved)
}

/// A file's bytes, or None if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match files::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The byte-order mark, which may be empty, and the rest.
pub fn split_bom(content: &[u8]) -> (&[u8], &[u8]) {
    content.split_at(content.len() - crate::text::without_bom(content).len())
}

/// Atomically replaces a file that still holds `expected` (None: that is still missing).
pub fn replace(path: &Path, expected: Option<&[u8]>, content: &[u8]) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let staged = Draft::with_content(path, content)?.keeping_permissions()?;
    // Compared after the slow part, to leave another writer the smallest possible gap.
    ensure!(read(path)?.as_deref() == expected, CHANGED_MEANWHILE);
    Ok(staged.commit()?)
}
