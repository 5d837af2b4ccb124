//! Where transcripts are, and which files are transcripts.

use super::claw;
use crate::{model::Client, settings::Settings};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// A folder that holds transcripts, at any depth.
pub struct Root {
    /// Who writes there, unless the user named it. Either way each file is told by its shape.
    pub client: Option<Client>,
    pub path: PathBuf,
}

/// The roots that do not depend on which projects there are.
pub fn roots(settings: &Settings) -> Vec<Root> {
    let named = |path: &PathBuf| Root {
        client: None,
        path: path.clone(),
    };
    if !settings.only_roots.is_empty() {
        return settings.only_roots.iter().map(named).collect();
    }
    let own = [
        (Client::ClaudeCode, settings.claude_dir.join("projects")),
        (Client::Claw, settings.claw_dir.join(claw::SESSIONS)),
        (Client::Codex, settings.codex_dir.join("sessions")),
        (Client::Codex, settings.codex_dir.join("archived_sessions")),
    ];
    let own = own.map(|(client, path)| Root {
        client: Some(client),
        path,
    });
    own.into_iter()
        .chain(settings.config.roots.iter().map(named))
        .collect()
}

/// Those of `known` and the current directory that Claw Code has run in.
pub fn claw_projects(settings: &Settings, mut known: Vec<String>) -> Vec<String> {
    known.push(settings.current_dir.to_string_lossy().into_owned());
    known.sort_unstable();
    known.dedup();
    let has_run_in = |project: &String| {
        let folder = Path::new(project).join(claw::FOLDER);
        // A path of another system would be looked up in the current directory.
        folder.is_absolute() && folder.is_dir() && folder != settings.claw_dir
    };
    known
        .into_par_iter()
        .with_min_len(256)
        .filter(has_run_in)
        .collect()
}

pub fn project_roots(settings: &Settings, claw_projects: &[String]) -> Vec<Root> {
    let root = |project| Root {
        client: Some(Client::Claw),
        path: Path::new(project).join(claw::FOLDER).join(claw::SESSIONS),
    };
    match settings.only_roots.is_empty() {
        true => claw_projects.iter().map(root).collect(),
        false => Vec::new(),
    }
}

/// How a transcript's records lie in its file. Only plain lines can be read on from an offset.
#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    Lines,
    /// Lines, compressed.
    Zstd,
    /// One JSON value or, once its client has saved it again under the same name, lines.
    Document,
}

/// `None` for a file that is not named as a transcript.
pub fn packing(path: &Path) -> Option<Packing> {
    let name = path.as_os_str().as_encoded_bytes();
    if name.ends_with(b".jsonl") {
        Some(Packing::Lines)
    } else if name.ends_with(b".jsonl.zst") {
        Some(Packing::Zstd)
    } else {
        (name.ends_with(b".json") && claw::time_in_name(path).is_some())
            .then_some(Packing::Document)
    }
}
