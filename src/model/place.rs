//! Where in history a record stands, and which of its copies is the original.

use super::ClientId;
use crate::time::Time;
use serde::{Deserialize, Serialize};
use std::{
    cmp::{Ordering, Reverse},
    sync::Arc,
};

/// One conversation with the model: a session's main line, or a subagent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Thread {
    pub client: ClientId,
    pub session: String,
    /// Empty for the main line.
    pub agent: String,
    /// False for fragments logged outside the thread's own store, whose neighbours are unknown.
    pub is_ordered: bool,
}

impl Thread {
    pub fn new(client: ClientId, session: String, agent: String) -> Arc<Self> {
        Arc::new(Self {
            client,
            session,
            agent,
            is_ordered: true,
        })
    }

    /// Where this session's records of `agent` go when their order is unknown.
    pub fn fragments(&self, agent: String) -> Arc<Self> {
        Arc::new(Self {
            agent,
            is_ordered: false,
            ..self.clone()
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub thread: Arc<Thread>,
    /// Rises with each response in the order of the store; 0 before the first.
    pub position: i64,
    pub at: Time,
    /// A fork's copy of its parent's history.
    pub inherited: bool,
    /// Of the parser that read it. Parsers leave it 0, and `Events::stamp` fills it in.
    pub parser_version: u32,
}

impl Place {
    pub fn new(thread: Arc<Thread>, position: i64, at: Time, inherited: bool) -> Self {
        Self {
            thread,
            position,
            at,
            inherited,
            parser_version: 0,
        }
    }

    /// Between the readings of two parser versions, whether this one stands. The newer does, unless
    /// it is only a fork's copy of what the older read in the parent. `None` for one version.
    pub fn outlives(&self, ours: u32, other: &Self, theirs: u32) -> Option<bool> {
        (ours != theirs).then(|| {
            let is_elsewhere = self.thread != other.thread;
            let rank = |place: &Self, version| (is_elsewhere && place.inherited, Reverse(version));
            rank(self, ours) < rank(other, theirs)
        })
    }

    /// As `outlives`, for the versions of the two places.
    pub fn supersedes(&self, other: &Self) -> Option<bool> {
        self.outlives(self.parser_version, other, other.parser_version)
    }

    /// Whether this is a reading of the very lines that `stored` came from, by as new a parser.
    pub fn speaks_for(&self, stored: &Self) -> bool {
        self.thread == stored.thread && self.parser_version >= stored.parser_version
    }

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
            (
                self.rank_in_session().cmp(&other.rank_in_session()),
                self.at.min(other.at),
            )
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

    /// A thread's own store beats a relayed copy, and the main line a replay.
    fn rank_in_session(&self) -> (bool, &str, i64) {
        (!self.thread.is_ordered, &self.thread.agent, self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Copies in each kind of thread, in two sessions, and in a fork or not.
    fn places(sessions: &[&str], times: &[i64]) -> Vec<Place> {
        let mut places = Vec::new();
        for (session, &at) in sessions
            .iter()
            .flat_map(|session| times.iter().map(move |at| (session, at)))
        {
            let main = Thread::new(ClientId::default(), session.to_string(), String::new());
            let subagent = Thread::new(ClientId::default(), session.to_string(), "a".to_owned());
            for thread in [main.fragments("a".to_owned()), main, subagent] {
                for (position, inherited) in [(1, false), (2, false), (1, true)] {
                    places.push(Place::new(thread.clone(), position, Time(at), inherited));
                }
            }
        }
        places
    }

    #[test]
    fn the_order_of_copies_makes_no_difference_within_a_session_or_at_one_time() {
        let merged = |a: &Place, b: &Place| {
            let mut merged = a.clone();
            merged.merge(b.clone());
            merged
        };
        let later_session = places(&["s0"], &[9]);
        for places in [
            places(&["s1"], &[1, 2, 3]),
            [places(&["s1", "s2"], &[1]), later_session].concat(),
        ] {
            for (a, b) in places
                .iter()
                .flat_map(|a| places.iter().map(move |b| (a, b)))
            {
                assert_eq!(merged(a, b), merged(b, a));
                for c in &places {
                    assert_eq!(merged(&merged(a, b), c), merged(a, &merged(b, c)));
                }
            }
        }
    }
}
