//! The backups folder: one private, numbered folder per apply, never deleted automatically.

use super::{Pause, PlannedFile, Undo, file};
use crate::files;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::PathBuf,
};

const MANIFEST: &str = "manifest.json";

pub struct Backups {
    folder: PathBuf,
}

/// The record of one apply.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Backup {
    pub id: u32,
    /// None if the apply was interrupted while backing up, before it changed anything.
    pub applied_at: Option<String>,
    pub rolled_back_at: Option<String>,
    pub files: Vec<SavedFile>,
    #[serde(default)]
    pub record: Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SavedFile {
    pub path: PathBuf,
    /// The name of its copy in the backup; None if the apply created the file.
    pub copy: Option<String>,
    /// The fingerprint of what the apply wrote.
    pub written: String,
    /// The folders that the apply created for it, innermost first.
    pub new_folders: Vec<PathBuf>,
    pub edits: Vec<(String, Undo)>,
    /// Set by a rollback, so that repeating one that was partly refused leaves this file alone.
    pub undone: bool,
}

#[derive(Serialize)]
pub struct BackupList {
    pub folder: PathBuf,
    /// Oldest first.
    pub backups: Vec<BackupSummary>,
}

#[derive(Default, Serialize)]
pub struct BackupSummary {
    pub id: u32,
    pub applied_at: Option<String>,
    pub rolled_back_at: Option<String>,
    /// The labels of its edits.
    pub applied: BTreeSet<String>,
    pub files: Vec<PathBuf>,
    /// What `Plan::commit` was given to keep; null in a backup of release 0.1.0.
    #[serde(skip)]
    pub record: Value,
}

pub(super) fn fingerprint(content: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(content))
}

impl Backups {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn list(&self) -> Result<BackupList> {
        let mut backups = Vec::new();
        for id in self.ids()? {
            let Backup {
                applied_at,
                rolled_back_at,
                files,
                record,
                ..
            } = self.load(id)?;
            let applied = files
                .iter()
                .flat_map(|saved| &saved.edits)
                .map(|(label, _)| label.clone())
                .collect();
            let files = files.into_iter().map(|saved| saved.path).collect();
            backups.push(BackupSummary {
                id,
                applied_at,
                rolled_back_at,
                applied,
                files,
                record,
            });
        }
        Ok(BackupList {
            folder: self.folder.clone(),
            backups,
        })
    }

    pub(super) fn ids(&self) -> Result<Vec<u32>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let mut ids: Vec<u32> = entries
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .collect();
        ids.sort_unstable();
        Ok(ids)
    }

    pub(super) fn path(&self, id: u32, name: &str) -> PathBuf {
        self.folder_of(id).join(name)
    }

    fn folder_of(&self, id: u32) -> PathBuf {
        self.folder.join(id.to_string())
    }

    pub(super) fn load(&self, id: u32) -> Result<Backup> {
        let path = self.path(id, MANIFEST);
        let Some(bytes) = file::read(&path).with_context(|| path.display().to_string())? else {
            return Ok(Backup {
                id,
                ..Backup::default()
            });
        };
        serde_json::from_slice(&bytes).ok().with_context(|| {
            format!(
                "{} is damaged; the files beside it are the originals",
                path.display()
            )
        })
    }

    pub(super) fn save(&self, backup: &Backup) -> Result<()> {
        Ok(files::write(
            &self.path(backup.id, MANIFEST),
            &*serde_json::to_vec_pretty(backup)?,
        )?)
    }

    /// Keeps other applies and rollbacks out until the returned file is dropped.
    pub(super) fn lock(&self) -> Result<File> {
        // Opened for writing alone, a FIFO would wait for a reader.
        let mut options = File::options();
        options.read(true).write(true).create(true);
        let lock = files::create_private_folder(&self.folder)
            .and_then(|()| options.open(self.folder.join("lock")));
        let lock =
            lock.with_context(|| format!("cannot keep backups in {}", self.folder.display()))?;
        lock.lock()?;
        Ok(lock)
    }

    /// Copies the files, then writes the manifest: a backup that has one is complete.
    pub(super) fn create(
        &self,
        files: &[PlannedFile],
        now: &str,
        record: Value,
        pause: Pause,
    ) -> Result<Backup> {
        let id = self.ids()?.last().map_or(1, |last| last + 1);
        files::create_private_folder(&self.folder_of(id))?;
        files::sync_folder_of(&self.folder_of(id))?;
        let mut backup = Backup {
            id,
            applied_at: Some(now.to_owned()),
            record,
            ..Backup::default()
        };
        for (index, planned) in files.iter().enumerate() {
            pause()?;
            let name = planned
                .path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            let copy = format!("{index}-{name}");
            if let Some(before) = &planned.before {
                files::write(&self.path(id, &copy), &**before)
                    .context("cannot write the backup")?;
            }
            let missing = planned
                .path
                .ancestors()
                .skip(1)
                .take_while(|folder| !folder.exists());
            backup.files.push(SavedFile {
                path: planned.path.clone(),
                copy: planned.before.is_some().then_some(copy),
                written: fingerprint(&planned.after),
                new_folders: missing.map(PathBuf::from).collect(),
                edits: planned.edits.clone(),
                undone: false,
            });
        }
        pause()?;
        self.save(&backup)?;
        Ok(backup)
    }

    pub(super) fn discard(&self, id: u32) -> io::Result<()> {
        fs::remove_dir_all(self.folder_of(id))
    }
}
