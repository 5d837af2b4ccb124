//! How `benchmark` samples a project. Apart from it, because a build without it still has its flags.

pub const DEFAULT_QUERIES: u8 = 10;
pub const MOST_QUERIES: u8 = 50;
pub const DEFAULT_SEED: u64 = 42;
