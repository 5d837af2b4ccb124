//! Tells an append from a rewrite without reading the file again: by the first and the last
//! bytes of what was read before.

use crate::model::Key;
use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

const HEAD_BYTES: usize = 1024;
const TAIL_BYTES: usize = 4096;

#[derive(Default)]
pub struct Edges {
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl Edges {
    /// The edges of the file's first `length` bytes. Leaves the file at that offset.
    pub fn read(mut file: &File, length: u64) -> io::Result<Self> {
        let mut part = |start: u64, end: u64| {
            let mut bytes = Vec::with_capacity((end - start) as usize);
            file.seek(SeekFrom::Start(start))?;
            file.take(end - start).read_to_end(&mut bytes)?;
            io::Result::Ok(bytes)
        };
        Ok(Self {
            head: part(0, length.min(HEAD_BYTES as u64))?,
            tail: part(length.saturating_sub(TAIL_BYTES as u64), length)?,
        })
    }

    /// Takes in the next bytes read.
    pub fn extend(&mut self, bytes: &[u8]) {
        let room = HEAD_BYTES - self.head.len();
        self.head.extend(&bytes[..bytes.len().min(room)]);
        self.tail
            .extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    pub fn fingerprint(&self, seed: Key) -> Key {
        seed.with(&self.head).with(&self.tail)
    }
}
