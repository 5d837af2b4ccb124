//! One table's files in the export folder: `day=…/machine=…/<exporting machine>.parquet`.
//!
//! Each database writes only files named after its own id, so that several can share a folder.

use super::encode::is_exported;
use crate::files::{self, create_private_folder};
use anyhow::{Context, Result, ensure};
use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

#[derive(PartialEq)]
pub struct Partition {
    /// In UTC, so that machines in different zones agree.
    pub day: String,
    pub machine: String,
}

pub struct Files {
    folder: PathBuf,
    name: String,
    current: HashSet<PathBuf>,
}

impl Files {
    pub fn new(folder: PathBuf, exporter: &str) -> Result<Self> {
        Ok(Self {
            folder,
            name: format!("{}.parquet", path_part(exporter)?),
            current: HashSet::new(),
        })
    }

    /// False if the file held these bytes already.
    pub fn put(&mut self, partition: &Partition, mut bytes: impl Read + Seek) -> Result<bool> {
        let day = self.folder.join(format!("day={}", partition.day));
        let folder = day.join(format!("machine={}", path_part(&partition.machine)?));
        let path = folder.join(&self.name);
        self.current.insert(path.clone());
        let cannot_write = || {
            format!(
                "cannot write {}; name a folder that you can write to",
                path.display()
            )
        };
        if path.exists() {
            let stored = File::open(&path)
                .and_then(digest)
                .with_context(cannot_write)?;
            if stored == digest(&mut bytes)? {
                return Ok(false);
            }
            ensure!(
                is_exported(&path),
                "{} is damaged or not from an export, and was left untouched; move it away",
                path.display()
            );
        }
        bytes.rewind()?;
        create_private_folder(&folder)
            .and_then(|()| files::write(&path, bytes))
            .with_context(cannot_write)?;
        Ok(true)
    }

    /// Removes and counts this database's files of partitions that were not `put`.
    pub fn remove_stale(self) -> Result<u64> {
        let mut removed = 0;
        for day in subfolders(&self.folder, "day=")? {
            for machine in subfolders(&day, "machine=")? {
                let path = machine.join(&self.name);
                if self.current.contains(&path) || !is_exported(&path) {
                    continue;
                }
                fs::remove_file(&path).with_context(|| {
                    format!("cannot remove {}; fix its permissions", path.display())
                })?;
                removed += 1;
                // Fails, as it should, for a folder that holds anything else.
                _ = fs::remove_dir(&machine).and_then(|()| fs::remove_dir(&day));
            }
        }
        Ok(removed)
    }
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
