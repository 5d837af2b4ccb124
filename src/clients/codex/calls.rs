//! Joins a call, the event at its end and its output.

use super::{
    line::Line,
    responses::Responses,
    script::{self, Scripts},
    tools,
};
use crate::{
    clients::{
        ContentHasher,
        parse::{content::ResultFlags, counters::Counters, json::Text},
    },
    model::{Call, CallInput, CallResult, Events, Key, Place},
};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// More calls than this without an output have lost theirs.
const MAX_AWAITED_CALLS: usize = 256;
/// The statements of a call: another thread's copy of its event, and its own output after that event.
const COPIED: i64 = -1;
const FINAL: i64 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Calls {
    directory: Option<String>,
    model: Option<CompactString>,
    counters: Counters,
    /// Those whose output has not come yet, with what the event at the end of an MCP call said.
    awaited: Vec<(Key, Option<CallResult>)>,
    scripts: Scripts,
}

impl Calls {
    pub fn context(&mut self, line: &Line) {
        self.model = line.model.map(|it| it.get().into()).or(self.model.take());
        self.directory = line.cwd.map(Text::owned).or(self.directory.take());
    }

    pub fn start_turn(&mut self) {
        self.scripts = Scripts::default();
    }

    /// `response` scopes a call that is only numbered.
    pub fn call(
        &mut self,
        line: &Line,
        response: Key,
        place: Place,
        hasher: ContentHasher,
        events: &mut Events,
    ) -> Option<Key> {
        let input = tools::input(
            line,
            line.call.id.or(line.id)?.owned(),
            self.directory.as_deref(),
            hasher,
        );
        let key = self.counters.call("", &input.id, response);
        self.scripts.is_active |= matches!(&*input.tool, "exec" | "wait");
        if self.awaited.len() == MAX_AWAITED_CALLS {
            self.awaited.remove(0);
        }
        self.awaited.push((key, None));
        events.calls.add(self.with_input(input, key, place));
        Some(key)
    }

    /// Has the server's name as configured, an error flag and the call's own duration.
    pub fn mcp_end(
        &mut self,
        line: &Line,
        place: Place,
        hasher: ContentHasher,
        events: &mut Events,
    ) {
        let Some(id) = line.call.id.or(line.id).map(Text::owned) else {
            return;
        };
        let key = self
            .counters
            .result("", &id)
            .unwrap_or_else(|| Key::of(&place.thread.session).with(&id));
        let mut answer = answer(line, &place, hasher);
        answer.chars += line.call.structured_chars;
        let call = self.with_input(
            tools::input(line, id, self.directory.as_deref(), hasher),
            key,
            place,
        );
        match self.awaited.iter_mut().find(|(awaited, _)| *awaited == key) {
            Some((_, ended)) => {
                *ended = Some(answer);
                events.calls.add(call);
            }
            None => self.unasked(call, answer, events),
        }
    }

    /// The model's own commands and patches are whole without their events.
    pub fn built_in_end(
        &mut self,
        line: &Line,
        place: Place,
        hasher: ContentHasher,
        events: &mut Events,
    ) {
        let id = line
            .call
            .id
            .or(line.id)
            .filter(|id| id.escaped().starts_with(script::CALL_ID_PREFIX.as_bytes()));
        let Some(id) = id.map(Text::owned) else {
            return;
        };
        let printed = line.call.printed;
        let (chars, hash) = (
            printed.map_or(0, Text::chars),
            hasher.hash(printed.map_or(b"", Text::escaped)),
        );
        let answer = CallResult {
            chars,
            hash,
            ..answer(line, &place, hasher)
        };
        let key = Key::of(&id);
        let input = tools::scripted_input(line, id, self.directory.as_deref(), hasher);
        self.unasked(self.with_input(input, key, place), answer, events);
    }

    /// `extra_chars` are of the result too, though not in the line's output.
    pub fn output(
        &mut self,
        line: &Line,
        extra_chars: u64,
        responses: &mut Responses,
        place: Place,
        hasher: ContentHasher,
        events: &mut Events,
    ) {
        let Some(key) = line
            .call
            .id
            .and_then(|id| self.counters.result("", &id.get()))
        else {
            return responses.other_content();
        };
        let output = &line.call.output;
        let at = line
            .at
            .filter(|_| !place.inherited && !responses.is_counted_ahead());
        let (mut result, mut statement) = (output.result(output.flags.outcome(), hasher, at), 0);
        result.chars += extra_chars;
        let index = self.awaited.iter().position(|(awaited, _)| *awaited == key);
        if let Some(ended) = index.and_then(|index| self.awaited.remove(index).1) {
            let CallResult {
                outcome,
                error_kind,
                duration_ms,
                ..
            } = ended;
            (result, statement) = (
                CallResult {
                    outcome,
                    error_kind,
                    duration_ms,
                    ..result
                },
                FINAL,
            );
        }
        for (inner, share) in self.scripts.share(output, &mut result) {
            responses.call(inner);
            responses.result(inner, share.weight());
            events.calls.add(Call {
                statement: FINAL,
                result: Some(share),
                ..Call::new(inner, place.clone())
            });
        }
        responses.result(key, result.weight());
        events.calls.add(Call {
            statement,
            result: Some(result),
            ..Call::new(key, place)
        });
    }

    /// A call that the model of this thread did not ask for: a script's, or one that a review made.
    fn unasked(&mut self, mut call: Call, mut answer: CallResult, events: &mut Events) {
        if !call.place.inherited {
            call.place.at = call
                .place
                .at
                .plus_ms(-(answer.duration_ms.unwrap_or(0) as i64));
            events.session(&call.place.thread, call.place.at);
        }
        if self.scripts.is_active {
            self.scripts.add(call.key, answer.clone());
        } else {
            call.statement = COPIED;
            call.place.thread = call.place.thread.fragments(call.place.thread.agent.clone());
        }
        let is_scripted = |input: &&mut CallInput| {
            self.scripts.is_active || input.id.starts_with(script::CALL_ID_PREFIX)
        };
        if let Some(input) = call.input.as_mut().filter(is_scripted) {
            // The model wrote the script, and sees only what that prints.
            (input.chars, answer.chars, answer.images) = (0, 0, 0);
        }
        events.calls.add(Call {
            result: Some(answer),
            ..call
        });
    }

    fn with_input(&self, input: CallInput, key: Key, place: Place) -> Call {
        Call {
            input: Some(CallInput {
                model: self.model.clone(),
                ..input
            }),
            ..Call::new(key, place)
        }
    }
}

/// What the event at a call's end says.
fn answer(line: &Line, place: &Place, hasher: ContentHasher) -> CallResult {
    let outcome = ResultFlags {
        failure: line.call.has_failed,
        ..line.call.output.flags
    }
    .outcome();
    // A copy's time is when it was copied.
    let result = line
        .call
        .output
        .result(outcome, hasher, line.at.filter(|_| !place.inherited));
    CallResult {
        duration_ms: line.call.duration_ms,
        ..result
    }
}
