//! A bar on stderr for a long job. indicatif draws nothing without a terminal.

use crate::db::{Progress, Task};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::sync::{Mutex, PoisonError};

/// Runs `job`. A bar appears with its first report, and is cleared when it ends.
pub fn shown<T>(job: impl FnOnce(Progress) -> T) -> T {
    let current: Mutex<Option<(Task, ProgressBar)>> = Mutex::default();
    job(&|task, done, total| {
        let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(shown, _)| *shown != task);
        let (_, bar) = current.get_or_insert_with(|| (task, bar(task, total)));
        bar.set_length(total);
        bar.set_position(done);
    })
}

fn bar(task: Task, total: u64) -> ProgressBar {
    let template = match task {
        Task::Sync => {
            "Reading transcripts {wide_bar:.cyan} {decimal_bytes} of {decimal_total_bytes}"
        }
        Task::Merge => "Merging {wide_bar:.cyan} {human_pos} of {human_len} sessions",
        Task::Upgrade => "Upgrading the database {wide_bar:.cyan} {percent}%",
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}
