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
