//! Each client's files, turned into the events of `model`. Only this module knows their formats.

pub mod agent_files;
pub mod claude;
mod claw;
mod codex;
mod config_file;
mod detect;
mod locate;
mod parse;

pub use config_file::Config;
pub use detect::{parser, resumed_parser};
pub use locate::{Packing, Root, claw_projects, packing, project_roots, roots};
pub use parse::json::Unreadable;

use crate::{model::Events, settings::Settings};
use serde::de::DeserializeOwned;

/// Raise this when a parser extracts something new: files that still exist are then read again.
pub const PARSER_VERSION: u32 = 1;

const UNKNOWN_MODEL: &str = "unknown";

/// Turns the lines of one transcript into events.
pub trait Parser {
    /// Reads one line, without its padding. A line that cannot be read changes nothing.
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Result<(), Unreadable>;

    /// Called after the last line, for a client whose lines mean nothing until all are known.
    fn finish(&mut self, _: &mut Events) {}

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

fn saved_state<S: DeserializeOwned + Default>(state: Option<&str>) -> serde_json::Result<S> {
    state.map_or_else(|| Ok(S::default()), serde_json::from_str)
}

/// The server names in every client's config files, but for those that `add_claw_projects` adds.
pub fn config(settings: &Settings) -> Config {
    let mut config = Config::default();
    claude::read_config(settings, &mut config);
    claw::read_config(settings, &mut config);
    codex::read_config(settings, &mut config);
    config
}

/// Claw Code keeps no list of its projects, so they are known only once transcripts have been read.
pub fn add_claw_projects(settings: &Settings, projects: &[String], config: &mut Config) {
    for project in projects {
        claw::read_project_config(settings, project, config);
    }
}
