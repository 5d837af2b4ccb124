//! Undoes one apply: byte for byte where a file is as it was left, else only the edit itself.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{
    Backups, Undo,
    backup::{SavedFile, fingerprint},
    file, lines,
};
use crate::files;

#[derive(Debug, Default, Serialize)]
pub struct Rollback {
    /// None if nothing was ever applied.
    pub backup_id: Option<u32>,
    /// Empty if the apply has been rolled back already, or never changed anything.
    pub files: Vec<FileRollback>,
}

impl Rollback {
    pub fn ensure_complete(&self) -> Result<()> {
        ensure!(
            self.files
                .iter()
                .all(|file| file.status != FileStatus::Refused),
            "the rollback is incomplete; mend the refused file and run it again"
        );
        Ok(())
    }
}

#[derive(Debug, Serialize)]
pub struct FileRollback {
    pub path: PathBuf,
    pub status: FileStatus,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FileStatus {
    /// Back to its earlier bytes.
    Restored,
    /// The apply had created it.
    Removed,
    /// Changed since: the edit is undone and the later changes stay.
    EditUndone,
    /// The edit is not in the file.
    Unchanged,
    Refused,
}

impl Backups {
    /// Rolls back the apply `id`, or the latest one, even if that is rolled back already.
    pub fn roll_back(&self, id: Option<u32>, now: &str) -> Result<Rollback> {
        let ids = self.ids()?;
        let Some(id) = id.or(ids.last().copied()) else {
            return Ok(Rollback::default());
        };
        ensure!(
            ids.contains(&id),
            "there is no backup {id}; `rollback --list` shows them"
        );
        let _lock = self.lock()?;
        let mut backup = self.load(id)?;
        let mut files = Vec::new();
        for saved in backup.files.iter_mut().rev().filter(|saved| !saved.undone) {
            let (status, reason) = match self.restore(id, saved) {
                Ok(status) => (status, None),
                Err(error) => {
                    let copy = saved.copy.as_ref().map(|copy| self.path(id, copy));
                    let hint = copy.map(|copy| format!("; the original is {}", copy.display()));
                    (
                        FileStatus::Refused,
                        Some(format!("{error:#}{}", hint.unwrap_or_default())),
                    )
                }
            };
            saved.undone = status != FileStatus::Refused;
            files.push(FileRollback {
                path: saved.path.clone(),
                status,
                reason,
            });
        }
        if !files.is_empty() {
            let complete = backup.files.iter().all(|saved| saved.undone);
            backup.rolled_back_at = complete.then(|| now.to_owned());
            self.save(&backup)?;
        }
        Ok(Rollback {
            backup_id: Some(id),
            files,
        })
    }

    fn restore(&self, id: u32, saved: &SavedFile) -> Result<FileStatus> {
        let before = saved
            .copy
            .as_ref()
            .map(|copy| files::read(&self.path(id, copy)));
        let before = before.transpose().context("cannot read the backup")?;
        // The file may have been replaced by a link since, which must survive too.
        let path = file::resolve(&saved.path)?;
        let current = file::read(&path)?;
        if current == before {
            remove_empty(&saved.new_folders);
            return Ok(FileStatus::Unchanged);
        }
        let current = current.context("the file has been deleted since")?;
        let (status, content) = match before {
            _ if fingerprint(&current) != saved.written => (
                FileStatus::EditUndone,
                undo_edits(saved, &before.unwrap_or_default(), &current)?,
            ),
            Some(before) => (FileStatus::Restored, before),
            None => {
                fs::remove_file(&saved.path)?;
                remove_empty(&saved.new_folders);
                return Ok(FileStatus::Removed);
            }
        };
        if content == current {
            return Ok(FileStatus::Unchanged);
        }
        file::replace(&path, Some(&current), &content)?;
        Ok(status)
    }
}

fn undo_edits(saved: &SavedFile, before: &[u8], current: &[u8]) -> Result<Vec<u8>> {
    saved
        .edits
        .iter()
        .try_rfold(current.to_vec(), |content, (_, undo)| match undo {
            Undo::Remove { entry, syntax } => entry.remove_from(&content, before, *syntax),
            Undo::Reinsert(deleted) => lines::reinsert(before, deleted, &content),
        })
}

/// A folder that has gained other files refuses to go, which is what is wanted.
fn remove_empty(folders: &[PathBuf]) {
    for folder in folders {
        fs::remove_dir(folder).ok();
    }
}
