//! Keyed hashes that stand in for paths and names.

use crate::{db::meta, text};
use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use std::path::Path;

/// Changing this changes every hash.
const KEY_CONTEXT: &str = "mcp-usage export anonymization v1";
/// Paths are easy to guess, so the key is all that hides them.
const MIN_SECRET_CHARS: usize = 16;
const HASH_DIGITS: usize = 32;

pub struct Anonymizer([u8; blake3::KEY_LEN]);

impl Anonymizer {
    /// From a secret that a team shares. Space and line ends around it do not count.
    pub fn from_key_file(path: &Path) -> Result<Self> {
        let shown = path.display();
        let text = text::read(path)
            .with_context(|| format!("cannot read {shown}; check the path after --key-file"))?;
        let secret = text.trim();
        ensure!(
            !secret.contains(['\0', char::REPLACEMENT_CHARACTER]),
            "{shown} is not UTF-8 text; make a key with `openssl rand -hex 32`"
        );
        ensure!(
            secret.chars().count() >= MIN_SECRET_CHARS,
            "{shown} holds fewer than {MIN_SECRET_CHARS} characters; make a key with `openssl rand -hex 32`"
        );
        Ok(Self(blake3::derive_key(KEY_CONTEXT, secret.as_bytes())))
    }

    /// From the database's own random key, which no export holds.
    pub fn of_database(conn: &Connection) -> Result<Self> {
        let secret: i64 = meta::get(conn, meta::HASH_KEY)?
            .context("the database has no key; name one with --key-file")?;
        Ok(Self(blake3::derive_key(KEY_CONTEXT, &secret.to_le_bytes())))
    }

    pub(super) fn hash(&self, text: &str) -> String {
        blake3::keyed_hash(&self.0, text.as_bytes()).to_hex()[..HASH_DIGITS].to_owned()
    }
}
