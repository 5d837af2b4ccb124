//! The records of a stretch of transcript, each once.

use super::{Attachment, Call, Key, Place, Record, Response, Session, Thread, names};
use crate::time::Time;
use std::{collections::hash_map::Entry, sync::Arc};

/// They take about as much memory as a record does.
const LINE_TIMES_PER_ROW: usize = 32;

#[derive(Default)]
pub struct Events {
    pub sessions: Vec<Session>,
    pub calls: Unique<Call>,
    pub responses: Unique<Response>,
    pub attachments: Unique<Attachment>,
    pub readings: Vec<Reading>,
    /// The times of the lines that were read, with or without a record.
    pub line_times: Vec<Time>,
}

/// A span of a thread that a parser has read without a gap. What an older parser stored there, and
/// this one did not find again under the same key, is void.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub thread: Arc<Thread>,
    pub parser_version: u32,
    /// Whether it goes on from an earlier stretch of the same store.
    pub continues: bool,
    pub first_at: Time,
    pub last_at: Time,
}

impl Events {
    /// The thread's session, stretched to hold `at`. Every record's session must be seen so.
    pub fn session(&mut self, thread: &Thread, at: Time) -> &mut Session {
        if self.line_times.last() != Some(&at) {
            self.line_times.push(at);
        }
        let is_current = |last: &Session| last.id == thread.session && last.client == thread.client;
        if !self.sessions.last().is_some_and(is_current) {
            self.sessions.push(Session::new(thread, at));
        }
        let last = self.sessions.len() - 1;
        let session = &mut self.sessions[last];
        session.started_at = session.started_at.min(at);
        session.ended_at = session.ended_at.max(at);
        session
    }

    pub fn trim_tool_names(&mut self) {
        for input in self.calls.list.iter_mut().flat_map(|call| &mut call.input) {
            names::trim_to_tool_name(&mut input.tool);
        }
    }

    /// Marks every record as read by this version of its client's parser.
    pub fn stamp(&mut self, parser_version: u32) {
        self.calls.stamp(parser_version);
        self.responses.stamp(parser_version);
        self.attachments.stamp(parser_version);
    }

    /// Notes that these records are all that the parser finds in the lines of each thread.
    pub fn add_readings(&mut self, continues: bool) {
        let places: Vec<_> = self.places().collect();
        let mut readings: foldhash::HashMap<&Thread, Reading> = foldhash::HashMap::default();
        for run in places.chunk_by(|a, b| a.thread == b.thread) {
            let Place {
                thread,
                parser_version,
                at,
                ..
            } = run[0];
            let reading = readings.entry(thread).or_insert_with(|| Reading {
                thread: thread.clone(),
                parser_version: *parser_version,
                continues,
                first_at: *at,
                last_at: *at,
            });
            for place in run {
                (reading.first_at, reading.last_at) = (
                    reading.first_at.min(place.at),
                    reading.last_at.max(place.at),
                );
            }
        }
        let mut readings = Vec::from_iter(readings.into_values());
        // An older parser may have made a record of a line before the first, or after the last.
        let sessions = foldhash::HashMap::from_iter(
            self.sessions.iter().map(|session| (&session.id, session)),
        );
        for reading in readings
            .iter_mut()
            .filter(|reading| reading.thread.is_ordered)
        {
            if let Some(session) = sessions.get(&reading.thread.session) {
                reading.first_at = reading.first_at.min(session.started_at);
                reading.last_at = reading.last_at.max(session.ended_at);
            }
        }
        self.readings.extend(readings);
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let calls = self.calls.list.iter().map(Record::place);
        let responses = self.responses.list.iter().map(Record::place);
        calls
            .chain(responses)
            .chain(self.attachments.list.iter().map(Record::place))
    }

    pub fn rows(&self) -> usize {
        let records =
            self.calls.list.len() + self.responses.list.len() + self.attachments.list.len();
        records + self.sessions.len() + self.line_times.len() / LINE_TIMES_PER_ROW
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

    /// Adds those of `others` that have one of `keys`.
    pub fn add_some(&mut self, others: &Self, keys: &foldhash::HashSet<Key>) {
        let wanted = others
            .list
            .iter()
            .filter(|record| keys.contains(&record.key()));
        wanted.for_each(|record| self.add(record.clone()));
    }

    pub fn as_slice(&self) -> &[R] {
        &self.list
    }

    pub fn retain(&mut self, keep: impl FnMut(&R) -> bool) {
        self.list.retain(keep);
        self.index = self.list.iter().map(Record::key).zip(0..).collect();
    }

    fn stamp(&mut self, parser_version: u32) {
        self.list
            .iter_mut()
            .for_each(|record| record.stamp(parser_version));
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
