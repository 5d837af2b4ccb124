//! The binary, run as people run it, in scratch homes.

// On Windows the data and config folders come from the system, so a home cannot be faked.
#![cfg(unix)]

mod advice;
mod apply;
#[cfg(feature = "outlines")]
mod benchmark;
mod cancellation;
mod causes;
mod claw;
mod claw_lines;
mod clients;
mod codex;
mod codex_code_mode;
mod codex_lines;
mod consistency;
mod costs;
mod coverage;
mod dashboard;
mod database_doc;
mod durability;
mod edit_guards;
#[cfg(feature = "parquet")]
mod export;
mod fifos;
mod history;
mod home;
mod lines;
mod manual;
mod mcp;
mod merge;
mod optimize;
mod prune;
mod query;
mod records;
mod safety;
#[cfg(feature = "outlines")]
mod savings;
mod setup;
mod startup;
mod thread;
