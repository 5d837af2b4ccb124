//! A tool's result, reduced to its size and to what its wording gives away.

use super::{
    error_kind,
    json::{Json, Parsed, Text, each_field},
};
use crate::{
    clients::ContentHasher,
    model::{CallResult, Outcome},
    time::Time,
};
use jiter::Peek;

#[derive(Default)]
pub struct Content<'a> {
    pub chars: u64,
    pub images: u64,
    pub json: &'a [u8],
    pub flags: ResultFlags,
    /// Its first text, which says what kind an error is.
    pub first_text: Option<Text<'a>>,
}

/// What a client's own words in a result say about it.
#[derive(Clone, Copy, Default)]
pub struct ResultFlags {
    pub denial: bool,
    pub failure: bool,
    pub oversized: bool,
}

impl ResultFlags {
    pub fn outcome(self) -> Outcome {
        match (self.denial, self.failure) {
            (true, _) => Outcome::Denied,
            (false, true) => Outcome::Error,
            (false, false) => Outcome::Ok,
        }
    }
}

impl<'a> Content<'a> {
    /// Reads a string, a block or a list of blocks. `flags` is shown each text.
    pub fn read(json: &mut Json<'a>, flags: impl Fn(Text) -> ResultFlags + Copy) -> Parsed<Self> {
        let mut content = Self::default();
        let ((), json) = json.spanned(|json| match json.peek()? {
            Peek::Null | Peek::String => Self::read_text(json, flags).map(|text| content = text),
            Peek::Array => json.each_item(|json| content.add_block(json, flags)),
            _ => content.add_block(json, flags),
        })?;
        Ok(Self { json, ..content })
    }

    fn read_text(json: &mut Json<'a>, flags: impl Fn(Text) -> ResultFlags) -> Parsed<Self> {
        let of_text = |(text, chars)| Self {
            chars,
            flags: flags(text),
            first_text: Some(text),
            ..Self::default()
        };
        Ok(json.sized_text()?.map(of_text).unwrap_or_default())
    }

    fn add_block(
        &mut self,
        json: &mut Json<'a>,
        flags: impl Fn(Text) -> ResultFlags + Copy,
    ) -> Parsed<()> {
        let mut as_text = Self::default();
        let (kind, block) = json.spanned(|json| {
            let mut kind = None;
            each_field!(json {
                "type" => kind = json.text()?,
                "text" => as_text = Self::read_text(json, flags)?,
            });
            Ok(kind)
        })?;
        match kind.map(Text::get).as_deref() {
            Some("text" | "input_text") => {
                self.chars += as_text.chars;
                self.first_text = self.first_text.or(as_text.first_text);
                self.flags.denial |= as_text.flags.denial;
                self.flags.failure |= as_text.flags.failure;
                self.flags.oversized |= as_text.flags.oversized;
            }
            Some("image" | "input_image") => self.images += 1,
            _ => self.chars += Json::new(block).written_chars()?,
        }
        Ok(())
    }

    pub fn result(&self, outcome: Outcome, hasher: ContentHasher, at: Option<Time>) -> CallResult {
        let error = self.first_text.filter(|_| outcome == Outcome::Error);
        CallResult {
            chars: self.chars,
            images: self.images,
            hash: hasher.hash(self.json),
            outcome,
            error_kind: error
                .and_then(|text| error_kind::of(&text.opening(error_kind::OPENING_BYTES))),
            oversized: self.flags.oversized,
            at,
            duration_ms: None,
        }
    }
}
