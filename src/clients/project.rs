//! The project that a working directory belongs to.

use super::ALL;
use crate::{
    files,
    model::{Project, Session, Thread, paths},
    text,
    time::Time,
};
use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Mutex, PoisonError},
};

/// By directory. Many sessions start in each, and looking takes several system calls.
static REPOSITORIES: Mutex<BTreeMap<String, Option<String>>> = Mutex::new(BTreeMap::new());

/// The directory itself or, for one in a Git worktree, that worktree's repository.
pub fn project_of(directory: &str) -> String {
    candidate(directory, Time::default()).path
}

/// The top of the project's repository, if it is in one. Clients keep its settings there.
pub fn project_root(project: &str) -> String {
    let root = files::repository_root(Path::new(project));
    root.map_or_else(
        || project.to_owned(),
        |root| paths::normalise(&root.to_string_lossy()),
    )
}

/// A thread's first working directory, as a candidate for its session's project.
pub fn candidate(directory: &str, at: Time) -> Project {
    let directory = paths::normalise(directory);
    let by_path = ALL
        .iter()
        .find_map(|client| client.repository_of(&directory))
        .map(str::to_owned);
    let repository = by_path.or_else(|| {
        let mut known = REPOSITORIES.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry(directory.clone())
            .or_insert_with(|| repository_of_worktree(&directory))
            .clone()
    });
    Project {
        by_subagent: false,
        is_as_logged: repository.is_none(),
        at,
        path: repository.unwrap_or(directory),
    }
}

/// Tells the session of its project, once in each batch. Parsers save the candidate, since a prune
/// may remove the session between one line and the next.
pub fn claim(candidate: Option<&Project>, thread: &Thread, session: &mut Session) {
    if let (None, Some(candidate)) = (&session.project, candidate) {
        session.project = Some(Project {
            by_subagent: !thread.agent.is_empty(),
            ..candidate.clone()
        });
    }
}

/// A worktree's `.git` is a file that leads to `<repository>/.git/worktrees/<name>`.
fn repository_of_worktree(directory: &str) -> Option<String> {
    let top = files::repository_root(Path::new(directory))?;
    let link = text::read(&top.join(".git")).ok()?;
    let git_dir = paths::resolve(link.strip_prefix("gitdir:")?.trim(), top.to_str())?;
    let (common_dir, _) = git_dir
        .rsplit_once("/worktrees/")
        .filter(|(_, name)| !name.contains('/'))?;
    let (parent, name) = common_dir.rsplit_once('/')?;
    // A bare repository has no checkout above it, unless it is hidden in one.
    Some(
        if name.starts_with('.') {
            parent
        } else {
            common_dir
        }
        .to_owned(),
    )
}
