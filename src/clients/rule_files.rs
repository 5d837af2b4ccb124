//! Instruction files: how far each reaches, and finding them in a folder of rules.

use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// Loaded in every project.
    Global,
    /// Loaded in one project, for everyone who works on it.
    Project,
    /// Loaded in one project, for this user only.
    Local,
}

/// The file itself, or the Markdown files anywhere below a folder.
pub fn files_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return path
            .is_file()
            .then(|| path.to_owned())
            .into_iter()
            .collect();
    }
    let walk = ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .follow_links(true)
        .sort_by_file_path(Path::cmp)
        .build();
    let paths = walk.flatten().map(ignore::DirEntry::into_path);
    paths
        .filter(|path| is_prose(path) && path.is_file())
        .collect()
}

pub fn is_prose(path: &Path) -> bool {
    has_extension(path, &["md", "mdc", "txt"])
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|known| found == *known))
}
