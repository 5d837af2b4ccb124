//! Turns the messages of one session into events.
//!
//! A fork copies messages and parts under new ids. A copy keeps its time, its counts and its calls'
//! ids, so keys are made of those.

use super::{
    ID,
    message::{Message, Step},
};
use crate::{
    clients::{
        ContentHasher, UNKNOWN_MODEL,
        parse::{
            json::{self, Parsed},
            timeline::{ResponseLine, Timeline},
        },
        project,
    },
    model::{
        Call, CallInput, Changes, Events, Key, Money, Place, Project, Response, ResponseKind,
        Thread, Usage,
    },
    time::Time,
};
use std::sync::Arc;

/// What a session's own row says.
pub struct Origin {
    pub id: String,
    /// For a subagent, the session at the top of its line.
    pub root: Option<String>,
    pub directory: Option<String>,
    /// A fork's copies are older.
    pub created_at: i64,
}

pub struct Conversation {
    thread: Arc<Thread>,
    created_at: Time,
    directory: Option<String>,
    project: Option<Project>,
    timeline: Timeline,
    hasher: ContentHasher,
}

impl Conversation {
    /// With `is_continued`, it is followed from one of its responses and not from its start.
    pub fn new(origin: Origin, is_continued: bool, hasher: ContentHasher) -> Self {
        let created_at = Time::from_millis(origin.created_at).unwrap_or_default();
        let directory = origin.directory.filter(|directory| !directory.is_empty());
        let mut timeline = Timeline::default();
        if is_continued {
            timeline.mark_continued();
        }
        Self {
            thread: match origin.root {
                Some(root) => Thread::new(ID, root, origin.id),
                None => Thread::new(ID, origin.id, String::new()),
            },
            project: (directory.as_ref()).map(|it| project::candidate(it, created_at)),
            created_at,
            directory,
            timeline,
            hasher,
        }
    }

    pub fn add_part(&self, message: &mut Message, part: &[u8]) -> Parsed<()> {
        json::read_mending(part, |part| {
            message.add_part(part, self.directory.as_deref(), self.hasher)
        })
    }

    pub fn add(&mut self, mut message: Message, events: &mut Events) {
        let at = message.created_at;
        let session = events.session(&self.thread, at);
        project::claim(self.project.as_ref(), &self.thread, session);
        if !message.is_assistant {
            return self.timeline.user_content(message.user_chars);
        }
        for (index, step) in message.take_steps().into_iter().enumerate() {
            // Subagents that run side by side can start in the same millisecond.
            let scope = Key::of(&*ID.0)
                .with(&self.thread.agent)
                .with([at.0, index as i64].map(i64::to_le_bytes).as_flattened());
            self.add_step(scope, step, &message, events);
        }
    }

    fn add_step(&mut self, scope: Key, step: Step, message: &Message, events: &mut Events) {
        let (at, model) = (message.created_at, message.model.as_deref());
        let usage = step.bill.usage(model);
        let line = ResponseLine {
            key: key_within(scope, usage.unwrap_or_default()),
            model: model.unwrap_or(UNKNOWN_MODEL),
            usage,
            logged_cost: (step.bill.cost)
                .filter(|&it| it > Money::ZERO || message.has_known_prices),
            ..ResponseLine::default()
        };
        let position = self.timeline.next_position(at);
        let mut place = Place::new(self.thread.clone(), position, at, at < self.created_at);
        if message.is_summary {
            if let Some(usage) = usage {
                let kind = ResponseKind::Compaction;
                events.responses.add(Response {
                    logged_cost: line.logged_cost,
                    ..Response::new(line.key, place, kind, line.model, usage)
                });
                self.timeline.change(Changes::COMPACTION);
            }
            return;
        }
        if usage.is_none() && step.calls.is_empty() {
            return;
        }
        self.timeline.response(&line, &mut place, events);
        for call in step.calls {
            // A script's calls are numbered after it.
            let (id, number) = (call.input.id.split_once('/')).unwrap_or((&call.input.id, ""));
            let key = Key::of_call(id, || scope).with(number);
            self.timeline.call(key);
            if let Some(result) = &call.result {
                self.timeline.result(key, result.weight());
            }
            events.calls.add(Call {
                statement: call.result.is_some().into(),
                input: Some(CallInput {
                    model: model.map(Into::into),
                    ..call.input
                }),
                result: call.result,
                subagent: call.subagent,
                ..Call::new(key, place.clone())
            });
        }
    }
}

fn key_within(scope: Key, usage: Usage) -> Key {
    let counts = [usage.input, usage.cache_read, usage.output];
    scope.with(counts.map(u64::to_le_bytes).as_flattened())
}
