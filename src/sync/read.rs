//! Reads what is new in one file, and sends it to the writer in batches.

use super::{
    chunks::{Chunk, Chunks, MAX_LINE_BYTES},
    discover::{self, Found},
    edges::Edges,
    turns::Stopped,
};
use crate::{
    db::file_state::FileState,
    model::{Events, Key},
    source::{self, ContentHasher, Packing, Parser, Unreadable},
    text,
};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, ErrorKind, Read},
};

/// Keeps memory flat however long a file is.
const BATCH_ROWS: usize = 1024;
/// How many of a note's items take the memory of a row.
const LISTED_PER_ROW: usize = 8;

pub struct Job {
    pub file: Found,
    /// Where the last sync stopped, if the file may only have grown since.
    pub resume: Option<Box<FileState>>,
}

pub enum Message {
    Batch(Box<Batch>),
    Unreadable(String),
}

impl Message {
    /// Its size, in rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Batch(batch) => {
                let listed: usize = batch
                    .events
                    .notes
                    .as_slice()
                    .iter()
                    .map(|note| note.items.len())
                    .sum();
                batch.events.rows() + listed / LISTED_PER_ROW + 2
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
    first: Option<String>,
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

impl Job {
    pub fn expected_bytes(&self) -> u64 {
        self.file.size - self.resume.as_ref().map_or(0, |state| state.byte_offset)
    }

    pub fn run(
        self,
        hasher: ContentHasher,
        buffer: &mut Vec<u8>,
        hand_in: &mut dyn FnMut(Message) -> Result<(), Stopped>,
    ) -> Result<(), Stopped> {
        let send = |batch| {
            hand_in(Message::Batch(Box::new(batch))).map_err(|_| ErrorKind::BrokenPipe.into())
        };
        match read_file(
            &self.file,
            self.resume.map(|state| *state),
            hasher,
            buffer,
            send,
        )
        .err()
        {
            Some(error) if error.kind() == ErrorKind::BrokenPipe => Err(Stopped),
            error => error
                .and_then(|error| discover::problem(&self.file.path, &error))
                .map_or(Ok(()), |warning| hand_in(Message::Unreadable(warning))),
        }
    }
}

fn read_file(
    found: &Found,
    resume: Option<FileState>,
    hasher: ContentHasher,
    buffer: &mut Vec<u8>,
    mut send: impl FnMut(Batch) -> io::Result<()>,
) -> io::Result<()> {
    let file = File::open(&found.path)?;
    let packing = source::packing(&found.path).unwrap_or(Packing::Lines);
    let resume = resume.filter(|_| packing == Packing::Lines);
    let mut reader = Reader::start(found, &file, resume, hasher)?;
    match packing {
        Packing::Lines => reader.read_lines(&file, buffer, &mut send)?,
        Packing::Zstd => reader.read_zstd(&file, buffer, &mut send)?,
        Packing::Document => reader.read_document(&file, buffer)?,
    }
    reader.parser.finish(&mut reader.events);
    let mut last = reader.batch();
    (last.state.size, last.state.stamp) = (found.size, Some(found.stamp));
    last.finished = Some(reader.skipped);
    send(last)
}

struct Reader<'a> {
    found: &'a Found,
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
    /// Goes on from `resume` if the file still holds what was read then, and otherwise starts over.
    fn start(
        found: &'a Found,
        file: &File,
        resume: Option<FileState>,
        hasher: ContentHasher,
    ) -> io::Result<Self> {
        let mut reader = Self {
            found,
            seed: found.identity.with(hasher.0.to_le_bytes()),
            parser: source::parser(&found.path, hasher),
            edges: Edges::default(),
            state: FileState::default(),
            events: Events::default(),
            bytes_read: 0,
            skipped: Skipped::default(),
        };
        if let Some(state) = resume {
            let edges = Edges::read(file, state.byte_offset)?;
            if edges.fingerprint(reader.seed) == state.fingerprint
                && let Some(resumed) =
                    source::resumed_parser(&found.path, hasher, &state.parser_state)
            {
                (reader.parser, reader.edges, reader.state) = (resumed, edges, state);
            }
        }
        Ok(reader)
    }

    fn read_lines(
        &mut self,
        file: &File,
        buffer: &mut Vec<u8>,
        send: &mut impl FnMut(Batch) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut chunks = Chunks::new(file, self.state.byte_offset..self.found.size, buffer)?;
        while let Some(chunk) = chunks.next()? {
            self.send_if_full(send)?;
            match chunk {
                Chunk::Lines(lines) => self.lines(lines),
                Chunk::Unfinished(line) => self.unfinished(line),
                Chunk::TooLong(length) => self.too_long(file, length)?,
            }
        }
        Ok(())
    }

    /// Streams it: conversation text is never unpacked to disk.
    fn read_zstd(
        &mut self,
        file: &File,
        line: &mut Vec<u8>,
        send: &mut impl FnMut(Batch) -> io::Result<()>,
    ) -> io::Result<()> {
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
                Err(error) => return send(self.batch()).and(Err(error)),
            }
            self.send_if_full(send)?;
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

    fn send_if_full(&mut self, send: &mut impl FnMut(Batch) -> io::Result<()>) -> io::Result<()> {
        if self.events.rows() >= BATCH_ROWS {
            send(self.batch())?;
        }
        Ok(())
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
