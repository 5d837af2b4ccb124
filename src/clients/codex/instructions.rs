//! The instruction files that a session loads.

use super::config::Files;
use crate::{
    clients::{
        Reach,
        layers::{project_name, strings},
    },
    model::paths,
    text,
};
use std::path::{Path, PathBuf};

const NAMES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];

/// The user's, then at most one from each folder, from the top of the repository down to `project`.
pub fn find(files: &Files, project: &Path) -> Vec<(PathBuf, Reach)> {
    let view = files.view(Some(&project_name(project)));
    let has_text = |file: &PathBuf| text::read(file).is_ok_and(|text| !text.trim().is_empty());
    let global = NAMES
        .iter()
        .map(|name| files.home.join(name))
        .find(has_text);
    let mut found = Vec::from_iter(global.map(|file| (file, Reach::Global)));
    if view.layers.get(&["project_doc_max_bytes"]) == 0
        || files.trust(&view.project, &view.root) == Some(false)
    {
        return found;
    }
    let folders = paths::ancestors(&view.project).filter(|it| paths::is_within(it, &view.root));
    for folder in Vec::from_iter(folders).into_iter().rev() {
        let fallbacks = strings(view.layers.get(&["project_doc_fallback_filenames"]));
        let mut candidates = NAMES
            .into_iter()
            .chain(fallbacks)
            .map(|it| Path::new(folder).join(it));
        // In a project, even an empty file takes the place of those after it.
        let file = candidates.find(|file| file.is_absolute() && file.is_file());
        found.extend(file.filter(has_text).map(|file| (file, Reach::Project)));
    }
    found
}
