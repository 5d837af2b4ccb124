//! What was used and what it cost: one function per question, each with a serialisable answer.

pub mod activity;
pub mod bill;
mod filter;
pub mod health;
mod history;
pub mod ledger;
pub mod perf;
#[cfg(test)]
mod plan_tests;
pub mod query;
pub mod report;
mod server_name;
pub mod session;
pub mod stats;
pub mod status;
pub mod summary;
mod tally;
pub mod trends;

pub use bill::Bill;
pub use filter::{Filter, Period};
pub use history::{History, ToolName};
pub use server_name::{ServerName, ServerNames};
pub use tally::{ServerUse, ToolFigures, ToolUse};
