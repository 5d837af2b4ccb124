//! Long values that come again in file after file, such as the definitions of tools. Comparing
//! their bytes is far quicker than parsing them again, and as exact.

use super::{Json, Parsed};
use foldhash::HashMap;

/// Enough to tell most values apart.
const START_BYTES: usize = 96;
const MAX_WITH_ONE_START: usize = 4;
const MAX_BYTES: usize = 512 << 10;

type Known<T> = (Box<[u8]>, T);

/// What was read from each of the latest objects, by how it starts.
pub struct Memo<T> {
    known: HashMap<[u8; START_BYTES], Vec<Known<T>>>,
    bytes: usize,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self {
            known: HashMap::default(),
            bytes: 0,
        }
    }
}

impl<T: Clone> Memo<T> {
    /// What `read` gives for the next value. That must depend on nothing but the value.
    pub fn read<'a>(
        &mut self,
        json: &mut Json<'a>,
        read: impl FnOnce(&mut Json<'a>) -> Parsed<T>,
    ) -> Parsed<T> {
        let known = json
            .rest()
            .first_chunk()
            .and_then(|start| self.known.get(start));
        if let Some((_, value)) = known
            .into_iter()
            .flatten()
            .find(|(bytes, _)| json.skip_known(bytes))
        {
            return Ok(value.clone());
        }
        let (value, bytes) = json.spanned(read)?;
        // A number could be the start of a longer one.
        if let Some(start @ [b'{', ..]) = bytes.first_chunk::<START_BYTES>()
            && bytes.len() <= MAX_BYTES
        {
            if self.bytes + bytes.len() > MAX_BYTES {
                *self = Self::default();
            }
            let alike = self.known.entry(*start).or_default();
            if alike.len() == MAX_WITH_ONE_START {
                self.bytes -= alike.remove(0).0.len();
            }
            alike.push((bytes.into(), value.clone()));
            self.bytes += bytes.len();
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_very_same_bytes_are_not_read_again() {
        let (mut memo, mut reads) = (Memo::default(), 0);
        for (length, expected_reads) in [(200, 1), (200, 1), (201, 2), (200, 2), (202, 3)] {
            let line = format!(r#"{{"text":"{}"}},1"#, "x".repeat(length));
            let json = &mut Json::new(line.as_bytes());
            let chars = memo.read(json, |json| {
                reads += 1;
                json.string_chars()
            });
            assert_eq!((chars, json.rest()), (Ok(length as u64), &b",1"[..]));
            assert_eq!(reads, expected_reads);
        }
    }

    #[test]
    fn it_never_holds_more_than_its_limit() {
        let mut memo = Memo::default();
        for index in 0..100 {
            let line = format!(r#"{{"{index}":"{}"}}"#, "x".repeat(MAX_BYTES / 10));
            memo.read(&mut Json::new(line.as_bytes()), Json::skip)
                .unwrap();
            let held: usize = memo
                .known
                .values()
                .flatten()
                .map(|(bytes, ())| bytes.len())
                .sum();
            assert!(held == memo.bytes && (1..=MAX_BYTES).contains(&held));
        }
    }
}
