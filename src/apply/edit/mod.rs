//! Reversible edits of a user's files: planned in memory, backed up, then written atomically.

mod backup;
mod file;
mod json;
mod lines;
mod rollback;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::model::JsonEntry;

pub use backup::{BackupList, BackupSummary, Backups};
pub use lines::Line;
pub use rollback::{FileRollback, FileStatus, Rollback};

/// One change to one file.
#[derive(Debug, Clone, PartialEq)]
pub struct Edit {
    pub path: PathBuf,
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// Adds to a JSON file, which is created if missing. Nothing in it is ever overwritten.
    Add(JsonEntry),
    DeleteLines(Vec<Line>),
}

/// What it takes to undo a change in a file that has been edited again since.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Undo {
    Remove(json::Added),
    Reinsert(Vec<usize>),
}

/// Edits worked out in memory; no file changes until `commit`.
#[derive(Default)]
pub struct Plan {
    files: Vec<PlannedFile>,
    allow_tracked: bool,
}

#[derive(Clone)]
struct PlannedFile {
    /// With symbolic links resolved, so that writing replaces the target and keeps the link.
    path: PathBuf,
    before: Option<Vec<u8>>,
    after: Vec<u8>,
    /// Each edit's label, and its undo.
    edits: Vec<(String, Undo)>,
}

/// The result of `Plan::commit`.
#[derive(Debug, Default)]
pub struct Committed {
    /// None when no file was written.
    pub backup_id: Option<u32>,
    /// The label of each edit that was not written, and why.
    pub refused: Vec<(String, String)>,
}

/// Called between the steps of a commit, where tests stop it or race it.
type Pause<'a> = &'a mut dyn FnMut() -> Result<()>;

impl Plan {
    /// Files that Git tracks are shared with other people, so they are refused unless allowed.
    pub fn new(allow_tracked: bool) -> Self {
        Self {
            files: Vec::new(),
            allow_tracked,
        }
    }

    /// Adds all the edits, or says why one cannot be made and leaves the plan as it was.
    pub fn add_all(&mut self, label: &str, edits: &[Edit]) -> Result<()> {
        let untouched = self.files.clone();
        let added = edits.iter().try_for_each(|edit| {
            self.add(label, edit)
                .with_context(|| edit.path.display().to_string())
        });
        added.inspect_err(|_| self.files = untouched)
    }

    fn add(&mut self, label: &str, edit: &Edit) -> Result<()> {
        let path = file::resolve(&edit.path)?;
        if let Some(planned) = self.files.iter_mut().find(|planned| planned.path == path) {
            let (after, undo) = edit.change.made_to(Some(&planned.after))?;
            planned.after = after;
            planned.edits.push((label.to_owned(), undo));
            return Ok(());
        }
        let before = file::read(&path)?;
        let (after, undo) = edit.change.made_to(before.as_deref())?;
        if before.is_some() {
            self.check_editable(&path)?;
        }
        let edits = vec![(label.to_owned(), undo)];
        self.files.push(PlannedFile {
            path,
            before,
            after,
            edits,
        });
        Ok(())
    }

    fn check_editable(&self, path: &Path) -> Result<()> {
        ensure!(
            !path.metadata()?.permissions().readonly(),
            "the file is read-only"
        );
        ensure!(
            self.allow_tracked || !file::is_tracked(path),
            "Git tracks this file, so others may rely on it; pass --allow-tracked to edit it"
        );
        Ok(())
    }

    /// Backs every file up, then writes each one that is still as it was when planned.
    pub fn commit(self, backups: &Backups, now: &str) -> Result<Committed> {
        self.commit_pausing(backups, now, &mut || Ok(()))
    }

    fn commit_pausing(self, backups: &Backups, now: &str, pause: Pause) -> Result<Committed> {
        if self.files.is_empty() {
            return Ok(Committed::default());
        }
        let _lock = backups.lock()?;
        let mut backup = backups.create(&self.files, now, pause)?;
        let mut refused = Vec::new();
        for planned in &self.files {
            pause()?;
            if let Err(error) =
                file::replace(&planned.path, planned.before.as_deref(), &planned.after)
            {
                let reason = format!("{}: {error:#}", planned.path.display());
                refused.extend(
                    planned
                        .edits
                        .iter()
                        .map(|(label, _)| (label.clone(), reason.clone())),
                );
                backup.files.retain(|saved| saved.path != planned.path);
                backups.save(&backup)?;
            }
        }
        pause()?;
        if backup.files.is_empty() {
            backups.discard(backup.id)?;
            return Ok(Committed {
                backup_id: None,
                refused,
            });
        }
        Ok(Committed {
            backup_id: Some(backup.id),
            refused,
        })
    }
}

impl Change {
    fn made_to(&self, content: Option<&[u8]>) -> Result<(Vec<u8>, Undo)> {
        match self {
            Self::Add(entry) => {
                let (after, added) = json::add(content.unwrap_or_default(), entry)?;
                Ok((after, Undo::Remove(added)))
            }
            Self::DeleteLines(doomed) => {
                let after = lines::delete(content.context("the file is gone")?, doomed)?;
                Ok((
                    after,
                    Undo::Reinsert(doomed.iter().map(|line| line.number).collect()),
                ))
            }
        }
    }
}
