//! The records of a stretch of transcript, each once.

use super::{Call, Key, Note, Place, Response, Session, Thread};
use crate::time::Time;
use std::collections::hash_map::Entry;

/// Something that is stored once however often it is seen.
pub trait Record: Clone + PartialEq {
    fn key(&self) -> Key;
    fn place(&self) -> &Place;
    /// Takes in another copy. The order of copies makes no difference.
    fn merge(&mut self, other: Self);
}

#[derive(Default)]
pub struct Events {
    pub sessions: Vec<Session>,
    pub calls: Unique<Call>,
    pub responses: Unique<Response>,
    pub notes: Unique<Note>,
}

impl Events {
    /// The thread's session, stretched to hold `at`. Every record's session must be seen so.
    pub fn session(&mut self, thread: &Thread, at: Time) -> &mut Session {
        let is_current = |last: &Session| last.id == thread.session && last.client == thread.client;
        if !self.sessions.last().is_some_and(is_current) {
            self.sessions.push(Session {
                client: thread.client,
                id: thread.session.clone(),
                started_at: at,
                ended_at: at,
                project: None,
            });
        }
        let last = self.sessions.len() - 1;
        let session = &mut self.sessions[last];
        session.started_at = session.started_at.min(at);
        session.ended_at = session.ended_at.max(at);
        session
    }

    pub fn rows(&self) -> usize {
        let records = self.calls.list.len() + self.responses.list.len() + self.notes.list.len();
        records + self.sessions.len()
    }
}

/// Records in the order first seen, with later copies merged in.
pub struct Unique<R> {
    list: Vec<R>,
    index: foldhash::HashMap<Key, usize>,
}

impl<R: Record> Unique<R> {
    pub fn add(&mut self, record: R) {
        match self.index.entry(record.key()) {
            Entry::Occupied(seen) => self.list[*seen.get()].merge(record),
            Entry::Vacant(unseen) => {
                unseen.insert(self.list.len());
                self.list.push(record);
            }
        }
    }

    pub fn as_slice(&self) -> &[R] {
        &self.list
    }
}

impl<R> Default for Unique<R> {
    fn default() -> Self {
        Self {
            list: Vec::new(),
            index: foldhash::HashMap::default(),
        }
    }
}
