//! What the front ends ask for: a sync, then analyses put together.

pub mod index;
pub mod optimize;
pub mod overview;
pub mod report;
pub mod session;
pub mod status_line;
