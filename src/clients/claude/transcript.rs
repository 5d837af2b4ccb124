//! Turns the lines of one transcript into events.

use super::{
    attachment::Attachment,
    drift::Drift,
    line::{Kind, Line},
    message::Recorder,
    notes::{add_note, note_command},
    repeats::Repeats,
};
use crate::{
    clients::{
        ContentHasher, Parser,
        parse::{
            first_directory::FirstDirectory,
            json::{self, Parsed, Text},
            timeline::Timeline,
        },
        saved_state,
    },
    model::{Call, Changes, Client, Events, Item, Key, Note, Place, Thread},
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path, sync::Arc};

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
    drift: Drift,
}

impl Parser for Transcript {
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()> {
        json::read_mending(line, |bytes| self.record(bytes, events))
    }

    fn state(&self) -> String {
        serde_json::to_string(&self.state).unwrap_or_default()
    }

    fn unread_replies(&self) -> u64 {
        self.state.drift.unread_replies()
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
        let at = line
            .at
            .filter(|_| !matches!(line.kind, Kind::Unknown | Kind::ApiRequestBlob));
        let Some(at) = at else {
            if line.is_reply() {
                self.state.drift.missed_reply();
            }
            return Ok(());
        };
        let place = self.place(&line, at, events);
        match line.kind {
            Kind::Progress => {
                if let Some(inner) = line.relayed.take() {
                    self.relayed(&line, *inner, place, events);
                }
            }
            Kind::Attachment => self.attachment(&line, attachment, place, events),
            Kind::System => self.system(&line, &place, events),
            Kind::ApiRequest => self.request(&line, place, events),
            _ => self.message(&line, place, events),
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
        let (thread, position) = match line.is_sidechain && own.agent.is_empty() {
            true => (fragment_of(&own, line.agent), at.0),
            false => (own, state.timeline.position()),
        };
        Place {
            thread,
            position,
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
            let key = Key::of_call(&call.get(), &outer.id_scope(&place));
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
            let place = Place {
                thread,
                position: at.0,
                at,
                ..place
            };
            self.message(&inner, place, events);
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

    fn message(&mut self, line: &Line, place: Place, events: &mut Events) {
        let Some(message) = &line.message else {
            if line.is_reply() {
                self.state.drift.missed_reply();
            }
            return;
        };
        let is_ordered = place.thread.is_ordered;
        let recorder = Recorder {
            line,
            hasher: self.hasher,
            timeline: self.timeline(&place),
            place,
            events,
        };
        if recorder.record(message) && is_ordered {
            let has_calls = self.state.timeline.has_calls();
            self.state.drift.saw_reply(message, has_calls);
        }
    }

    /// The file's timeline, unless `place` is in a relayed fragment.
    fn timeline(&mut self, place: &Place) -> Option<&mut Timeline> {
        place.thread.is_ordered.then_some(&mut self.state.timeline)
    }
}

fn fragment_of(thread: &Thread, agent: Option<Text>) -> Arc<Thread> {
    Arc::new(Thread {
        agent: agent.map_or_else(|| "sidechain".to_owned(), Text::owned),
        is_ordered: false,
        ..thread.clone()
    })
}
