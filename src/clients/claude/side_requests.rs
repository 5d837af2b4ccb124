//! Requests beside the conversation, such as for a compaction's summary. They are logged in
//! `<session>/subagents/model-calls/calls.jsonl.record`: what was sent, and later what came back.

use super::{ID, billing::Billing, line::Line, repeats::Repeats};
use crate::{
    clients::{
        UNKNOWN_MODEL,
        parse::{
            json::{Json, Parsed, Text, each_field},
            jsonl::LineParser,
        },
        project,
    },
    model::{Events, Key, Place, Project, Response, ResponseKind, Thread},
};
use std::path::Path;

pub fn is_named_so(path: &Path) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .ends_with(b"calls.jsonl.record")
}

#[derive(Default)]
pub struct Log {
    /// By the kind of request, the model that the latest was sent to.
    models: Vec<(Key, String)>,
}

impl LineParser for Log {
    fn read_line(&mut self, bytes: &[u8], events: &mut Events) -> Parsed<()> {
        let mut line = Line::default();
        line.read(bytes, &mut Repeats::default())?;
        let (Some(session), Some(at), Some((_, payload))) = (line.session, line.at, line.payload)
        else {
            return Ok(());
        };
        let (mut source, mut sent_to, mut id, mut billing) = (None, None, None, None);
        let json = &mut Json::new(payload);
        each_field!(json {
            "source" => source = json.text()?,
            "sent" => each_field!(json { "model" => sent_to = json.id()?, }),
            "came" => each_field!(json {
                "requestId" => id = json.id()?,
                "usage" => billing = Billing::read(json)?,
            }),
        });
        let source = source.map(Text::get).unwrap_or_default();
        if let Some(model) = sent_to {
            self.models.retain(|(known, _)| *known != Key::of(&*source));
            self.models.push((Key::of(&*source), model.owned()));
        }
        if let Some((id, billing)) = id.or(line.uuid).zip(billing) {
            let thread = Thread::new(ID, session.owned(), String::new());
            let candidate = line.cwd.map(|cwd| Project {
                by_subagent: true,
                ..project::candidate(&cwd.get(), at)
            });
            events.session(&thread, at).project = candidate;
            let model = self
                .models
                .iter()
                .find(|(known, _)| *known == Key::of(&*source));
            let kind = if source == "compact" {
                ResponseKind::Compaction
            } else {
                ResponseKind::Aside
            };
            let (place, model) = (
                Place::new(thread, at.0, at, false),
                model.map_or(UNKNOWN_MODEL, |(_, model)| model),
            );
            events.responses.add(Response::new(
                Key::of(&*id.get()),
                place,
                kind,
                model,
                billing.usage,
            ));
        }
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        postcard::to_stdvec(&self.models).ok()
    }

    fn restore(&mut self, state: &[u8]) -> Option<()> {
        postcard::from_bytes(state)
            .ok()
            .map(|models| self.models = models)
    }

    fn unparsed_responses(&self) -> u64 {
        0
    }
}
