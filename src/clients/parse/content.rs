//! A tool's result, reduced to its size and to what its wording gives away.

use super::json::{Json, Parsed, Text, each_field};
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
    pub signs: Signs,
}

/// What a client's own words in a result say about it.
#[derive(Clone, Copy, Default)]
pub struct Signs {
    pub denial: bool,
    pub failure: bool,
    pub oversized: bool,
}

impl Signs {
    pub fn outcome(self) -> Outcome {
        match (self.denial, self.failure) {
            (true, _) => Outcome::Denied,
            (false, true) => Outcome::Error,
            (false, false) => Outcome::Ok,
        }
    }
}

impl<'a> Content<'a> {
    /// Reads a string, a block or a list of blocks. `signs` is shown each text.
    pub fn read(json: &mut Json<'a>, signs: impl Fn(Text) -> Signs + Copy) -> Parsed<Self> {
        let mut content = Self::default();
        let ((), json) = json.spanned(|json| match json.peek()? {
            Peek::Null | Peek::String => Self::read_text(json, signs).map(|text| content = text),
            Peek::Array => json.each_item(|json| content.add_block(json, signs)),
            _ => content.add_block(json, signs),
        })?;
        Ok(Self { json, ..content })
    }

    fn read_text(json: &mut Json, signs: impl Fn(Text) -> Signs) -> Parsed<Self> {
        let of_text = |(text, chars)| Self {
            chars,
            signs: signs(text),
            ..Self::default()
        };
        Ok(json.sized_text()?.map(of_text).unwrap_or_default())
    }

    fn add_block(
        &mut self,
        json: &mut Json<'a>,
        signs: impl Fn(Text) -> Signs + Copy,
    ) -> Parsed<()> {
        let mut as_text = Self::default();
        let (kind, block) = json.spanned(|json| {
            let mut kind = None;
            each_field!(json {
                "type" => kind = json.text()?,
                "text" => as_text = Self::read_text(json, signs)?,
            });
            Ok(kind)
        })?;
        match kind.map(Text::get).as_deref() {
            Some("text" | "input_text") => {
                self.chars += as_text.chars;
                self.signs.denial |= as_text.signs.denial;
                self.signs.failure |= as_text.signs.failure;
                self.signs.oversized |= as_text.signs.oversized;
            }
            Some("image" | "input_image") => self.images += 1,
            _ => self.chars += Json::new(block).written_chars()?,
        }
        Ok(())
    }

    /// The result, with the outcome that its wording suggests.
    pub fn result(&self, hasher: ContentHasher, at: Option<Time>) -> CallResult {
        CallResult {
            chars: self.chars,
            images: self.images,
            hash: hasher.hash(self.json),
            outcome: self.signs.outcome(),
            oversized: self.signs.oversized,
            at,
        }
    }
}
