//! Turns the lines of one transcript into events.

use super::{
    ID,
    drift::Drift,
    identity::Identities,
    line::{Line, LineKind},
    message::{Recorder, add_attachment, add_event},
    payload::{Circumstances, Payload},
    repeats::Repeats,
    tools,
};
use crate::{
    clients::{
        ContentHasher,
        parse::{
            counters::Counters,
            json::{Json, Parsed, Text, each_field},
            jsonl::LineParser,
            timeline::Timeline,
        },
        project,
    },
    model::{
        Attachment, Call, Changes, ClientTotal, Events, Item, ItemKind, Key, Place, Project,
        Thread, names,
    },
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::{collections::VecDeque, path::Path, sync::Arc};

/// A request may go back to an earlier shape, which is not logged again.
const MAX_SHAPES: usize = 4;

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
    identities: Identities,
    counters: Counters,
    has_started: bool,
    project: Option<Project>,
    latest_at: Option<Time>,
    /// The latest request shapes, by their hash. Each waits for a request to cite it.
    shapes: VecDeque<(Key, Vec<Item>)>,
    /// That of the latest request.
    shape: Option<Key>,
    drift: Drift,
    /// Its line has no time, so it waits for the next that has.
    main_agent: Option<String>,
}

impl LineParser for Transcript {
    fn read_line(&mut self, bytes: &[u8], events: &mut Events) -> Parsed<()> {
        // All parsing comes first, so that a line that fails leaves nothing behind.
        let mut line = Line::default();
        line.read(bytes, &mut self.repeats)?;
        let circumstances = Circumstances {
            at_startup: self.state.timeline.is_at_startup(),
            has_shapes: !self.state.shapes.is_empty(),
        };
        let payload = Payload::of(line.payload.take(), line.rendered_chars, circumstances)?;
        let at = match (line.kind, line.at) {
            (LineKind::ApiRequestShape, _) => {
                self.shape(&line, payload.items);
                return Ok(());
            }
            (LineKind::AgentSetting, _) => {
                self.state.main_agent = line
                    .content
                    .map(Text::owned)
                    .filter(|name| names::is_name(name));
                return Ok(());
            }
            (LineKind::CostState, _) => return self.client_totals(&line, events),
            (LineKind::Unknown | LineKind::ApiRequestBlob, _) | (_, None) => {
                if line.is_response() {
                    self.state.drift.missed_response();
                }
                return Ok(());
            }
            (_, Some(at)) => at,
        };
        let place = self.place(&line, at, events);
        if let Some(agent) = self.state.main_agent.take() {
            add_event(
                &line,
                Item::new(ItemKind::MainAgent, agent, 0),
                &place,
                events,
            );
        }
        match line.kind {
            LineKind::Progress => {
                if let Some(mut inner) = line.relayed.take() {
                    self.relayed(&line, &mut inner, place, events);
                }
            }
            LineKind::Attachment => self.attachment(&line, payload, place, events),
            LineKind::System => self.system(&line, place, events),
            LineKind::ApiRequest => self.request(&line, place, events),
            _ => self.message(&line, place, events),
        }
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        postcard::to_stdvec(&self.state).ok()
    }

    fn restore(&mut self, state: &[u8]) -> Option<()> {
        postcard::from_bytes(state)
            .ok()
            .map(|state| self.state = state)
    }

    fn unparsed_responses(&self) -> u64 {
        self.state.drift.unparsed_responses()
    }
}

impl Transcript {
    pub fn new(path: &Path, hasher: ContentHasher) -> Self {
        let file_stem = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Self {
            file_stem,
            hasher,
            repeats: Repeats::default(),
            state: State::default(),
        }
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
        if let (None, Some(cwd)) = (&state.project, line.cwd) {
            state.project = Some(project::candidate(&cwd.get(), at));
        }
        project::claim(state.project.as_ref(), &own, session);
        if let (None | Some(true), Some(entrypoint)) = (session.is_automated, line.entrypoint) {
            session.is_automated = Some(entrypoint.escaped().starts_with(b"sdk"));
        }
        state.latest_at = Some(at);
        let (thread, position) = match line.is_sidechain && own.agent.is_empty() {
            true => (fragment_of(&own, line.agent), at.0),
            false => (own, state.timeline.position()),
        };
        Place::new(thread, position, at, line.is_inherited())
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

        let session = line
            .session
            .map_or_else(|| self.file_stem.clone(), Text::owned);
        let thread = Thread::new(ID, session, agent);
        self.state.project = None;
        self.state.thread.insert(thread).clone()
    }

    /// A subagent's line inside a progress line: it counts, but its thread has gaps.
    fn relayed<'a>(
        &mut self,
        outer: &Line<'a>,
        inner: &mut Line<'a>,
        place: Place,
        events: &mut Events,
    ) {
        let starter = outer
            .parent_call
            .and_then(|call| self.state.counters.result(&place.thread.agent, &call.get()));
        if let (Some(key), Some(agent)) = (starter, outer.subagent) {
            events.calls.add(Call {
                subagent: Some(agent.owned()),
                ..Call::new(key, place.clone())
            });
        }
        if matches!(
            inner.kind,
            LineKind::User | LineKind::Assistant | LineKind::Untyped
        ) {
            let at = inner.at.unwrap_or(place.at);
            events.session(&place.thread, at);
            let thread = fragment_of(&place.thread, outer.subagent);
            inner.cwd = inner.cwd.or(outer.cwd);
            let place = Place {
                thread,
                position: at.0,
                at,
                ..place
            };
            self.message(inner, place, events);
        }
    }

    fn attachment(&mut self, line: &Line, payload: Payload, mut place: Place, events: &mut Events) {
        if let Some(timeline) = self.timeline(&place) {
            if !payload.is_silent {
                timeline.change(payload.changes);
                timeline.user_content(payload.user_chars);
            }
            if payload.resumes {
                timeline.mark_continued();
            }
            // A snapshot of the tools is logged only once the first response is in, which had them too.
            if timeline.has_one_response()
                && payload
                    .items
                    .iter()
                    .any(|item| item.kind == ItemKind::ToolDefinition)
            {
                place.position = 0;
            }
        }
        add_attachment(line, payload.items, place, events);
    }

    fn system(&mut self, line: &Line, place: Place, events: &mut Events) {
        let subtype = line.subtype.map(Text::get).unwrap_or_default();
        match (&*subtype, self.timeline(&place)) {
            ("compact_boundary", Some(timeline)) => {
                timeline.change(Changes::COMPACTION);
                add_attachment(
                    line,
                    vec![Item::new(ItemKind::Compaction, "compaction", 0)],
                    place,
                    events,
                );
            }
            ("local_command", Some(timeline)) => {
                timeline.other_content();
                if let Some(item) = line.content.and_then(tools::invocation) {
                    add_event(line, item, &place, events);
                }
            }
            _ => {}
        }
    }

    fn shape(&mut self, line: &Line, items: Vec<Item>) {
        if let Some(hash) = line.shape_hash.map(|hash| Key::of(hash.escaped())) {
            let shapes = &mut self.state.shapes;
            shapes.retain(|(known, _)| *known != hash);
            shapes.truncate(MAX_SHAPES - 1);
            shapes.push_front((hash, items));
        }
    }

    /// A request whose shape is not that of the one before has other tools, or another system prompt.
    fn request(&mut self, line: &Line, place: Place, events: &mut Events) {
        let state = &mut self.state;
        let hash = line.shape_hash.map(|hash| Key::of(hash.escaped()));
        let Some((hash, items)) = state
            .shapes
            .iter()
            .find(|(known, _)| Some(*known) == hash && hash != state.shape)
        else {
            return;
        };
        // A request for a title, say, has a shape of its own.
        if state.shape.is_some()
            && !items
                .iter()
                .any(|item| item.kind == ItemKind::ToolDefinition)
        {
            return;
        }
        if state.shape.replace(*hash).is_some() {
            state.timeline.change(Changes::TOOLS);
        }
        let key = hash
            .with(&place.thread.session)
            .with(&place.thread.agent)
            .with(place.position.to_le_bytes());
        events
            .attachments
            .add(Attachment::new(key, place, items.clone()));
    }

    fn client_totals(&mut self, line: &Line, events: &mut Events) -> Parsed<()> {
        let (Some(at), [_, ..]) = (self.state.latest_at, line.totals) else {
            return Ok(());
        };
        let mut totals = Vec::new();
        Json::new(line.totals).each_member(|model, json| {
            let (mut tokens, mut cost) = (0, None);
            each_field!(json {
                "inputTokens" | "outputTokens" | "cacheReadInputTokens" | "cacheCreationInputTokens" => tokens += json.count_or_zero()?,
                "costUSD" => cost = json.usd()?,
            });
            // Responses do not bear the mark of a long context window.
            let model = model.split('[').next().unwrap_or(model).to_owned();
            totals.extend(cost.map(|cost| ClientTotal { model, tokens, cost }));
            Ok(())
        })?;
        let thread = self.own_thread(line);
        let session = events.session(&thread, at);
        session.client_totals.append(&mut totals);
        project::claim(self.state.project.as_ref(), &thread, session);
        Ok(())
    }

    fn message(&mut self, line: &Line, place: Place, events: &mut Events) {
        let Some(message) = &line.message else {
            if line.is_response() {
                self.state.drift.missed_response();
            }
            return;
        };
        let is_ordered = place.thread.is_ordered;
        let recorder = Recorder {
            line,
            hasher: self.hasher,
            timeline: is_ordered.then_some(&mut self.state.timeline),
            identities: &mut self.state.identities,
            counters: &mut self.state.counters,
            place,
            events,
        };
        if recorder.record(message) && is_ordered {
            let has_calls = self.state.timeline.has_calls();
            self.state.drift.saw_response(message, has_calls);
        }
    }

    /// The file's timeline, unless `place` is in a relayed fragment.
    fn timeline(&mut self, place: &Place) -> Option<&mut Timeline> {
        place.thread.is_ordered.then_some(&mut self.state.timeline)
    }
}

fn fragment_of(thread: &Thread, agent: Option<Text>) -> Arc<Thread> {
    thread.fragments(agent.map_or_else(|| "sidechain".to_owned(), Text::owned))
}
