//! The fields of a rollout line that matter.
//!
//! A line is `{timestamp, type, payload}`, and the payload has a type of its own. The oldest files
//! have the payload's fields on the line itself.

use super::{limits::UsedUp, outcome};
use crate::{
    clients::parse::{
        content::{Content, ResultFlags},
        json::{Json, Parsed, Text, each_field},
    },
    model::{Key, Tier, Usage},
    time::Time,
};
use jiter::Peek;
use serde::{Deserialize, Serialize};

#[derive(Default)]
pub struct Line<'a> {
    /// The innermost type: a completed item's, else the payload's, else the line's.
    pub kind: Option<Text<'a>>,
    pub at: Option<Time>,
    pub ordinal: Option<u64>,
    pub is_event: bool,
    pub id: Option<Text<'a>>,
    pub turn: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub role: Option<Text<'a>>,
    /// What the user typed, or an error.
    pub message: Option<Text<'a>>,
    /// The JSON of a message's blocks.
    pub content: &'a [u8],
    pub meta: Meta<'a>,
    pub call: CallFields<'a>,
    pub total: Option<Counts>,
    /// One response's counts.
    pub last: Option<Counts>,
    pub has_info: bool,
    pub response: Option<Text<'a>>,
    pub tier: Option<Tier>,
    /// The JSON of a `world_state`'s state.
    pub state: &'a [u8],
    pub limits: Vec<UsedUp>,
}

/// What a `session_meta` says of its thread's descent.
#[derive(Default)]
pub struct Meta<'a> {
    pub started_at: Option<Time>,
    pub root: Option<Text<'a>>,
    /// The thread that started this one as a subagent.
    pub parent: Option<Text<'a>>,
    pub forked_from: Option<Text<'a>>,
    /// Whether its history starts in another file.
    pub has_base: bool,
    pub first_own_ordinal: Option<u64>,
    /// Unknown for a subagent.
    pub is_automated: Option<bool>,
    pub instruction_chars: u64,
}

#[derive(Default)]
pub struct CallFields<'a> {
    pub id: Option<Text<'a>>,
    pub namespace: Option<Text<'a>>,
    pub server: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    /// JSON: an object, or a string that holds one or free text.
    pub input: &'a [u8],
    pub output: Content<'a>,
    pub has_failed: bool,
    pub duration_ms: Option<u64>,
    /// The length of an MCP answer's `structuredContent`.
    pub structured_chars: u64,
    /// The JSON of the definitions that a search has found.
    pub definitions: &'a [u8],
    /// At the end of a command: the JSON of its words, and what it printed.
    pub command: &'a [u8],
    pub printed: Option<Text<'a>>,
    /// At the end of a patch: the JSON of its changes, by file.
    pub changes: &'a [u8],
}

/// `input` includes the tokens read from and written to the cache, and `output` the reasoning.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    input: u64,
    cache_read: u64,
    cache_write: u64,
    output: u64,
}

impl<'a> Line<'a> {
    pub fn read(bytes: &'a [u8]) -> Parsed<Self> {
        let mut line = Self::default();
        Json::object(bytes, |json| line.read_fields(json, 0))?;
        Ok(line)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind.is_some_and(|own| own.is(kind))
    }

    /// Reads the line, its payload and that one's item or invocation into one set of fields.
    fn read_fields(&mut self, json: &mut Json<'a>, depth: u8) -> Parsed<()> {
        let mut kind = None;
        each_field!(json {
            "type" => kind = json.text()?,
            "timestamp" if depth == 0 => self.at = json.time()?,
            "timestamp" => self.meta.started_at = json.time()?,
            "ordinal" if depth == 0 => self.ordinal = json.count()?,
            "payload" if depth == 0 => self.read_fields(json, 1)?,
            "item" | "invocation" if depth == 1 => self.read_fields(json, 2)?,
            "id" => self.id = json.id()?,
            "turn_id" => self.turn = json.id()?,
            "cwd" => self.cwd = json.id()?,
            "model" => self.model = json.id()?,
            "role" => self.role = json.text()?,
            "message" => self.message = json.text()?,
            "content" => self.content = json.raw()?,

            "session_id" => self.meta.root = json.id()?,
            "parent_thread_id" => self.meta.parent = json.id()?.or(self.meta.parent),
            "base_instructions" => each_field!(json {
                "text" => self.meta.instruction_chars = json.sized_text()?.map_or(0, |(_, chars)| chars),
            }),
            "source" if json.peek()? == Peek::String => self.meta.is_automated = Some(json.is("exec")?),
            "source" => each_field!(json { "subagent" => each_field!(json { "thread_spawn" => each_field!(json {
                "parent_thread_id" => self.meta.parent = json.id()?.or(self.meta.parent),
            }), }), }),
            "forked_from_id" => self.meta.forked_from = json.id()?,
            "history_base" => self.meta.has_base = json.is_present()?,
            "subagent_history_start_ordinal" => self.meta.first_own_ordinal = json.count()?,

            "call_id" => self.call.id = json.id()?,
            "namespace" => self.call.namespace = json.id()?,
            "server" => self.call.server = json.id()?,
            "name" | "tool" => self.call.name = json.id()?,
            "arguments" | "input" | "action" => self.call.input = json.raw()?,
            "tools" => self.call.definitions = json.raw()?,
            "command" => self.call.command = json.raw()?,
            "aggregated_output" => self.call.printed = json.text()?,
            "changes" => self.call.changes = json.raw()?,
            "exit_code" => self.call.has_failed |= !matches!(json.raw()?, b"0" | b"null"),
            "output" => self.call.output = Content::read(json, outcome::flags)?,
            "result" | "error" => self.call.read_result(json, true)?,
            "status" => self.call.has_failed |= json.is("failed")?,
            "duration" => each_field!(json {
                "secs" => *self.call.duration_ms.get_or_insert(0) += json.count_or_zero()? * 1000,
                "nanos" => *self.call.duration_ms.get_or_insert(0) += json.count_or_zero()? / 1_000_000,
            }),

            "info" => {
                self.has_info = json.peek()? == Peek::Object;
                each_field!(json {
                    "total_token_usage" => self.total = Counts::read(json)?,
                    "last_token_usage" => self.last = Counts::read(json)?,
                });
            },
            "state" => self.state = json.raw()?,
            "rate_limits" => json.each_member(|_, json| UsedUp::read(json).map(|limit| self.limits.extend(limit)))?,
            "service_tier" => self.tier = Some(tier(json)?),
            "thread_settings" => {
                self.tier = Some(Tier::Standard);
                each_field!(json { "service_tier" => self.tier = Some(tier(json)?), });
            },
            "usage" => self.last = Counts::read(json)?,
            "response_id" | "compaction_response_id" => self.response = json.id()?,
        });
        self.kind = self.kind.or(kind);
        self.is_event |= kind.is_some_and(|kind| kind.is("event_msg"));
        Ok(())
    }
}

fn tier(json: &mut Json) -> Parsed<Tier> {
    Ok(match json.word()?.as_deref() {
        Some(b"fast" | b"priority") => Tier::Priority,
        Some(b"flex") => Tier::Flex,
        _ => Tier::Standard,
    })
}

impl<'a> CallFields<'a> {
    /// Reads an MCP server's answer or an error, bare or inside `Ok` or `Err`.
    fn read_result(&mut self, json: &mut Json<'a>, is_outer: bool) -> Parsed<()> {
        each_field!(json {
            "Ok" if is_outer => self.read_result(json, false)?,
            "Err" | "message" => (self.output, self.has_failed) = (Content::read(json, outcome::flags)?, true),
            "content" => self.output = Content::read(json, |_| ResultFlags::default())?,
            "structuredContent" | "structured_content" if json.peek()? != Peek::Null => self.structured_chars = json.written_chars()?,
            "isError" | "is_error" => self.has_failed |= json.is_true()?,
        });
        Ok(())
    }
}

impl Counts {
    fn read(json: &mut Json) -> Parsed<Option<Self>> {
        let (mut counts, mut output) = (Self::default(), None);
        // A long thread's totals pass the 32 bits of `Json::count`.
        let count = |json: &mut Json| json.number().map(|count| count.map(|count| count as u64));
        each_field!(json {
            "input_tokens" => counts.input = count(json)?.unwrap_or_default(),
            "cached_input_tokens" => counts.cache_read = count(json)?.unwrap_or_default(),
            "cache_write_input_tokens" => counts.cache_write = count(json)?.unwrap_or_default(),
            "output_tokens" => output = count(json)?,
        });
        Ok(output.map(|output| Self { output, ..counts }))
    }

    pub fn key_within(self, scope: Key) -> Key {
        scope.with(
            [self.input, self.cache_read, self.output]
                .map(u64::to_le_bytes)
                .as_flattened(),
        )
    }

    /// `None` for zeros, which the client writes when it only estimates the context's size.
    pub fn usage(self) -> Option<Usage> {
        let capped = |count: u64| count.min(u32::MAX.into());
        (self != Self::default()).then(|| {
            Usage::of_prompt(
                capped(self.input),
                self.cache_read,
                self.cache_write,
                capped(self.output),
            )
        })
    }
}
