//! Turns one message into its response, its calls and their results.

use super::{
    block::{Block, ToolResult, ToolUse},
    identity::Identities,
    line::{Line, Message},
    tools,
};
use crate::{
    clients::{
        ContentHasher, UNKNOWN_MODEL,
        parse::{
            counters::Counters,
            json::Text,
            timeline::{ResponseLine, Timeline},
        },
    },
    model::{
        Attachment, Call, CallInput, Changes, Events, Item, ItemKind, Key, Outcome, Place,
        Response, ResponseKind, size,
    },
};

/// The model of messages that the client makes up itself, without a request.
const SYNTHETIC_MODEL: &str = "<synthetic>";

pub struct Recorder<'a, 'json> {
    pub line: &'a Line<'json>,
    pub place: Place,
    /// `None` in a relayed fragment.
    pub timeline: Option<&'a mut Timeline>,
    pub identities: &'a mut Identities,
    pub counters: &'a mut Counters,
    pub hasher: ContentHasher,
    pub events: &'a mut Events,
}

impl Recorder<'_, '_> {
    /// Returns whether the message is a response from the API.
    pub fn record(mut self, message: &Message) -> bool {
        let model = message.model.map(Text::get);
        let model = model.as_deref();
        let is_response = self.line.is_response() && model != Some(SYNTHETIC_MODEL);
        let response = is_response
            .then(|| self.response(message, model.unwrap_or(UNKNOWN_MODEL)))
            .flatten();
        if !is_response {
            self.identities.interrupt();
        }
        for block in &message.blocks {
            match block {
                Block::ToolUse(tool_use) => self.call(tool_use, response, model),
                Block::ToolResult(result) => self.result(result),
                Block::Text(text) if self.line.has_hit_limit => self.event(tools::limit_hit(*text)),
                _ if !is_response => self.user_block(block),
                _ => {}
            }
        }
        if let Some(server) = self.line.channel {
            self.event(Item::new(ItemKind::Resource, server.get(), 0));
        }
        is_response
    }

    fn response(&mut self, message: &Message, model: &str) -> Option<Key> {
        let billing = message.billing.as_ref();
        let (usage, parts) = (
            billing.map(|billing| billing.usage),
            billing.map_or(&[][..], |billing| &billing.parts),
        );
        // The sum over all passes, as earlier lines give it.
        let passes = parts
            .iter()
            .filter(|part| part.kind == ResponseKind::Attempt && part.model.is_none());
        let prompt = usage.map_or(0, |usage| usage.prompt())
            + passes.map(|part| part.usage.prompt()).sum::<u64>();
        let key = self.identities.response(
            &message.id?.get(),
            self.line.has_request_id,
            prompt,
            self.place.at,
        );
        let is_unfinished = message.stop_reason.is_none();
        let line = ResponseLine {
            key,
            // Only a response's last line has its passes.
            statement: i64::from(!parts.is_empty()),
            model,
            usage,
            logged_cost: self.line.logged_cost,
            is_unfinished,
            written_chars: if is_unfinished {
                message.blocks.iter().map(Block::written_chars).sum()
            } else {
                0
            },
            ran_server_tool: billing.is_some_and(|billing| billing.ran_server_tool)
                || message
                    .blocks
                    .iter()
                    .any(|block| matches!(block, Block::ServerTool)),
        };
        if let Some(timeline) = &mut self.timeline {
            timeline.response(&line, &mut self.place, self.events);
        } else if let Some(usage) = usage {
            self.events.responses.add(Response {
                statement: line.statement,
                unfinished_chars: line.written_chars,
                ..Response::new(key, self.place.clone(), ResponseKind::Turn, model, usage)
            });
        }
        for (index, part) in (0_u64..).zip(parts) {
            let fallback = if part.kind == ResponseKind::Advisor {
                UNKNOWN_MODEL
            } else {
                model
            };
            let (key, model) = (
                key.with(index.to_le_bytes()),
                part.model.as_deref().unwrap_or(fallback),
            );
            self.events.responses.add(Response::new(
                key,
                self.place.clone(),
                part.kind,
                model,
                part.usage,
            ));
        }
        Some(key)
    }

    fn call(&mut self, tool_use: &ToolUse, response: Option<Key>, model: Option<&str>) {
        let mut input = CallInput {
            id: tool_use.id.owned(),
            tool: tool_use.name.get().into(),
            model: model.map(Into::into),
            chars: tool_use.input.chars,
            hash: self.hasher.hash(tool_use.input.json),
            ..CallInput::default()
        };
        tools::classify(&tool_use.input, self.line.cwd, &mut input);
        let response = response.unwrap_or(Key(self.place.at.0));
        let key = self
            .counters
            .call(&self.place.thread.agent, &input.id, response);
        if let Some(timeline) = &mut self.timeline {
            timeline.call(key);
            if input.tool == "ToolSearch" {
                timeline.loads_tools();
            }
        }
        self.events.calls.add(Call {
            input: Some(input),
            ..Call::new(key, self.place.clone())
        });
    }

    fn result(&mut self, block: &ToolResult) {
        let (line, content) = (self.line, &block.content);
        let Some(key) = self
            .counters
            .result(&self.place.thread.agent, &block.call_id.get())
        else {
            return;
        };
        let outcome = match block.is_error {
            false => Outcome::Ok,
            true if line.is_denial || content.flags.denial => Outcome::Denied,
            true => Outcome::Error,
        };
        let mut result = content.result(outcome, self.hasher, Some(self.place.at));
        result.oversized |= line.is_cut;
        if let Some(timeline) = &mut self.timeline {
            timeline.result(key, result.weight());
        }
        self.events.calls.add(Call {
            result: Some(result),
            edited_line: line.edited_line,
            subagent: line.subagent.map(Text::owned),
            ..Call::new(key, self.place.clone())
        });
    }

    fn user_block(&mut self, block: &Block) {
        let Some(timeline) = &mut self.timeline else {
            return;
        };
        match *block {
            _ if self.line.is_compact_summary => timeline.change(Changes::COMPACTION),
            _ if self.line.is_response() => timeline.other_content(),
            Block::Text(text) => {
                timeline.user_content(text.chars());
                if let Some(item) = tools::invocation(text) {
                    self.event(item);
                }
            }
            Block::Image => timeline.user_content(size::IMAGE_CHARS),
            _ => timeline.other_content(),
        }
    }

    fn event(&mut self, item: Item) {
        add_event(self.line, item, &self.place, self.events);
    }
}

/// Something that happened once, however many forks hold its line.
pub fn add_event(line: &Line, item: Item, place: &Place, events: &mut Events) {
    let scope = Key::of(<&str>::from(item.kind));
    events
        .attachments
        .add(attachment(line, scope, vec![item], place.clone()));
}

/// Each session that holds the line has the items in its context.
pub fn add_attachment(line: &Line, items: Vec<Item>, place: Place, events: &mut Events) {
    if !items.is_empty() {
        let session = Key::of(&place.thread.session);
        events
            .attachments
            .add(attachment(line, session, items, place));
    }
}

/// It is identified by its `uuid` within `scope` or, without one, by its session, time and content.
fn attachment(line: &Line, scope: Key, items: Vec<Item>, place: Place) -> Attachment {
    let mut attachment = Attachment::new(scope, place, items);
    attachment.key = match line.uuid {
        Some(uuid) => scope.with(&*uuid.get()),
        None => Key::of(&attachment.place.thread.session)
            .with(attachment.place.at.0.to_le_bytes())
            .with(attachment.listing.0.to_le_bytes()),
    };
    attachment
}
