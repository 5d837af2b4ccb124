//! What a session starts from: its project's root, its instruction files, and the text that its
//! servers, skills and hooks delivered.

use super::{
    attachment,
    line::{Kind, Line},
    repeats::Repeats,
};
use crate::{
    clients::{agent_files::Reach, parse::json},
    files,
    model::ItemKind,
    text,
};
use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

/// Text from a startup block. It is shown as evidence and never stored.
pub struct Delivered {
    pub kind: ItemKind,
    pub name: String,
    pub text: String,
}

/// The client keeps a project's settings under its repository's root, if it is in one.
pub fn project_root(project: &str) -> String {
    let root = files::repository_root(Path::new(project));
    root.map_or_else(
        || project.to_owned(),
        |root| root.to_string_lossy().into_owned(),
    )
}

/// Where a project's instructions may be, the global ones first. Memory lies beside a transcript.
pub fn instruction_files(
    project: &Path,
    transcript: Option<&Path>,
    claude_dir: &Path,
) -> Vec<(PathBuf, Reach)> {
    let global = ["CLAUDE.md", "AGENTS.md"].map(|name| (claude_dir.join(name), Reach::Global));
    let shared = ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "MEMORY.md"]
        .map(|name| (project.join(name), Reach::Project));
    let memory = transcript.map(|transcript| transcript.with_file_name("memory").join("MEMORY.md"));
    let local = [project.join("CLAUDE.local.md")]
        .into_iter()
        .chain(memory)
        .map(|path| (path, Reach::Local));
    global.into_iter().chain(shared).chain(local).collect()
}

/// What stands before a transcript's first response. An unreadable file delivers nothing.
pub fn delivered_at_startup(transcript: &Path) -> Vec<Delivered> {
    let lines = File::open(transcript)
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n'));
    let read = |bytes: &[u8]| {
        let line = Line::read(bytes, &mut Repeats::default())?;
        match line.kind {
            Kind::Assistant => Ok(None),
            Kind::Attachment if !line.is_sidechain => attachment::delivered(line.payload).map(Some),
            _ => Ok(Some(Vec::new())),
        }
    };
    let texts = lines.map_while(|line| {
        json::read_mending(text::without_bom(&line.ok()?).trim_ascii(), read)
            .unwrap_or(Some(Vec::new()))
    });
    texts.flatten().collect()
}
