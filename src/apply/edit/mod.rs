//! Reversible edits of a user's files: planned in memory, backed up, then written atomically.

mod backup;
mod file;
mod guards;
mod lines;
mod rollback;
mod settings;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::model::{Change, Edit};
use settings::{Entry, Syntax};

pub use backup::{BackupList, BackupSummary, Backups};
pub use rollback::{FileRollback, FileStatus, Rollback};

/// The error for an edit that the file, or an earlier edit of the plan, already has.
#[derive(Debug)]
pub struct AlreadySet;

impl fmt::Display for AlreadySet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("it already has this setting")
    }
}

impl std::error::Error for AlreadySet {}

/// What it takes to undo a change in a file that has been edited again since.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Undo {
    Remove {
        entry: Entry,
        /// Recorded because a link's target may have any name.
        #[serde(default)]
        syntax: Syntax,
    },
    Reinsert(Vec<usize>),
}

/// Edits worked out in memory; no file changes until `commit`.
#[derive(Default)]
pub struct Plan {
    files: Vec<PlannedFile>,
    allow_tracked: bool,
    /// How many groups of edits have been added.
    groups: usize,
    cancellation: CancellationToken,
}

#[derive(Clone, Default)]
struct PlannedFile {
    /// With symbolic links resolved, so that writing replaces the target and keeps the link.
    path: PathBuf,
    before: Option<Vec<u8>>,
    after: Vec<u8>,
    /// Each edit's label, and its undo.
    edits: Vec<(String, Undo)>,
    /// The index of each group that edits it.
    groups: BTreeSet<usize>,
}

/// The result of `Plan::commit`.
#[derive(Debug, Default)]
pub struct Committed {
    /// None when no file was written.
    pub backup_id: Option<u32>,
    /// The index, as `Plan::add_all` gave it, of each group that a file refused, and why.
    pub refused: Vec<(usize, String)>,
}

/// Called between the steps of a commit, where tests stop it or race it.
type Pause<'a> = &'a mut dyn FnMut() -> Result<()>;

impl Plan {
    /// Files that Git tracks are shared with other people, so they are refused unless allowed.
    pub fn new(allow_tracked: bool) -> Self {
        Self {
            allow_tracked,
            ..Self::default()
        }
    }

    /// Makes `commit` fail if `cancellation` comes before the first file is written.
    pub fn cancelled_by(self, cancellation: CancellationToken) -> Self {
        Self {
            cancellation,
            ..self
        }
    }

    /// Adds a group of edits and gives its index, counted from 0. If one of them cannot be made, it
    /// says why and leaves the plan as it was.
    pub fn add_all(&mut self, label: &str, edits: &[Edit]) -> Result<usize> {
        let untouched = self.files.clone();
        let added = edits.iter().try_for_each(|edit| {
            self.add(label, edit)
                .with_context(|| edit.path.display().to_string())
        });
        added.inspect_err(|_| self.files = untouched)?;
        self.groups += 1;
        Ok(self.groups - 1)
    }

    fn add(&mut self, label: &str, edit: &Edit) -> Result<()> {
        let path = file::resolve(&edit.path)?;
        let known = self.files.iter().position(|planned| planned.path == path);
        let content = match known {
            Some(index) => Some(self.files[index].after.clone()),
            None => file::read(&path)?,
        };
        let (after, undo) = make(edit, content.as_deref())?;
        if let Change::DeleteLines(_) = edit.change {
            guards::ensure_unshared(&edit.path, &path)?;
        }
        if known.is_none() {
            if content.is_some() {
                self.check_editable(&path)?;
            }
            self.files.push(PlannedFile {
                path,
                before: content,
                ..PlannedFile::default()
            });
        }
        let index = known.unwrap_or(self.files.len() - 1);
        let planned = &mut self.files[index];
        planned.after = after;
        planned.edits.push((label.to_owned(), undo));
        planned.groups.insert(self.groups);
        Ok(())
    }

    fn check_editable(&self, path: &Path) -> Result<()> {
        ensure!(
            !path.metadata()?.permissions().readonly(),
            "the file is read-only"
        );
        match self.allow_tracked {
            true => Ok(()),
            false => guards::ensure_untracked(path),
        }
    }

    /// Backs every file up, then writes each one that is still as it was when planned. `record` is
    /// kept with the backup, for `Backups::list` to give back.
    pub fn commit(self, backups: &Backups, now: &str, record: Value) -> Result<Committed> {
        self.commit_pausing(backups, now, record, &mut || Ok(()))
    }

    fn commit_pausing(
        self,
        backups: &Backups,
        now: &str,
        record: Value,
        pause: Pause,
    ) -> Result<Committed> {
        if self.files.is_empty() {
            return Ok(Committed::default());
        }
        let _lock = backups.lock()?;
        let mut backup = backups.create(&self.files, now, record, pause)?;
        if self.cancellation.is_cancelled() {
            backups.discard(backup.id)?;
            bail!("cancelled; nothing has changed");
        }
        let mut refused = Vec::<(usize, String)>::new();
        for planned in &self.files {
            pause()?;
            if let Err(error) =
                file::replace(&planned.path, planned.before.as_deref(), &planned.after)
            {
                let reason = format!("{}: {error:#}", planned.path.display());
                refused.extend(planned.groups.iter().map(|&group| (group, reason.clone())));
                backup.files.retain(|saved| saved.path != planned.path);
                backups.save(&backup)?;
            }
        }
        for (group, reason) in &mut refused {
            let is_written = |path: &PathBuf| backup.files.iter().any(|saved| saved.path == *path);
            let of_group = self.files.iter().filter(|it| it.groups.contains(group));
            for written in of_group.filter(|it| is_written(&it.path)) {
                let path = written.path.display();
                *reason += &format!("; its edit of {path} was made, and `rollback` undoes that");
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

/// The content after the edit, and its undo.
fn make(edit: &Edit, content: Option<&[u8]>) -> Result<(Vec<u8>, Undo)> {
    let entry = match &edit.change {
        Change::Append { keys, value } => Entry::element(keys, value),
        Change::Set { keys, value } => Entry::member(keys, value)?,
        Change::DeleteLines(doomed) => {
            let after = lines::delete(content.context("the file is gone")?, doomed)?;
            let numbers = doomed.iter().map(|line| line.number).collect();
            return Ok((after, Undo::Reinsert(numbers)));
        }
    };
    let syntax = Syntax::of(edit);
    let after = entry.add_to(content.unwrap_or_default(), syntax)?;
    Ok((after, Undo::Remove { entry, syntax }))
}
