//! What the parsers of all clients share.

pub mod content;
pub mod first_directory;
pub mod input;
pub mod json;
pub mod shell;
pub mod timeline;
