//! Indexes coding agents' transcripts into SQLite and analyses their use of MCP servers.

mod advice;
mod answers;
mod apply;
pub mod cli;
mod clients;
mod cost;
mod db;
mod environment;
mod files;
mod mcp;
mod model;
mod project;
mod render;
mod settings;
mod sync;
mod text;
pub mod time;
mod usage;
