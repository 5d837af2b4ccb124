//! A project's source tree: its files, its manifests and the outlines of its code.

pub mod catalog;
#[cfg(feature = "outlines")]
pub mod ignored;
pub mod manifest;
#[cfg(feature = "outlines")]
pub mod outline;
pub mod walk;
