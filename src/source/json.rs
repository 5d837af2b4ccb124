//! One pass over a JSON line, without building a tree.
//!
//! A value of an unexpected type is passed over and reads as absent: formats change, and one odd
//! field must not cost the record.

use crate::{model::size, text};
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use std::{borrow::Cow, cell::Cell};

/// The same as jiter's own limit, which applies to the values that are passed over.
const MAX_DEPTH: usize = 200;

const KEPT_TAPE_BYTES: usize = 256 * 1024;

thread_local! {
    /// Where jiter decodes strings. It is kept from line to line, since growing it is slow.
    static TAPE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Why a line was skipped.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Unreadable {
    #[strum(to_string = "not a JSON object")]
    NotJson,
    #[strum(to_string = "nested deeper than 200 levels")]
    TooDeep,
    #[strum(to_string = "longer than 256 MiB")]
    TooLong,
    #[strum(to_string = "saved as UTF-16, not UTF-8")]
    Utf16,
    #[strum(to_string = "lines end in CR, not LF")]
    CarriageReturns,
}

impl Unreadable {
    /// What shows in a line that failed, if it comes of how its file was saved.
    pub fn saved_wrongly(line: &[u8]) -> Option<Self> {
        match line {
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'{', 0, b'"', 0, ..] => Some(Self::Utf16),
            _ => memchr::memmem::find(line, b"}\r{").map(|_| Self::CarriageReturns),
        }
    }
}

impl From<JiterError> for Unreadable {
    fn from(error: JiterError) -> Self {
        match error.error_type {
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => Self::TooDeep,
            _ => Self::NotJson,
        }
    }
}

pub type Parsed<T> = Result<T, Unreadable>;

/// Reads the fields of the next value, if it is an object. Each arm must consume its value.
macro_rules! each_field {
    ($json:ident { $($arms:tt)* }) => { each_field!($json { $($arms)* } else $json.skip()?) };
    ($json:ident { $($key:pat $(if $guard:expr)? => $read:expr,)* } else $other:expr) => {{
        let mut key = $json.first_key()?;
        while let Some(name) = key {
            match name {
                $($key $(if $guard)? => $read,)*
                _ => $other,
            }
            key = $json.next_key()?;
        }
    }};
}
pub(crate) use each_field;

/// Gives `line` to `read` and, if that fails on text that is not valid Unicode, a mended copy.
pub fn read_mending<T>(line: &[u8], mut read: impl FnMut(&[u8]) -> Parsed<T>) -> Parsed<T> {
    read(line).or_else(|error| {
        let mended = text::mend_json(&String::from_utf8_lossy(line)).into_bytes();
        if mended == line {
            Err(error)
        } else {
            read(&mended)
        }
    })
}

pub struct Json<'a> {
    jiter: Jiter<'a>,
    data: &'a [u8],
}

impl<'a> Json<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        let jiter = Jiter::new(data);
        Self { jiter, data }
    }

    /// What has not been read yet.
    pub fn rest(&self) -> &'a [u8] {
        &self.data[self.jiter.current_index()..]
    }

    /// Passes over `known`, which must be whole values, if that is what comes next.
    /// It must not be called within `spanned`.
    pub fn skip_known(&mut self, known: &[u8]) -> bool {
        let after = self
            .rest()
            .strip_prefix(known)
            .filter(|_| !known.is_empty());
        after.map(|after| self.go_to(after)).is_some()
    }

    fn go_to(&mut self, data: &'a [u8]) {
        let tape = std::mem::replace(&mut self.jiter, Jiter::new(&[])).into_tape();
        *self = Self {
            jiter: Jiter::with_tape(data, tape),
            data,
        };
    }

    /// Reads `line`, which must be one object and nothing more.
    pub fn object<T>(line: &'a [u8], read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let jiter = Jiter::with_tape(line, TAPE.take());
        let mut json = Self { jiter, data: line };
        if json.peek()? != Peek::Object {
            return Err(Unreadable::NotJson);
        }
        let value = read(&mut json)?;
        json.jiter.finish()?;
        let mut tape = json.jiter.into_tape();
        tape.clear();
        tape.shrink_to(KEPT_TAPE_BYTES);
        TAPE.set(tape);
        Ok(value)
    }

    #[inline]
    pub fn peek(&mut self) -> Parsed<Peek> {
        Ok(self.jiter.peek()?)
    }

    #[inline]
    pub fn first_key(&mut self) -> Parsed<Option<&str>> {
        if self.peek()? == Peek::Object {
            return Ok(self.jiter.known_object()?);
        }
        self.skip().map(|()| None)
    }

    #[inline]
    pub fn next_key(&mut self) -> Parsed<Option<&str>> {
        Ok(self.jiter.next_key()?)
    }

    #[inline]
    pub fn skip(&mut self) -> Parsed<()> {
        match self.peek()? {
            Peek::String => _ = self.jiter.known_bytes()?,
            other => self.jiter.known_skip(other)?,
        }
        Ok(())
    }

    /// As `skip`, for a field that is never used and holds whole files. Its strings, down to `depth`
    /// levels, are searched for their end instead of being stopped at each escape.
    /// It must not be called within `spanned`.
    pub fn skip_bulk(&mut self, depth: u8) -> Parsed<()> {
        match self.peek()? {
            Peek::String => {
                let text = &self.rest()[1..];
                let backslashes = |at: usize| {
                    text[..at]
                        .iter()
                        .rev()
                        .take_while(|&&byte| byte == b'\\')
                        .count()
                };
                let end = memchr::memchr_iter(b'"', text).find(|&at| backslashes(at) % 2 == 0);
                let has_no_control = |&end: &usize| {
                    text[..end]
                        .iter()
                        .fold(u8::MAX, |least, &byte| least.min(byte))
                        >= b' '
                };
                self.go_to(&text[end.filter(has_no_control).ok_or(Unreadable::NotJson)? + 1..]);
            }
            Peek::Object if depth > 0 => each_field!(self {} else self.skip_bulk(depth - 1)?),
            Peek::Array if depth > 0 => self.each_item(|json| json.skip_bulk(depth - 1))?,
            _ => self.skip()?,
        }
        Ok(())
    }

    /// Calls `read` for each item of the next value, if it is an array.
    pub fn each_item(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.peek()? != Peek::Array {
            return self.skip();
        }
        let mut item = self.jiter.known_array()?;
        while item.is_some() {
            read(self)?;
            item = self.jiter.array_step()?;
        }
        Ok(())
    }

    /// What `read` gives for the next value, with that value's bytes.
    #[inline]
    pub fn spanned<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<(T, &'a [u8])> {
        self.peek()?;
        let start = self.jiter.current_index();
        Ok((read(self)?, self.jiter.slice_to_current(start)))
    }

    /// The bytes of the next value.
    #[inline]
    pub fn raw(&mut self) -> Parsed<&'a [u8]> {
        Ok(self.spanned(Self::skip)?.1)
    }

    #[inline]
    pub fn text(&mut self) -> Parsed<Option<Text<'a>>> {
        self.raw().map(Text::from_value)
    }

    /// A string that is not empty.
    pub fn id(&mut self) -> Parsed<Option<Text<'a>>> {
        Ok(self.text()?.filter(|id| !id.escaped().is_empty()))
    }

    pub fn texts(&mut self) -> Parsed<Vec<Text<'a>>> {
        let mut texts = Vec::new();
        self.each_item(|json| json.text().map(|text| texts.extend(text)))?;
        Ok(texts)
    }

    /// The next value's characters if it is a string, valid until the next read.
    #[inline]
    pub fn str(&mut self) -> Parsed<Option<&str>> {
        if self.peek()? == Peek::String {
            return Ok(Some(self.jiter.known_str()?));
        }
        self.skip().map(|()| None)
    }

    pub fn is_true(&mut self) -> Parsed<bool> {
        let is_true = self.peek()? == Peek::True;
        self.skip().map(|()| is_true)
    }

    pub fn is_present(&mut self) -> Parsed<bool> {
        let is_present = self.peek()? != Peek::Null;
        self.skip().map(|()| is_present)
    }

    /// A count. It is capped at 32 bits, so that no sum of absurd ones can overflow.
    #[inline]
    pub fn count(&mut self) -> Parsed<Option<u64>> {
        let peek = self.peek()?;
        if !peek.is_num() {
            return self.skip().map(|()| None);
        }
        Ok(Some(u64::from(self.jiter.known_float(peek)? as u32)))
    }

    /// The next value's length when written with `", "`, `": "` and the fewest escapes.
    pub fn written_chars(&mut self) -> Parsed<u64> {
        self.written_chars_within(MAX_DEPTH)
    }

    /// As `written_chars`, also showing `visit` each field of an object with its value's bytes.
    pub fn written_chars_visiting<K>(
        &mut self,
        classify: impl Fn(&str) -> K,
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
            Peek::String => Ok(quoted_chars(self.jiter.known_str()?)),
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
        classify: impl Fn(&str) -> K,
        mut visit: impl FnMut(K, &'a [u8]),
    ) -> Parsed<u64> {
        let mut chars = 0;
        let mut key = self.first_key()?;
        while let Some(name) = key {
            let (class, name_chars) = (classify(name), quoted_chars(name));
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
        // Passing over the value first holds it to the depth limit.
        Self::new(self.raw()?).string_chars_unlimited()
    }

    fn string_chars_unlimited(&mut self) -> Parsed<u64> {
        let mut chars = 0;
        match self.peek()? {
            Peek::Array => {
                self.each_item(|json| json.string_chars_unlimited().map(|n| chars += n))?
            }
            Peek::Object => {
                let mut key = self.first_key()?;
                while key.is_some() {
                    chars += self.string_chars_unlimited()?;
                    key = self.next_key()?;
                }
            }
            _ => chars = self.str()?.map_or(0, size::chars),
        }
        Ok(chars)
    }
}

fn quoted_chars(text: &str) -> u64 {
    let width = |byte: u8| {
        let is_short_escape = matches!(byte, b'"' | b'\\' | 0x08..=0x0A | 0x0C | 0x0D);
        let starts_char = byte & 0xC0 != 0x80;
        u8::from(starts_char)
            + u8::from(is_short_escape)
            + 5 * u8::from(byte < 0x20 && !is_short_escape)
    };
    // Summing bytes within short runs lets the compiler use vector instructions.
    let run = |run: &[u8]| u64::from(run.iter().map(|&byte| width(byte)).sum::<u8>());
    text.as_bytes().chunks(32).map(run).sum::<u64>() + 2
}

/// A JSON string as it stands in the line, quotes included. Most are only compared, not decoded.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    /// From the bytes of a value that has been read already.
    pub fn from_value(value: &'a [u8]) -> Option<Self> {
        value.starts_with(b"\"").then_some(Self(value))
    }

    pub fn get(self) -> Cow<'a, str> {
        match str::from_utf8(self.escaped()) {
            Ok(plain) if !self.has_escape() => Cow::Borrowed(plain),
            _ => {
                let decode = |quoted: &[u8]| Ok(Jiter::new(quoted).next_str()?.to_owned());
                Cow::Owned(read_mending(self.0, decode).unwrap_or_default())
            }
        }
    }

    pub fn owned(self) -> String {
        self.get().into_owned()
    }

    pub fn chars(self) -> u64 {
        size::chars(&self.get())
    }

    #[inline]
    pub fn is(self, text: &str) -> bool {
        self.escaped() == text.as_bytes() || (self.has_escape() && self.get() == text)
    }

    /// The bytes between the quotes, escapes and all.
    pub fn escaped(self) -> &'a [u8] {
        &self.0[1..self.0.len() - 1]
    }

    fn has_escape(self) -> bool {
        self.0.contains(&b'\\')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let passed_over = Json::new(&[b'['; 100_000]).skip();
        assert_eq!(passed_over, Err(Unreadable::TooDeep));
    }
}
