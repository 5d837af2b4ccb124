//! What the parsers of all clients share.

pub mod content;
pub mod counters;
pub mod error_kind;
pub mod input;
pub mod json;
pub mod jsonl;
pub mod shell;
pub mod timeline;
