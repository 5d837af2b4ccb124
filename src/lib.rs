//! Indexes coding agents' transcripts into SQLite and analyses their use of MCP servers.

pub mod code;
pub mod model;
pub mod text;
