//! Whose conversation a file holds, and in which project. Its header leaves both to its path.

use super::{CHATS, ID, line::Header};
use crate::{
    clients::{json_file::members, parse::json::Text},
    model::Thread,
    text,
};
use serde_json::Value;
use std::{path::Path, sync::Arc};

/// A subagent's file is `chats/<session>/<agent>.jsonl`. It once lay beside its session's.
pub fn thread(path: &Path, header: &Header) -> Arc<Thread> {
    let stem = name_of(path).split(".json").next().map(str::to_owned);
    let stem = stem.unwrap_or_default();
    let id = header.session.map_or_else(|| stem.clone(), Text::owned);
    let mut folders = path.ancestors().skip(1);
    match (folders.next(), folders.next()) {
        (Some(own), Some(above)) if above.ends_with(CHATS) && !own.ends_with(CHATS) => {
            Thread::new(ID, name_of(own), id)
        }
        _ if header.is_subagent => Thread::new(ID, id, stem),
        _ => Thread::new(ID, id, String::new()),
    }
}

/// The project that the folder above `chats` stands for.
pub fn directory(path: &Path) -> Option<String> {
    let mut folders = path.ancestors().skip(1).take(2);
    let folder = folders.find(|folder| folder.ends_with(CHATS))?.parent()?;
    let marked = text::read(&folder.join(".project_root")).ok();
    marked.map(|root| root.trim().to_owned()).or_else(|| {
        let list = text::read(&folder.parent()?.with_file_name("projects.json")).ok()?;
        let (list, name) = (serde_json::from_str::<Value>(&list).ok()?, name_of(folder));
        let (root, _) = members(&list["projects"]).find(|(_, short)| **short == name)?;
        Some(root.to_owned())
    })
}

fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
