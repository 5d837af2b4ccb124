//! The SQLite database: opening it, and writing history into it.

mod backup;
mod config;
mod connection;
mod convert;
mod costs;
mod counts;
mod errors;
#[cfg(feature = "parquet")]
pub mod export;
mod journal;
pub mod keys;
pub mod machines;
mod markers;
pub mod merge;
pub mod meta;
mod migrate;
pub mod models;
mod names;
mod progress;
pub mod prune;
mod readable;
mod readings;
mod records;
mod repair;
pub mod row;
mod salvage;
mod sessions;
mod snapshot;
mod store;
pub mod sync_state;
mod threads;
mod writable;
mod writer;

pub use backup::{BackedUp, backup};
pub use config::store_config;
pub use connection::check_integrity;
pub use costs::requests;
pub use counts::Counts;
pub use errors::{Busy, explain, is_unwritable};
pub use progress::{Progress, SILENT, Task};
pub use readable::{open_empty, open_for_reading};
pub use sessions::{Origin, local_projects};
pub use writable::Writable;
pub use writer::Writer;

/// SQL for "the path `inner` is `outer` or lies below it".
pub fn is_within(inner: &str, outer: &str) -> String {
    format!("instr({inner} || '/', rtrim({outer}, '/') || '/') = 1")
}
