//! What a client can run for us, and what it tells a program that it runs.

use crate::{environment::Environment, model::Edit};
use serde_json::Value;
use std::path::PathBuf;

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

/// Whether a command in a client's config is `ours`, or that subcommand of another copy of this program.
pub(super) fn runs(configured: &Value, ours: &str, subcommand: &str) -> bool {
    let is_ours = |command: &str| {
        command
            .split_once("mcp-usage")
            .is_some_and(|(_, rest)| rest.split_whitespace().any(|word| word == subcommand))
    };
    configured
        .as_str()
        .is_some_and(|command| command == ours || is_ours(command))
}
