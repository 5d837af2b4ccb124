//! A record's identity. Keys are stored and exported, so how they are made is part of the format.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A hash of the ids that identify a record: the same in every file and on every machine.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Key(pub i64);

impl Key {
    pub fn of(id: impl AsRef<[u8]>) -> Self {
        Self(0).with(id)
    }

    /// The key of `id` within this one, such as a counter within its response.
    pub fn with(self, id: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(id.as_ref(), self.0 as u64) as i64)
    }

    /// `scope` gives the key of the response that made the call, which only a counter needs.
    pub fn of_call(id: &str, scope: impl FnOnce() -> Self) -> Self {
        match Self::is_counter(id) {
            true => scope().with(id),
            false => Self::of(id),
        }
    }

    /// Gateways number calls (`call_0`, `functions.Read:3`), and may start again in each response.
    pub fn is_counter(call_id: &str) -> bool {
        let stem = call_id.trim_end_matches(|c: char| c.is_ascii_digit());
        (1..=4).contains(&(call_id.len() - stem.len()))
            && stem.ends_with([':', '_', '-'])
            && !call_id.starts_with("toolu_")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_counters_are_scoped_to_their_response() {
        let is_scoped = |id| Key::of_call(id, || Key(1)) != Key::of_call(id, || Key(2));
        for counter in ["call_0", "functions.Read:3", "x-1234"] {
            assert!(is_scoped(counter), "{counter}");
        }
        for unique in ["toolu_12", "call_12345", "call_a1", "t1", "7"] {
            assert!(!is_scoped(unique), "{unique}");
        }
    }

    #[test]
    fn a_key_is_what_format_1_stored() {
        assert_eq!(Key::of("toolu_url"), Key(6959110765977995723));
    }
}
