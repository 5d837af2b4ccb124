//! The SQLite database: opening it, and writing history into it.

mod backup;
mod config;
mod convert;
mod costs;
mod counts;
mod errors;
#[cfg(feature = "parquet")]
pub mod export;
mod journal;
pub mod keys;
pub mod machines;
pub mod merge;
pub mod meta;
mod migrate;
pub mod models;
mod names;
mod open;
pub mod prune;
mod readings;
mod records;
pub mod row;
mod sessions;
mod store;
pub mod sync_state;
mod threads;
mod writer;

pub use backup::{BackedUp, backup};
pub use config::store_config;
pub use costs::requests;
pub use counts::Counts;
pub use errors::{Busy, explain, is_unwritable};
pub use open::{Writable, check_integrity, open_empty, open_for_reading};
pub use sessions::local_projects;
pub use writer::{Origin, Writer};

/// What a long job counts as it goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// Bytes of transcripts.
    Sync,
    /// Sessions.
    Merge,
    /// Threads.
    Upgrade,
}

/// Told how much of a task is done, and how much there is in all.
pub type Progress<'a> = &'a (dyn Fn(Task, u64, u64) + Sync);

pub const SILENT: Progress = &|_, _, _| {};

/// SQL for "the path `inner` is `outer` or lies below it".
pub fn is_within(inner: &str, outer: &str) -> String {
    format!("instr({inner} || '/', rtrim({outer}, '/') || '/') = 1")
}
