//! What every client's transcripts are turned into.

pub mod size;
