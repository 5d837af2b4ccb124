//! Turns one message into its response, its calls and their results.

use super::{
    block::{Block, ToolResult, ToolUse},
    line::{Line, Message},
    notes::note_command,
    tools,
};
use crate::{
    clients::{
        ContentHasher, UNKNOWN_MODEL,
        parse::{
            json::Text,
            timeline::{Reply, Timeline},
        },
    },
    model::{Call, CallResult, Changes, Events, Key, Outcome, Place, Request, Response, size},
};

/// The model of messages that the client makes up itself, without a request.
const SYNTHETIC_MODEL: &str = "<synthetic>";

pub struct Recorder<'a> {
    pub line: &'a Line<'a>,
    pub place: Place,
    /// `None` in a relayed fragment.
    pub timeline: Option<&'a mut Timeline>,
    pub hasher: ContentHasher,
    pub events: &'a mut Events,
}

impl Recorder<'_> {
    /// Returns whether the message is a response from the API.
    pub fn record(mut self, message: &Message) -> bool {
        let model = message.model.map(Text::get);
        let model = model.as_deref();
        let is_response = self.line.is_reply() && model != Some(SYNTHETIC_MODEL);
        if is_response {
            self.response(message, model.unwrap_or(UNKNOWN_MODEL));
        }
        for block in &message.blocks {
            match block {
                Block::ToolUse(tool_use) => self.call(tool_use, model),
                Block::ToolResult(result) => self.result(result),
                _ if !is_response => self.user_block(block),
                _ => {}
            }
        }
        is_response
    }

    fn response(&mut self, message: &Message, model: &str) {
        let Some(id) = message.id.map(Text::get) else {
            return;
        };
        // Gateways reuse ids, which are then unique only within a session.
        let key = match self.line.has_request_id || id.starts_with("msg_") {
            true => Key::of(&*id),
            false => Key::of(&*self.line.id_scope(&self.place)).with(&*id),
        };
        let billing = message.billing.as_ref();
        let usage = billing.map(|billing| billing.usage);
        if let Some(timeline) = &mut self.timeline {
            let is_server_tool = |block| matches!(block, &Block::ServerTool);
            let reply = Reply {
                key,
                model,
                usage,
                has_stopped: message.stop_reason.is_some(),
                ran_server_tool: billing.is_some_and(|billing| billing.ran_server_tool)
                    || message.blocks.iter().any(is_server_tool),
            };
            timeline.reply(&reply, &mut self.place, self.events);
        } else if let Some(usage) = usage {
            let response = Response::new(key, self.place.clone(), model, usage);
            self.events.responses.add(response);
        }
        let advisors = billing.iter().flat_map(|billing| &billing.advisors);
        for (index, (model, usage)) in (0_u64..).zip(advisors) {
            let model = model.map_or(UNKNOWN_MODEL.into(), Text::get);
            let key = key.with(index.to_le_bytes());
            self.events.responses.add(Response {
                is_advisor: true,
                ..Response::new(key, self.place.clone(), &model, *usage)
            });
        }
    }

    fn call(&mut self, tool_use: &ToolUse, model: Option<&str>) {
        let mut request = Request {
            id: tool_use.id.owned(),
            tool: tool_use.name.owned(),
            model: model.map(str::to_owned),
            chars: tool_use.input.chars,
            hash: self.hasher.hash(tool_use.input.json),
            ..Request::default()
        };
        tools::classify(&tool_use.input, self.line.cwd, &mut request);
        let key = Key::of_call(&request.id, &self.line.id_scope(&self.place));
        if let Some(timeline) = &mut self.timeline {
            timeline.call(key);
            if request.tool == "ToolSearch" {
                timeline.loads_tools();
            }
        }
        self.events.calls.add(Call {
            request: Some(request),
            ..Call::new(key, self.place.clone())
        });
    }

    fn result(&mut self, block: &ToolResult) {
        let (line, content) = (self.line, &block.content);
        let result = CallResult {
            outcome: match block.is_error {
                false => Outcome::Ok,
                true if line.is_denial || content.signs.denial => Outcome::Denied,
                true => Outcome::Error,
            },
            ..content.result(self.hasher, Some(self.place.at))
        };
        let key = Key::of_call(&block.call_id.get(), &line.id_scope(&self.place));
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
        if self.line.is_compact_summary {
            timeline.change(Changes::COMPACTION);
        }
        match *block {
            Block::Text(text) => {
                timeline.user_content(|| text.chars());
                note_command(self.line, Some(text), &self.place, self.events);
            }
            Block::Image => timeline.user_content(|| size::IMAGE_CHARS),
            _ => timeline.other_content(),
        }
    }
}
