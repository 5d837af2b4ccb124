//! Text files as people save them.

use std::{fs, io, path::Path};

/// Reads a text file without its byte-order mark; invalid UTF-8 becomes U+FFFD.
pub fn read(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    Ok(String::from_utf8_lossy(without_bom(&bytes)).into_owned())
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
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
