//! Turns the lines of one chat into events. A message that changes is written again in full: bare,
//! with its calls, and with their results. Every statement has the same keys, so they merge.

use super::{
    context::Context,
    line::{Header, Line, Message},
    origin,
};
use crate::{
    clients::{
        ContentHasher, UNKNOWN_MODEL,
        parse::{
            json::{Parsed, Text},
            jsonl::LineParser,
            timeline::{ResponseLine, Timeline},
        },
        project,
    },
    model::{
        Attachment, Call, CallInput, Changes, Events, Item, Key, Place, Project, Thread, paths,
    },
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::{collections::VecDeque, path::Path, sync::Arc};

/// A line restates only a response whose calls are still running.
const MAX_RECENT: usize = 8;
const SUMMARY_TAG: &[u8] = b"<state_snapshot>";

pub struct Chat<'a> {
    path: &'a Path,
    hasher: ContentHasher,
    state: Option<State>,
    /// Lines so far that had no time to go by.
    undated_lines: u64,
}

#[derive(Serialize, Deserialize)]
struct State {
    thread: Arc<Thread>,
    /// An imported session's copies are older.
    started_at: Time,
    latest_at: Option<Time>,
    directory: Option<String>,
    project: Option<Project>,
    timeline: Timeline,
    /// The keys and positions of the latest responses, the newest first.
    recent: VecDeque<(Key, i64)>,
    /// What the conversation opened with. It outlives a compression.
    context: Vec<Item>,
    /// After a summary, the messages that are kept follow again under new ids.
    is_repeating_kept: bool,
    /// How many of the latest responses in a row had no counts, and results no known call.
    without_counts: u64,
    without_call: u64,
}

impl LineParser for Chat<'_> {
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()> {
        Line::read(line).map(|line| self.record(&line, events))
    }

    fn save(&self) -> Option<Vec<u8>> {
        postcard::to_stdvec(self.state.as_ref()?).ok()
    }

    fn restore(&mut self, state: &[u8]) -> Option<()> {
        self.state = Some(postcard::from_bytes(state).ok()?);
        Some(())
    }

    fn unparsed_responses(&self) -> u64 {
        let unparsed = |state: &State| state.without_counts.max(state.without_call);
        self.state.as_ref().map_or(self.undated_lines, unparsed)
    }
}

impl<'a> Chat<'a> {
    pub fn new(path: &'a Path, hasher: ContentHasher) -> Self {
        Self {
            path,
            hasher,
            state: None,
            undated_lines: 0,
        }
    }

    fn record(&mut self, line: &Line, events: &mut Events) {
        let Line {
            header, message, ..
        } = line;
        if let (Some(id), Some(_)) = (header.session, header.started_at) {
            // Files that were joined hold several sessions.
            self.state
                .take_if(|state| !id.is(&state.thread.session) && !id.is(&state.thread.agent));
        }
        let first = line.messages.first().unwrap_or(message);
        if let (None, Some(at)) = (&self.state, header.started_at.or(first.at)) {
            self.state = Some(State::new(self.path, header, at));
        }
        let Some(state) = &mut self.state else {
            return self.undated_lines += 1;
        };
        // A list restates what lines have said, with old results masked.
        let known_until = state.latest_at;
        let listed = line.messages.iter();
        for message in listed.filter(|message| known_until.is_none() || message.at > known_until) {
            state.message(message, self.hasher, events);
        }
        if line.is_change {
            state.is_repeating_kept = false;
        } else if let Some(at) = header.started_at {
            state.see_session(at, events);
        } else {
            state.message(message, self.hasher, events);
        }
    }
}

impl State {
    fn new(path: &Path, header: &Header, at: Time) -> Self {
        let mut state = Self {
            thread: origin::thread(path, header),
            started_at: header.started_at.unwrap_or_default(),
            latest_at: None,
            directory: None,
            project: None,
            timeline: Timeline::default(),
            recent: VecDeque::new(),
            context: Vec::new(),
            is_repeating_kept: false,
            without_counts: 0,
            without_call: 0,
        };
        if header.started_at.is_none() {
            state.timeline.mark_continued();
        }
        let logged = || header.directory.map(Text::owned);
        state.learn_directory(origin::directory(path).or_else(logged), at);
        state
    }

    fn learn_directory(&mut self, directory: Option<String>, at: Time) {
        if self.directory.is_none() {
            self.directory = directory.filter(|directory| paths::is_path(directory));
            self.project = (self.directory.as_ref()).map(|it| project::candidate(it, at));
        }
    }

    fn see_session(&self, at: Time, events: &mut Events) {
        let session = events.session(&self.thread, at);
        project::claim(self.project.as_ref(), &self.thread, session);
    }

    fn message(&mut self, message: &Message, hasher: ContentHasher, events: &mut Events) {
        let Some((id, at)) = message.id.zip(message.at) else {
            return self.without_counts += 1;
        };
        self.latest_at = self.latest_at.max(Some(at));
        let (thread, position) = (self.thread.clone(), self.timeline.position());
        let place = Place::new(thread, position, at, at < self.started_at);
        if message.is("user") {
            self.user(message, place, events);
        } else if message.has_counts || !message.calls.is_empty() {
            self.response(Key::of(&*id.get()), message, place, hasher, events);
        } else if message.model.is_some() && !self.is_repeating_kept {
            // Its counts may yet follow. What the client writes in the model's name has no model.
            self.without_counts += 1;
        }
        self.see_session(at, events);
    }

    fn user(&mut self, message: &Message, place: Place, events: &mut Events) {
        if self.is_repeating_kept {
            return;
        }
        if message.has_results {
            return self.without_call += u64::from(!self.timeline.has_calls());
        }
        if message.has_attachment {
            self.timeline.other_content();
        }
        for &text in &message.texts {
            if text.escaped().starts_with(SUMMARY_TAG) {
                self.timeline.change(Changes::COMPACTION);
                self.is_repeating_kept = true;
                self.attach_context(place.clone(), events);
            } else if let Some(Context { directory, items }) = Context::read(text) {
                self.learn_directory(directory, place.at);
                self.context = items;
                self.timeline.other_content();
                self.attach_context(place.clone(), events);
            } else {
                self.timeline.user_content(text.chars());
            }
        }
    }

    /// The opening message has the same id in every session, so it is known by its place.
    fn attach_context(&self, place: Place, events: &mut Events) {
        if !self.context.is_empty() {
            let key = Key::of(&self.thread.session)
                .with(&self.thread.agent)
                .with(place.position.to_le_bytes());
            let attachment = Attachment::new(key, place, self.context.clone());
            events.attachments.add(attachment);
        }
    }

    fn response(
        &mut self,
        key: Key,
        message: &Message,
        mut place: Place,
        hasher: ContentHasher,
        events: &mut Events,
    ) {
        let model = message.model.map(Text::get);
        let model = model.as_deref().unwrap_or(UNKNOWN_MODEL);
        let known = self.recent.iter().position(|&(known, _)| known == key);
        let is_latest = known.is_none_or(|index| index == 0);
        if is_latest {
            let line = ResponseLine {
                key,
                model,
                usage: message.usage,
                ..ResponseLine::default()
            };
            self.timeline.response(&line, &mut place, events);
            // Before version 3 thoughts are billed as output, but the next prompt lacks them.
            if message.thought_tokens > 0 && model.contains("gemini-2") {
                self.timeline.other_content();
            }
        }
        match known {
            Some(index) => place.position = self.recent[index].1,
            None => {
                self.recent.truncate(MAX_RECENT - 1);
                self.recent.push_front((key, place.position));
                self.is_repeating_kept = false;
                self.without_counts += 1;
            }
        }
        if message.has_counts {
            self.without_counts = 0;
        }
        // A batch has one end, and a message that is first written with results has no start.
        let is_timed = known.is_some() && message.calls.len() == 1;
        for call in message.calls.iter().filter(|call| call.name.is_some()) {
            let Some(id) = call.id.map(Text::owned) else {
                continue;
            };
            let call_key = Key::of_call(&id, || key);
            let result = call.result(hasher, call.at.filter(|_| is_timed));
            if is_latest {
                self.timeline.call(call_key);
            }
            if let Some(result) = result.as_ref().filter(|_| is_latest) {
                self.timeline.result(call_key, result.weight());
                self.without_call = 0;
            }
            events.calls.add(Call {
                input: Some(CallInput {
                    model: message.model.map(|it| it.get().into()),
                    ..call.input(id, self.directory.as_deref(), hasher)
                }),
                result,
                subagent: call.subagent.map(Text::owned),
                ..Call::new(call_key, place.clone())
            });
        }
    }
}
