//! What a session starts from: its instruction files, and the text that its
//! servers, skills and hooks delivered.

use super::{
    line::{Line, LineKind},
    payload,
    repeats::Repeats,
};
use crate::{
    clients::{Delivered, agent_files::Reach, parse::json},
    files, text,
};
use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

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
    let lines = files::open(transcript)
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n'));
    let read = |bytes: &[u8]| {
        let line = Line::read(bytes, &mut Repeats::default())?;
        match (line.kind, line.payload) {
            (LineKind::Assistant, _) => Ok(None),
            (LineKind::Attachment, Some((fields, _))) if !line.is_sidechain => {
                payload::delivered(&fields).map(Some)
            }
            _ => Ok(Some(Vec::new())),
        }
    };
    let texts = lines.map_while(|line| {
        json::read_mending(text::without_bom(&line.ok()?).trim_ascii(), read)
            .unwrap_or(Some(Vec::new()))
    });
    texts.flatten().collect()
}
