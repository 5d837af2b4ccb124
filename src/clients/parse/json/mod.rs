//! One pass over a JSON line, without building a tree.
//!
//! jiter parses. Strings that need no decoding, which are nearly all, are found by `plain` instead.
//!
//! A value of an unexpected type is passed over and reads as absent: formats change, and one odd
//! field must not cost the record.

mod length;
mod memo;
mod plain;
mod string;
mod unreadable;

pub use memo::Memo;
pub use string::Text;
pub use unreadable::Unreadable;

use crate::{model::Money, text, time::Time};
use jiter::{Jiter, JiterResult, Peek};
use plain::Plain;
use std::borrow::Cow;

const MAX_DEPTH: usize = 200;

pub type Parsed<T> = Result<T, Unreadable>;

/// Reads the fields of the next value, if it is an object. Each arm must consume its value.
macro_rules! each_field {
    ($json:ident { $($($key:literal)|+ $(if $guard:expr)? => $read:expr,)* }) => {{
        let mut key = $json.first_key()?;
        while let Some(name) = key {
            $(if ($(*name == *$key.as_bytes())||+) $(&& $guard)? { $read } else)* { $json.skip()? }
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

/// A key, or a string that is only compared, without its escapes.
pub type Word<'a> = Cow<'a, [u8]>;

type KeyStep<'a> = for<'j> fn(&'j mut Jiter<'a>) -> JiterResult<Option<&'j str>>;

pub struct Json<'a> {
    rest: &'a [u8],
}

impl<'a> Json<'a> {
    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest }
    }

    /// Reads `line`, which must be one object and nothing more.
    pub fn object<T>(line: &'a [u8], read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let mut json = Self::new(line);
        if json.peek()? != Peek::Object {
            return Err(Unreadable::NotJson);
        }
        let value = read(&mut json)?;
        json.parse(Jiter::finish)?;
        Ok(value)
    }

    /// What has not been read yet.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Passes over `known`, which must be whole values, if that is what comes next.
    pub fn skip_known(&mut self, known: &[u8]) -> bool {
        let after = self.rest.strip_prefix(known).filter(|_| !known.is_empty());
        after.map(|after| self.rest = after).is_some()
    }

    /// Has the parser take one step.
    #[inline(always)]
    fn parse<T>(&mut self, step: impl FnOnce(&mut Jiter<'a>) -> JiterResult<T>) -> Parsed<T> {
        let mut jiter = Jiter::new(self.rest);
        let value = step(&mut jiter)?;
        self.rest = &self.rest[jiter.current_index()..];
        Ok(value)
    }

    #[inline(always)]
    pub fn peek(&mut self) -> Parsed<Peek> {
        self.parse(Jiter::peek)
    }

    #[inline(always)]
    pub fn first_key(&mut self) -> Parsed<Option<Word<'a>>> {
        if self.peek()? != Peek::Object {
            return self.skip().map(|()| None);
        }
        self.key(b'{', Jiter::known_object)
    }

    #[inline(always)]
    pub fn next_key(&mut self) -> Parsed<Option<Word<'a>>> {
        if let [b'}', rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(None);
        }
        self.key(b',', Jiter::next_key)
    }

    #[inline(always)]
    fn key(&mut self, before: u8, step: KeyStep<'a>) -> Parsed<Option<Word<'a>>> {
        if let Some(json) = self.rest.strip_prefix(&[before])
            && let Some((name, [b':', rest @ ..])) = plain::word(json)
        {
            self.rest = rest;
            return Ok(Some(Cow::Borrowed(name)));
        }
        self.parse_key(step)
    }

    #[cold]
    fn parse_key(&mut self, step: KeyStep<'a>) -> Parsed<Option<Word<'a>>> {
        self.parse(|jiter| Ok(step(jiter)?.map(|name| Cow::Owned(name.into()))))
    }

    #[inline(always)]
    pub fn skip(&mut self) -> Parsed<()> {
        self.skip_within(MAX_DEPTH)
    }

    #[inline(always)]
    fn skip_within(&mut self, depth: usize) -> Parsed<()> {
        match plain::word(self.rest) {
            Some((_, rest)) => self.rest = rest,
            None => self.skip_other(depth)?,
        }
        Ok(())
    }

    fn skip_other(&mut self, depth: usize) -> Parsed<()> {
        let depth = depth.checked_sub(1).ok_or(Unreadable::TooDeep)?;
        match self.peek()? {
            Peek::Object => self.each_value(|json| json.skip_within(depth))?,
            Peek::Array => self.each_item(|json| json.skip_within(depth))?,
            Peek::Null => self.parse(Jiter::known_null)?,
            peek @ (Peek::True | Peek::False) => _ = self.parse(|jiter| jiter.known_bool(peek))?,
            other => match Plain::at_start_of(self.rest) {
                Some(plain) => self.rest = &self.rest[plain.bytes.len() + 2..],
                None => self.parse(|jiter| jiter.known_skip(other))?,
            },
        }
        Ok(())
    }

    /// Calls `read` for each field's value of the next value, if it is an object.
    #[inline(always)]
    fn each_value(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let mut key = self.first_key()?;
        while key.is_some() {
            read(self)?;
            key = self.next_key()?;
        }
        Ok(())
    }

    /// Calls `read` for each field of the next value, if it is an object, with that field's name.
    pub fn each_member(
        &mut self,
        mut read: impl FnMut(&str, &mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let mut key = self.first_key()?;
        while let Some(name) = key {
            read(&String::from_utf8_lossy(&name), self)?;
            key = self.next_key()?;
        }
        Ok(())
    }

    /// Calls `read` for each item of the next value, if it is an array.
    pub fn each_item(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.peek()? != Peek::Array {
            return self.skip();
        }
        let mut item = self.parse(Jiter::known_array)?;
        while item.is_some() {
            read(self)?;
            item = self.parse(Jiter::array_step)?;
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
        let from = self.rest;
        let value = read(self)?;
        Ok((value, &from[..from.len() - self.rest.len()]))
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

    /// The next value, if it is a string.
    #[inline]
    pub fn word(&mut self) -> Parsed<Option<Word<'a>>> {
        if let Some((word, rest)) = plain::word(self.rest) {
            self.rest = rest;
            return Ok(Some(Cow::Borrowed(word)));
        }
        Ok(self.text()?.map(|text| Cow::Owned(text.owned().into())))
    }

    /// Whether the next value is this string.
    #[inline]
    pub fn is(&mut self, text: &str) -> Parsed<bool> {
        Ok(self.word()?.as_deref() == Some(text.as_bytes()))
    }

    #[inline]
    pub fn str(&mut self) -> Parsed<Option<Cow<'a, str>>> {
        Ok(self.text()?.map(Text::get))
    }

    pub fn time(&mut self) -> Parsed<Option<Time>> {
        Ok(self
            .word()?
            .and_then(|word| Time::parse(str::from_utf8(&word).ok()?)))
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
        Ok(self.number()?.map(|number| u64::from(number as u32)))
    }

    #[inline]
    pub fn number(&mut self) -> Parsed<Option<f64>> {
        let peek = self.peek()?;
        if !peek.is_num() {
            return self.skip().map(|()| None);
        }
        // Nearly all are whole, which are quicker to parse.
        match self.parse(|jiter| jiter.known_int(peek)) {
            Ok(whole) => Ok(Some(whole.into())),
            Err(_) => self.parse(|jiter| jiter.known_float(peek)).map(Some),
        }
    }

    /// An amount of US dollars that one session can have cost.
    pub fn usd(&mut self) -> Parsed<Option<Money>> {
        Ok(self
            .number()?
            .filter(|usd| (0.0..1e6).contains(usd))
            .map(Money::from_usd))
    }

    #[inline]
    pub fn count_or_zero(&mut self) -> Parsed<u64> {
        self.count().map(Option::unwrap_or_default)
    }
}
