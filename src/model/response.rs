//! An API response and what it was billed for.

use super::{Key, Money, Place, Record, Tier};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use strum::{EnumString, IntoStaticStr};

#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub key: Key,
    pub place: Place,
    /// Rises each time that the client restates the response. The latest statement stands.
    pub statement: i64,
    pub kind: ResponseKind,
    pub model: CompactString,
    pub usage: Usage,
    /// What the client says that it cost.
    pub logged_cost: Option<Money>,
    pub changes: Changes,
    /// Whether it is the first of a thread that starts from nothing.
    pub is_fresh: bool,
    /// The length of what the person sent since the response before.
    pub user_chars: u64,
    /// The length of what it wrote, if its output count is only a placeholder; else 0.
    pub unfinished_chars: u64,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum ResponseKind {
    /// The next step of its thread's conversation.
    #[default]
    Turn,
    /// The request that wrote a compaction's summary.
    Compaction,
    /// Any other request beside the conversation, such as for a title.
    Aside,
    /// An advisor model's part of a response.
    Advisor,
    /// An earlier pass of a response: before its advisor, or before a fallback to another model.
    Attempt,
}

/// Ordered by output first: of a response's lines, the one with the most output is final.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Usage {
    /// Reasoning included.
    pub output: u64,
    /// Neither read from the cache nor written to it.
    pub input: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub cache_read: u64,
    pub web_searches: u64,
    pub tier: Tier,
    pub is_us_only: bool,
}

impl Usage {
    /// From a count of the prompt that includes its cached parts, as most APIs give it.
    pub fn of_prompt(prompt: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        let cache_read = cache_read.min(prompt);
        let cache_write_5m = cache_write.min(prompt - cache_read);
        Self {
            input: prompt - cache_read - cache_write_5m,
            cache_read,
            cache_write_5m,
            output,
            ..Self::default()
        }
    }

    /// The size of the context that the request sent.
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_write() + self.cache_read
    }

    pub fn cache_write(&self) -> u64 {
        self.cache_write_5m + self.cache_write_1h
    }
}

/// What happened to the context since the response before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub compaction: bool,
    pub tools: bool,
    /// The list of skills or agents.
    pub listing: bool,
}

impl Changes {
    pub const NONE: Self = Self {
        compaction: false,
        tools: false,
        listing: false,
    };
    pub const COMPACTION: Self = Self {
        compaction: true,
        ..Self::NONE
    };
    pub const TOOLS: Self = Self {
        tools: true,
        ..Self::NONE
    };
    pub const LISTING: Self = Self {
        listing: true,
        ..Self::NONE
    };

    pub fn add(&mut self, other: Self) {
        self.compaction |= other.compaction;
        self.tools |= other.tools;
        self.listing |= other.listing;
    }
}

impl Response {
    pub fn new(key: Key, place: Place, kind: ResponseKind, model: &str, usage: Usage) -> Self {
        Self {
            key,
            place,
            statement: 0,
            kind,
            model: model.into(),
            usage,
            logged_cost: None,
            changes: Changes::NONE,
            is_fresh: false,
            user_chars: 0,
            unfinished_chars: 0,
        }
    }

    /// Of two copies, the greater has the final figures.
    fn finality(&self) -> impl Ord {
        let is_finished = self.unfinished_chars == 0;
        (
            self.statement,
            self.usage,
            &self.model,
            (is_finished, self.unfinished_chars),
            self.logged_cost,
            self.kind,
        )
    }
}

impl Record for Response {
    fn key(&self) -> Key {
        self.key
    }

    fn place(&self) -> &Place {
        &self.place
    }

    fn stamp(&mut self, parser_version: u32) {
        self.place.parser_version = parser_version;
    }

    fn merge(&mut self, other: Self) {
        match self.place.supersedes(&other.place) {
            Some(true) => return,
            Some(false) => return *self = other,
            None => {}
        }
        if other.finality() > self.finality() {
            (self.statement, self.kind, self.usage) = (other.statement, other.kind, other.usage);
            (self.logged_cost, self.unfinished_chars) = (other.logged_cost, other.unfinished_chars);
            self.model = other.model;
        }
        match self.place.merge(other.place) {
            Ordering::Less => {}
            Ordering::Equal => {
                self.changes.add(other.changes);
                self.is_fresh |= other.is_fresh;
                self.user_chars = self.user_chars.max(other.user_chars);
            }
            Ordering::Greater => {
                (self.changes, self.is_fresh, self.user_chars) =
                    (other.changes, other.is_fresh, other.user_chars);
            }
        }
    }

    fn correct(&self, stored: &Self) -> Option<Self> {
        let is_whole = self.unfinished_chars == 0 && self.place.speaks_for(&stored.place);
        let differs = (self.usage, &self.model, self.logged_cost)
            != (stored.usage, &stored.model, stored.logged_cost);
        (is_whole && differs).then(|| Self {
            statement: stored.statement.saturating_add(1),
            place: stored.place.clone(),
            ..self.clone()
        })
    }
}
