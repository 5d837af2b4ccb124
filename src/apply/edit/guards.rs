//! Reasons not to edit a file: other people, or other agents, rely on it.

use anyhow::{Context, Result, bail, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

const GIT_TIMEOUT: Duration = Duration::from_secs(5);
/// These variables, set inside a Git hook say, would make Git answer for another repository.
const GIT_LOCATIONS: [&str; 5] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
];

/// Passes only if every repository above `file`, whose links are resolved, says that it is untracked.
pub fn ensure_untracked(file: &Path) -> Result<()> {
    let is_repository = |folder: &&Path| folder.join(".git").symlink_metadata().is_ok();
    for repository in file.ancestors().skip(1).filter(is_repository) {
        match tracks(repository, file) {
            Ok(false) => {}
            Ok(true) => bail!(
                "Git tracks this file, so others may rely on it; pass --allow-tracked to edit it"
            ),
            Err(error) => bail!(
                "cannot tell whether Git tracks this file in {} ({error:#}); pass --allow-tracked to edit it anyway",
                repository.display()
            ),
        }
    }
    Ok(())
}

fn tracks(repository: &Path, file: &Path) -> Result<bool> {
    let listing = tempfile::tempfile()?;
    let mut git = Command::new("git");
    for variable in GIT_LOCATIONS {
        git.env_remove(variable);
    }
    // A repository's config can name a program as its file-system monitor.
    git.args([
        "-c",
        "core.fsmonitor=false",
        "--literal-pathspecs",
        "ls-files",
        "--",
    ])
    .arg(file.strip_prefix(repository)?)
    .current_dir(repository)
    .stdin(Stdio::null())
    .stdout(listing.try_clone()?)
    .stderr(Stdio::null());
    let (mut git, started) = (git.spawn().context("git does not run")?, Instant::now());
    loop {
        if let Some(status) = git.try_wait()? {
            ensure!(status.success(), "`git ls-files` fails there");
            return Ok(listing.metadata()?.len() > 0);
        }
        if started.elapsed() > GIT_TIMEOUT {
            git.kill()?;
            git.wait()?;
            bail!("git does not answer");
        }
        thread::sleep(Duration::from_millis(2));
    }
}

/// Passes only if the file has no other name, under which another agent may read it.
pub fn ensure_unshared(named: &Path, resolved: &Path) -> Result<()> {
    let other_name = match named.is_symlink() {
        true => Some(resolved.to_owned()),
        false => link_to(resolved),
    };
    if let Some(other) = other_name {
        bail!(
            "it is the same file as {}, which other agents may read",
            other.display()
        );
    }
    ensure!(
        hard_links(resolved)? == 1,
        "it is hard-linked to another file, which other agents may read"
    );
    Ok(())
}

#[cfg(unix)]
fn hard_links(file: &Path) -> Result<u64> {
    Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?))
}

#[cfg(windows)]
fn hard_links(file: &Path) -> Result<u64> {
    Ok(winapi_util::file::information(fs::File::open(file)?)?.number_of_links())
}

/// Looks where agents keep their files: in the project's folder, and in its hidden folders.
fn link_to(file: &Path) -> Option<PathBuf> {
    let is_hidden = |path: &Path| {
        path.file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let entries = |folder: &Path| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    let folder = file.parent()?;
    let project = folder
        .parent()
        .filter(|_| is_hidden(folder))
        .unwrap_or(folder);
    let in_hidden = entries(project)
        .filter(|path| is_hidden(path))
        .flat_map(|hidden| entries(&hidden));
    entries(project).chain(in_hidden).find(|path| {
        path.is_symlink() && dunce::canonicalize(path).is_ok_and(|target| target == file)
    })
}
