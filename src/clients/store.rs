//! A client's file of history, and how it is read from where the last sync stopped.

use super::Unreadable;
use crate::model::{Events, Key};
use std::{fs::File, io, path::Path};

pub struct Store<'a> {
    pub path: &'a Path,
    /// Open at any offset.
    pub file: &'a File,
    pub size: u64,
    /// Changes when the file is replaced by another, or the parser by a newer one.
    pub identity: Key,
    pub hasher: ContentHasher,
}

/// How far a store has been read. It is committed together with the records before it.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Cursor {
    /// The store's size when it was read.
    pub size: u64,
    pub byte_offset: u64,
    /// Lines or rows so far, and how many of them could not be read.
    pub lines: u64,
    pub lines_skipped: u64,
    pub first_skipped: Option<String>,
    /// How many of the latest assistant lines, in a row, yielded less than they should.
    pub unparsed_responses: u64,
    /// Tells whether the store still holds what was read.
    pub fingerprint: Key,
    /// What the parser needs to go on. It holds no conversation text.
    pub state: Vec<u8>,
}

/// Why a store was not read to its end.
pub enum ReadError {
    Io(io::Error),
    /// The writer has failed.
    Stopped,
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Takes a store's events. Those that are left in it at the end go with the last cursor.
pub struct Sink<'a> {
    pub events: Events,
    pub bytes_read: u64,
    /// Whether the store is read on from a cursor, or some of it has been sent already.
    pub continues: bool,
    /// The lines that this sync skipped, and the first one's number and cause.
    pub skipped: (u64, Option<String>),
    /// Reused from one store to the next.
    pub buffer: &'a mut Vec<u8>,
    pub send: &'a mut dyn FnMut(Batch) -> Result<(), ReadError>,
}

/// Events with the cursor after them.
pub struct Batch {
    pub events: Events,
    pub cursor: Cursor,
    pub bytes_read: u64,
    pub continues: bool,
}

impl Sink<'_> {
    /// Keeps memory flat however long a store is.
    const BATCH_ROWS: usize = 4096;

    pub fn is_full(&self) -> bool {
        self.events.rows() >= Self::BATCH_ROWS
    }

    pub fn flush(&mut self, cursor: Cursor) -> Result<(), ReadError> {
        let batch = self.take(cursor);
        (self.send)(batch)
    }

    pub fn take(&mut self, cursor: Cursor) -> Batch {
        self.events.trim_tool_names();
        Batch {
            events: std::mem::take(&mut self.events),
            cursor,
            bytes_read: std::mem::take(&mut self.bytes_read),
            continues: std::mem::replace(&mut self.continues, true),
        }
    }

    /// Counts a line or a row.
    pub fn count(&mut self, cursor: &mut Cursor, parsed: Result<(), Unreadable>) {
        cursor.lines += 1;
        if let Err(cause) = parsed {
            cursor.lines_skipped += 1;
            self.skipped.0 += 1;
            for first in [&mut cursor.first_skipped, &mut self.skipped.1] {
                first.get_or_insert_with(|| format!("line {}: {cause}", cursor.lines));
            }
        }
    }
}

/// Hashes inputs and results, so that repeats can be told without keeping their text.
#[derive(Clone, Copy)]
pub struct ContentHasher(pub u64);

impl ContentHasher {
    pub(super) fn hash(self, content: &[u8]) -> u32 {
        xxhash_rust::xxh3::xxh3_64_with_seed(content, self.0) as u32
    }
}
