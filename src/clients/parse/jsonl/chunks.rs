//! Streams a file as runs of whole lines, through one reused buffer.

use crate::files::MAX_BYTES;
use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
};

/// Small enough to stay in the processor's cache until it is parsed.
const READ_BYTES: usize = 128 << 10;
/// A longer line is measured before it is read. Only the part that is used takes memory.
const BUFFER_BYTES: usize = 4 << 20;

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
        // This also gives back the room that a long line took.
        if filled == 0 && self.buffer.len() != BUFFER_BYTES {
            *self.buffer = vec![0; BUFFER_BYTES];
        }
        let mut has_line = false;
        while !has_line && filled < self.buffer.len() {
            let from = filled;
            filled += self.fill(from..self.buffer.len().min(from + READ_BYTES))?;
            has_line =
                filled == from || memchr::memchr(b'\n', &self.buffer[from..filled]).is_some();
        }
        if !has_line {
            let start = self.unread.start - filled as u64;
            let length = self.skip_line()? + filled as u64;
            self.pending = 0..0;
            // The limit does not count the line feed.
            if length > MAX_BYTES + 1 {
                return Ok(Some(Chunk::TooLong(length)));
            }
            self.seek(start)?;
            self.buffer.resize(length as usize, 0);
            filled = self.fill(0..length as usize)?;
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
            let filled = self.fill(0..READ_BYTES)?;
            if let Some(at) = memchr::memchr(b'\n', &self.buffer[..filled]) {
                self.seek(self.unread.start - (filled - at - 1) as u64)?;
            } else if filled > 0 {
                continue;
            }
            return Ok(self.unread.start - start);
        }
    }

    /// Reads into this part of the buffer, until it is full or the span or the file ends.
    fn fill(&mut self, part: Range<usize>) -> io::Result<usize> {
        let mut source = self.file.take(self.unread.end - self.unread.start);
        let (part, mut filled) = (&mut self.buffer[part], 0);
        while filled < part.len() {
            match source.read(&mut part[filled..])? {
                0 => break,
                read => filled += read,
            }
        }
        self.unread.start += filled as u64;
        Ok(filled)
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.unread.start = self.file.seek(SeekFrom::Start(offset))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn lines_come_whole_whatever_their_length() {
        let around = |bytes| [bytes - 1, bytes, bytes + 1, 7];
        let lengths = [around(READ_BYTES), around(BUFFER_BYTES)];
        let lines = (lengths.as_flattened().iter()).map(|length| "x".repeat(length - 1) + "\n");
        let whole: String = lines.collect();
        for last in [0, 7, BUFFER_BYTES, BUFFER_BYTES + 1].map(|length| "y".repeat(length)) {
            let mut file = tempfile::tempfile().unwrap();
            write!(file, "{whole}{last}").unwrap();
            let (mut buffer, mut read) = (Vec::new(), [Vec::<u8>::new(), Vec::new()]);
            let span = 0..(whole.len() + last.len()) as u64;
            let mut chunks = Chunks::new(&file, span, &mut buffer).unwrap();
            while let Some(chunk) = chunks.next().unwrap() {
                match chunk {
                    Chunk::Lines(lines) => {
                        assert!(lines.ends_with(b"\n"));
                        read[0].extend(lines)
                    }
                    Chunk::Unfinished(line) => read[1].extend(line),
                    Chunk::TooLong(length) => panic!("{length} bytes were passed over"),
                }
            }
            assert!(
                read == [whole.as_bytes(), last.as_bytes()],
                "{}",
                last.len()
            );
        }
    }
}
