//! The SQLite database: opening it, and writing history into it.

mod backup;
mod catalog;
mod config;
mod convert;
mod costs;
mod counts;
mod errors;
#[cfg(feature = "parquet")]
pub mod export;
pub mod file_state;

mod ids;
mod keys;
pub mod machines;
pub mod merge;
pub mod meta;
mod open;
pub mod prune;
mod records;
mod sessions;
mod store;
mod tariffs;
mod writer;

pub use backup::{BackedUp, backup};
pub use catalog::Catalog;
pub use config::store_config;
pub use counts::Counts;
pub use errors::{explain, is_unwritable};
pub use open::{Writable, check_integrity, open_empty, open_for_reading};
pub use sessions::local_projects;
pub use tariffs::Tariffs;
pub use writer::{Origin, Writer};

/// Told how much of a long write is done, and how much there is in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// SQL for "the path `inner` is `outer` or lies below it".
pub fn is_within(inner: &str, outer: &str) -> String {
    format!("instr({inner} || '/', rtrim({outer}, '/') || '/') = 1")
}
