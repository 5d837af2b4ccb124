//! A tool call with its result.

use super::{Key, Place, Record, names::NameKind, size};
use crate::time::Time;
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use strum::{EnumString, IntoStaticStr};

/// What is known of one call. Its parts stand on different lines, in any order.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub key: Key,
    pub place: Place,
    /// Rises each time that the client restates the call. The latest statement stands, so it
    /// must have every part that an earlier one had.
    pub statement: i64,
    pub input: Option<CallInput>,
    /// Of the parser that read the fields below; 0 while there are none.
    pub result_parser_version: u32,
    pub result: Option<CallResult>,
    /// The result's share of the prompt's growth.
    pub measured_tokens: Option<u64>,
    /// The first line that an edit changed.
    pub edited_line: Option<u64>,
    /// The id of the subagent that the call started.
    pub subagent: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallInput {
    pub id: String,
    /// The full name: `Bash`, `mcp__github__search`.
    pub tool: CompactString,
    /// Whether a later line may spell the name better.
    pub is_name_provisional: bool,
    pub model: Option<CompactString>,
    pub chars: u64,
    pub hash: u32,
    pub action: Option<Action>,
    /// The file, skill, subagent type or server that the action names.
    pub target: Option<String>,
    pub first_line: Option<u64>,
    /// The lines that a read asks for, or that a search is limited to.
    pub line_count: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub chars: u64,
    pub images: u64,
    pub hash: u32,
    pub outcome: Outcome,
    /// A class or a code, such as `timeout` or `mcp -32602`; never the error's text.
    pub error_kind: Option<String>,
    pub oversized: bool,
    /// Unknown for a client that does not time its messages.
    pub at: Option<Time>,
    /// Where the client times the call itself.
    pub duration_ms: Option<u64>,
}

/// What a call does, in terms that hold for every client.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, EnumString, IntoStaticStr,
)]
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
    /// Uses an MCP server other than through its tools, such as by reading a resource.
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
            statement: 0,
            input: None,
            result_parser_version: 0,
            result: None,
            measured_tokens: None,
            edited_line: None,
            subagent: None,
        }
    }

    fn has_result_fields(&self) -> bool {
        self.result.is_some() || self.measured_tokens.is_some() || self.subagent.is_some()
    }

    fn merge_result(&mut self, other: &mut Self) {
        let ours_stands = match (self.has_result_fields(), other.has_result_fields()) {
            (_, false) => Some(true),
            (false, true) => Some(false),
            (true, true) => self.place.outlives(
                self.result_parser_version,
                &other.place,
                other.result_parser_version,
            ),
        };
        match ours_stands {
            Some(true) => {}
            Some(false) => {
                (self.result, self.subagent) = (other.result.take(), other.subagent.take());
                (self.measured_tokens, self.edited_line) =
                    (other.measured_tokens, other.edited_line);
                self.result_parser_version = other.result_parser_version;
            }
            None => {
                let rank = |call: &Self| Some((call.statement, call.result.as_ref()?.rank()));
                let measured = |call: &Self| Some((call.statement, call.measured_tokens?));
                if rank(other) > rank(self) {
                    self.result = other.result.take();
                }
                self.measured_tokens = measured(self)
                    .max(measured(other))
                    .map(|(_, tokens)| tokens);
                self.edited_line = self.edited_line.max(other.edited_line);
                self.subagent = self.subagent.take().max(other.subagent.take());
            }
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

    fn stamp(&mut self, parser_version: u32) {
        self.place.parser_version = parser_version;
        if self.has_result_fields() {
            self.result_parser_version = parser_version;
        }
    }

    fn merge(&mut self, mut other: Self) {
        self.merge_result(&mut other);
        let supersedes = self.place.supersedes(&other.place);
        match (&mut self.input, other.input, supersedes) {
            (Some(_), None, _) | (Some(_), Some(_), Some(true)) | (None, None, Some(true)) => {}
            (None, theirs @ Some(_), _) | (_, theirs, Some(false)) => {
                (self.input, self.place) = (theirs, other.place)
            }
            (None, None, None) => _ = self.place.merge(other.place),
            (Some(ours), Some(theirs), None) => {
                let order = (ours.is_name_provisional.cmp(&theirs.is_name_provisional))
                    .then(other.statement.cmp(&self.statement))
                    .then(self.place.seniority(&other.place))
                    .then(ours.rank().cmp(&theirs.rank()));
                if order.is_gt() {
                    *ours = theirs;
                }
                self.place.merge(other.place);
            }
        }
        self.statement = match supersedes {
            Some(true) => self.statement,
            Some(false) => other.statement,
            None => self.statement.max(other.statement),
        };
    }

    fn correct(&self, stored: &Self) -> Option<Self> {
        if self.result.is_none() || !self.place.speaks_for(&stored.place) {
            return None;
        }
        // A result is measured by the next response, which a cut transcript may have lost.
        let measured_before = stored
            .measured_tokens
            .filter(|_| self.result == stored.result);
        let corrected = Self {
            input: self.input.clone().or_else(|| stored.input.clone()),
            result: self.result.clone(),
            measured_tokens: self.measured_tokens.or(measured_before),
            ..stored.clone()
        };
        (corrected != *stored).then(|| Self {
            statement: stored.statement.saturating_add(1),
            ..corrected
        })
    }
}

impl CallInput {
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
    /// Its size in characters, images included, for sharing out what several results cost.
    pub fn weight(&self) -> u64 {
        self.chars + self.images * size::IMAGE_CHARS
    }

    fn rank(&self) -> impl Ord + use<> {
        let tokens = size::estimate_result(self.chars, self.images);
        let size = (self.chars, self.oversized);
        (
            tokens,
            self.outcome,
            size,
            self.duration_ms,
            self.at.map(Reverse),
            self.error_kind.clone(),
        )
    }
}
