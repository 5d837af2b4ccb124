//! Source trees and instruction files. The indexer and `usage` do not know this module.

#[cfg(feature = "outlines")]
pub mod benchmark;
pub mod catalog;
pub mod compression;
pub mod config_audit;
pub mod coverage;
mod ignore_rules;
#[cfg(feature = "outlines")]
pub mod ignored;
pub mod manifest;
#[cfg(feature = "outlines")]
pub mod outline;
pub mod sampling;
#[cfg(feature = "outlines")]
pub mod savings;
pub mod walk;
