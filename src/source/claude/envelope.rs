//! The run of fields that nearly every line of a file repeats, from `userType` on.
//!
//! It is a third of all keys. Comparing its bytes with the last line's is far quicker than parsing
//! them again, and as exact.

use crate::source::json::{Json, Parsed, Text};
use std::ops::Range;

#[derive(Default)]
pub struct Envelope {
    /// Valid JSON from the first field's value to the last one's closing quote, or nothing.
    json: Vec<u8>,
    cwd: Option<Range<usize>>,
    session: Option<Range<usize>>,
}

impl Envelope {
    /// Consumes the value of `userType` and the run after it. Returns its `cwd` and `sessionId`.
    pub fn read<'a>(&mut self, json: &mut Json<'a>) -> Parsed<[Option<Text<'a>>; 2]> {
        let rest = json.rest();
        if self.json.is_empty() || !rest.starts_with(&self.json) {
            *self = Self::learn(rest)?;
        }
        match self.json.len() {
            0 => json.skip()?,
            length => *json = Json::new(&rest[length..]),
        }
        Ok([&self.cwd, &self.session].map(|span| Text::from_value(&rest[span.clone()?])))
    }

    fn learn(rest: &[u8]) -> Parsed<Self> {
        let (mut json, mut envelope) = (Json::new(rest), Self::default());
        let mut end = 0;
        let mut field: Option<&mut Option<Range<usize>>> = None;
        loop {
            let value = json.raw()?;
            if Text::from_value(value).is_none() {
                break;
            }
            end = rest.len() - json.rest().len();
            if let Some(field) = field {
                *field = Some(end - value.len()..end);
            }
            field = match json.next_key()? {
                Some("cwd") => Some(&mut envelope.cwd),
                Some("sessionId") => Some(&mut envelope.session),
                Some("entrypoint" | "version" | "gitBranch" | "slug") => None,
                _ => break,
            };
        }
        envelope.json = rest[..end].to_vec();
        Ok(envelope)
    }
}
