//! The text that servers, skills and hooks delivered at the start of a session.

use super::{
    line::{Line, LineKind},
    payload,
    repeats::Repeats,
};
use crate::{
    clients::{Delivered, parse::json},
    files, text,
};
use std::{
    io::{BufRead, BufReader},
    path::Path,
};

/// What stands before a transcript's first response. An unreadable file delivers nothing.
pub fn delivered_at_startup(transcript: &Path) -> Vec<Delivered> {
    let lines = files::open(transcript)
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n'));
    let read = |bytes: &[u8]| {
        let mut line = Line::default();
        line.read(bytes, &mut Repeats::default())?;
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
