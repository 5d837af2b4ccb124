//! Releases before 1.2 kept a file for each row: `storage/session/<project>/<session>.json`,
//! `storage/message/<session>/<message>.json` and `storage/part/<message>/<part>.json`.
//! The database starts with copies of them, which get the same keys.

use super::{
    conversation::{Conversation, Origin},
    message::Message,
};
use crate::{
    clients::{
        Cursor, ReadError, Sink, Store, Unreadable,
        parse::json::{self, Parsed},
    },
    files,
};
use serde_json::Value;
use std::{
    io,
    path::{Path, PathBuf},
};

/// Subagents nest a few levels deep. A loop of parents must end.
const MAX_DEPTH: usize = 32;

pub fn is_session(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let is_in_place = || (path.ancestors().nth(2)).is_some_and(|it| it.ends_with("session"));
    name.starts_with(b"ses_") && name.ends_with(b".json") && is_in_place()
}

pub fn messages_of(session: &Path) -> Option<PathBuf> {
    let storage = session.ancestors().nth(3)?;
    Some(storage.join("message").join(session.file_stem()?))
}

/// The whole session, whenever it has changed.
pub fn read(store: &Store, sink: &mut Sink) -> Result<Cursor, ReadError> {
    let mut cursor = Cursor {
        size: store.size,
        byte_offset: store.size,
        ..Cursor::default()
    };
    let (Some(origin), Some(folder)) = (origin(store.path)?, messages_of(store.path)) else {
        sink.count(&mut cursor, Err(Unreadable::NotJson));
        return Ok(cursor);
    };
    let mut conversation = Conversation::new(origin, false, store.hasher);
    let mut messages = Vec::new();
    for file in files_in(&folder)? {
        let mut read = |bytes: &[u8]| {
            let message = json::read_mending(bytes, Message::read)?;
            messages.push((message, file.file_stem().unwrap_or_default().to_owned()));
            Ok(())
        };
        read_file(&file, &mut read, &mut cursor, sink)?;
    }
    messages.sort_by_key(|(message, _)| message.created_at);
    let parts = folder.with_file_name("").with_file_name("part");
    for (mut message, id) in messages {
        for file in files_in(&parts.join(id))? {
            let mut read = |bytes: &[u8]| conversation.add_part(&mut message, bytes);
            read_file(&file, &mut read, &mut cursor, sink)?;
        }
        message.count_drift(&mut cursor.unparsed_responses);
        conversation.add(message, &mut sink.events);
        if sink.is_full() {
            sink.flush(Cursor::default())?;
        }
    }
    Ok(cursor)
}

fn read_file(
    file: &Path,
    read: &mut dyn FnMut(&[u8]) -> Parsed<()>,
    cursor: &mut Cursor,
    sink: &mut Sink,
) -> io::Result<()> {
    match files::read(file) {
        Ok(bytes) => {
            sink.bytes_read += bytes.len() as u64;
            sink.count(cursor, read(&bytes));
            Ok(())
        }
        Err(error) if files::is_missing(&error) => Ok(()),
        Err(error) => Err(error),
    }
}

/// In the order of their ids, which rise with time.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = match folder.read_dir() {
        Ok(entries) => (entries.map(|entry| Ok(entry?.path()))).collect::<io::Result<_>>()?,
        Err(error) if files::is_missing(&error) => Vec::new(),
        Err(error) => return Err(error),
    };
    paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
    paths.sort();
    Ok(paths)
}

fn origin(path: &Path) -> io::Result<Option<Origin>> {
    let parse = |bytes: Vec<u8>| serde_json::from_slice::<Value>(&bytes).ok();
    let session = parse(files::read(path)?).unwrap_or_default();
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let parent_of = |id: &String| {
        let file = path.with_file_name(Path::new(id).file_name()?);
        text(&parse(files::read(&file.with_extension("json")).ok()?)?["parentID"])
    };
    let ancestors = std::iter::successors(text(&session["parentID"]), parent_of);
    Ok(text(&session["id"]).map(|id| Origin {
        id,
        root: ancestors.take(MAX_DEPTH).last(),
        directory: text(&session["directory"]),
        created_at: session["time"]["created"].as_i64().unwrap_or(0),
    }))
}
