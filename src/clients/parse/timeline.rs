//! Follows one thread through its store: the order of its responses, and what came between them.
//!
//! Everything here depends only on the lines so far and is saved with the cursor, so it makes no
//! difference where one sync stops and the next begins.

use crate::model::{Call, Changes, Events, Key, Money, Place, Response, ResponseKind, Usage, size};
use crate::time::Time;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Calls, each with a size.
type Results = SmallVec<[(Key, u64); 4]>;

#[derive(Default, Serialize, Deserialize)]
pub struct Timeline {
    position: i64,
    current: Option<Latest>,
    gap: Gap,
    /// Whether history came before this store's first response.
    is_continued: bool,
}

/// The latest response.
#[derive(Default, Serialize, Deserialize)]
struct Latest {
    key: Key,
    changes: Changes,
    is_first: bool,
    is_fresh: bool,
    user_chars: u64,
    billed: Option<Billed>,
    /// Until it has stopped, a response's output count is a placeholder.
    has_stopped: bool,
    written_chars: u64,
    ran_server_tool: bool,
    calls: SmallVec<[Key; 4]>,
}

#[derive(Default, Serialize, Deserialize)]
struct Billed {
    /// The time of the response's earliest line.
    at: Time,
    model: Key,
    statement: i64,
    prompt: u64,
    output: u64,
}

/// What has been added since the latest response.
#[derive(Default, Serialize, Deserialize)]
struct Gap {
    /// Each result's call and size.
    results: Results,
    has_other_content: bool,
    user_chars: u64,
    changes: Changes,
}

/// One line of a response.
#[derive(Default)]
pub struct ResponseLine<'a> {
    pub key: Key,
    /// As in `Response`.
    pub statement: i64,
    pub model: &'a str,
    pub usage: Option<Usage>,
    pub logged_cost: Option<Money>,
    /// Whether its output count may still be a placeholder.
    pub is_unfinished: bool,
    /// The length of what this line adds to an unfinished response.
    pub written_chars: u64,
    pub ran_server_tool: bool,
}

impl Timeline {
    pub fn position(&self) -> i64 {
        self.position
    }

    /// The position that the next response will get, if it starts at `at`.
    pub fn next_position(&self, at: Time) -> i64 {
        // Timestamps can run backwards. Unlike a line number, a time stays the same when a store
        // loses its beginning.
        at.0.max(self.position + 1)
    }

    /// Leaves the positions up to `position` to responses that the store no longer holds.
    pub fn skip_to(&mut self, position: i64) {
        self.position = self.position.max(position);
    }

    /// Whether the client is putting a startup block together: at first, or after a compaction.
    pub fn is_at_startup(&self) -> bool {
        self.position == 0 || self.gap.changes.compaction
    }

    pub fn has_one_response(&self) -> bool {
        self.current.as_ref().is_some_and(|latest| latest.is_first)
    }

    /// Whether the latest response has made a call so far.
    pub fn has_calls(&self) -> bool {
        self.current
            .as_ref()
            .is_some_and(|latest| !latest.calls.is_empty())
    }

    /// Whether the latest response has made this call.
    pub fn has_call(&self, key: Key) -> bool {
        (self.current.as_ref()).is_some_and(|latest| latest.calls.contains(&key))
    }

    /// Records a line of a response, and moves `place` to that response's position.
    pub fn response(&mut self, line: &ResponseLine, place: &mut Place, events: &mut Events) {
        let previous = self.current.take_if(|latest| latest.key != line.key);
        if self.current.is_none() {
            self.start_response(previous, line, place, events);
        }
        place.position = self.position;
        let Some(latest) = &mut self.current else {
            return;
        };
        latest.has_stopped |= !line.is_unfinished;
        latest.written_chars += line.written_chars;
        latest.ran_server_tool |= line.ran_server_tool;
        let Some(usage) = line.usage else { return };
        let billed = latest.billed.get_or_insert(Billed {
            at: place.at,
            ..Billed::default()
        });
        billed.at = billed.at.min(place.at);
        if (line.statement, usage.output) >= (billed.statement, billed.output) {
            (billed.model, billed.statement) = (Key::of(line.model), line.statement);
            (billed.prompt, billed.output) = (usage.prompt(), usage.output);
        }
        // Merging would date it so too, but not once a prune has removed its earlier lines' row.
        let place = Place {
            at: billed.at,
            ..place.clone()
        };
        events.session(&place.thread, place.at);
        events.responses.add(Response {
            statement: line.statement,
            logged_cost: line.logged_cost,
            changes: latest.changes,
            is_fresh: latest.is_fresh,
            user_chars: latest.user_chars,
            unfinished_chars: if latest.has_stopped {
                0
            } else {
                latest.written_chars.max(1)
            },
            ..Response::new(line.key, place, ResponseKind::Turn, line.model, usage)
        });
    }

    pub fn call(&mut self, key: Key) {
        if let Some(latest) = &mut self.current {
            latest.calls.push(key);
        }
    }

    pub fn result(&mut self, key: Key, weight: u64) {
        // A gap that can no longer be measured need not grow.
        let calls = self.current.as_ref().map_or(0, |latest| latest.calls.len());
        if self.gap.results.len() > 2 * calls + 64 {
            return self.other_content();
        }
        self.gap.results.push((key, weight.max(1)));
    }

    /// Something other than a tool result entered the context.
    pub fn other_content(&mut self) {
        self.gap.has_other_content = true;
    }

    /// The user sent something of this length.
    pub fn user_content(&mut self, chars: u64) {
        self.other_content();
        self.gap.user_chars += chars;
    }

    pub fn change(&mut self, change: Changes) {
        self.other_content();
        self.gap.changes.add(change);
    }

    /// A call's result will add tool definitions, which count as that result.
    pub fn loads_tools(&mut self) {
        self.gap.changes.tools = true;
    }

    /// The store goes on from earlier history, so its first response is no fresh start.
    pub fn mark_continued(&mut self) {
        self.is_continued = true;
    }

    fn start_response(
        &mut self,
        previous: Option<Latest>,
        line: &ResponseLine,
        at: &Place,
        out: &mut Events,
    ) {
        let gap = std::mem::take(&mut self.gap);
        let is_first = self.position == 0;
        self.current = Some(Latest {
            key: line.key,
            changes: gap.changes,
            is_first,
            is_fresh: is_first && !self.is_continued && !at.inherited && !gap.changes.compaction,
            user_chars: gap.user_chars,
            ..Latest::default()
        });
        for (key, tokens) in previous.map_or_else(Results::new, |it| measure(it, gap, line)) {
            out.calls.add(Call {
                measured_tokens: Some(tokens),
                ..Call::new(key, at.clone())
            });
        }
        self.position = self.next_position(at.at);
    }
}

/// Shares the prompt's growth among the results of `previous`, if nothing else can have caused it.
fn measure(mut previous: Latest, mut gap: Gap, next: &ResponseLine) -> Results {
    let (Some(before), Some(after)) = (&previous.billed, next.usage) else {
        return Results::new();
    };
    previous.calls.sort_unstable();
    previous.calls.dedup();
    gap.results.sort_unstable();
    gap.results.dedup_by_key(|(key, _)| *key);
    let growth = after.prompt().saturating_sub(before.prompt + before.output);
    let is_measurable = previous.has_stopped
        && !previous.ran_server_tool
        && !next.ran_server_tool
        && !gap.has_other_content
        && before.model == Key::of(next.model)
        && growth > 0
        && gap.results.iter().map(|(key, _)| key).eq(&previous.calls);
    if !is_measurable {
        return Results::new();
    }
    size::share_out(
        growth,
        &mut SmallVec::<[_; 4]>::from_iter(gap.results.iter_mut().map(|(_, size)| size)),
    );
    gap.results
}
