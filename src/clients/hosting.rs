//! What a client can run for us, and what it tells a program that it runs.

use crate::{environment::Environment, model::Edit};
use serde_json::Value;
use std::path::{Path, PathBuf};

const PROGRAM: &str = env!("CARGO_PKG_NAME");

pub trait Host: Sync {
    /// Has the client run `command`, a line for the shell, in the background when a session ends.
    fn sync_hook(&self, env: &Environment, command: &str) -> Installation;

    /// Has the client show what `command` prints.
    fn status_line(&self, _env: &Environment, _command: &str) -> Installation {
        Installation::Impossible
    }

    /// The transcript that a status line's input names.
    fn transcript_in(&self, _input: &Value) -> Option<PathBuf> {
        None
    }

    /// Who is asking, from an MCP request's `_meta` and the server's environment.
    fn caller(&self, _meta: &Value) -> Caller {
        Caller::default()
    }
}

pub enum Installation {
    Edits(Vec<Edit>),
    Present,
    /// Why it is left alone, as a sentence.
    Declined(&'static str),
    /// The client is not installed, or has no such thing.
    Impossible,
}

#[derive(Default)]
pub struct Caller {
    /// The client's id for the call.
    pub call: Option<String>,
    /// The session that started the server. The client may have gone on to another since.
    pub session: Option<String>,
}

/// Whether a command in a client's config runs that subcommand of any copy of this program.
pub(super) fn is_ours(configured: &Value, subcommand: &str) -> bool {
    let rest = configured
        .as_str()
        .and_then(|command| command.split_once(PROGRAM));
    rest.is_some_and(|(_, rest)| rest.split_whitespace().any(|word| word == subcommand))
}

/// Whether a command in a client's config does what `ours` would: its copy of this program still
/// exists, and it names no other database.
pub(super) fn runs(configured: &Value, ours: &str, subcommand: &str) -> bool {
    let [theirs, our_words] = [configured.as_str().unwrap_or_default(), ours]
        .map(|command| shlex::split(command).unwrap_or_default());
    let is_gone = |word: &String| {
        let path = Path::new(word);
        path.is_absolute() && path.file_stem() == Some(PROGRAM.as_ref()) && !path.exists()
    };
    let database = |words: &[String]| {
        words
            .iter()
            .skip_while(|word| *word != "--db")
            .nth(1)
            .cloned()
    };
    *configured == ours
        || is_ours(configured, subcommand)
            && !theirs.iter().any(is_gone)
            && database(&theirs).is_none_or(|named| Some(named) == database(&our_words))
}
