//! The fields of a chat's line that matter. A line is a header, a message, or a change such as
//! `$set`. The older document is a header with `messages`.

use super::tools::ToolCall;
use crate::{
    clients::parse::json::{Json, Parsed, Text, each_field},
    model::Usage,
    time::Time,
};
use jiter::Peek;

#[derive(Default)]
pub struct Line<'a> {
    pub header: Header<'a>,
    pub message: Message<'a>,
    /// A document's messages, or all that a `$set` restates.
    pub messages: Vec<Message<'a>>,
    pub is_change: bool,
}

#[derive(Default)]
pub struct Header<'a> {
    pub session: Option<Text<'a>>,
    pub started_at: Option<Time>,
    pub is_subagent: bool,
    pub directory: Option<Text<'a>>,
}

#[derive(Default)]
pub struct Message<'a> {
    pub id: Option<Text<'a>>,
    pub at: Option<Time>,
    pub kind: Option<Text<'a>>,
    pub texts: Vec<Text<'a>>,
    pub has_attachment: bool,
    /// Whether it repeats results, which the message with their calls has told already.
    pub has_results: bool,
    pub model: Option<Text<'a>>,
    /// `None` for zeros, which older releases wrote when they had no count.
    pub usage: Option<Usage>,
    pub has_counts: bool,
    pub thought_tokens: u64,
    pub calls: Vec<ToolCall<'a>>,
}

impl<'a> Line<'a> {
    pub fn read(bytes: &'a [u8]) -> Parsed<Self> {
        let mut line = Self::default();
        Json::object(bytes, |json| line.read_fields(json, true))?;
        Ok(line)
    }

    fn read_fields(&mut self, json: &mut Json<'a>, is_outer: bool) -> Parsed<()> {
        each_field!(json {
            "id" => self.message.id = json.id()?,
            "timestamp" => self.message.at = json.time()?,
            "type" => self.message.kind = json.text()?,
            "content" => self.message.read_content(json)?,
            "tokens" => self.message.read_tokens(json)?,
            "model" => self.message.model = json.id()?,
            "toolCalls" => json.each_item(|json| {
                ToolCall::read(json).map(|call| self.message.calls.push(call))
            })?,

            "sessionId" => self.header.session = json.id()?,
            "startTime" => self.header.started_at = json.time()?,
            "kind" => self.header.is_subagent = json.is("subagent")?,
            "directories" => self.header.directory = json.texts()?.first().copied(),

            "messages" if is_outer => self.read_messages(json)?,
            "$set" | "$patch" | "$rewindTo" if is_outer => {
                self.is_change = true;
                each_field!(json { "messages" => self.read_messages(json)?, });
            },
        });
        Ok(())
    }

    fn read_messages(&mut self, json: &mut Json<'a>) -> Parsed<()> {
        json.each_item(|json| {
            let mut inner = Self::default();
            inner.read_fields(json, false)?;
            self.messages.push(inner.message);
            Ok(())
        })
    }
}

impl<'a> Message<'a> {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.is_some_and(|own| own.is(kind))
    }

    /// A string, or a list of parts.
    fn read_content(&mut self, json: &mut Json<'a>) -> Parsed<()> {
        if json.peek()? == Peek::String {
            return json.text().map(|text| self.texts.extend(text));
        }
        json.each_item(|json| {
            each_field!(json {
                "text" => self.texts.extend(json.text()?),
                "functionResponse" => self.has_results |= json.is_present()?,
                "inlineData" | "fileData" => self.has_attachment |= json.is_present()?,
            });
            Ok(())
        })
    }

    /// `input` includes what was cached, and `output` leaves out the thoughts.
    fn read_tokens(&mut self, json: &mut Json) -> Parsed<()> {
        let (mut input, mut output, mut cached, mut for_tools) = (None, None, 0, 0);
        each_field!(json {
            "input" => input = json.count()?,
            "output" => output = json.count()?,
            "cached" => cached = json.count_or_zero()?,
            "thoughts" => self.thought_tokens = json.count_or_zero()?,
            "tool" => for_tools = json.count_or_zero()?,
        });
        let usage = input.zip(output).map(|(input, output)| {
            Usage::of_prompt(input + for_tools, cached, 0, output + self.thought_tokens)
        });
        self.has_counts = usage.is_some();
        self.usage = usage.filter(|&usage| usage != Usage::default());
        Ok(())
    }
}
