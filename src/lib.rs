//! Indexes coding agents' transcripts into SQLite and analyses their use of MCP servers.

pub mod model;
pub mod text;
