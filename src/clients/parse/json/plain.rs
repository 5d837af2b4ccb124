//! Measures a string without decoding it.
//!
//! Source code and logs, with an escape every few words, are most of a transcript, and only their
//! length is wanted. A parser stops at each escape; here 64 bytes are looked at together, as bits.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64};

const BLOCK: usize = 64;
const EVEN_BITS: u64 = 0x5555_5555_5555_5555;

/// A valid string whose escapes are all of `\"`, `\\`, `\n`, `\r` and `\t`.
#[derive(Debug, PartialEq)]
pub struct Plain<'a> {
    /// What stands between its quotes.
    pub bytes: &'a [u8],
    pub escapes: u64,
    /// The bytes that go on with a character, or `None` if all are ASCII.
    continuations: Option<u64>,
}

impl<'a> Plain<'a> {
    /// The string that `json` starts with. Any other, valid or not, is for the parser to judge.
    #[inline]
    pub fn at_start_of(json: &'a [u8]) -> Option<Self> {
        let text = json.strip_prefix(b"\"")?;
        dispatch!(Level::new(), simd => Self::scan(simd, text))
    }

    #[inline(always)]
    fn scan<S: Simd>(simd: S, text: &'a [u8]) -> Option<Self> {
        let (mut escapes, mut wide_bytes, mut continuations) = (0, 0, 0);
        let (mut start, mut is_first_escaped) = (0, 0);
        loop {
            let block = u8x64::load_array(simd, padded(&text[start..]));

            let (quotes, backslashes) = (
                block.simd_eq(b'"').to_bitmask(),
                block.simd_eq(b'\\').to_bitmask(),
            );
            let letters =
                (block.simd_eq(b'n') | block.simd_eq(b'r') | block.simd_eq(b't')).to_bitmask();
            let controls = block.simd_lt(b' ').to_bitmask();

            let escaping = every_other(backslashes & !is_first_escaped);
            let escaped = escaping << 1 | is_first_escaped;
            let ends = quotes & !escaped;
            let inside = ends.wrapping_sub(1) & !ends;
            if (controls | escaped & !(quotes | backslashes | letters)) & inside != 0 {
                return None;
            }
            escapes += u64::from((escaping & inside).count_ones());
            let wide = block.simd_ge(0x80).to_bitmask() & inside;
            wide_bytes |= wide;
            continuations += u64::from((wide & block.simd_lt(0xC0).to_bitmask()).count_ones());
            if ends != 0 {
                return Some(Self {
                    bytes: &text[..start + ends.trailing_zeros() as usize],
                    escapes,
                    continuations: (wide_bytes != 0).then_some(continuations),
                });
            }
            (start, is_first_escaped) = (start + BLOCK, escaping >> 63);
        }
    }

    /// Its characters, unless it is not UTF-8.
    #[inline]
    pub fn chars(&self) -> Option<u64> {
        if self.continuations.is_some() {
            simdutf8::basic::from_utf8(self.bytes).ok()?;
        }
        Some(self.bytes.len() as u64 - self.escapes - self.continuations.unwrap_or(0))
    }
}

/// Splits a short string of printable ASCII without escapes, as keys and ids are, from what follows.
#[inline(always)]
pub fn word(json: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = json.strip_prefix(b"\"")?;
    for start in [0, 16, 32, 48] {
        let block = padded(&text[start..]);
        let ends = dispatch!(Level::baseline(), simd => {
            let block = u8x16::load_array(simd, block);
            let is_unprintable = (block - b' ').simd_ge(0x80 - b' ');
            (block.simd_eq(b'"') | block.simd_eq(b'\\') | is_unprintable).to_bitmask()
        });
        if ends != 0 {
            let (word, rest) = text.split_at(start + ends.trailing_zeros() as usize);
            return Some((word, rest.strip_prefix(b"\"")?));
        }
    }
    None
}

/// The NUL that fills a last block is a control character, which ends a string that never closes.
#[inline(always)]
fn padded<const BYTES: usize>(text: &[u8]) -> [u8; BYTES] {
    #[cold]
    fn last<const BYTES: usize>(text: &[u8]) -> [u8; BYTES] {
        let mut block = [0; BYTES];
        block[..text.len()].copy_from_slice(text);
        block
    }
    text.first_chunk().copied().unwrap_or_else(|| last(text))
}

/// The first, third, fifth… bit of each run of set bits.
#[inline]
fn every_other(runs: u64) -> u64 {
    let starts = runs & !(runs << 1);
    // Adding its first bit to a run clears it.
    let starting_even = runs & !runs.wrapping_add(starts & EVEN_BITS);
    starting_even & EVEN_BITS | runs & !starting_even & !EVEN_BITS
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, prelude::*, sample::select};

    fn string(pieces: &'static [&'static [u8]]) -> impl Strategy<Value = Vec<u8>> {
        vec(select(pieces), 0..120).prop_map(|pieces| [b"\"", &*pieces.concat(), b"\""].concat())
    }

    const PLAIN: &[&[u8]] = &[
        b"a",
        b"n",
        br"\\",
        br"\\",
        br#"\""#,
        br"\n",
        br"\t",
        br"\r",
        b"\xc3\xa9",
    ];
    const UNUSUAL: &[&[u8]] = &[
        b"\\", b"\"", b"\n", b"\x1f", b"\xff", br"\x", br"\/", br"\u00e9",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_plain_string_is_measured_whatever_follows(json in string(PLAIN), after in string(UNUSUAL)) {
            let decoded: String = serde_json::from_slice(&json).unwrap();
            let line = [&*json, &after].concat();
            let plain = Plain::at_start_of(&line).unwrap();
            prop_assert_eq!(plain.bytes.len() + 2, json.len());
            prop_assert_eq!(plain.chars(), Some(decoded.chars().count() as u64));
            prop_assert_eq!(Plain::at_start_of(&json[..json.len() - 1]), None);
        }

        #[test]
        fn any_string_that_is_measured_decodes_to_that_length(
            mut json in string(PLAIN), odd in select(UNUSUAL), at: prop::sample::Index,
        ) {
            let at = 1 + at.index(json.len() - 1);
            json.splice(at..at, odd.iter().copied());
            if let Some(chars) = Plain::at_start_of(&json).and_then(|plain| plain.chars()) {
                let mut strings = serde_json::Deserializer::from_slice(&json).into_iter::<String>();
                prop_assert_eq!(strings.next().unwrap().unwrap().chars().count() as u64, chars);
            }
        }
    }
}
