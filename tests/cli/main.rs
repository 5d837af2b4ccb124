//! The binary, run as people run it, in scratch homes.

// On Windows the data and config folders come from the system, so a home cannot be faked.
#![cfg(unix)]

mod advice;
mod apply;
#[cfg(feature = "outlines")]
mod benchmark;
mod cancellation;
mod causes;
mod claude_config;
mod claude_references;
mod claude_switches;
mod claw;
mod claw_lines;
mod clients;
mod codex;
mod codex_code_mode;
mod codex_config;
mod codex_lines;
mod config_home;
mod consistency;
mod copilot;
mod copilot_lines;
mod costs;
mod coverage;
mod dashboard;
mod dashboard_anonymous;
mod database_doc;
mod durability;
mod edit_guards;
#[cfg(feature = "parquet")]
mod export;
mod fifos;
mod filters;
mod gemini;
mod gemini_config;
mod gemini_lines;
mod history;
mod history_restated;
mod home;
mod limits;
mod instruction_files;
mod lines;
mod manual;
mod mcp;
mod merge;
mod opencode;
mod opencode_config;
mod opencode_rows;
mod optimize;
mod prune;
mod query;
mod records;
mod report;
mod rows;
mod safety;
#[cfg(feature = "outlines")]
mod savings;
mod server_page;
mod setup;
mod startup;
mod teams;
mod thread;
mod verdicts;
