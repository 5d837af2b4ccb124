//! Tells whose store a file is, from its start.

use super::{
    ALL, Client, Unreadable,
    parse::json::{Json, Parsed},
};
use crate::text;
use compact_str::CompactString;
use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// The first is nearly always enough.
const HEAD_BYTES: [u64; 2] = [4 << 10, 1 << 20];
/// In a client's own folder, fewer strange records than this are taken for new kinds of its own.
const MIN_STRANGE_RECORDS: usize = 5;
/// A store's first lines may be ones that tell nothing.
const MAX_RECORDS: usize = 50;

/// The start of a file, or of one of its first JSON objects.
pub struct Head<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
    /// The object's keys, and as `message.KEY` those of its `message`.
    keys: Vec<CompactString>,
    /// The value of its `type`.
    pub kind: Option<String>,
}

impl Head<'_> {
    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|own| own == key)
    }

    fn read_keys(&mut self, json: &mut Json, prefix: &str) -> Parsed<()> {
        let mut key = json.first_key()?;
        while let Some(name) = key {
            let name = CompactString::from_iter([prefix, &String::from_utf8_lossy(&name)]);
            self.keys.push(name.clone());
            match &*name {
                "type" => self.kind = json.str()?.map(Into::into),
                "message" => self.read_keys(json, "message.")?,
                _ => json.skip()?,
            }
            key = json.next_key()?;
        }
        Ok(())
    }
}

/// `expected` is the client whose folder it is in. `Err(None)` for a file in which nothing is complete yet.
pub fn detect(
    path: &Path,
    file: &File,
    expected: Option<&'static dyn Client>,
) -> io::Result<Result<&'static dyn Client, Option<Unreadable>>> {
    let mut source: Box<dyn Read> =
        match path.extension().is_some_and(|extension| extension == "zst") {
            true => Box::new(zstd::Decoder::new(file)?),
            false => Box::new(file),
        };
    let mut bytes = Vec::with_capacity(HEAD_BYTES[0] as usize);
    for length in HEAD_BYTES {
        let read = (&mut source).take(length).read_to_end(&mut bytes);
        let clients = || {
            expected
                .into_iter()
                .chain(ALL)
                .filter(|client| client.is_store(path))
        };
        if let Some(client) =
            heads(path, &bytes).find_map(|head| clients().find(|client| client.recognises(&head)))
        {
            return Ok(Ok(client));
        }
        read?;
    }
    let is_strange = heads(path, &bytes)
        .filter(|head| !head.keys.is_empty())
        .count()
        >= MIN_STRANGE_RECORDS;
    let has_whole_line =
        bytes.trim_ascii_start().contains(&b'\n') || Json::object(&bytes, Json::skip).is_ok();
    let cause = || {
        Unreadable::saved_wrongly(&bytes).or(has_whole_line.then_some(Unreadable::UnknownFormat))
    };
    Ok(expected.filter(|_| !is_strange).ok_or_else(cause))
}

fn heads<'a>(path: &'a Path, bytes: &'a [u8]) -> impl Iterator<Item = Head<'a>> {
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', bytes).map(|end| end + 1));
    starts.take(MAX_RECORDS).map(move |start| {
        let rest = text::without_bom(&bytes[start..]);
        let rest = &rest[rest.iter().take_while(|&&byte| byte == 0).count()..];
        let mut head = Head {
            path,
            bytes: rest,
            keys: Vec::new(),
            kind: None,
        };
        // The keys before any damage, or before the cut, still tell.
        _ = head.read_keys(&mut Json::new(rest), "");
        head
    })
}
