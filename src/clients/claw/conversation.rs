//! Turns a session's messages, in order, into records.

use super::record::{Header, Message, Role};
use crate::{
    clients::{
        UNKNOWN_MODEL,
        parse::timeline::{ResponseLine, Timeline},
    },
    model::{Call, CallInput, Changes, Events, Key, Place},
};
use foldhash::HashMap;

pub struct Conversation<'a> {
    model: Option<&'a str>,
    pub timeline: Timeline,
    /// Whether the response that followed the latest compaction is still to come.
    awaits_compaction: bool,
    previous_prompt: u64,
    occurrences: HashMap<Key, u64>,
    /// The calls that results may answer, by id.
    calls: HashMap<String, Key>,
}

impl<'a> Conversation<'a> {
    pub fn new(header: &'a Header, is_compacted: bool) -> Self {
        let mut timeline = Timeline::default();
        if is_compacted || header.is_fork {
            timeline.mark_continued();
        }
        Self {
            model: header.model.as_deref(),
            timeline,
            awaits_compaction: is_compacted,
            previous_prompt: 0,
            occurrences: HashMap::default(),
            calls: HashMap::default(),
        }
    }

    pub fn add(&mut self, mut message: Message, place: Place, events: &mut Events) {
        for (id, result) in std::mem::take(&mut message.results) {
            if let Some(key) = self.calls.get(&id).copied().or(unique_key(&id)) {
                self.timeline.result(key, result.weight());
                events.calls.add(Call {
                    result: Some(result),
                    ..Call::new(key, place.clone())
                });
            }
        }
        match message.role {
            Role::Assistant => self.response(message, place, events),
            Role::User => self
                .timeline
                .user_content(message.text.map_or(0, |(_, chars)| chars)),
            Role::Tool => {}
            Role::Other => self.timeline.other_content(),
        }
    }

    fn response(&mut self, message: Message, mut place: Place, events: &mut Events) {
        let key = match message.calls.iter().find_map(|call| unique_key(&call.id)) {
            Some(call) => call.with("response"),
            // Nothing ties this copy to its original, which counts from the parent's file.
            None if place.inherited => return self.timeline.other_content(),
            None => self.key_within(&place.thread.session, &message),
        };
        if let Some(usage) = message.usage {
            // The summary stands before the messages that were kept, but came after them.
            if self.awaits_compaction && usage.prompt() < self.previous_prompt {
                self.awaits_compaction = false;
                self.timeline.change(Changes::COMPACTION);
            }
            self.previous_prompt = usage.prompt();
        }
        let line = ResponseLine {
            key,
            model: self.model.unwrap_or(UNKNOWN_MODEL),
            usage: message.usage,
            ..ResponseLine::default()
        };
        self.timeline.response(&line, &mut place, events);
        for input in message.calls {
            let call = unique_key(&input.id).unwrap_or(key.with(&input.id));
            self.calls.insert(input.id.clone(), call);
            self.timeline.call(call);
            let model = self.model.map(Into::into);
            events.calls.add(Call {
                input: Some(CallInput { model, ..input }),
                ..Call::new(call, place.clone())
            });
        }
    }

    /// Keys are the same in every database, so none is made from what was said.
    fn key_within(&mut self, session: &str, message: &Message) -> Key {
        let usage = message.usage.unwrap_or_default();
        let counts = [
            usage.input,
            usage.output,
            usage.cache_read,
            usage.cache_write_5m,
        ];
        let key = Key::of(session).with(counts.map(u64::to_le_bytes).as_flattened());
        let key = message.calls.iter().fold(key, |key, call| {
            key.with(&call.id)
                .with(&call.tool)
                .with(call.chars.to_le_bytes())
        });
        let occurrence = self.occurrences.entry(key).or_default();
        *occurrence += 1;
        key.with(occurrence.to_le_bytes())
    }
}

/// `None` for a counter such as `call_0`, which some providers start again with each response.
fn unique_key(call_id: &str) -> Option<Key> {
    (!Key::is_counter(call_id)).then(|| Key::of(call_id))
}
