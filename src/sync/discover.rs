//! Finds every transcript under the roots, in parallel, without opening one.

use crate::{
    clients::{self, PARSER_VERSION, Root},
    model::Key,
    time::Time,
};
use rayon::prelude::*;
use std::{
    fs::{self, DirEntry, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

pub struct Found {
    /// With every link resolved, so that a file has one name however it is reached.
    pub path: PathBuf,
    pub size: u64,
    pub mtime: Time,
    /// Changes when the file is replaced by another, or the parser by a newer one.
    pub identity: Key,
    /// Changes with `identity`, and whenever the file is written to.
    pub stamp: Key,
}

#[derive(Default)]
pub struct Walk {
    pub files: Vec<Found>,
    pub problems: Vec<String>,
    links: Vec<PathBuf>,
}

/// A file that several roots or links lead to may be listed more than once.
pub fn walk(roots: &[Root]) -> Walk {
    let mut walk = Walk {
        links: roots.iter().rev().map(|root| root.path.clone()).collect(),
        ..Walk::default()
    };
    // Links are followed afterwards, as further roots. None is walked twice, so loops end.
    let mut walked: Vec<PathBuf> = Vec::new();
    while let Some(path) = walk.links.pop() {
        let target = dunce::canonicalize(&path).and_then(|real| Ok((fs::metadata(&real)?, real)));
        match target {
            Ok((_, real)) if walked.iter().any(|folder| real.starts_with(folder)) => {}
            Ok((status, real)) if status.is_dir() => {
                walk = walk.and(folder(&real));
                walked.push(real);
            }
            Ok((status, real)) if is_named_as_transcript(&path) => {
                walk.add_file(real, &status);
            }
            Ok(_) => {}
            Err(error) if is_named_as_transcript(&path) || !path.is_symlink() => {
                walk.add_problem(&path, &error)
            }
            Err(_) => {}
        }
    }
    walk
}

fn is_named_as_transcript(path: &Path) -> bool {
    clients::packing(path).is_some()
}

fn folder(path: &Path) -> Walk {
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut walk = Walk::default();
    match entries {
        Ok(entries) => {
            let visit = |mut walk: Walk, entry: DirEntry| {
                if let Err(error) = walk.visit(&entry) {
                    walk.add_problem(&entry.path(), &error);
                }
                walk
            };
            walk = entries
                .into_par_iter()
                .fold(Walk::default, visit)
                .reduce(Walk::default, Walk::and);
        }
        Err(error) => walk.add_problem(path, &error),
    }
    walk
}

impl Walk {
    fn visit(&mut self, entry: &DirEntry) -> io::Result<()> {
        let (kind, path) = (entry.file_type()?, entry.path());
        if kind.is_symlink() {
            self.links.push(path);
        } else if kind.is_dir() {
            *self = std::mem::take(self).and(folder(&path));
        } else if is_named_as_transcript(&path) {
            self.add_file(path, &entry.metadata()?);
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf, status: &Metadata) {
        // Opening a FIFO would wait for ever, and a device may never end.
        if !status.is_file() {
            return self.problems.push(format!(
                "{} is not a regular file and was not opened",
                path.display()
            ));
        }
        let mtime = status.modified().map(Time::from).unwrap_or_default();
        let (inode, changed) = inode_and_change_time(status);
        let identity = Key(PARSER_VERSION.into()).with(inode.to_le_bytes());
        let stamp = identity.with(
            [
                status.len().to_le_bytes(),
                mtime.0.to_le_bytes(),
                changed.to_le_bytes(),
            ]
            .as_flattened(),
        );
        self.files.push(Found {
            path,
            size: status.len(),
            mtime,
            identity,
            stamp,
        });
    }

    fn add_problem(&mut self, path: &Path, error: &io::Error) {
        self.problems.extend(problem(path, error));
    }

    fn and(mut self, mut other: Self) -> Self {
        if self.files.len() < other.files.len() {
            std::mem::swap(&mut self, &mut other);
        }
        self.files.append(&mut other.files);
        self.problems.append(&mut other.problems);
        self.links.append(&mut other.links);
        self
    }
}

/// A warning, unless the file has only gone: clients delete and move transcripts at any time.
pub fn problem(path: &Path, error: &io::Error) -> Option<String> {
    (error.kind() != ErrorKind::NotFound)
        .then(|| format!("cannot read {}: {error}", path.display()))
}

/// No program can set the change time, so it shows a rewrite that restored size and mtime.
#[cfg(unix)]
fn inode_and_change_time(status: &Metadata) -> (u64, i64) {
    use std::os::unix::fs::MetadataExt;
    (
        status.ino(),
        status
            .ctime()
            .wrapping_mul(1_000_000_000)
            .wrapping_add(status.ctime_nsec()),
    )
}

/// Without inodes, the creation time tells one file from its replacement.
#[cfg(not(unix))]
fn inode_and_change_time(status: &Metadata) -> (u64, i64) {
    (
        status
            .created()
            .map_or(0, |created| Time::from(created).0 as u64),
        0,
    )
}
