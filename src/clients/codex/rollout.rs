//! Turns the lines of one rollout into events.

use super::{
    line::{Counts, Line},
    lineage::Lineage,
    replies::Replies,
    tools,
};
use crate::{
    clients::{
        ContentHasher, Parser, UNKNOWN_MODEL,
        parse::{
            content::{Content, Signs},
            first_directory::FirstDirectory,
            json::{self, Json, Parsed, Text, each_field},
        },
        saved_state,
    },
    model::{Call, CallResult, Changes, Events, Key, Outcome, Place, Request, Thread},
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::{path::Path, sync::Arc};

/// More calls than this without an output have lost theirs.
const MAX_AWAITED_CALLS: usize = 256;

pub struct Rollout {
    file_stem: String,
    hasher: ContentHasher,
    state: Option<State>,
    /// Lines so far that had no time to go by.
    undated_lines: u64,
}

#[derive(Serialize, Deserialize)]
struct State {
    lineage: Lineage,
    replies: Replies,
    latest_at: i64,
    first_directory: Option<FirstDirectory>,
    directory: Option<String>,
    model: Option<String>,
    total: Option<Counts>,
    /// A response that was recorded, but that the running total does not hold so far.
    uncounted: Option<(Key, Counts)>,
    awaited: Vec<Awaited>,
    counts_not_understood: u64,
}

/// A call whose output has not come yet.
#[derive(Serialize, Deserialize)]
struct Awaited {
    key: Key,
    /// What the event at the end of an MCP call said. Unlike the output, it has a flag.
    outcome: Option<Outcome>,
}

impl Parser for Rollout {
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()> {
        json::read_mending(line, |bytes| {
            Line::read(bytes).map(|line| self.record(&line, events))
        })
    }

    fn state(&self) -> String {
        serde_json::to_string(&self.state).unwrap_or_default()
    }

    fn unread_replies(&self) -> u64 {
        self.state
            .as_ref()
            .map_or(self.undated_lines, |state| state.counts_not_understood)
    }
}

impl Rollout {
    pub fn new(
        path: &Path,
        hasher: ContentHasher,
        state: Option<&str>,
    ) -> serde_json::Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self {
            file_stem: name.split(".jsonl").next().unwrap_or_default().to_owned(),
            hasher,
            state: saved_state(state)?,
            undated_lines: 0,
        })
    }

    fn record(&mut self, line: &Line, events: &mut Events) {
        // In the oldest files only the header has a time.
        let Some(at) = line
            .at
            .or(self.state.as_ref().map(|state| Time(state.latest_at)))
        else {
            return self.undated_lines += 1;
        };
        let header =
            (line.is("session_meta") || (line.kind.is_none() && line.id.is_some())).then_some(line);
        self.state
            .take_if(|state| header.is_some_and(|header| state.lineage.is_ended_by(header)));
        let state = self
            .state
            .get_or_insert_with(|| State::new(Lineage::new(header, &self.file_stem, at), at));
        match header {
            Some(header) => state.lineage.header(header),
            None => state.lineage.follow(line, at - Time(state.latest_at)),
        }
        state.latest_at = at.0;
        let place = Place {
            thread: state.lineage.thread.clone(),
            position: state.replies.position(),
            at,
            inherited: state.lineage.is_replaying,
        };
        let session = events.session(&place.thread, at);
        if let Some(directory) = &state.first_directory {
            directory.claim(&place.thread, session);
        }
        state.record(line, place, self.hasher, events);
    }
}

impl State {
    fn new(lineage: Lineage, at: Time) -> Self {
        Self {
            replies: Replies::new(lineage.lacks_start),
            lineage,
            latest_at: at.0,
            first_directory: None,
            directory: None,
            model: None,
            total: None,
            uncounted: None,
            awaited: Vec::new(),
            counts_not_understood: 0,
        }
    }

    fn record(
        &mut self,
        line: &Line,
        mut place: Place,
        hasher: ContentHasher,
        events: &mut Events,
    ) {
        let is_assistant = line.role.is_some_and(|role| role.is("assistant"));
        match &*line.kind.map(Text::get).unwrap_or_default() {
            "session_meta" if self.directory.is_none() => self.context(line, &place, events),
            "turn_context" => self.context(line, &place, events),
            "task_started" | "turn_started" => _ = self.replies.between(&place, events),
            "user_message" | "UserMessage" => self
                .replies
                .between(&place, events)
                .user_content(|| typed_chars(line)),
            "compacted" => self.compaction(line, &place, events),
            "token_count" => self.count(line, &place, events),
            "token_usage_record" => {
                self.uncounted = line.response.map(|id| Key::of(&*id.get())).zip(line.last)
            }
            "mcp_tool_call_end" | "McpToolCall" => self.mcp_end(line, place, hasher, events),
            _ if line.is_event => {}
            "reasoning" => self.replies.item(&mut place, events),
            "message" if is_assistant => self.replies.item(&mut place, events),
            "message" | "agent_message" => self.replies.other_content(),
            "web_search_call" | "image_generation_call" => {
                self.replies.item(&mut place, events);
                self.replies.server_tool(is_search(line));
            }
            "function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call" => {
                self.call(line, place, hasher, events)
            }
            "function_call_output" | "custom_tool_call_output" | "tool_search_output" => {
                self.output(line, place, hasher, events)
            }
            _ => {}
        }
    }

    fn context(&mut self, line: &Line, place: &Place, events: &mut Events) {
        self.replies.between(place, events);
        self.model = line.model.map(Text::owned).or(self.model.take());
        let Some(cwd) = line.cwd.map(Text::owned) else {
            return;
        };
        (self.first_directory)
            .get_or_insert_with(|| FirstDirectory::new(&cwd, place.at))
            .claim(&place.thread, events.session(&place.thread, place.at));
        self.directory = Some(cwd);
    }

    /// The same total is written again and again. Only a new one is a response.
    fn count(&mut self, line: &Line, place: &Place, events: &mut Events) {
        let Some((total, last)) = line.total.zip(line.last) else {
            return self.counts_not_understood += u64::from(line.has_info);
        };
        self.counts_not_understood = 0;
        let is_new = match self.total.replace(total) {
            Some(previous) => previous != total,
            // A file that goes on from another starts by repeating that one's total.
            None => !self.lineage.lacks_start || self.replies.is_open(),
        };
        if let (true, Some(usage), Some(scope)) = (is_new, last.usage(), self.lineage.scope()) {
            self.uncounted = None;
            let model = self.model.as_deref().unwrap_or(UNKNOWN_MODEL);
            self.replies
                .count(total.key_within(scope), model, usage, place, events);
        }
    }

    /// The request that wrote the summary is left out of the running total.
    fn compaction(&mut self, line: &Line, place: &Place, events: &mut Events) {
        let summary = line.response.map(|id| Key::of(&*id.get()));
        if let Some((key, counts)) = self.uncounted.take_if(|(key, _)| Some(*key) == summary)
            && let Some(usage) = counts.usage()
        {
            let model = self.model.as_deref().unwrap_or(UNKNOWN_MODEL);
            self.replies.count(key, model, usage, place, events);
        }
        self.replies
            .between(place, events)
            .change(Changes::COMPACTION);
    }

    fn call(&mut self, line: &Line, mut place: Place, hasher: ContentHasher, events: &mut Events) {
        self.replies.item(&mut place, events);
        let Some((key, request)) = self.request(line, hasher) else {
            return;
        };
        self.replies.call(key);
        if self.awaited.len() == MAX_AWAITED_CALLS {
            self.awaited.remove(0);
        }
        self.awaited.push(Awaited { key, outcome: None });
        events.calls.add(Call {
            request: Some(request),
            ..Call::new(key, place)
        });
    }

    /// Has the server's name as configured, and is all there is of a call made from a script.
    fn mcp_end(&mut self, line: &Line, place: Place, hasher: ContentHasher, events: &mut Events) {
        let Some((key, request)) = self.request(line, hasher) else {
            return;
        };
        let outcome = Signs {
            failure: line.call.has_failed,
            ..line.call.output.signs
        }
        .outcome();
        let mut call = Call {
            request: Some(request),
            ..Call::new(key, place)
        };
        if let Some(awaited) = self.awaited.iter_mut().find(|awaited| awaited.key == key) {
            awaited.outcome = Some(outcome);
        } else {
            call.result = Some(CallResult {
                outcome,
                ..result(line, &call.place, hasher)
            });
            // The script got this result, not the model, so it has no share in the thread's cost.
            call.place.thread = Arc::new(Thread {
                is_ordered: false,
                ..Thread::clone(&call.place.thread)
            });
            if !call.place.inherited {
                call.place.at = call.place.at.plus_ms(-(line.call.duration_ms as i64));
                events.session(&call.place.thread, call.place.at);
            }
        }
        events.calls.add(call);
    }

    fn output(&mut self, line: &Line, place: Place, hasher: ContentHasher, events: &mut Events) {
        let Some(id) = line.call.id else {
            return self.replies.other_content();
        };
        let key = Key::of_call(&id.get(), &self.lineage.origin);
        let mut result = result(line, &place, hasher);
        result.at.take_if(|_| self.replies.is_counted_ahead());
        if let Some(index) = self.awaited.iter().position(|awaited| awaited.key == key) {
            result.outcome = self.awaited.remove(index).outcome.unwrap_or(result.outcome);
        }
        self.replies.result(key, result.weight());
        events.calls.add(Call {
            result: Some(result),
            ..Call::new(key, place)
        });
    }

    fn request(&self, line: &Line, hasher: ContentHasher) -> Option<(Key, Request)> {
        let id = line.call.id.or(line.id)?.owned();
        let key = Key::of_call(&id, &self.lineage.origin);
        let request = tools::request(line, id, self.directory.as_deref(), hasher);
        Some((
            key,
            Request {
                model: self.model.clone(),
                ..request
            },
        ))
    }
}

fn result(line: &Line, place: &Place, hasher: ContentHasher) -> CallResult {
    // A copy's time is when it was copied, which says nothing of how long the call took.
    line.call
        .output
        .result(hasher, line.at.filter(|_| !place.inherited))
}

fn typed_chars(line: &Line) -> u64 {
    let blocks = || Content::read(&mut Json::new(line.content), |_| Signs::default());
    line.message
        .map_or_else(|| blocks().map_or(0, |content| content.chars), Text::chars)
}

/// Opening a page, or finding text in one, is not billed as a search.
fn is_search(line: &Line) -> bool {
    let searches = Json::object(line.call.input, |json| {
        let mut searches = false;
        each_field!(json { "type" => searches = json.is("search")?, });
        Ok(searches)
    });
    searches == Ok(true)
}
