//! Turns the lines of one rollout into events.

use super::{
    calls::Calls, context, counting::Counter, line::Line, lineage::Lineage, responses::Responses,
};
use crate::{
    clients::{
        ContentHasher,
        parse::{
            content::{Content, ResultFlags},
            json::{Json, Parsed, Text, each_field},
            jsonl::LineParser,
        },
        project,
    },
    model::{Attachment, Changes, Events, Item, ItemKind, Key, Place, Project},
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub struct Rollout {
    file_stem: String,
    hasher: ContentHasher,
    state: Option<State>,
    /// Lines so far that had no time to go by.
    undated_lines: u64,
}

#[derive(Serialize, Deserialize)]
struct State {
    lineage: Lineage,
    responses: Responses,
    counter: Counter,
    calls: Calls,
    latest_at: Time,
    project: Option<Project>,
    is_automated: Option<bool>,
}

impl LineParser for Rollout {
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()> {
        Line::read(line).map(|line| self.record(&line, events))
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
        self.state
            .as_ref()
            .map_or(self.undated_lines, |state| state.counter.not_understood)
    }
}

impl Rollout {
    pub fn new(path: &Path, hasher: ContentHasher) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let file_stem = name.split(".jsonl").next().unwrap_or_default().to_owned();
        Self {
            file_stem,
            hasher,
            state: None,
            undated_lines: 0,
        }
    }

    fn record(&mut self, line: &Line, events: &mut Events) {
        // In the oldest files only the header has a time.
        let Some(at) = line.at.or(self.state.as_ref().map(|state| state.latest_at)) else {
            return self.undated_lines += 1;
        };
        let header =
            (line.is("session_meta") || (line.kind.is_none() && line.id.is_some())).then_some(line);
        self.state
            .take_if(|state| header.is_some_and(|header| state.lineage.is_ended_by(header)));
        let state = self
            .state
            .get_or_insert_with(|| State::new(Lineage::new(header, &self.file_stem, at), at));
        match header {
            Some(header) => state.lineage.header(header),
            None => state.lineage.follow(line, at - state.latest_at),
        }
        state.latest_at = at;
        let place = Place::new(
            state.lineage.thread.clone(),
            state.responses.position(),
            at,
            state.lineage.is_replaying,
        );
        state.record(line, place, self.hasher, events);
        let session = events.session(&state.lineage.thread, at);
        project::claim(state.project.as_ref(), &state.lineage.thread, session);
        session.is_automated = state.is_automated;
    }
}

impl State {
    fn new(lineage: Lineage, at: Time) -> Self {
        Self {
            responses: Responses::new(lineage.lacks_start),
            lineage,
            counter: Counter::default(),
            calls: Calls::default(),
            latest_at: at,
            project: None,
            is_automated: None,
        }
    }

    fn record(
        &mut self,
        line: &Line,
        mut place: Place,
        hasher: ContentHasher,
        events: &mut Events,
    ) {
        let is_assistant = line.role.is_some_and(|role| role.is("assistant"));
        let responses = &mut self.responses;
        match &*line.kind.map(Text::get).unwrap_or_default() {
            "session_meta" if self.project.is_none() => {
                self.is_automated = line.meta.is_automated;
                self.context(line, &place, events);
                let chars = Some(line.meta.instruction_chars).filter(|&chars| chars > 0);
                let items = chars
                    .map(|chars| Item::new(ItemKind::SystemPrompt, "base instructions", chars));
                add_attachment(Vec::from_iter(items), place, events);
            }
            "turn_context" => self.context(line, &place, events),
            "thread_settings_applied" => self.counter.settings(line),
            "world_state" if !line.state.is_empty() => add_attachment(
                context::world_state(line.state).unwrap_or_default(),
                place,
                events,
            ),
            "task_started" | "turn_started" => {
                responses.between(&place, events);
                self.calls.start_turn();
            }
            "user_message" | "UserMessage" => responses
                .between(&place, events)
                .user_content(typed_chars(line)),
            "compacted" => {
                self.counter.compaction(line, &place, events);
                responses
                    .between(&place, events)
                    .change(Changes::COMPACTION);
            }
            "token_usage_record" => {
                self.counter
                    .record(line, &self.lineage, responses, &place, events)
            }
            "token_count" => {
                self.counter
                    .count(line, &self.lineage, responses, &place, events);
                for (key, item) in context::limit_hits(line.state, place.at).unwrap_or_default() {
                    events
                        .attachments
                        .add(Attachment::new(key, place.clone(), vec![item]));
                }
            }
            "mcp_tool_call_end" | "McpToolCall" => self.calls.mcp_end(line, place, hasher, events),
            "exec_command_end" | "CommandExecution" | "patch_apply_end" | "FileChange" => {
                self.calls.built_in_end(line, place, hasher, events)
            }
            _ if line.is_event => {}
            "reasoning" => responses.item(&mut place, events),
            "message" if is_assistant => responses.item(&mut place, events),
            "message" | "agent_message" => responses.other_content(),
            "web_search_call" | "image_generation_call" => {
                responses.item(&mut place, events);
                responses.server_tool(is_search(line));
            }
            "function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call" => {
                responses.item(&mut place, events);
                let scope = self.counter.next_key(&self.lineage);
                if let Some(key) = self.calls.call(line, scope, place, hasher, events) {
                    responses.call(key);
                }
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.calls.output(line, 0, responses, place, hasher, events)
            }
            "tool_search_output" => {
                let items = context::loaded_tools(line.call.definitions).unwrap_or_default();
                let all = Json::new(line.call.definitions)
                    .written_chars()
                    .unwrap_or(0);
                let rest = all.saturating_sub(items.iter().map(|item| item.chars).sum());
                self.calls
                    .output(line, rest, responses, place.clone(), hasher, events);
                if !items.is_empty() {
                    responses.other_content();
                }
                add_attachment(items, place, events);
            }
            _ => {}
        }
    }

    fn context(&mut self, line: &Line, place: &Place, events: &mut Events) {
        self.responses.between(place, events);
        self.counter.settings(line);
        self.calls.context(line);
        if let (None, Some(cwd)) = (&self.project, line.cwd) {
            self.project = Some(project::candidate(&cwd.get(), place.at));
        }
    }
}

/// Each thread that holds the line has the items in its context.
fn add_attachment(items: Vec<Item>, place: Place, events: &mut Events) {
    if !items.is_empty() {
        let key = Key::of(&place.thread.session)
            .with(&place.thread.agent)
            .with(place.position.to_le_bytes());
        let attachment = Attachment::new(key, place, items);
        events.attachments.add(Attachment {
            key: key.with(attachment.listing.0.to_le_bytes()),
            ..attachment
        });
    }
}

fn typed_chars(line: &Line) -> u64 {
    let blocks = || Content::read(&mut Json::new(line.content), |_| ResultFlags::default());
    line.message
        .map_or_else(|| blocks().map_or(0, |content| content.chars), Text::chars)
}

/// Opening a page, or finding text in one, is not billed as a search.
fn is_search(line: &Line) -> bool {
    let searches = Json::object(line.call.input, |json| {
        let mut searches = false;
        each_field!(json { "type" => searches = json.is("search")?, });
        Ok(searches)
    });
    searches == Ok(true)
}
