//! Reads a store of JSON lines on from a byte offset. One that is compressed, or is a single
//! document, is read whole.

mod chunks;
mod edges;

use super::json::{self, Parsed, Unreadable};
use crate::{
    clients::{Cursor, ReadError, Sink, Store},
    files::MAX_BYTES,
    model::Events,
    text,
};
use chunks::{Chunk, Chunks};
use edges::Edges;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    path::Path,
};

/// Turns the lines of one store into events. What it gives depends only on the lines so far.
pub trait LineParser {
    /// Reads one line, without its padding. A line that cannot be read changes nothing.
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()>;

    /// Called after the last line, for a client whose lines mean nothing until all are known.
    fn finish(&mut self, _: &mut Events) {}

    /// What a later sync needs to go on after the last line read. `None` if it must start again.
    fn save(&self) -> Option<Vec<u8>>;

    /// Goes on from what `save` gave, if that can be read.
    fn restore(&mut self, state: &[u8]) -> Option<()>;

    /// How many of the latest assistant lines, in a row, yielded less than they should.
    fn unparsed_responses(&self) -> u64;
}

/// Whether a file is named as lines, compressed or not.
pub fn is_named_so(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b".jsonl") || name.ends_with(b".jsonl.zst")
}

pub fn read(
    store: &Store,
    cursor: Option<Cursor>,
    parser: &mut dyn LineParser,
    sink: &mut Sink,
) -> Result<Cursor, ReadError> {
    let file = store.file;
    let mut buffer = std::mem::take(sink.buffer);
    let mut reader = Reader {
        store,
        sink,
        parser,
        edges: Edges::default(),
        cursor: Cursor::default(),
    };
    match store
        .path
        .extension()
        .and_then(|extension| extension.to_str())
    {
        Some("zst") => reader.read_zstd(file, &mut buffer)?,
        Some("json") => reader.read_document(file, &mut buffer)?,
        _ => {
            reader.resume(file, cursor)?;
            reader.read_lines(file, &mut buffer)?
        }
    }
    reader.parser.finish(&mut reader.sink.events);
    *reader.sink.buffer = buffer;
    Ok(Cursor {
        size: store.size,
        ..reader.cursor()
    })
}

struct Reader<'a, 'sink> {
    store: &'a Store<'a>,
    sink: &'a mut Sink<'sink>,
    parser: &'a mut dyn LineParser,
    edges: Edges,
    cursor: Cursor,
}

impl Reader<'_, '_> {
    /// Moves on to `cursor`, if the file still holds what was read then.
    fn resume(&mut self, file: &File, cursor: Option<Cursor>) -> io::Result<()> {
        // Only growth can be an append. Any other change is a rewrite, whatever the file's edges say.
        let Some(cursor) = cursor.filter(|cursor| self.store.size > cursor.size) else {
            return Ok(());
        };
        let edges = Edges::read(file, cursor.byte_offset)?;
        if edges.fingerprint(self.store.identity) == cursor.fingerprint
            && self.parser.restore(&cursor.state).is_some()
        {
            (self.edges, self.cursor, self.sink.continues) = (edges, cursor, true);
        }
        Ok(())
    }

    fn read_lines(&mut self, file: &File, buffer: &mut Vec<u8>) -> Result<(), ReadError> {
        let mut chunks = Chunks::new(file, self.cursor.byte_offset..self.store.size, buffer)?;
        while let Some(chunk) = chunks.next()? {
            self.flush_if_full()?;
            match chunk {
                Chunk::Lines(lines) => self.lines(lines),
                Chunk::Unfinished(line) => self.unfinished(line),
                Chunk::TooLong(length) => self.too_long(file, length)?,
            }
        }
        Ok(())
    }

    /// Streams it: conversation text is never unpacked to disk.
    fn read_zstd(&mut self, mut file: &File, line: &mut Vec<u8>) -> Result<(), ReadError> {
        file.rewind()?;
        let mut text = BufReader::new(zstd::Decoder::new(file)?);
        loop {
            line.clear();
            match (&mut text).take(MAX_BYTES + 1).read_until(b'\n', line) {
                Ok(0) => break,
                Ok(length) if length as u64 > MAX_BYTES && !line.ends_with(b"\n") => {
                    self.count(Err(Unreadable::TooLong));
                    text.skip_until(b'\n')?;
                }
                Ok(_) => self.line(line),
                // What came before the damage counts.
                Err(error) => return self.sink.flush(self.cursor()).and(Err(error.into())),
            }
            self.flush_if_full()?;
        }
        self.pass_whole_file();
        Ok(())
    }

    /// One JSON value or, once its client has saved it again under the same name, lines.
    fn read_document(&mut self, mut file: &File, text: &mut Vec<u8>) -> io::Result<()> {
        file.rewind()?;
        text.clear();
        if self.store.size > MAX_BYTES {
            self.count(Err(Unreadable::TooLong));
        } else {
            file.take(MAX_BYTES).read_to_end(text)?;
            match self.parse(text) {
                Ok(()) => self.count(Ok(())),
                Err(_) => text
                    .split_inclusive(|&byte| byte == b'\n')
                    .for_each(|line| self.line(line)),
            }
        }
        self.pass_whole_file();
        Ok(())
    }

    fn pass_whole_file(&mut self) {
        (self.cursor.byte_offset, self.sink.bytes_read) = (self.store.size, self.store.size);
    }

    fn flush_if_full(&mut self) -> Result<(), ReadError> {
        match self.sink.is_full() {
            true => self.sink.flush(self.cursor()),
            false => Ok(()),
        }
    }

    fn line(&mut self, line: &[u8]) {
        let parsed = self.parse(line);
        self.count(parsed);
    }

    fn count(&mut self, parsed: Parsed<()>) {
        self.sink.count(&mut self.cursor, parsed);
    }

    fn lines(&mut self, lines: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines) {
            self.line(&lines[start..end]);
            start = end + 1;
        }
        self.sink.bytes_read += lines.len() as u64;
        self.advance(lines);
    }

    /// It counts if it is whole already. If not, the next sync finds it finished.
    fn unfinished(&mut self, line: &[u8]) {
        self.sink.bytes_read += line.len() as u64;
        let content = without_padding(line);
        let may_be_growing =
            || content.starts_with(b"{") && Unreadable::saved_wrongly(content).is_none();
        match self.parse(line) {
            Ok(()) if !content.is_empty() => self.advance(line),
            // It is the whole file, which would pass for empty. Any change reads it from the start.
            Err(cause) if self.cursor.byte_offset == 0 && !may_be_growing() => {
                self.count(Err(cause))
            }
            _ => {}
        }
    }

    fn too_long(&mut self, file: &File, length: u64) -> io::Result<()> {
        self.count(Err(Unreadable::TooLong));
        self.sink.bytes_read += length;
        self.cursor.byte_offset += length;
        self.edges = Edges::read(file, self.cursor.byte_offset)?;
        Ok(())
    }

    fn parse(&mut self, line: &[u8]) -> Parsed<()> {
        match without_padding(line) {
            [] => Ok(()),
            line => json::read_mending(line, |line| {
                self.parser.read_line(line, &mut self.sink.events)
            })
            .map_err(|cause| Unreadable::saved_wrongly(line).unwrap_or(cause)),
        }
    }

    fn advance(&mut self, bytes: &[u8]) {
        self.cursor.byte_offset += bytes.len() as u64;
        self.edges.extend(bytes);
    }

    fn cursor(&self) -> Cursor {
        let state = self.parser.save().filter(|_| self.cursor.byte_offset > 0);
        Cursor {
            size: self.cursor.byte_offset,
            unparsed_responses: self.parser.unparsed_responses(),
            fingerprint: self.edges.fingerprint(self.store.identity),
            state: state.unwrap_or_default(),
            first_skipped: self.cursor.first_skipped.clone(),
            ..self.cursor
        }
    }
}

/// Crashes leave runs of NUL around lines, and editors a byte-order mark or CR.
fn without_padding(line: &[u8]) -> &[u8] {
    let is_content = |byte: &u8| *byte != 0 && !byte.is_ascii_whitespace();
    let start = line.iter().position(is_content).unwrap_or(line.len());
    let end = line
        .iter()
        .rposition(is_content)
        .map_or(start, |last| last + 1);
    text::without_bom(&line[start..end])
}
