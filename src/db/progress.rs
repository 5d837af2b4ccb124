//! How far a long job has come.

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
