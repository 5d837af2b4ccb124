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
