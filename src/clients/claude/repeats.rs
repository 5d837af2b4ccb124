//! What a line repeats from the one before. Comparing those bytes is far quicker than parsing them
//! again, and as exact.

use super::billing::Billing;
use crate::clients::parse::json::{Json, Parsed, Text};
use std::ops::Range;

#[derive(Default)]
pub struct Repeats {
    pub envelope: Envelope,
    /// Every line of a response has its `usage`.
    usage_json: Vec<u8>,
    usage: Billing,
}

impl Repeats {
    pub fn usage(&mut self, json: &mut Json) -> Parsed<Option<Billing>> {
        if json.skip_known(&self.usage_json) {
            return Ok(Some(self.usage.clone()));
        }
        let (billing, bytes) = json.spanned(Billing::read)?;
        if let Some(billing) = &billing {
            bytes.clone_into(&mut self.usage_json);
            self.usage.clone_from(billing);
        }
        Ok(billing)
    }
}

/// The run of fields from `userType` on, which is a third of all keys.
#[derive(Default)]
pub struct Envelope {
    /// Valid JSON from the first field's value to the last one's closing quote, or nothing.
    json: Vec<u8>,
    cwd: Option<Range<usize>>,
    session: Option<Range<usize>>,
    entrypoint: Option<Range<usize>>,
}

impl Envelope {
    /// Consumes the value of `userType` and the run after it. Returns its `cwd`, `sessionId` and `entrypoint`.
    pub fn read<'a>(&mut self, json: &mut Json<'a>) -> Parsed<[Option<Text<'a>>; 3]> {
        let rest = json.rest();
        if !json.skip_known(&self.json) {
            *self = Self::learn(rest)?;
            if !json.skip_known(&self.json) {
                json.skip()?;
            }
        }
        Ok([&self.cwd, &self.session, &self.entrypoint]
            .map(|span| Text::from_value(&rest[span.clone()?])))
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
            field = match json.next_key()?.as_deref() {
                Some(b"cwd") => Some(&mut envelope.cwd),
                Some(b"sessionId") => Some(&mut envelope.session),
                Some(b"entrypoint") => Some(&mut envelope.entrypoint),
                Some(b"version" | b"gitBranch" | b"slug") => None,
                _ => break,
            };
        }
        envelope.json = rest[..end].to_vec();
        Ok(envelope)
    }
}
