//! A bar on stderr for a long sync or merge. indicatif draws nothing without a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::sync::OnceLock;

const SYNC: &str = "Reading transcripts {wide_bar:.cyan} {decimal_bytes} of {decimal_total_bytes}";
const MERGE: &str = "Merging {wide_bar:.cyan} {human_pos} of {human_len} sessions";

/// Appears with the first bytes read, and clears itself when dropped.
#[derive(Default)]
pub struct Progress(OnceLock<ProgressBar>);

impl Progress {
    pub fn show(&self, done: u64, total: u64) {
        self.draw(SYNC, done, total);
    }

    pub fn show_merge(&self, done: u64, total: u64) {
        self.draw(MERGE, done, total);
    }

    fn draw(&self, template: &str, done: u64, total: u64) {
        let bar = self.0.get_or_init(|| {
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(total)
                .with_style(style)
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(total);
        bar.set_position(done);
    }
}
