//! The database's file, and the private files and folders made for it.

use anyhow::{Result, ensure};
use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

pub fn ensure_not_a_folder(path: &Path) -> Result<()> {
    let is_other = fs::metadata(path).is_ok_and(|status| !status.is_file());
    ensure!(
        !is_other,
        "{} is not a file; name a database file, such as usage.db",
        path.display()
    );
    Ok(())
}

/// Makes the file, if it is missing, so that only its owner can read it.
pub fn create_private(path: &Path) -> io::Result<()> {
    // An existing database must not be opened here: closing it would drop SQLite's locks.
    if path.exists() {
        return Ok(());
    }
    if let Some(parent) = path.parent().filter(|parent| !parent.exists()) {
        create_private_folder(parent)?;
    }
    let mut file = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    file.append(true).create(true).open(path).map(drop)
}

/// Makes the folder and its parents, where missing, so that only their owner can enter them.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
