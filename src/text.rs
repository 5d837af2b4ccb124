//! Text files as people save them.

use crate::files;
use std::{io, path::Path};

/// Reads a text file without its byte-order mark; invalid UTF-8 becomes U+FFFD.
pub fn read(path: &Path) -> io::Result<String> {
    let bytes = files::read(path)?;
    // The clients read UTF-8 alone, so decoding this would show text that they never get.
    if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] = bytes[..] {
        return Err(io::Error::other("saved as UTF-16, not UTF-8"));
    }
    Ok(String::from_utf8_lossy(without_bom(&bytes)).into_owned())
}

/// The line of `text` that `error` is about.
pub fn toml_error_line(text: &str, error: &toml::de::Error) -> usize {
    let before = &text[..error.span().map_or(0, |span| span.start)];
    before.matches('\n').count() + 1
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// The text with LF at the end of each line, where it had CRLF or CR.
pub fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Finds the line that holds a byte of a text.
#[derive(Default)]
pub struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn new(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    /// Counted from 0.
    pub fn line_at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset)
    }
}

/// Replaces each lone surrogate escape, which JavaScript writes and JSON parsers refuse, by that of
/// U+FFFD. Every byte keeps its position.
pub fn mend_json(json: &str) -> String {
    let unit_at =
        |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut from) = (json.to_owned(), 0);
    while let Some(found) = json
        .as_bytes()
        .get(from..)
        .and_then(|rest| memchr::memchr(b'\\', rest))
    {
        let at = from + found;
        from = match (unit_at(at), unit_at(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at + 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.replace_range(at + 2..at + 6, "fffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    mended
}
