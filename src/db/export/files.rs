//! One table's files in the export folder: `day=…/machine=…/<exporting machine>.parquet`.
//!
//! Each database writes only files named after its own id, so that several can share a folder.

use crate::files::{self, create_private_folder};
use anyhow::{Context, Result, ensure};
use std::{
    fs,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

#[derive(PartialEq)]
pub struct Partition {
    /// In UTC, so that machines in different zones agree.
    pub day: String,
    pub machine: String,
}

pub fn path(table: &Path, partition: &Partition, exporter: &str) -> Result<PathBuf> {
    let day = table.join(format!("day={}", partition.day));
    let folder = day.join(format!("machine={}", path_part(&partition.machine)?));
    Ok(folder.join(format!("{}.parquet", path_part(exporter)?)))
}

/// The files that `exporter` has written for a table.
pub fn all_of(table: &Path, exporter: &str) -> Result<Vec<PathBuf>> {
    let (name, mut paths) = (format!("{}.parquet", path_part(exporter)?), Vec::new());
    for day in subfolders(table, "day=")? {
        paths.extend(
            subfolders(&day, "machine=")?
                .iter()
                .map(|machine| machine.join(&name)),
        );
    }
    paths.retain(|path| path.is_file());
    Ok(paths)
}

pub fn holds(path: &Path, bytes: impl Read + Seek) -> Result<bool> {
    if !path.exists() {
        return Ok(false);
    }
    let stored = files::open(path)
        .and_then(digest)
        .with_context(|| cannot_write(path))?;
    Ok(stored == digest(bytes)?)
}

pub fn write(path: &Path, mut bytes: impl Read + Seek) -> Result<()> {
    bytes.rewind()?;
    create_private_folder(&path.with_file_name(""))
        .and_then(|()| files::write(path, bytes))
        .with_context(|| cannot_write(path))
}

pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path)
        .with_context(|| format!("cannot remove {}; fix its permissions", path.display()))?;
    // Fails, as it should, for a folder that holds anything else.
    _ = path
        .ancestors()
        .skip(1)
        .take(2)
        .try_for_each(fs::remove_dir);
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!(
        "cannot write {}; name a folder that you can write to",
        path.display()
    )
}

/// Ids come from other people's databases too, and must not lead out of the folder.
fn path_part(id: &str) -> Result<&str> {
    ensure!(
        id.chars().all(|c| c.is_ascii_alphanumeric()),
        "the database holds a damaged machine id; restore a backup"
    );
    Ok(id)
}

fn digest(mut bytes: impl Read + Seek) -> io::Result<blake3::Hash> {
    bytes.rewind()?;
    Ok(blake3::Hasher::new().update_reader(bytes)?.finalize())
}

fn subfolders(folder: &Path, prefix: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries
        .with_context(|| format!("cannot list {}; fix its permissions", folder.display()))?;
    let named = entries
        .iter()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    Ok(named
        .map(fs::DirEntry::path)
        .filter(|path| path.is_dir())
        .collect())
}
