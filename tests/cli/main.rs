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
mod claw;
mod claw_lines;
mod clients;
mod codex;
mod codex_code_mode;
mod codex_lines;
mod consistency;
mod corrections;
mod costs;
mod coverage;
mod dashboard;
mod database_doc;
mod differential;
mod durability;
mod edit_guards;
#[cfg(feature = "parquet")]
mod export;
#[cfg(feature = "parquet")]
mod export_again;
mod fifos;
mod fuzz;
mod hand_edits;
mod history;
mod home;
mod identity;
mod interruptions;
mod lines;
mod manual;
mod mcp;
mod merge;
mod merge_orders;
mod moving;
mod optimize;
mod prune;
mod query;
mod records;
mod safety;
mod salvage;
#[cfg(feature = "outlines")]
mod savings;
mod scripts;
mod setup;
mod startup;
mod stored;
mod thread;
mod upgrade;
