//! Keyed hashes that stand in for paths and names.

use super::tables::Kind;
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

    /// `None` for a value that is shown as it is.
    pub(super) fn hide(&self, kind: Kind, text: &str) -> Option<String> {
        let is_private = match kind {
            Kind::Private => true,
            Kind::Model => !is_public_model(text),
            _ => false,
        };
        is_private.then(|| {
            blake3::keyed_hash(&self.0, text.as_bytes()).to_hex()[..HASH_DIGITS].to_owned()
        })
    }
}

pub fn is_hash(text: &str) -> bool {
    text.len() == HASH_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A model's id, perhaps after its maker's name: not a file, an ARN or a fine-tuned model.
fn is_public_model(name: &str) -> bool {
    let is_plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.:@[]".contains(c))
            && !part.ends_with(':')
    };
    name.split('/').count() <= 2
        && name.split('/').all(is_plain)
        && !["arn:", "ft:"]
            .iter()
            .any(|start| name.split('/').any(|part| part.starts_with(start)))
        && ![".gguf", ".bin", ".safetensors"]
            .iter()
            .any(|end| name.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_models_that_anyone_can_use_are_public() {
        for public in [
            "gpt-5.5",
            "us.anthropic.claude-opus-4-6-v1:0",
            "openai/gpt-5",
            "qwen3:8b",
            "opus[1m]",
        ] {
            assert!(is_public_model(public), "{public}");
        }
        for private in [
            "/coder",
            "~/coder",
            "./coder",
            "C:/coder",
            r"C:\models\coder",
            "ada/coder.gguf",
            "https://host/coder",
            "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc",
            "projects/acme/locations/us/models/7",
            "openai/ft:gpt-4o:acme::7",
        ] {
            assert!(!is_public_model(private), "{private}");
        }
    }
}
