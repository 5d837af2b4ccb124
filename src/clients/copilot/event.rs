//! The fields of an event that matter. A line is `{type, data, id, timestamp}`.

use super::tools::CallFields;
use crate::{
    clients::parse::json::{Json, Parsed, Text, each_field},
    model::Usage,
    time::Time,
};
use serde::{Deserialize, Serialize};

#[derive(Default)]
pub struct Event<'a> {
    pub kind: Option<Text<'a>>,
    /// A fork's copy keeps it.
    pub id: Option<Text<'a>>,
    pub at: Option<Time>,
    /// The subagent's id or, in early releases, that of the call that started it.
    pub agent: Option<Text<'a>>,
    pub session: Option<Text<'a>>,
    pub started_at: Option<Time>,
    pub directory: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    /// The length of a message.
    pub chars: u64,
    /// Whether a message goes on from the one before, in the same response.
    pub is_later_chunk: bool,
    pub has_succeeded: bool,
    pub call: CallFields<'a>,
    pub record: Option<Record<'a>>,
    /// The JSON of a shutdown's totals, by model.
    pub totals: &'a [u8],
}

/// What one request was billed for.
#[derive(Default)]
pub struct Record<'a> {
    pub model: Option<Text<'a>>,
    pub counts: Option<Counts>,
    pub purpose: Option<Text<'a>>,
    pub calls: u64,
    /// The client's estimate for all tools' definitions together.
    pub tool_tokens: u64,
}

/// `input` includes the tokens read from and written to the cache, and `output` the reasoning.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl<'a> Event<'a> {
    pub fn read(bytes: &'a [u8]) -> Parsed<Self> {
        let mut event = Self::default();
        Json::object(bytes, |json| {
            each_field!(json {
                "type" => event.kind = json.text()?,
                "data" => event.read_data(json)?,
                "id" => event.id = json.id()?,
                "timestamp" => event.at = json.time()?,
                "agentId" => event.agent = json.id()?.or(event.agent),
            });
            Ok(())
        })?;
        Ok(event)
    }

    fn read_data(&mut self, json: &mut Json<'a>) -> Parsed<()> {
        each_field!(json {
            "toolCallId" => self.call.id = json.id()?,
            "toolName" => self.call.name = json.id()?,
            "mcpServerName" => self.call.server = self.call.server.or(json.id()?),
            "mcpConfigServerName" => self.call.server = json.id()?.or(self.call.server),
            "mcpToolName" => self.call.tool = json.id()?,
            "arguments" => self.call.arguments = json.raw()?,
            "result" | "error" | "shellExecution" => self.call.read_outcome(json)?,
            "success" => self.has_succeeded = json.is_true()?,
            "parentToolCallId" => self.agent = self.agent.or(json.id()?),

            "model" | "newModel" | "selectedModel" => self.model = json.id()?,
            "content" => self.chars = json.sized_text()?.map_or(0, |(_, chars)| chars),
            "chunkIndex" => self.is_later_chunk = json.count_or_zero()? > 0,
            "usage" | "compactionTokensUsed" => self.record = Some(Record::read(json)?),
            "modelMetrics" => self.totals = json.raw()?,

            "sessionId" => self.session = json.id()?,
            "startTime" => self.started_at = json.time()?,
            "cwd" => self.directory = json.id()?,
            "context" => each_field!(json { "cwd" => self.directory = json.id()?, }),
        });
        Ok(())
    }
}

impl<'a> Record<'a> {
    pub fn read(json: &mut Json<'a>) -> Parsed<Self> {
        let (mut record, mut counts) = (Self::default(), Counts::default());
        let (mut input, mut output) = (None, None);
        each_field!(json {
            "model" => record.model = json.id()?,
            "inputTokens" | "input" => input = json.count()?,
            "outputTokens" | "output" => output = json.count()?,
            "cacheReadTokens" | "cachedInput" => counts.cache_read = json.count_or_zero()?,
            "cacheWriteTokens" => counts.cache_write = json.count_or_zero()?,
            "interactionType" => record.purpose = json.id()?,
            "numToolCalls" => record.calls = json.count_or_zero()?,
            "toolTokenCount" => record.tool_tokens = json.count_or_zero()?,
        });
        record.counts = input.zip(output).map(|(input, output)| Counts {
            input,
            output,
            ..counts
        });
        Ok(record)
    }
}

impl Counts {
    /// `None` for zeros, from a provider that reports nothing.
    pub fn usage(self) -> Option<Usage> {
        (self != Self::default())
            .then(|| Usage::of_prompt(self.input, self.cache_read, self.cache_write, self.output))
    }
}
