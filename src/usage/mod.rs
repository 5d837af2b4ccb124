//! What was used and what it cost: one function per question, each with a serialisable answer.

pub mod activity;
pub mod bill;
pub mod blocks;
pub mod calls;
pub mod causes;
pub mod context;
mod filter;
pub mod health;
mod history;
pub mod limits;
pub mod machines;
pub mod naming;
pub mod perf;
#[cfg(test)]
mod plan_tests;
pub mod presence;
pub mod query;
pub mod report;
pub mod server_config;
mod server_name;
pub mod session;
pub mod stats;
pub mod status;
pub mod summary;
pub mod top_sessions;
pub mod trends;

pub use bill::Bill;
pub use calls::{ServerUse, ToolFigures, ToolUse};
pub use filter::{Filter, Narrowing, Period};
pub use history::{ActiveSession, History, ToolName};
pub use server_name::{ServerName, ServerNames};
