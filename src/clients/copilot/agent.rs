//! One conversation within a session's file: the main line's, or a subagent's.

use super::event::{Event, Record};
use crate::{
    clients::{
        UNKNOWN_MODEL,
        parse::{
            json::Text,
            timeline::{ResponseLine, Timeline},
        },
    },
    model::{
        Attachment, Changes, Events, Item, ItemKind, Key, Place, Response, ResponseKind, Thread,
        size,
    },
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub struct Agent {
    pub thread: Arc<Thread>,
    pub timeline: Timeline,
    pub model: Option<String>,
    /// The key of the latest response.
    pub response: Key,
    /// Whether that has had its record and not yet its message.
    awaits_message: bool,
    expects_calls: bool,
    pub system_chars: u64,
    /// The sizes of the system prompt and the tools that the latest request sent.
    front: Option<(u64, u64)>,
}

impl Agent {
    pub fn new(thread: Arc<Thread>) -> Self {
        Self {
            thread,
            timeline: Timeline::default(),
            model: None,
            response: Key::default(),
            awaits_message: false,
            expects_calls: false,
            system_chars: 0,
            front: None,
        }
    }

    /// Whether the latest response said that it made calls, and none was found.
    pub fn lacks_calls(&self) -> bool {
        self.expects_calls && !self.timeline.has_calls()
    }

    /// A request's record, which stands before its message.
    pub fn record(&mut self, key: Key, record: &Record, mut place: Place, events: &mut Events) {
        match record.purpose.map(Text::escaped) {
            None
            | Some(b"conversation-agent" | b"conversation-subagent" | b"conversation-user") => {}
            // The end of the compaction tells the same.
            Some(b"conversation-compaction") => return,
            Some(_) => return self.aside(key, ResponseKind::Aside, record, place, events),
        }
        self.model = record.model.map(Text::owned).or(self.model.take());
        self.attach_front(record.tool_tokens, &place, events);
        let line = ResponseLine {
            key,
            model: self.model.as_deref().unwrap_or(UNKNOWN_MODEL),
            usage: record.counts.and_then(|counts| counts.usage()),
            ..ResponseLine::default()
        };
        self.timeline.response(&line, &mut place, events);
        (self.response, self.awaits_message) = (key, true);
        self.expects_calls = record.calls > 0;
    }

    /// Says whether the response has had a record.
    pub fn message(&mut self, key: Key, mut place: Place, events: &mut Events) -> bool {
        let is_recorded = std::mem::take(&mut self.awaits_message);
        if !is_recorded {
            let line = ResponseLine {
                key,
                ..ResponseLine::default()
            };
            self.timeline.response(&line, &mut place, events);
            (self.response, self.expects_calls) = (key, false);
        }
        is_recorded
    }

    pub fn compaction(&mut self, key: Key, event: &Event, place: Place, events: &mut Events) {
        if let Some(record) = &event.record {
            self.aside(key, ResponseKind::Compaction, record, place, events);
        }
        if event.has_succeeded {
            self.timeline.change(Changes::COMPACTION);
        }
    }

    fn aside(&self, key: Key, kind: ResponseKind, record: &Record, at: Place, out: &mut Events) {
        let Some(usage) = record.counts.and_then(|counts| counts.usage()) else {
            return;
        };
        let model = record.model.map(Text::get);
        let model = model.as_deref().or(self.model.as_deref());
        let place = Place {
            position: self.timeline.next_position(at.at),
            ..at
        };
        let response = Response::new(key, place, kind, model.unwrap_or(UNKNOWN_MODEL), usage);
        out.responses.add(response);
    }

    /// Both stand in one attachment, so that a later one replaces them. Only the tools' total is
    /// logged, so it belongs to no server.
    fn attach_front(&mut self, tool_tokens: u64, place: &Place, events: &mut Events) {
        let before = self.front.replace((self.system_chars, tool_tokens));
        if before == self.front || self.system_chars == 0 {
            return;
        }
        match before {
            Some((_, tokens)) if tokens != tool_tokens => self.timeline.change(Changes::TOOLS),
            _ => self.timeline.other_content(),
        }
        let tool_chars = tool_tokens * size::CHARS_PER_TOKEN;
        let mut items = vec![
            Item::new(ItemKind::SystemPrompt, "system prompt", self.system_chars),
            Item::new(ItemKind::Other, "tool definitions", tool_chars),
        ];
        items.retain(|item| item.chars > 0);
        let key = Key::of(&self.thread.session)
            .with(&self.thread.agent)
            .with(place.position.to_le_bytes());
        (events.attachments).add(Attachment::new(key, place.clone(), items));
    }
}
