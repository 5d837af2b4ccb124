//! What a file's reader hands to the writer.

use crate::{db::file_state::FileState, model::Events};

/// How many of a note's items take the memory of a row.
const LISTED_PER_ROW: usize = 8;
/// A file's state, as stored.
const STATE_ROWS: usize = 2;

pub enum Message {
    Batch(Box<Batch>),
    Unreadable(String),
}

impl Message {
    /// Its size, in rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Batch(batch) => {
                let notes = batch.events.notes.as_slice();
                let listed: usize = notes.iter().map(|note| note.items.len()).sum();
                batch.events.rows() + listed / LISTED_PER_ROW + STATE_ROWS
            }
            Self::Unreadable(_) => 1,
        }
    }
}

/// Events with the state of their file after them. The two are committed together.
pub struct Batch {
    pub path: String,
    pub events: Events,
    pub state: FileState,
    pub bytes_read: u64,
    /// On a file's last batch, the lines that this sync skipped in it.
    pub finished: Option<Skipped>,
}

#[derive(Default)]
pub struct Skipped {
    pub lines: u64,
    pub first: Option<String>,
}

impl Skipped {
    pub fn warning(&self, path: &str) -> Option<String> {
        let first = self.first.as_ref()?;
        Some(match self.lines {
            1 => format!("skipped a line of {path} ({first})"),
            lines => format!("skipped {lines} lines of {path} (the first is {first})"),
        })
    }
}
