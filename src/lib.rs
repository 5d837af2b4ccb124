//! Indexes coding agents' transcripts into SQLite and analyses their use of MCP servers.

pub mod analysis;
pub mod cli;
pub mod code;
pub mod db;
pub mod edit;
pub mod index;
pub mod mcp;
pub mod model;
pub mod pricing;
pub mod render;
pub mod settings;
pub mod source;
pub mod sync;
pub mod text;
pub mod time;
