//! Indexes coding agents' transcripts into SQLite and analyses their use of MCP servers.

mod analysis;
pub mod cli;
mod code;
mod db;
mod edit;
mod index;
mod mcp;
mod model;
mod pricing;
mod render;
mod settings;
mod source;
mod sync;
mod text;
pub mod time;
