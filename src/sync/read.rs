//! Reads what is new in one file, and sends it to the writer in batches.

use super::{
    chunks::{Chunk, Chunks, MAX_LINE_BYTES},
    discover::{self, Found},
    edges::Edges,
    message::{Batch, Message, Skipped},
    turns::Stopped,
};
use crate::{
    clients::{self, ContentHasher, Packing, Parser, Unreadable},
    db::file_state::FileState,
    model::{Events, Key},
    text,
};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
};

/// Keeps memory flat however long a file is.
const BATCH_ROWS: usize = 1024;

pub struct Job {
    pub file: Found,
    /// Where the last sync stopped, if the file may only have grown since.
    pub resume: Option<Box<FileState>>,
}

impl Job {
    pub fn expected_bytes(&self) -> u64 {
        self.file.size - self.resume.as_ref().map_or(0, |state| state.byte_offset)
    }

    pub fn run(
        self,
        hasher: ContentHasher,
        buffer: &mut Vec<u8>,
        send: Sink,
    ) -> Result<(), Stopped> {
        match read_file(&self.file, self.resume, hasher, buffer, send) {
            Ok(()) => Ok(()),
            Err(CutShort::Stopped) => Err(Stopped),
            Err(CutShort::Io(error)) => discover::problem(&self.file.path, &error)
                .map_or(Ok(()), |warning| send(Message::Unreadable(warning))),
        }
    }
}

type Sink<'a> = &'a mut dyn FnMut(Message) -> Result<(), Stopped>;

/// Why a file was not read to its end.
enum CutShort {
    Io(io::Error),
    Stopped,
}

impl From<io::Error> for CutShort {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

fn read_file(
    found: &Found,
    resume: Option<Box<FileState>>,
    hasher: ContentHasher,
    buffer: &mut Vec<u8>,
    sink: Sink,
) -> Result<(), CutShort> {
    let file = File::open(&found.path)?;
    let packing = clients::packing(&found.path).unwrap_or(Packing::Lines);
    let mut reader = Reader::new(found, hasher, sink);
    if let (Packing::Lines, Some(state)) = (packing, resume) {
        reader.resume(&file, *state, hasher)?;
    }
    match packing {
        Packing::Lines => reader.read_lines(&file, buffer)?,
        Packing::Zstd => reader.read_zstd(&file, buffer)?,
        Packing::Document => reader.read_document(&file, buffer)?,
    }
    reader.parser.finish(&mut reader.events);
    let mut last = reader.batch();
    (last.state.size, last.state.stamp) = (found.size, Some(found.stamp));
    last.finished = Some(std::mem::take(&mut reader.skipped));
    reader.send(last)
}

struct Reader<'a> {
    found: &'a Found,
    sink: Sink<'a>,
    /// Keys the fingerprint to this database, this file and this parser.
    seed: Key,
    parser: Box<dyn Parser>,
    edges: Edges,
    state: FileState,
    events: Events,
    bytes_read: u64,
    skipped: Skipped,
}

impl<'a> Reader<'a> {
    fn new(found: &'a Found, hasher: ContentHasher, sink: Sink<'a>) -> Self {
        Self {
            found,
            sink,
            seed: found.identity.with(hasher.0.to_le_bytes()),
            parser: clients::parser(&found.path, hasher),
            edges: Edges::default(),
            state: FileState::default(),
            events: Events::default(),
            bytes_read: 0,
            skipped: Skipped::default(),
        }
    }

    /// Moves on to `state`, if the file still holds what was read then.
    fn resume(&mut self, file: &File, state: FileState, hasher: ContentHasher) -> io::Result<()> {
        let edges = Edges::read(file, state.byte_offset)?;
        if edges.fingerprint(self.seed) == state.fingerprint
            && let Some(parser) =
                clients::resumed_parser(&self.found.path, hasher, &state.parser_state)
        {
            (self.parser, self.edges, self.state) = (parser, edges, state);
        }
        Ok(())
    }

    fn read_lines(&mut self, file: &File, buffer: &mut Vec<u8>) -> Result<(), CutShort> {
        let mut chunks = Chunks::new(file, self.state.byte_offset..self.found.size, buffer)?;
        while let Some(chunk) = chunks.next()? {
            self.send_if_full()?;
            match chunk {
                Chunk::Lines(lines) => self.lines(lines),
                Chunk::Unfinished(line) => self.unfinished(line),
                Chunk::TooLong(length) => self.too_long(file, length)?,
            }
        }
        Ok(())
    }

    /// Streams it: conversation text is never unpacked to disk.
    fn read_zstd(&mut self, file: &File, line: &mut Vec<u8>) -> Result<(), CutShort> {
        let mut text = BufReader::new(zstd::Decoder::new(file)?);
        loop {
            line.clear();
            match (&mut text).take(MAX_LINE_BYTES + 1).read_until(b'\n', line) {
                Ok(0) => break,
                Ok(length) if length as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n") => {
                    self.count_line(Err(Unreadable::TooLong));
                    text.skip_until(b'\n')?;
                }
                Ok(_) => self.line(line),
                // What came before the damage counts.
                Err(error) => return self.send_so_far().and(Err(error.into())),
            }
            self.send_if_full()?;
        }
        self.pass_whole_file();
        Ok(())
    }

    fn read_document(&mut self, file: &File, text: &mut Vec<u8>) -> io::Result<()> {
        text.clear();
        if file.take(MAX_LINE_BYTES + 1).read_to_end(text)? as u64 > MAX_LINE_BYTES {
            self.count_line(Err(Unreadable::TooLong));
        } else if self.parse(text).is_ok() {
            self.count_line(Ok(()));
        } else {
            text.split_inclusive(|&byte| byte == b'\n')
                .for_each(|line| self.line(line));
        }
        self.pass_whole_file();
        Ok(())
    }

    fn pass_whole_file(&mut self) {
        (self.state.byte_offset, self.bytes_read) = (self.found.size, self.found.size);
    }

    fn send_if_full(&mut self) -> Result<(), CutShort> {
        if self.events.rows() >= BATCH_ROWS {
            self.send_so_far()?;
        }
        Ok(())
    }

    fn send_so_far(&mut self) -> Result<(), CutShort> {
        let batch = self.batch();
        self.send(batch)
    }

    fn send(&mut self, batch: Batch) -> Result<(), CutShort> {
        (self.sink)(Message::Batch(Box::new(batch))).map_err(|Stopped| CutShort::Stopped)
    }

    fn line(&mut self, line: &[u8]) {
        let parsed = self.parse(line);
        self.count_line(parsed);
    }

    fn count_line(&mut self, parsed: Result<(), Unreadable>) {
        self.state.lines += 1;
        if let Err(cause) = parsed {
            self.skip(cause);
        }
    }

    fn lines(&mut self, lines: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines) {
            self.line(&lines[start..end]);
            start = end + 1;
        }
        self.bytes_read += lines.len() as u64;
        self.advance(lines);
    }

    /// It counts if it is whole already. If not, the next sync finds it finished.
    fn unfinished(&mut self, line: &[u8]) {
        self.bytes_read += line.len() as u64;
        let content = without_padding(line);
        let may_be_growing =
            || content.starts_with(b"{") && Unreadable::saved_wrongly(content).is_none();
        match self.parse(line) {
            Ok(()) if !content.is_empty() => self.advance(line),
            // It is the whole file, which would pass for empty. Any change reads it from the start.
            Err(cause) if self.state.byte_offset == 0 && !may_be_growing() => {
                self.count_line(Err(cause))
            }
            _ => {}
        }
    }

    fn too_long(&mut self, file: &File, length: u64) -> io::Result<()> {
        self.count_line(Err(Unreadable::TooLong));
        self.bytes_read += length;
        self.state.byte_offset += length;
        self.edges = Edges::read(file, self.state.byte_offset)?;
        Ok(())
    }

    fn parse(&mut self, line: &[u8]) -> Result<(), Unreadable> {
        match without_padding(line) {
            [] => Ok(()),
            line => (self.parser.read_line(line, &mut self.events))
                .map_err(|cause| Unreadable::saved_wrongly(line).unwrap_or(cause)),
        }
    }

    fn advance(&mut self, bytes: &[u8]) {
        self.state.byte_offset += bytes.len() as u64;
        self.edges.extend(bytes);
    }

    fn skip(&mut self, cause: Unreadable) {
        let line = self.state.lines;
        self.state.lines_skipped += 1;
        self.skipped.lines += 1;
        for first in [&mut self.state.first_skipped, &mut self.skipped.first] {
            first.get_or_insert_with(|| format!("line {line}: {cause}"));
        }
    }

    fn batch(&mut self) -> Batch {
        Batch {
            path: self.found.path.to_string_lossy().into_owned(),
            events: std::mem::take(&mut self.events),
            state: FileState {
                mtime: self.found.mtime,
                size: self.state.byte_offset,
                stamp: None,
                unread_replies: self.parser.unread_replies(),
                fingerprint: self.edges.fingerprint(self.seed),
                parser_state: self.parser.state(),
                ..self.state.clone()
            },
            bytes_read: std::mem::take(&mut self.bytes_read),
            finished: None,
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
