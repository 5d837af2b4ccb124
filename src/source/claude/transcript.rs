//! Turns the lines of one transcript into events.

use super::{
    attachment::Attachment,
    block::{Block, ToolResult, ToolUse},
    line::{Kind, Line, Message},
    notes::{add_note, note_command},
    repeats::Repeats,
    tools,
};
use crate::{
    model::{
        Call, CallResult, Changes, Client, Events, Item, Key, Note, Outcome, Place, Request,
        Response, Thread, size,
    },
    source::{
        ContentHasher, Parser, UNKNOWN_MODEL,
        first_directory::FirstDirectory,
        json::{self, Parsed, Text},
        saved_state,
        timeline::{Reply, Timeline},
    },
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::{borrow::Cow, collections::BTreeMap, path::Path, sync::Arc};

/// The model of messages that the client makes up itself, without a request.
const SYNTHETIC_MODEL: &str = "<synthetic>";

pub struct Transcript {
    file_stem: String,
    hasher: ContentHasher,
    repeats: Repeats,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// The thread that the file is about.
    thread: Option<Arc<Thread>>,
    timeline: Timeline,
    has_started: bool,
    first_directory: Option<FirstDirectory>,
    /// Request shapes have no time of their own, so each waits for a request to cite it.
    shapes: BTreeMap<String, Vec<Item>>,
    replies_without_usage: u64,
    /// Responses in a row that stopped for a tool call of which no block was found.
    replies_without_call: u64,
}

impl Parser for Transcript {
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()> {
        json::read_mending(line, |bytes| self.record(bytes, events))
    }

    fn state(&self) -> String {
        serde_json::to_string(&self.state).unwrap_or_default()
    }

    fn unread_replies(&self) -> u64 {
        let State {
            replies_without_usage,
            replies_without_call,
            ..
        } = self.state;
        // The latest response may still be on its way to its call.
        replies_without_usage.max(replies_without_call.saturating_sub(3))
    }
}

impl Transcript {
    pub fn new(
        path: &Path,
        hasher: ContentHasher,
        state: Option<&str>,
    ) -> serde_json::Result<Self> {
        Ok(Self {
            file_stem: path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            hasher,
            repeats: Repeats::default(),
            state: saved_state(state)?,
        })
    }

    fn record(&mut self, bytes: &[u8], events: &mut Events) -> Parsed<()> {
        // All parsing comes first, so that a line that fails leaves nothing behind.
        let mut line = Line::read(bytes, &mut self.repeats)?;
        let attachment = Attachment::read(line.payload, self.state.timeline.is_at_startup())?;

        if let (Kind::ApiRequestShape, Some(hash)) = (line.kind, line.shape_hash) {
            self.state.shapes.insert(hash.owned(), attachment.items);
            return Ok(());
        }
        let is_reply = line
            .message
            .as_ref()
            .is_some_and(|message| message.billing.is_some());
        let at = line
            .at
            .filter(|_| !matches!(line.kind, Kind::Unknown | Kind::ApiRequestBlob));
        let Some(at) = at else {
            self.state.replies_without_usage += u64::from(is_reply || line.kind == Kind::Assistant);
            return Ok(());
        };
        let mut place = self.place(&line, at, events);
        match line.kind {
            Kind::Progress => {
                if let Some(inner) = line.relayed.take() {
                    self.relayed(&line, *inner, place, events);
                }
            }
            Kind::Attachment => self.attachment(&line, attachment, place, events),
            Kind::System => self.system(&line, &place, events),
            Kind::ApiRequest => self.request(&line, place, events),
            _ => self.message(&line, &mut place, events),
        }
        Ok(())
    }

    /// Finds the line's thread, and notes what the line says about its session.
    fn place(&mut self, line: &Line, at: Time, events: &mut Events) -> Place {
        let own = self.own_thread(line);
        let state = &mut self.state;
        if let (false, Some(has_parent)) = (state.has_started, line.has_parent) {
            state.has_started = true;
            if has_parent {
                state.timeline.mark_continued();
            }
        }
        let session = events.session(&own, at);
        if let (None, Some(cwd)) = (&state.first_directory, line.cwd) {
            state.first_directory = Some(FirstDirectory::new(&cwd.get(), at));
        }
        if let Some(directory) = &state.first_directory {
            directory.claim(&own, session);
        }
        let is_relayed = line.is_sidechain && own.agent.is_empty();
        Place {
            thread: if is_relayed {
                fragment_of(&own, line.agent)
            } else {
                own
            },
            position: if is_relayed {
                at.0
            } else {
                state.timeline.position()
            },
            at,
            inherited: line.is_inherited,
        }
    }

    /// A file is about one thread, but a resumed session goes on in it under a new id.
    fn own_thread(&mut self, line: &Line) -> Arc<Thread> {
        let previous = self.state.thread.as_ref();
        if let Some(thread) =
            previous.filter(|thread| line.session.is_none_or(|id| id.is(&thread.session)))
        {
            return thread.clone();
        }
        let is_subagent =
            self.file_stem.starts_with("agent-") || (line.is_sidechain && line.agent.is_some());
        let agent = match previous {
            Some(thread) => thread.agent.clone(),
            None if is_subagent => {
                let named_in_file = self.file_stem.trim_start_matches("agent-");
                line.agent
                    .map_or_else(|| named_in_file.to_owned(), Text::owned)
            }
            None => String::new(),
        };

        let thread = Arc::new(Thread {
            client: Client::ClaudeCode,
            session: line
                .session
                .map_or_else(|| self.file_stem.clone(), Text::owned),
            agent,
            is_ordered: true,
        });
        self.state.first_directory = None;
        self.state.thread.insert(thread).clone()
    }

    /// A subagent's line inside a progress line: it counts, but its thread has gaps.
    fn relayed(&mut self, outer: &Line, inner: Line, place: Place, events: &mut Events) {
        if let (Some(call), Some(agent)) = (outer.parent_call, outer.subagent) {
            let key = Key::of_call(&call.get(), &scope(outer, &place));
            events.calls.add(Call {
                subagent: Some(agent.owned()),
                ..Call::new(key, place.clone())
            });
        }
        if matches!(inner.kind, Kind::User | Kind::Assistant | Kind::Untyped) {
            let at = inner.at.unwrap_or(place.at);
            events.session(&place.thread, at);
            let thread = fragment_of(&place.thread, outer.subagent);
            let inner = Line {
                cwd: inner.cwd.or(outer.cwd),
                fork_parent: outer.fork_parent,
                ..inner
            };
            self.message(
                &inner,
                &mut Place {
                    thread,
                    position: at.0,
                    at,
                    ..place
                },
                events,
            );
        }
    }

    fn attachment(
        &mut self,
        line: &Line,
        attachment: Attachment,
        place: Place,
        events: &mut Events,
    ) {
        if let Some(timeline) = self.timeline(&place) {
            if !attachment.is_silent {
                timeline.change(attachment.changes);
            }
            if attachment.resumes {
                timeline.mark_continued();
            }
        }
        add_note(line, attachment.items, place, events);
    }

    fn system(&mut self, line: &Line, place: &Place, events: &mut Events) {
        let subtype = line.subtype.map(Text::get).unwrap_or_default();
        match (&*subtype, self.timeline(place)) {
            ("compact_boundary", Some(timeline)) => timeline.change(Changes::COMPACTION),
            ("local_command", Some(timeline)) => {
                timeline.other_content();
                note_command(line, line.content, place, events);
            }
            _ => {}
        }
    }

    fn request(&mut self, line: &Line, place: Place, events: &mut Events) {
        let shape = line
            .shape_hash
            .and_then(|hash| self.state.shapes.remove_entry(&*hash.get()));
        if let Some((hash, items)) = shape {
            let key = Key::of(&place.thread.session)
                .with(&place.thread.agent)
                .with(hash);
            events.notes.add(Note::new(key, place, items));
        }
    }

    fn message(&mut self, line: &Line, place: &mut Place, events: &mut Events) {
        let is_reply = line.kind == Kind::Assistant;
        let Some(message) = &line.message else {
            self.state.replies_without_usage += u64::from(is_reply);
            return;
        };
        let model = message.model.map(Text::get);
        let is_request =
            model.as_deref() != Some(SYNTHETIC_MODEL) && (is_reply || message.billing.is_some());
        if is_request {
            self.response(
                line,
                message,
                model.as_deref().unwrap_or(UNKNOWN_MODEL),
                place,
                events,
            );
        }
        for block in &message.blocks {
            match block {
                Block::ToolUse(tool_use) => {
                    self.call(line, tool_use, model.as_deref(), place, events)
                }
                Block::ToolResult(result) => self.result(line, result, place, events),
                _ if !is_request => self.user_block(line, block, place, events),
                _ => {}
            }
        }
        if is_request && place.thread.is_ordered {
            self.watch_for_drift(message);
        }
    }

    fn response(
        &mut self,
        line: &Line,
        message: &Message,
        model: &str,
        place: &mut Place,
        events: &mut Events,
    ) {
        let Some(id) = message.id.map(Text::get) else {
            return;
        };
        // Gateways reuse ids, which are then unique only within a session.
        let key = match line.has_request_id || id.starts_with("msg_") {
            true => Key::of(&*id),
            false => Key::of(&*scope(line, place)).with(&*id),
        };
        let billing = message.billing.as_ref();
        let usage = billing.map(|billing| billing.usage);
        match self.timeline(place) {
            Some(timeline) => {
                let ran_server_tool = billing.is_some_and(|billing| billing.ran_server_tool)
                    || message
                        .blocks
                        .iter()
                        .any(|block| matches!(block, Block::ServerTool));
                let has_stopped = message.stop_reason.is_some();
                timeline.reply(
                    &Reply {
                        key,
                        model,
                        usage,
                        has_stopped,
                        ran_server_tool,
                    },
                    place,
                    events,
                );
            }
            None => {
                if let Some(usage) = usage {
                    events
                        .responses
                        .add(Response::new(key, place.clone(), model, usage));
                }
            }
        }
        for (index, (model, usage)) in billing
            .iter()
            .flat_map(|billing| &billing.advisors)
            .enumerate()
        {
            let model = model.map_or(UNKNOWN_MODEL.into(), Text::get);
            let key = key.with((index as u64).to_le_bytes());
            events.responses.add(Response {
                is_advisor: true,
                ..Response::new(key, place.clone(), &model, *usage)
            });
        }
    }

    fn call(
        &mut self,
        line: &Line,
        tool_use: &ToolUse,
        model: Option<&str>,
        place: &Place,
        events: &mut Events,
    ) {
        let mut request = Request {
            id: tool_use.id.owned(),
            tool: tool_use.name.owned(),
            model: model.map(str::to_owned),
            chars: tool_use.input.chars,
            hash: self.hasher.hash(tool_use.input.json),
            ..Request::default()
        };
        tools::classify(&tool_use.input, line.cwd, &mut request);
        let key = Key::of_call(&request.id, &scope(line, place));
        if let Some(timeline) = self.timeline(place) {
            timeline.call(key);
            if request.tool == "ToolSearch" {
                timeline.loads_tools();
            }
        }
        events.calls.add(Call {
            request: Some(request),
            ..Call::new(key, place.clone())
        });
    }

    fn result(&mut self, line: &Line, block: &ToolResult, place: &Place, events: &mut Events) {
        let content = &block.content;
        let result = CallResult {
            outcome: match block.is_error {
                false => Outcome::Ok,
                true if line.is_denial || content.signs.denial => Outcome::Denied,
                true => Outcome::Error,
            },
            ..content.result(self.hasher, Some(place.at))
        };
        let key = Key::of_call(&block.call_id.get(), &scope(line, place));
        if let Some(timeline) = self.timeline(place) {
            timeline.result(key, result.weight());
        }
        events.calls.add(Call {
            result: Some(result),
            edited_line: line.edited_line,
            subagent: line.subagent.map(Text::owned),
            ..Call::new(key, place.clone())
        });
    }

    fn user_block(&mut self, line: &Line, block: &Block, place: &Place, events: &mut Events) {
        let Some(timeline) = self.timeline(place) else {
            return;
        };
        if line.is_compact_summary {
            timeline.change(Changes::COMPACTION);
        }
        match *block {
            Block::Text(text) => {
                timeline.user_content(|| text.chars());
                note_command(line, Some(text), place, events);
            }
            Block::Image => timeline.user_content(|| size::IMAGE_TOKENS * 4),
            _ => timeline.other_content(),
        }
    }

    fn watch_for_drift(&mut self, message: &Message) {
        let state = &mut self.state;
        let has_usage = message.id.is_some()
            && message
                .billing
                .as_ref()
                .is_some_and(|billing| billing.has_counts);
        state.replies_without_usage = if has_usage {
            0
        } else {
            state.replies_without_usage + 1
        };
        if state.timeline.has_calls() {
            state.replies_without_call = 0;
        } else if message
            .stop_reason
            .is_some_and(|reason| reason.is("tool_use"))
        {
            state.replies_without_call += 1;
        }
    }

    /// The file's timeline, unless `place` is in a relayed fragment.
    fn timeline(&mut self, place: &Place) -> Option<&mut Timeline> {
        place.thread.is_ordered.then_some(&mut self.state.timeline)
    }
}

/// The session within which a gateway's counters are unique: for a fork's copy, the parent.
fn scope<'a>(line: &Line<'a>, place: &'a Place) -> Cow<'a, str> {
    line.fork_parent
        .map_or(Cow::Borrowed(&place.thread.session), Text::get)
}

fn fragment_of(thread: &Thread, agent: Option<Text>) -> Arc<Thread> {
    Arc::new(Thread {
        agent: agent.map_or_else(|| "sidechain".to_owned(), Text::owned),
        is_ordered: false,
        ..thread.clone()
    })
}
