//! Turns the events of one session into records. A fork starts with copies of its parent's events,
//! which keep their ids and times.

use super::{FILE, ID, agent::Agent, event::Event, totals::Totals};
use crate::{
    clients::{
        ContentHasher,
        parse::{
            counters::Counters,
            json::{Parsed, Text},
            jsonl::LineParser,
        },
        project,
    },
    model::{Call, CallInput, Events, Key, Place, Project, Thread},
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// A subagent that has ended can be taken up again, unless this many others have run since.
const MAX_SUBAGENTS: usize = 64;

pub struct Log<'a> {
    path: &'a Path,
    hasher: ContentHasher,
    state: Option<State>,
    /// Lines so far that had no time to go by.
    undated_lines: u64,
}

#[derive(Serialize, Deserialize)]
struct State {
    started_at: Time,
    directory: Option<String>,
    project: Option<Project>,
    main: Agent,
    subagents: Vec<Agent>,
    counters: Counters,
    totals: Totals,
    drift: Drift,
}

/// Counts of the latest responses in a row.
#[derive(Default, Serialize, Deserialize)]
struct Drift {
    /// Those without a record. A run of an older release has none until its shutdown.
    unrecorded: u64,
    without_counts: u64,
    without_calls: u64,
}

impl LineParser for Log<'_> {
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()> {
        let event = Event::read(line)?;
        let Some(((kind, id), at)) = event.kind.zip(event.id).zip(event.at) else {
            match &mut self.state {
                Some(state) => state.drift.without_counts += 1,
                None => self.undated_lines += 1,
            }
            return Ok(());
        };
        let kind = kind.escaped();
        // Files that were joined hold several sessions.
        self.state.take_if(|_| kind == b"session.start");
        let state = (self.state).get_or_insert_with(|| State::new(self.path, &event));
        state.see_session(&event, at, events);
        state.record(kind, Key::of(id.escaped()), &event, at, self.hasher, events);
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        postcard::to_stdvec(self.state.as_ref()?).ok()
    }

    fn restore(&mut self, state: &[u8]) -> Option<()> {
        self.state = Some(postcard::from_bytes(state).ok()?);
        Some(())
    }

    fn unparsed_responses(&self) -> u64 {
        let unparsed = |state: &State| state.drift.without_counts.max(state.drift.without_calls);
        self.state.as_ref().map_or(self.undated_lines, unparsed)
    }
}

impl<'a> Log<'a> {
    pub fn new(path: &'a Path, hasher: ContentHasher) -> Self {
        Self {
            path,
            hasher,
            state: None,
            undated_lines: 0,
        }
    }
}

impl State {
    /// From a file's first event. If that is no start, the session is the one in the file's path.
    fn new(path: &Path, first: &Event) -> Self {
        let named = match path.ends_with(FILE) {
            true => path.parent().and_then(Path::file_name),
            false => path.file_stem(),
        };
        let named = || named.unwrap_or_default().to_string_lossy().into_owned();
        let session = first.session.map_or_else(named, Text::owned);
        let mut main = Agent::new(Thread::new(ID, session, String::new()));
        if first.session.is_none() {
            main.timeline.mark_continued();
        }
        Self {
            started_at: first.started_at.unwrap_or_default(),
            directory: None,
            project: None,
            main,
            subagents: Vec::new(),
            counters: Counters::default(),
            totals: Totals::default(),
            drift: Drift::default(),
        }
    }

    fn see_session(&mut self, event: &Event, at: Time, events: &mut Events) {
        let is_of_session = |kind: Text| kind.escaped().starts_with(b"session.");
        if let Some(directory) = event.directory.map(Text::owned)
            && event.agent.is_none()
            && event.kind.is_some_and(is_of_session)
        {
            (self.project).get_or_insert_with(|| project::candidate(&directory, at));
            self.directory = Some(directory);
        }
        let session = events.session(&self.main.thread, at);
        project::claim(self.project.as_ref(), &self.main.thread, session);
    }

    fn record(
        &mut self,
        kind: &[u8],
        key: Key,
        event: &Event,
        at: Time,
        hasher: ContentHasher,
        events: &mut Events,
    ) {
        let agent = match event.agent {
            Some(id) => subagent(&mut self.subagents, &self.main, id),
            None => &mut self.main,
        };
        let (thread, position) = (agent.thread.clone(), agent.timeline.position());
        let place = Place::new(thread, position, at, at < self.started_at);
        let call_id = event.call.id.map(Text::get);
        match kind {
            b"session.start" | b"session.resume" | b"session.model_change" => {
                agent.model = event.model.map(Text::owned).or(agent.model.take())
            }
            b"system.message" => agent.system_chars = event.chars,
            b"user.message" => agent.timeline.user_content(event.chars),
            b"session.usage_record" => {
                let Some(record) = event.record.as_ref().filter(|it| it.counts.is_some()) else {
                    return self.drift.without_counts += 1;
                };
                self.drift.without_calls += u64::from(agent.lacks_calls());
                (self.drift.without_counts, self.totals.has_records) = (0, true);
                agent.record(key, record, place, events);
            }
            b"assistant.message" if !event.is_later_chunk => {
                agent.model = event.model.map(Text::owned).or(agent.model.take());
                let is_recorded = agent.message(key, place, events);
                self.drift.unrecorded = u64::from(!is_recorded) * (self.drift.unrecorded + 1);
                self.totals.responses += 1;
            }
            b"tool.execution_start" => {
                let Some(input) = event.call.input(self.directory.as_deref(), hasher) else {
                    return self.drift.without_calls += 1;
                };
                self.drift.without_calls = 0;
                let key = (self.counters).call(&agent.thread.agent, &input.id, agent.response);
                agent.timeline.call(key);
                let model = agent.model.as_deref().map(Into::into);
                events.calls.add(Call {
                    input: Some(CallInput { model, ..input }),
                    ..Call::new(key, place)
                });
            }
            b"tool.execution_complete" => {
                let key = call_id.and_then(|id| self.counters.result(&agent.thread.agent, &id));
                let Some(key) = key else {
                    return agent.timeline.other_content();
                };
                let result = event.call.result(event.has_succeeded, hasher, at);
                agent.timeline.result(key, result.weight());
                events.calls.add(Call {
                    result: Some(result),
                    ..Call::new(key, place)
                });
            }
            b"subagent.started" => {
                // The event bears the new agent's id, and does not say which agent made the call.
                let started = event.agent.or(event.call.id).map(Text::owned);
                let callers = std::iter::once(&self.main).chain(&self.subagents);
                let call = callers.into_iter().find_map(|caller| {
                    let key = (self.counters).result(&caller.thread.agent, call_id.as_deref()?)?;
                    let (thread, position) = (caller.thread.clone(), caller.timeline.position());
                    let place = Place::new(thread, position, at, place.inherited);
                    caller.timeline.has_call(key).then(|| Call::new(key, place))
                });
                if let Some(call) = call {
                    events.calls.add(Call {
                        subagent: started,
                        ..call
                    });
                }
            }
            b"session.compaction_complete" => agent.compaction(key, event, place, events),
            b"session.shutdown" => {
                let place = Place {
                    position: agent.timeline.next_position(at),
                    ..place
                };
                let unrecorded = std::mem::take(&mut self.drift.unrecorded);
                if !self.totals.shut_down(event.totals, key, &place, events) {
                    self.drift.without_counts += unrecorded;
                }
            }
            b"system.notification"
            | b"session.truncation"
            | b"session.context_cleared"
            | b"skill.invoked"
            | b"tool_search.activated" => agent.timeline.other_content(),
            _ => {}
        }
    }
}

fn subagent<'a>(known: &'a mut Vec<Agent>, main: &Agent, id: Text) -> &'a mut Agent {
    let index = known.iter().position(|agent| id.is(&agent.thread.agent));
    let new = || {
        let mut agent = Agent::new(Thread::new(ID, main.thread.session.clone(), id.owned()));
        agent.model.clone_from(&main.model);
        agent
    };
    let agent = index.map_or_else(new, |index| known.remove(index));
    known.truncate(MAX_SUBAGENTS - 1);
    known.insert(0, agent);
    &mut known[0]
}
