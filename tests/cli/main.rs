//! The binary, run as people run it, in scratch homes.

// On Windows the data and config folders come from the system, so a home cannot be faked.
#![cfg(unix)]

mod advice;
mod apply;
mod backup;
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
mod corrections;
mod costs;
mod coverage;
mod dashboard;
mod dashboard_anonymous;
mod database_doc;
mod differential;
mod durability;
mod edit_guards;
#[cfg(feature = "parquet")]
mod export;
#[cfg(feature = "parquet")]
mod export_again;
mod fifos;
mod filters;
mod fuzz;
mod gemini;
mod gemini_config;
mod gemini_lines;
mod hand_edits;
mod history;
mod history_restated;
mod home;
mod identity;
mod instruction_files;
mod interruptions;
mod limits;
mod lines;
mod manual;
mod mcp;
mod merge;
mod merge_orders;
mod moving;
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
mod salvage;
#[cfg(feature = "outlines")]
mod savings;
mod scripts;
mod server_page;
mod setup;
mod startup;
mod stored;
mod teams;
mod thread;
mod upgrade;
mod verdicts;
