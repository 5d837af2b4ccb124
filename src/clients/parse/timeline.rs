//! Follows one thread through its file: the order of its responses, and what came between them.
//!
//! Everything here depends only on the lines so far and is saved with the file's offset, so it
//! makes no difference where one sync stops and the next begins.

use crate::model::{Call, Changes, Events, Key, Place, Response, Usage};
use crate::time::Time;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Timeline {
    position: i64,
    current: Option<Turn>,
    gap: Gap,
    /// Whether history came before this file's first response.
    is_continued: bool,
}

/// The latest response.
#[derive(Serialize, Deserialize)]
struct Turn {
    key: Key,
    changes: Changes,
    opening_chars: Option<u64>,
    billed: Option<Billed>,
    /// Until it has stopped, a response's output count is a placeholder.
    has_stopped: bool,
    ran_server_tool: bool,
    calls: Vec<Key>,
}

#[derive(Default, Serialize, Deserialize)]
struct Billed {
    /// The time of the response's earliest line.
    at: i64,
    model: Key,
    prompt: u64,
    output: u64,
}

/// What has been added since the latest response.
#[derive(Default, Serialize, Deserialize)]
struct Gap {
    /// Each result's call and size.
    results: Vec<(Key, u64)>,
    has_other_content: bool,
    user_chars: u64,
    changes: Changes,
}

/// One line of a response.
pub struct Reply<'a> {
    pub key: Key,
    pub model: &'a str,
    pub usage: Option<Usage>,
    pub has_stopped: bool,
    pub ran_server_tool: bool,
}

impl Timeline {
    pub fn position(&self) -> i64 {
        self.position
    }

    /// The position that the next response will get, if it starts at `at`.
    pub fn next_position(&self, at: Time) -> i64 {
        next_position(self.position, at)
    }

    /// Leaves the positions up to `position` to responses that the file no longer holds.
    pub fn skip_to(&mut self, position: i64) {
        self.position = self.position.max(position);
    }

    pub fn is_at_startup(&self) -> bool {
        self.position == 0
    }

    /// Whether the latest response has made a call so far.
    pub fn has_calls(&self) -> bool {
        let current = self.current.as_ref();
        current.is_some_and(|turn| !turn.calls.is_empty())
    }

    /// Records a line of a response, and moves `place` to that response's position.
    pub fn reply(&mut self, reply: &Reply, place: &mut Place, events: &mut Events) {
        let previous = self.current.take_if(|turn| turn.key != reply.key);
        if self.current.is_none() {
            self.start_turn(previous, reply, place, events);
        }
        place.position = self.position;
        let Some(turn) = &mut self.current else {
            return;
        };
        turn.has_stopped |= reply.has_stopped;
        turn.ran_server_tool |= reply.ran_server_tool;
        let Some(usage) = reply.usage else { return };
        let billed = turn.billed.get_or_insert(Billed {
            at: place.at.0,
            ..Billed::default()
        });
        billed.at = billed.at.min(place.at.0);
        if usage.output >= billed.output {
            billed.model = Key::of(reply.model);
            (billed.prompt, billed.output) = (usage.prompt(), usage.output);
        }
        // Merging would date it so too, but not once a prune has removed its earlier lines' row.
        let place = Place {
            at: Time(billed.at),
            ..place.clone()
        };
        events.session(&place.thread, place.at);
        events.responses.add(Response {
            changes: turn.changes,
            opening_chars: turn.opening_chars,
            ..Response::new(reply.key, place, reply.model, usage)
        });
    }

    pub fn call(&mut self, key: Key) {
        if let Some(turn) = &mut self.current {
            turn.calls.push(key);
        }
    }

    pub fn result(&mut self, key: Key, weight: u64) {
        // A gap that can no longer be measured need not grow.
        let calls = self.current.as_ref().map_or(0, |turn| turn.calls.len());
        if self.gap.results.len() > 2 * calls + 64 {
            return self.other_content();
        }
        self.gap.results.push((key, weight.max(1)));
    }

    /// Something other than a tool result entered the context.
    pub fn other_content(&mut self) {
        self.gap.has_other_content = true;
    }

    /// The user sent something. Its length matters only before the first response.
    pub fn user_content(&mut self, chars: impl FnOnce() -> u64) {
        self.other_content();
        if self.is_at_startup() {
            self.gap.user_chars += chars();
        }
    }

    pub fn change(&mut self, change: Changes) {
        self.other_content();
        self.gap.changes.add(change);
    }

    /// A call's result will add tool definitions, which count as that result.
    pub fn loads_tools(&mut self) {
        self.gap.changes.add(Changes::TOOLS);
    }

    /// The file goes on from earlier history, so its first response is no fresh start.
    pub fn mark_continued(&mut self) {
        self.is_continued = true;
    }

    fn start_turn(&mut self, previous: Option<Turn>, reply: &Reply, at: &Place, out: &mut Events) {
        let gap = std::mem::take(&mut self.gap);
        let is_fresh = self.is_at_startup()
            && !self.is_continued
            && !at.inherited
            && at.thread.agent.is_empty()
            && !gap.changes.has(Changes::COMPACTION);
        self.current = Some(Turn {
            key: reply.key,
            changes: gap.changes,
            opening_chars: is_fresh.then_some(gap.user_chars),
            billed: None,
            has_stopped: false,
            ran_server_tool: false,
            calls: Vec::new(),
        });
        for (key, tokens) in previous.map_or_else(Vec::new, |turn| measure(turn, gap, reply)) {
            out.calls.add(Call {
                measured_tokens: Some(tokens),
                ..Call::new(key, at.clone())
            });
        }
        self.position = next_position(self.position, at.at);
    }
}

/// The response's time, unless that is not after the response before: timestamps can run
/// backwards. Unlike a line number, this stays the same when a file loses its beginning.
fn next_position(previous: i64, at: Time) -> i64 {
    at.0.max(previous + 1)
}

/// Shares the prompt's growth among the results of `turn`, if nothing else can have caused it.
fn measure(mut turn: Turn, mut gap: Gap, next: &Reply) -> Vec<(Key, u64)> {
    let (Some(before), Some(after)) = (&turn.billed, next.usage) else {
        return Vec::new();
    };
    turn.calls.sort_unstable();
    turn.calls.dedup();
    gap.results.sort_unstable();
    gap.results.dedup_by_key(|(key, _)| *key);
    let growth = after.prompt().saturating_sub(before.prompt + before.output);
    let is_measurable = turn.has_stopped
        && !turn.ran_server_tool
        && !next.ran_server_tool
        && !gap.has_other_content
        && before.model == Key::of(next.model)
        && growth > 0
        && gap.results.iter().map(|(key, _)| key).eq(&turn.calls);
    if !is_measurable {
        return Vec::new();
    }
    // Each share comes out of what is left, so that they add up exactly.
    let mut size_left: u64 = gap.results.iter().map(|(_, size)| size).sum();
    let mut tokens_left = growth;
    for (_, size) in &mut gap.results {
        let share = (u128::from(tokens_left) * u128::from(*size) / u128::from(size_left)) as u64;
        size_left -= *size;
        tokens_left -= share;
        *size = share;
    }
    gap.results
}
