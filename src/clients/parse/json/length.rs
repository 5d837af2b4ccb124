//! The lengths of values in characters, however the file spaces or escapes them.

use super::{Json, MAX_DEPTH, Parsed, Text, Unreadable, plain::Plain};
use crate::model::size;
use jiter::Peek;

impl<'a> Json<'a> {
    /// The next value and its characters, if it is a string.
    pub fn sized_text(&mut self) -> Parsed<Option<(Text<'a>, u64)>> {
        let (chars, value) = self.spanned(|json| match json.measure_plain() {
            Some((chars, _)) => Ok(Some(chars)),
            None if json.peek()? == Peek::String => {
                json.parse(|jiter| Ok(Some(size::chars(jiter.known_str()?))))
            }
            None => json.skip().map(|()| None),
        })?;
        Ok(Text::from_value(value).zip(chars))
    }

    /// Consumes a plain string, if one comes next, and gives its characters and escapes.
    fn measure_plain(&mut self) -> Option<(u64, u64)> {
        let plain = Plain::at_start_of(self.rest)?;
        let chars = plain.chars()?;
        self.rest = &self.rest[plain.bytes.len() + 2..];
        Some((chars, plain.escapes))
    }

    /// The next value's length when written with `", "`, `": "` and the fewest escapes.
    pub fn written_chars(&mut self) -> Parsed<u64> {
        self.written_chars_within(MAX_DEPTH)
    }

    /// As `written_chars`, also showing `visit` each field of an object with its value's bytes.
    pub fn written_chars_visiting<K>(
        &mut self,
        classify: impl Fn(&[u8]) -> K,
        visit: impl FnMut(K, &'a [u8]),
    ) -> Parsed<u64> {
        match self.peek()? {
            Peek::Object => self.object_chars(MAX_DEPTH, classify, visit),
            _ => self.written_chars(),
        }
    }

    fn written_chars_within(&mut self, depth: usize) -> Parsed<u64> {
        let depth = depth.checked_sub(1).ok_or(Unreadable::TooDeep)?;
        match self.peek()? {
            Peek::String => match self.measure_plain() {
                Some((chars, escapes)) => Ok(chars + escapes + 2),
                None => self.parse(|jiter| Ok(quoted_chars(jiter.known_str()?.as_bytes()))),
            },
            Peek::Object => self.object_chars(depth, |_| (), |(), _| ()),
            Peek::Array => {
                let mut chars = 0;
                self.each_item(|json| {
                    chars += json.written_chars_within(depth)? + 2;
                    Ok(())
                })?;
                Ok(chars.max(2))
            }
            _ => Ok(self.raw()?.len() as u64),
        }
    }

    fn object_chars<K>(
        &mut self,
        depth: usize,
        classify: impl Fn(&[u8]) -> K,
        mut visit: impl FnMut(K, &'a [u8]),
    ) -> Parsed<u64> {
        let mut chars = 0;
        let mut key = self.first_key()?;
        while let Some(name) = key {
            let (class, name_chars) = (classify(&name), quoted_chars(&name));
            let (value_chars, value) = self.spanned(|json| json.written_chars_within(depth))?;
            visit(class, value);
            // ": " and either ", " or, for one field, the braces.
            chars += name_chars + value_chars + 4;
            key = self.next_key()?;
        }
        Ok(chars.max(2))
    }

    /// The characters of all strings in the next value, at any depth.
    pub fn string_chars(&mut self) -> Parsed<u64> {
        self.string_chars_within(MAX_DEPTH)
    }

    fn string_chars_within(&mut self, depth: usize) -> Parsed<u64> {
        let depth = depth.checked_sub(1).ok_or(Unreadable::TooDeep)?;
        let mut chars = 0;
        let add = |json: &mut Self| json.string_chars_within(depth).map(|n| chars += n);
        match self.peek()? {
            Peek::Array => self.each_item(add)?,
            Peek::Object => self.each_value(add)?,
            _ => chars = self.sized_text()?.map_or(0, |(_, chars)| chars),
        }
        Ok(chars)
    }
}

fn quoted_chars(text: &[u8]) -> u64 {
    let width = |byte: u8| {
        let is_short_escape = matches!(byte, b'"' | b'\\' | 0x08..=0x0A | 0x0C | 0x0D);
        let starts_char = byte & 0xC0 != 0x80;
        u8::from(starts_char)
            + u8::from(is_short_escape)
            + 5 * u8::from(byte < 0x20 && !is_short_escape)
    };
    // Summing bytes within short runs lets the compiler use vector instructions.
    let run = |run: &[u8]| u64::from(run.iter().map(|&byte| width(byte)).sum::<u8>());
    text.chunks(32).map(run).sum::<u64>() + 2
}

#[cfg(test)]
mod tests {
    use super::{super::read_mending, *};

    fn written(json: &[u8]) -> Parsed<u64> {
        read_mending(json, |json| Json::new(json).written_chars())
    }

    #[test]
    fn length_ignores_spacing_and_escaping() {
        assert_eq!(written(br#"{"command":"ls"}"#), Ok(17));
        assert_eq!(written(br#" { "comm\u0061nd" : "\/s" } "#), Ok(17));
        assert_eq!(written(br#"[1,[],{},null,"\n\u0001\"\u00e9"]"#), Ok(32));
    }

    #[test]
    fn invalid_text_is_one_character() {
        assert_eq!(written(br#""\ud83d\ude00\ud83d\\ud83d""#), Ok(11));
        assert_eq!(written(b"\"a\xffb\""), Ok(5));
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert_eq!(written(&[b'['; 100_000]), Err(Unreadable::TooDeep));
        let strings = Json::new(&[b'['; 100_000]).string_chars();
        assert_eq!(strings, Err(Unreadable::TooDeep));
        let passed_over = Json::new(&[b'['; 100_000]).skip();
        assert_eq!(passed_over, Err(Unreadable::TooDeep));
    }
}
