//! A record's identity, and where in history it stands.

use super::Client;
use crate::time::Time;
use serde::{Deserialize, Serialize};
use std::{cmp::Ordering, sync::Arc};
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

    /// The key of `id` within this one, such as a counter within its session.
    pub fn with(self, id: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(id.as_ref(), self.0 as u64) as i64)
    }

    pub fn of_call(id: &str, session: &str) -> Self {
        if Self::is_counter(id) {
            Self::of(session).with(id)
        } else {
            Self::of(id)
        }
    }

    /// Gateways number calls (`call_0`, `functions.Read:3`), uniquely only within a session.
    pub fn is_counter(call_id: &str) -> bool {
        let stem = call_id.trim_end_matches(|c: char| c.is_ascii_digit());
        (1..=4).contains(&(call_id.len() - stem.len()))
            && stem.ends_with([':', '_', '-'])
            && !call_id.starts_with("toolu_")
    }
}

/// One conversation with the model: a session's main line, or a subagent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Thread {
    pub client: Client,
    pub session: String,
    /// Empty for the main line.
    pub agent: String,
    /// False for fragments relayed in another thread's file, whose neighbours are unknown.
    pub is_ordered: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub thread: Arc<Thread>,
    /// Rises with each response in the order of the file; 0 before the first.
    pub position: i64,
    pub at: Time,
    /// A fork's copy of its parent's history.
    pub inherited: bool,
}

impl Place {
    /// Which copy is the original: not a fork's, then the earliest, then the smallest session id.
    pub fn seniority(&self, other: &Self) -> Ordering {
        let rank = |place: &Self| (place.inherited, place.at);
        (rank(self), &self.thread.session).cmp(&(rank(other), &other.thread.session))
    }

    /// Moves to the better of the two places, and says how this one compared with `other`.
    pub fn merge(&mut self, other: Self) -> Ordering {
        // The usual case, another line of the same response, needs no names compared.
        if Arc::ptr_eq(&self.thread, &other.thread)
            && (self.position, self.inherited) == (other.position, other.inherited)
        {
            self.at = self.at.min(other.at);
            return Ordering::Equal;
        }
        let same_session =
            self.inherited == other.inherited && self.thread.session == other.thread.session;
        let (order, at) = if same_session {
            (self.slot().cmp(&other.slot()), self.at.min(other.at))
        } else {
            let order = self.seniority(&other);
            (order, if order.is_gt() { other.at } else { self.at })
        };
        if order.is_gt() {
            *self = other;
        }
        self.at = at;
        order
    }

    /// Within a session a thread's own file beats a relayed copy, and the main line a replay.
    fn slot(&self) -> (bool, &str, i64) {
        (!self.thread.is_ordered, &self.thread.agent, self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_counters_are_scoped_to_their_session() {
        let is_scoped = |id| Key::of_call(id, "a") != Key::of_call(id, "b");
        for counter in ["call_0", "functions.Read:3", "x-1234"] {
            assert!(is_scoped(counter), "{counter}");
        }
        for unique in ["toolu_12", "call_12345", "call_a1", "t1", "7"] {
            assert!(!is_scoped(unique), "{unique}");
        }
    }
}
