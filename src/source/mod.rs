//! Each client's files, turned into the events of `model`. Only this module knows their formats.

pub mod agent_files;
pub mod claude;
mod config_file;
mod json;
mod shell;
mod timeline;

pub use config_file::Config;
pub use json::Unreadable;

use crate::{
    model::{Client, Events},
    settings::Settings,
};
use std::path::{Path, PathBuf};

/// Raise this when a parser extracts something new: files that still exist are then read again.
pub const PARSER_VERSION: u32 = 1;

/// Turns the lines of one transcript into events.
pub trait Parser {
    /// Reads one line, without its padding. A line that cannot be read changes nothing.
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Result<(), Unreadable>;

    /// What a later sync needs to go on after the last line read. It holds no conversation text.
    fn state(&self) -> String;

    /// How many of the latest assistant lines, in a row, yielded less than they should.
    fn unread_replies(&self) -> u64;
}

/// Hashes inputs and results, so that repeats can be told without keeping their text.
#[derive(Clone, Copy)]
pub struct ContentHasher(pub u64);

impl ContentHasher {
    fn hash(self, content: &[u8]) -> u32 {
        xxhash_rust::xxh3::xxh3_64_with_seed(content, self.0) as u32
    }
}

/// A folder that holds one client's transcripts, at any depth.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Root {
    pub client: Client,
    pub path: PathBuf,
}

pub fn roots(settings: &Settings) -> Vec<Root> {
    let paths = if settings.only_roots.is_empty() {
        let own = settings.claude_dir.join("projects");
        [vec![own], settings.config.roots.clone()].concat()
    } else {
        settings.only_roots.clone()
    };
    let client = Client::ClaudeCode;
    paths
        .into_iter()
        .map(|path| Root { client, path })
        .collect()
}

pub fn is_transcript(client: Client, file_name: &[u8]) -> bool {
    match client {
        Client::ClaudeCode => file_name.ends_with(b".jsonl"),
    }
}

/// A parser for the file at `path`: at its start, or where `state` was taken.
pub fn parser(
    client: Client,
    path: &Path,
    hasher: ContentHasher,
    state: Option<&str>,
) -> serde_json::Result<Box<dyn Parser>> {
    Ok(match client {
        Client::ClaudeCode => Box::new(claude::Transcript::new(path, hasher, state)?),
    })
}

/// The server names in every client's config files.
pub fn config(settings: &Settings) -> Config {
    let mut config = Config::default();
    claude::read_config(settings, &mut config);
    config
}
