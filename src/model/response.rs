//! An API response and what it was billed for.

use super::{Key, Place, Record};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub key: Key,
    pub place: Place,
    pub model: String,
    pub usage: Usage,
    /// An advisor model's part of a response: billed, but no request of the thread.
    pub is_advisor: bool,
    pub changes: Changes,
    /// On a fresh session's first response, the length of what the user had sent.
    pub opening_chars: Option<u64>,
}

/// Ordered by output first: of a response's lines, the one with the most output is final.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usage {
    pub output: u64,
    pub input: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub cache_read: u64,
    pub web_searches: u64,
    pub is_fast: bool,
    pub is_us_only: bool,
}

impl Usage {
    /// The size of the context that the request sent.
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_write_5m + self.cache_write_1h + self.cache_read
    }
}

/// What happened to the context since the response before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes(pub u8);

impl Changes {
    pub const COMPACTION: Self = Self(1);
    pub const TOOLS: Self = Self(2);
    pub const LISTING: Self = Self(4);

    pub fn has(self, change: Self) -> bool {
        self.0 & change.0 != 0
    }

    pub fn add(&mut self, change: Self) {
        self.0 |= change.0;
    }
}

impl Response {
    pub fn new(key: Key, place: Place, model: &str, usage: Usage) -> Self {
        Self {
            key,
            place,
            model: model.to_owned(),
            usage,
            is_advisor: false,
            changes: Changes::default(),
            opening_chars: None,
        }
    }
}

impl Record for Response {
    fn key(&self) -> Key {
        self.key
    }

    fn place(&self) -> &Place {
        &self.place
    }

    fn merge(&mut self, other: Self) {
        match self.place.merge(other.place) {
            Ordering::Less => {}
            Ordering::Equal => {
                self.changes.add(other.changes);
                self.opening_chars = self.opening_chars.max(other.opening_chars);
            }
            Ordering::Greater => {
                (self.changes, self.opening_chars) = (other.changes, other.opening_chars);
            }
        }
        if (other.usage, &other.model) > (self.usage, &self.model) {
            (self.usage, self.model) = (other.usage, other.model);
        }
    }
}
