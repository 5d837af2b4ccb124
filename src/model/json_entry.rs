//! A setting as `source` describes it and `edit` writes it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An element of the array, or a member of the object, that the keys in `path` lead to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JsonEntry {
    pub path: Vec<String>,
    /// The member's name; None for an array element.
    pub key: Option<String>,
    pub value: Value,
}

impl JsonEntry {
    pub fn element(path: &[&str], value: Value) -> Self {
        Self {
            path: path.iter().map(|&key| key.to_owned()).collect(),
            key: None,
            value,
        }
    }

    pub fn member(path: &[&str], key: &str, value: Value) -> Self {
        Self {
            key: Some(key.to_owned()),
            ..Self::element(path, value)
        }
    }
}
