//! Streams a file as runs of whole lines, through one reused buffer.

use crate::files::MAX_BYTES;
use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
};

const BUFFER_BYTES: usize = 256 * 1024;

pub enum Chunk<'a> {
    /// One or more lines, each with its line feed.
    Lines(&'a [u8]),
    /// A last line without a line feed. It may still be being written.
    Unfinished(&'a [u8]),
    /// A line of this many bytes, which was passed over.
    TooLong(u64),
}

pub struct Chunks<'a> {
    file: &'a File,
    /// The part of the file that has not been read into the buffer.
    unread: Range<u64>,
    buffer: &'a mut Vec<u8>,
    /// The part of the buffer that has not been handed out.
    pending: Range<usize>,
}

impl<'a> Chunks<'a> {
    pub fn new(mut file: &'a File, span: Range<u64>, buffer: &'a mut Vec<u8>) -> io::Result<Self> {
        file.seek(SeekFrom::Start(span.start))?;
        Ok(Self {
            file,
            unread: span,
            buffer,
            pending: 0..0,
        })
    }

    pub fn next(&mut self) -> io::Result<Option<Chunk<'_>>> {
        self.buffer.copy_within(self.pending.clone(), 0);
        let mut filled = self.pending.len();
        // Also gives back the room that a long line took.
        self.buffer.resize(BUFFER_BYTES, 0);
        self.buffer.shrink_to(BUFFER_BYTES);
        filled += self.fill(filled)?;
        if filled == BUFFER_BYTES && memchr::memchr(b'\n', self.buffer).is_none() {
            let start = self.unread.start - filled as u64;
            let length = self.skip_line()? + filled as u64;
            self.pending = 0..0;
            // The limit does not count the line feed.
            if length > MAX_BYTES + 1 {
                return Ok(Some(Chunk::TooLong(length)));
            }
            self.seek(start)?;
            self.buffer.resize(length as usize, 0);
            filled = self.fill(0)?;
        }
        let whole = memchr::memrchr(b'\n', &self.buffer[..filled]).map(|last| last + 1);
        self.pending = whole.unwrap_or(filled)..filled;
        Ok(match whole {
            Some(end) => Some(Chunk::Lines(&self.buffer[..end])),
            None => (filled > 0).then(|| Chunk::Unfinished(&self.buffer[..filled])),
        })
    }

    /// Moves past the next line feed without keeping anything, and says how far that was.
    fn skip_line(&mut self) -> io::Result<u64> {
        let start = self.unread.start;
        loop {
            let filled = self.fill(0)?;
            if let Some(at) = memchr::memchr(b'\n', &self.buffer[..filled]) {
                self.seek(self.unread.start - (filled - at - 1) as u64)?;
            } else if filled > 0 {
                continue;
            }
            return Ok(self.unread.start - start);
        }
    }

    /// Reads into the buffer from index `from`, until it is full or the span or the file ends.
    fn fill(&mut self, from: usize) -> io::Result<usize> {
        let mut source = self.file.take(self.unread.end - self.unread.start);
        let mut filled = from;
        while filled < self.buffer.len() {
            match source.read(&mut self.buffer[filled..])? {
                0 => break,
                read => filled += read,
            }
        }
        self.unread.start += (filled - from) as u64;
        Ok(filled - from)
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.unread.start = self.file.seek(SeekFrom::Start(offset))?;
        Ok(())
    }
}
