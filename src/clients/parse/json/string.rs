//! A string of a line, decoded only on demand.

use super::{Json, read_mending};
use jiter::Jiter;
use std::borrow::Cow;

/// A JSON string as it stands in the line, quotes included. Most are only compared, not decoded.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    /// From the bytes of a value that has been read already.
    pub fn from_value(value: &'a [u8]) -> Option<Self> {
        value.starts_with(b"\"").then_some(Self(value))
    }

    pub fn get(self) -> Cow<'a, str> {
        self.opening(self.escaped().len())
    }

    /// The characters that are written within its first `bytes`.
    pub fn opening(self, bytes: usize) -> Cow<'a, str> {
        let unclosed = &self.0[..=bytes.min(self.escaped().len())];
        if memchr::memchr(b'\\', unclosed).is_none()
            && let Ok(plain) = simdutf8::basic::from_utf8(&unclosed[1..])
        {
            return Cow::Borrowed(plain);
        }
        let decode = |json: &[u8]| {
            let mut jiter = Jiter::new(json).with_allow_partial_strings();
            Ok(jiter.next_str()?.to_owned())
        };
        let is_whole = bytes >= self.escaped().len();
        let json = if is_whole { self.0 } else { unclosed };
        Cow::Owned(read_mending(json, decode).unwrap_or_default())
    }

    pub fn owned(self) -> String {
        self.get().into_owned()
    }

    pub fn chars(self) -> u64 {
        let sized = read_mending(self.0, |json| {
            Ok(Json::new(json).sized_text()?.map(|(_, chars)| chars))
        });
        sized.ok().flatten().unwrap_or_default()
    }

    #[inline]
    pub fn is(self, text: &str) -> bool {
        if self.escaped() == text.as_bytes() && memchr::memchr(b'\\', self.0).is_none() {
            return true;
        }
        // Only an escape, or a byte that is not ASCII, can decode to something else.
        let mut pairs = self.escaped().iter().zip(text.bytes());
        match pairs.find(|&(&own, other)| own != other || own == b'\\') {
            Some((&own, _)) if own != b'\\' && own.is_ascii() => false,
            None => self.escaped().len() == text.len(),
            Some(_) => self.get() == text,
        }
    }

    /// False only if it starts with none of these, spaces before them aside. Nothing is decoded.
    pub fn may_start_with_any<'s>(self, mut starts: impl Iterator<Item = &'s &'s str>) -> bool {
        let own = self.escaped().trim_ascii_start().iter();
        let plain = own.take_while(|&&byte| byte != b'\\' && byte.is_ascii());
        starts.any(|start| {
            plain
                .clone()
                .zip(start.bytes())
                .all(|(&own, other)| own == other)
        })
    }

    /// The bytes between the quotes, escapes and all.
    pub fn escaped(self) -> &'a [u8] {
        &self.0[1..self.0.len() - 1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_what_it_decodes_to() {
        for json in [&br#""a\ufffd""#[..], br#""a\ud83d""#, b"\"a\xff\""] {
            assert!(Text(json).is("a\u{fffd}") && !Text(json).is("a"));
        }
    }

    #[test]
    fn an_opening_may_end_inside_a_character_or_an_escape() {
        let text = Text(r#""ab\né\u00e9😀\ud83d\ude00\\z""#.as_bytes());
        for bytes in 2..40 {
            let opening = text.opening(bytes);
            let whole = opening.trim_end_matches('\u{fffd}');
            assert!(
                whole.starts_with("ab") && text.get().starts_with(whole),
                "{bytes}"
            );
        }
    }
}
