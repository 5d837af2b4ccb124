//! A tool call with its result.

use super::{Key, Place, Record, names::NameKind, size};
use crate::time::Time;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use strum::{EnumString, IntoStaticStr};

/// What is known of one call. Its parts stand on different lines, in any order.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub key: Key,
    pub place: Place,
    pub request: Option<Request>,
    pub result: Option<CallResult>,
    /// The result's share of the prompt's growth.
    pub measured_tokens: Option<u64>,
    /// The first line that an edit changed.
    pub edited_line: Option<u64>,
    /// The id of the subagent that the call started.
    pub subagent: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub id: String,
    /// The full name: `Bash`, `mcp__github__search`.
    pub tool: String,
    /// Whether a later line may spell the name better.
    pub is_name_provisional: bool,
    pub model: Option<String>,
    pub chars: u64,
    pub hash: u32,
    pub action: Option<Action>,
    /// The file, skill, subagent type or server that the action names.
    pub target: Option<String>,
    pub first_line: Option<u64>,
    pub line_count: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallResult {
    pub chars: u64,
    pub images: u64,
    pub hash: u32,
    pub outcome: Outcome,
    pub oversized: bool,
    /// Unknown for a client that does not time its messages.
    pub at: Option<Time>,
}

/// What a call does, in terms that hold for every client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Read,
    Edit,
    Search,
    /// A command that only prints one file.
    ShellRead,
    /// A command that starts with a text search.
    ShellSearch,
    /// Any other command; it may have changed files.
    Shell,
    Subagent,
    Skill,
    /// Lists or reads an MCP server's resources.
    Resource,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Ok,
    Error,
    /// Refused or cancelled by a person or a hook: not the tool's fault.
    Denied,
}

impl Call {
    /// A call of which nothing is known yet.
    pub fn new(key: Key, place: Place) -> Self {
        Self {
            key,
            place,
            request: None,
            result: None,
            measured_tokens: None,
            edited_line: None,
            subagent: None,
        }
    }
}

impl Record for Call {
    fn key(&self) -> Key {
        self.key
    }

    fn place(&self) -> &Place {
        &self.place
    }

    fn merge(&mut self, other: Self) {
        match (&mut self.request, other.request) {
            (Some(ours), Some(theirs)) => {
                let order = (ours.is_name_provisional.cmp(&theirs.is_name_provisional))
                    .then(self.place.seniority(&other.place))
                    .then(ours.rank().cmp(&theirs.rank()));
                if order.is_gt() {
                    *ours = theirs;
                }
                self.place.merge(other.place);
            }
            (None, theirs @ Some(_)) => (self.request, self.place) = (theirs, other.place),
            (None, None) => _ = self.place.merge(other.place),
            (Some(_), None) => {}
        }
        if other.result.map(CallResult::rank) > self.result.map(CallResult::rank) {
            self.result = other.result;
        }
        self.measured_tokens = self.measured_tokens.max(other.measured_tokens);
        self.edited_line = self.edited_line.max(other.edited_line);
        self.subagent = self.subagent.take().max(other.subagent);
    }
}

impl Request {
    pub fn target_kind(&self) -> NameKind {
        match self.action {
            Some(Action::Resource) => NameKind::Server,
            _ => NameKind::Label,
        }
    }

    /// Like a result's rank it leaves out the hash, so that a merge keeps this database's own.
    fn rank(&self) -> impl Ord {
        (&self.tool, self.chars, &self.model, &self.target)
    }
}

impl CallResult {
    fn tokens_est(self) -> u64 {
        size::estimate_result(self.chars, self.images)
    }

    /// Its size in characters, images included, for sharing out what several results cost.
    pub fn weight(self) -> u64 {
        self.chars + self.images * size::IMAGE_CHARS
    }

    fn rank(self) -> impl Ord {
        let size = (self.chars, self.oversized);
        (self.tokens_est(), self.outcome, size, self.at.map(Reverse))
    }
}
