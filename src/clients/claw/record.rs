//! The records of a session file, reduced to names and sizes.
//!
//! The legacy form is one object with the header's fields, `prompt_history` and `messages`, so one
//! reader serves both.

use super::tools;
use crate::{
    clients::{
        ContentHasher,
        parse::{
            content::Content,
            json::{Json, Parsed, Text, each_field},
        },
    },
    model::{CallInput, CallResult, Key, Usage, size},
    time::Time,
};

#[derive(Default)]
pub struct Record {
    pub header: Header,
    pub compactions: u64,
    pub prompts: Vec<Prompt>,
    pub messages: Vec<Message>,
}

#[derive(Default)]
pub struct Header {
    pub id: Option<String>,
    pub model: Option<String>,
    pub workspace: Option<String>,
    pub created_at: Option<Time>,
    pub updated_at: Option<Time>,
    pub is_fork: bool,
}

/// Something that the user typed: all that has a time.
pub struct Prompt {
    pub at: Time,
    pub text: Key,
}

#[derive(Default)]
pub struct Message {
    pub role: Role,
    /// Absent unless reported.
    pub usage: Option<Usage>,
    /// The hash and length of what the user wrote.
    pub text: Option<(Key, u64)>,
    pub calls: Vec<CallInput>,
    /// Each with its call's id.
    pub results: Vec<(String, CallResult)>,
    /// Whether the counts no longer stand under the names known here.
    pub has_unknown_usage: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    User,
    Assistant,
    Tool,
    #[default]
    Other,
}

pub struct Reader<'a> {
    pub hasher: ContentHasher,
    /// Where relative paths start.
    pub directory: Option<&'a str>,
}

impl Reader<'_> {
    pub fn record(&self, json: &mut Json) -> Parsed<Record> {
        let (mut record, mut prompt_at, mut prompt) = (Record::default(), None, None);
        let (header, owned) = (&mut record.header, |text: Option<Text>| {
            text.map(Text::owned)
        });
        each_field!(json {
            "session_id" => header.id = owned(json.id()?),
            "model" => header.model = owned(json.id()?),
            "workspace_root" => header.workspace = owned(json.id()?),
            "created_at_ms" => header.created_at = time(json)?,
            "updated_at_ms" => header.updated_at = time(json)?,
            "fork" => header.is_fork = json.is_present()?,
            "timestamp_ms" => prompt_at = time(json)?,
            "text" => prompt = json.str()?.as_deref().map(prompt_key),
            "count" => record.compactions = json.count_or_zero()?,
            "compaction" => each_field!(json {
                "count" => record.compactions = json.count_or_zero()?,
            }),
            "prompt_history" => json.each_item(|json| {
                let (mut at, mut text) = (None, None);
                each_field!(json {
                    "timestamp_ms" => at = time(json)?,
                    "text" => text = json.str()?.as_deref().map(prompt_key),
                });
                record.prompts.extend(Prompt::new(at, text));
                Ok(())
            })?,
            "message" => record.messages.push(self.message(json)?),
            "messages" => json.each_item(|json| self.message(json).map(|one| record.messages.push(one)))?,
        });
        record.prompts.extend(Prompt::new(prompt_at, prompt));
        Ok(record)
    }

    fn message(&self, json: &mut Json) -> Parsed<Message> {
        let mut message = Message::default();
        each_field!(json {
            "role" => message.role = match json.str()?.as_deref() {
                Some("user") => Role::User,
                Some("assistant") => Role::Assistant,
                Some("tool") => Role::Tool,
                _ => Role::Other,
            },
            "usage" => read_usage(json, &mut message)?,
            "blocks" => json.each_item(|json| self.block(json, &mut message))?,
        });
        Ok(message)
    }

    fn block(&self, json: &mut Json, message: &mut Message) -> Parsed<()> {
        let (mut kind, mut id, mut name, mut input, mut text) = (None, None, None, None, None);
        let (mut output, mut is_error) = (Content::default(), false);
        each_field!(json {
            "type" => kind = json.text()?,
            "id" | "tool_use_id" => id = json.id()?,
            "name" | "tool_name" => name = json.id()?,
            "input" => input = json.text()?.map(Text::owned),
            "text" => text = json.str()?.as_deref().map(|text| (prompt_key(text), size::chars(text))),
            "output" => output = Content::read(json, |text| tools::flags(&text.get()))?,
            "is_error" => is_error = json.is_true()?,
        });
        let name = name.map(Text::get);
        match (kind.map(Text::get).as_deref(), id, name.as_deref()) {
            (Some("text"), ..) => message.text = message.text.or(text),
            (Some("tool_use"), Some(id), Some(name)) => {
                let input = input.unwrap_or_default();
                message.calls.push(tools::call(
                    id.owned(),
                    name,
                    &input,
                    self.hasher,
                    self.directory,
                ));
            }
            (Some("tool_result"), Some(id), name) => {
                output.flags.denial &= is_error;
                // Any other tool's output may be about some other failure.
                output.flags.failure =
                    is_error || (output.flags.failure && name.is_some_and(tools::is_wrapper));
                message.results.push((
                    id.owned(),
                    output.result(output.flags.outcome(), self.hasher, None),
                ));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Prompt {
    fn new(at: Option<Time>, text: Option<Key>) -> Option<Self> {
        Some(Self {
            at: at?,
            text: text?,
        })
    }
}

fn prompt_key(text: &str) -> Key {
    Key::of(text.trim())
}

fn time(json: &mut Json) -> Parsed<Option<Time>> {
    let millis = serde_json::from_slice(json.raw()?).ok();
    Ok(millis.and_then(Time::from_millis))
}

fn read_usage(json: &mut Json, message: &mut Message) -> Parsed<()> {
    let (mut usage, mut output) = (Usage::default(), None);
    each_field!(json {
        "input_tokens" => usage.input = json.count_or_zero()?,
        "output_tokens" => output = json.count()?,
        "cache_read_input_tokens" => usage.cache_read = json.count_or_zero()?,
        "cache_creation_input_tokens" => usage.cache_write_5m = json.count_or_zero()?,
    });
    usage.output = output.unwrap_or_default();
    message.has_unknown_usage = output.is_none();
    // Zeros stand for a provider that reported nothing.
    message.usage = Some(usage).filter(|usage| *usage != Usage::default());
    Ok(())
}
