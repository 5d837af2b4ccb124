//! One function per question, each returning a serialisable answer.

mod activity;
#[cfg(feature = "outlines")]
pub mod benchmark;
mod bill;
pub mod compression;
pub mod config_audit;
pub mod coverage;
mod filter;
pub mod health;
mod history;
pub mod ledger;
pub mod optimize;
pub mod overview;
pub mod perf;
pub mod query;
pub mod sampling;
#[cfg(feature = "outlines")]
pub mod savings;
mod server_name;
pub mod servers;
pub mod session;
pub mod startup;
mod stats;
pub mod status;
pub mod summary;
mod tally;
pub mod trends;
#[cfg(test)]
mod work;

pub use bill::Bill;
pub use filter::{Filter, Period};
pub use history::{History, ToolName};
pub use server_name::{ServerName, ServerNames};
pub use tally::{ServerUse, ToolFigures, ToolUse};
