//! What the rest of the program may know of a coding agent.

use serde::{Deserialize, Serialize};
use std::{borrow::Cow, fmt};

/// Any text, since a database may hold clients that only a later release can read.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClientId(pub Cow<'static, str>);

impl ClientId {
    pub const fn new(id: &'static str) -> Self {
        Self(Cow::Borrowed(id))
    }
}

impl fmt::Display for ClientId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

pub struct ClientInfo {
    pub id: ClientId,
    /// Its name in prose.
    pub label: &'static str,
    /// What else `--client` takes for it.
    pub aliases: &'static [&'static str],
    /// Raise it when the parser changes: stores that still exist are then read again, and the new
    /// reading replaces the old.
    pub parser_version: u32,
    /// The environment variables that move its files.
    pub variables: &'static [&'static str],
    /// Whether it times only the user's prompts, so that calls and responses bear their prompt's time.
    pub is_time_approximate: bool,
}
