//! Which thread a file is about, and which of its lines are copied from another.
//!
//! A fork starts with its own `session_meta`, then repeats its parent's file under new timestamps.
//! A copy gets the same key as its original, so that it counts once without the parent's file being
//! at hand. Marking it as inherited only decides whose it is.

use super::{ID, line::Line};
use crate::{
    clients::parse::json::Text,
    model::{Key, Thread},
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A replay is written at once. A longer pause ends one whose turns' ids hold no time.
const REPLAY_PAUSE_MS: i64 = 1000;
const UUID_CHARS: usize = 36;

#[derive(Serialize, Deserialize)]
pub struct Lineage {
    pub thread: Arc<Thread>,
    id: String,
    started_at: i64,
    /// The oldest known ancestor, or else the thread itself. Forks and their parents share it.
    pub origin: String,
    /// Whether only headers have come so far.
    is_at_head: bool,
    /// Whether it goes on from a history whose start is not in this file.
    pub lacks_start: bool,
    pub is_replaying: bool,
    first_own_ordinal: Option<u64>,
    turn: Option<Turn>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Turn {
    key: Key,
    is_dated: bool,
}

impl Lineage {
    /// From a file's first line. If that is no header, the thread is the one in the file's name.
    pub fn new(header: Option<&Line>, file_stem: &str, at: Time) -> Self {
        let in_name = file_stem
            .get(file_stem.len().saturating_sub(UUID_CHARS)..)
            .unwrap_or(file_stem);
        let id = header
            .and_then(|line| line.id)
            .map_or_else(|| in_name.to_owned(), Text::owned);
        let no_meta = Default::default();
        let meta = header.map_or(&no_meta, |line| &line.meta);
        let (session, agent) = match meta.parent {
            Some(parent) => (
                meta.root
                    .filter(|root| !root.is(&id))
                    .unwrap_or(parent)
                    .owned(),
                id.clone(),
            ),
            None => (id.clone(), String::new()),
        };
        Self {
            thread: Thread::new(ID, session, agent),
            started_at: time_in_id(&id).or(meta.started_at).unwrap_or(at).0,
            origin: meta.forked_from.map_or_else(|| id.clone(), Text::owned),
            id,
            is_at_head: true,
            lacks_start: meta.forked_from.is_some() || meta.has_base,
            is_replaying: meta.forked_from.is_some(),
            first_own_ordinal: meta.first_own_ordinal,
            turn: None,
        }
    }

    /// Whether a further header starts a thread of its own, as in files that were joined.
    /// Any other is this thread's again, or an ancestor's.
    pub fn is_ended_by(&self, header: &Line) -> bool {
        let id = header.id.map(Text::get).unwrap_or_default();
        let started_at = time_in_id(&id).or(header.meta.started_at);
        id != self.id && started_at.is_some_and(|at| at.0 > self.started_at)
    }

    pub fn header(&mut self, header: &Line) {
        if let Some(ancestor) = header.id.filter(|id| self.is_at_head && !id.is(&self.id)) {
            self.origin = header.meta.forked_from.unwrap_or(ancestor).owned();
            (self.is_replaying, self.lacks_start) = (true, false);
        }
    }

    /// Takes in any other line, which came `pause_ms` after the one before.
    pub fn follow(&mut self, line: &Line, pause_ms: i64) {
        self.is_at_head = false;
        let starts_turn = ["task_started", "turn_started", "turn_context"]
            .iter()
            .any(|kind| line.is(kind));
        // Some releases number their turns, which tells no two threads apart.
        if let Some(id) = line
            .turn
            .filter(|id| starts_turn && id.escaped().len() >= UUID_CHARS)
            .map(Text::get)
        {
            let started_at = time_in_id(&id);
            self.is_replaying &= started_at.is_none_or(|at| at.0 < self.started_at);
            self.turn = Some(Turn {
                key: Key::of(&*id),
                is_dated: started_at.is_some(),
            });
        }
        match self.first_own_ordinal.zip(line.ordinal) {
            Some((first_own, ordinal)) => self.is_replaying = ordinal < first_own,
            None => {
                self.is_replaying &=
                    pause_ms <= REPLAY_PAUSE_MS || self.turn.is_some_and(|turn| turn.is_dated)
            }
        }
    }

    /// Within what a running total tells one response from all others. `None` where a copy has lost
    /// the start of its turn, so that it would not get its original's key.
    pub fn scope(&self) -> Option<Key> {
        match self.turn {
            Some(turn) => Some(turn.key),
            None => (!(self.is_replaying && self.lacks_start)).then(|| Key::of(&self.origin)),
        }
    }
}

/// A version 7 UUID starts with the time at which it was made.
fn time_in_id(id: &str) -> Option<Time> {
    let mut groups = id.split('-');
    let (high, low, version) = (groups.next()?, groups.next()?, groups.next()?);
    let time = i64::from_str_radix(&[high, low].concat(), 16).ok();
    time.filter(|_| id.len() == UUID_CHARS && version.starts_with('7'))
        .map(Time)
}
