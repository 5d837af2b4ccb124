//! Finds every store under the roots, in parallel, without opening one.

use crate::{
    clients::{self, Client},
    model::Key,
    time::Time,
};
use foldhash::HashSet;
use rayon::prelude::*;
use std::{
    fs::{self, DirEntry, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

/// `None` in a folder that the user has named, which may hold any client's stores.
pub type Owner = Option<&'static dyn Client>;

#[derive(Clone)]
pub struct Found {
    /// With every link resolved, so that a file has one name however it is reached.
    pub path: PathBuf,
    pub owner: Owner,
    pub size: u64,
    pub mtime: Time,
    /// Changes when the file is replaced by another, or the parser by a newer one.
    pub identity: Key,
    /// Changes with `identity`, and whenever the store is written to.
    pub stamp: Key,
}

#[derive(Default)]
pub struct Walk {
    pub files: Vec<Found>,
    pub problems: Vec<String>,
    links: Vec<(Owner, PathBuf)>,
}

/// A file that several roots or links lead to may be listed more than once.
pub fn walk(roots: Vec<(Owner, PathBuf)>) -> Walk {
    let mut walk = Walk {
        links: roots.into_iter().rev().collect(),
        ..Walk::default()
    };
    // Links are followed afterwards, as further roots. None is walked twice, so loops end.
    let mut walked = HashSet::default();
    while let Some((owner, path)) = walk.links.pop() {
        let target =
            fs::metadata(&path).and_then(|status| Ok((status, dunce::canonicalize(&path)?)));
        match target {
            Ok((_, real)) if real.ancestors().any(|folder| walked.contains(folder)) => {}
            Ok((status, real)) if status.is_dir() => {
                walk = walk.and(folder(owner, &real, &walked));
                walked.insert(real);
            }
            // A file that a client gives as a root is a store, whatever its name.
            Ok((status, real))
                if is_store(owner, &path) || owner.is_some() && !path.is_symlink() =>
            {
                walk.add_file(owner, real, &status)
            }
            Ok(_) => {}
            Err(error) if is_store(owner, &path) || !path.is_symlink() => {
                walk.add_problem(&path, &error)
            }
            Err(_) => {}
        }
    }
    walk
}

fn candidates(owner: &Owner) -> &[&'static dyn Client] {
    owner.as_ref().map_or(&clients::ALL, std::slice::from_ref)
}

fn is_store(owner: Owner, path: &Path) -> bool {
    candidates(&owner)
        .iter()
        .any(|client| client.is_store(path))
}

fn folder(owner: Owner, path: &Path, walked: &HashSet<PathBuf>) -> Walk {
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut walk = Walk::default();
    match entries {
        Ok(entries) => {
            let visit = |mut walk: Walk, entry: DirEntry| {
                if let Err(error) = walk.visit(owner, &entry, walked) {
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
    fn visit(
        &mut self,
        owner: Owner,
        entry: &DirEntry,
        walked: &HashSet<PathBuf>,
    ) -> io::Result<()> {
        let (kind, path) = (entry.file_type()?, entry.path());
        if kind.is_symlink() {
            self.links.push((owner, path));
        } else if kind.is_dir() {
            if !walked.contains(&path) {
                *self = std::mem::take(self).and(folder(owner, &path, walked));
            }
        } else if is_store(owner, &path) {
            // On Windows a folder's listing lags behind a file that its writer keeps open.
            let status = match cfg!(windows) {
                true => path.metadata()?,
                false => entry.metadata()?,
            };
            self.add_file(owner, path, &status);
        }
        Ok(())
    }

    fn add_file(&mut self, owner: Owner, path: PathBuf, status: &Metadata) {
        // Opening a FIFO would wait for ever, and a device may never end.
        if !status.is_file() {
            return self.problems.push(format!(
                "{} is not a regular file and was not opened",
                path.display()
            ));
        }
        let versions = candidates(&owner)
            .iter()
            .map(|client| client.info().parser_version.to_le_bytes());
        let identity = versions
            .fold(Key::default(), Key::with)
            .with(inode_and_change_time(status).0.to_le_bytes());
        let companions = candidates(&owner)
            .iter()
            .filter(|client| owner.is_some() || client.is_store(&path));
        // An empty log comes and goes with its readers, and changes nothing.
        let companions = companions
            .filter_map(|client| client.companion(&path)?.metadata().ok())
            .filter(|status| status.len() > 0);
        let stamp = companions.fold(stamp(identity, status), |so_far, companion| {
            stamp(so_far, &companion)
        });
        self.files.push(Found {
            path,
            owner,
            size: status.len(),
            mtime: mtime(status),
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

fn mtime(status: &Metadata) -> Time {
    status.modified().map(Time::from).unwrap_or_default()
}

fn stamp(seed: Key, status: &Metadata) -> Key {
    seed.with(
        [
            status.len() as i64,
            mtime(status).0,
            inode_and_change_time(status).1,
        ]
        .map(i64::to_le_bytes)
        .as_flattened(),
    )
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
