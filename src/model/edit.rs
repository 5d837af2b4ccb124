//! A change to a user's file, as a client describes it and `apply` makes it.

use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub struct Edit {
    /// Settings are TOML if it ends in `.toml`, and otherwise JSON.
    pub path: PathBuf,
    pub change: Change,
    /// Whether the file's client accepts comments and trailing commas in JSON.
    pub allows_comments: bool,
}

/// A change of settings creates the file, and the containers on the way to `keys`, if missing.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// Adds an element to the array at `keys`.
    Append {
        keys: Vec<String>,
        value: Value,
    },
    /// Creates or overwrites the member at `keys`.
    Set {
        keys: Vec<String>,
        value: Value,
    },
    DeleteLines(Vec<Line>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    /// Counted from 1.
    pub number: usize,
    /// What the line must still say.
    pub text: String,
}

impl Edit {
    pub fn append(path: impl Into<PathBuf>, keys: &[&str], value: Value) -> Self {
        let keys = keys.iter().map(|&key| key.to_owned()).collect();
        Self::new(path, Change::Append { keys, value })
    }

    pub fn set(path: impl Into<PathBuf>, keys: &[&str], value: Value) -> Self {
        let keys = keys.iter().map(|&key| key.to_owned()).collect();
        Self::new(path, Change::Set { keys, value })
    }

    pub fn delete_lines(path: impl Into<PathBuf>, lines: Vec<Line>) -> Self {
        Self::new(path, Change::DeleteLines(lines))
    }

    pub fn with_comments(self) -> Self {
        Self {
            allows_comments: true,
            ..self
        }
    }

    fn new(path: impl Into<PathBuf>, change: Change) -> Self {
        Self {
            // On Windows, a stored project has `/` where the rest has `\`.
            path: path.into().components().collect(),
            change,
            allows_comments: false,
        }
    }
}

impl Change {
    /// The new setting alone, as a document, which shows nothing that the file already holds.
    pub fn to_document(&self) -> Option<Value> {
        let (keys, value) = match self {
            Self::Append { keys, value } => (keys, json!([value])),
            Self::Set { keys, value } => (keys, value.clone()),
            Self::DeleteLines(_) => return None,
        };
        Some(keys.iter().rfold(value, |inner, key| json!({ key: inner })))
    }
}
