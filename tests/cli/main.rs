//! The binary, run as people run it, in scratch homes.

// On Windows the data and config folders come from the system, so a home cannot be faked.
#![cfg(unix)]

mod apply;
mod costs;
mod dashboard;
mod durability;
#[cfg(feature = "parquet")]
mod export;
mod history;
mod home;
mod lines;
mod mcp;
mod merge;
mod records;
mod safety;
mod startup;
