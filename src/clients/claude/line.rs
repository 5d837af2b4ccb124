//! The fields of a transcript line that matter. They come in any order, `type` often last.

use super::{block::Block, repeats::Repeats};
use crate::{
    clients::parse::json::{Json, Parsed, Text, each_field},
    model::{Place, Usage},
    time::Time,
};
use jiter::Peek;
use std::borrow::Cow;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    User,
    Assistant,
    Attachment,
    System,
    Progress,
    ApiRequest,
    ApiRequestShape,
    /// Copies of messages that also stand on lines of their own.
    ApiRequestBlob,
    Unknown,
    #[default]
    Untyped,
}

#[derive(Default)]
pub struct Line<'a> {
    pub kind: Kind,
    pub subtype: Option<Text<'a>>,
    pub uuid: Option<Text<'a>>,
    /// Absent on lines outside the conversation; false on the line that starts it.
    pub has_parent: Option<bool>,
    pub at: Option<Time>,
    pub session: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub agent: Option<Text<'a>>,
    pub is_sidechain: bool,
    pub is_compact_summary: bool,
    pub is_denial: bool,
    pub has_request_id: bool,
    pub is_inherited: bool,
    pub fork_parent: Option<Text<'a>>,
    pub message: Option<Message<'a>>,
    /// A system line's text.
    pub content: Option<Text<'a>>,
    /// The JSON of an attachment or a request shape.
    pub payload: &'a [u8],
    pub shape_hash: Option<Text<'a>>,
    /// The subagent's line that a progress line relays.
    pub relayed: Option<Box<Line<'a>>>,
    pub is_relayed: bool,
    /// The subagent whose line is relayed, or whose result this is.
    pub subagent: Option<Text<'a>>,
    pub parent_call: Option<Text<'a>>,
    pub edited_line: Option<u64>,
}

#[derive(Default)]
pub struct Message<'a> {
    pub id: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub stop_reason: Option<Text<'a>>,
    pub billing: Option<Billing<'a>>,
    pub blocks: Vec<Block<'a>>,
}

#[derive(Default)]
pub struct Billing<'a> {
    pub usage: Usage,
    pub advisors: Vec<(Option<Text<'a>>, Usage)>,
    pub ran_server_tool: bool,
    /// False if the counts no longer stand, as numbers, under the names known here.
    pub has_counts: bool,
    is_advisor: bool,
    model: Option<Text<'a>>,
}

impl<'a> Line<'a> {
    pub fn read(bytes: &'a [u8], repeats: &mut Repeats) -> Parsed<Self> {
        let mut line = Self::default();
        Json::object(bytes, |json| line.read_fields(json, repeats))?;
        Ok(line)
    }

    /// Whether the model wrote it. A line without a type tells by its usage.
    pub fn is_reply(&self) -> bool {
        let message = self.message.as_ref();
        self.kind == Kind::Assistant || message.is_some_and(|message| message.billing.is_some())
    }

    /// The session within which a gateway's ids are unique: for a fork's copy, the parent.
    pub fn id_scope(&self, place: &'a Place) -> Cow<'a, str> {
        self.fork_parent
            .map_or(Cow::Borrowed(&place.thread.session), Text::get)
    }

    fn read_fields(&mut self, json: &mut Json<'a>, repeats: &mut Repeats) -> Parsed<()> {
        each_field!(json {
            "type" => self.kind = Kind::named(json.word()?.as_deref()),
            "subtype" => self.subtype = json.text()?,
            "uuid" => self.uuid = json.text()?,
            "parentUuid" => self.has_parent = Some(json.is_present()?),
            "timestamp" => self.at = json.time()?,
            "sessionId" => self.session = json.id()?,
            "cwd" => self.cwd = json.text()?,
            "userType" => {
                let [cwd, session] = repeats.envelope.read(json)?;
                self.cwd = cwd.or(self.cwd);
                self.session = session.filter(|id| !id.escaped().is_empty()).or(self.session);
            },
            "agentId" => self.agent = json.text()?,
            "isSidechain" => self.is_sidechain = json.is_true()?,
            "isCompactSummary" => self.is_compact_summary = json.is_true()?,
            "toolDenialKind" => self.is_denial = json.is_present()?,
            "requestId" => self.has_request_id = json.id()?.is_some(),
            "forkedFrom" => {
                self.is_inherited = json.peek()? == Peek::Object;
                each_field!(json { "sessionId" => self.fork_parent = json.text()?, });
            },
            "message" if self.kind != Kind::ApiRequestBlob => self.message = Message::read(json, repeats)?,
            "content" => self.content = json.text()?,
            "attachment" | "shape" => self.payload = json.raw()?,
            "shapeHash" => self.shape_hash = json.text()?,
            "data" if !self.is_relayed => self.read_progress(json, repeats)?,
            "parentToolUseID" => self.parent_call = json.text()?,
            "toolUseResult" => self.read_client_result(json)?,
        });
        Ok(())
    }

    fn read_progress(&mut self, json: &mut Json<'a>, repeats: &mut Repeats) -> Parsed<()> {
        let (mut is_relay, mut message) = (false, None);
        each_field!(json {
            "type" => is_relay = json.is("agent_progress")?,
            "message" => {
                let mut inner = Box::new(Self { is_relayed: true, ..Self::default() });
                inner.read_fields(json, repeats)?;
                message = Some(inner);
            },
            "agentId" => self.subagent = json.text()?,
        });
        self.relayed = message.filter(|_| is_relay);
        Ok(())
    }

    /// The client's own copy of a result. It is never sized, since the model did not see it.
    fn read_client_result(&mut self, json: &mut Json<'a>) -> Parsed<()> {
        each_field!(json {
            "agentId" => self.subagent = json.text()?,
            "structuredPatch" => json.each_item(|hunk| {
                if self.edited_line.is_some() {
                    return hunk.skip();
                }
                first_changed_line(hunk).map(|line| self.edited_line = line)
            })?,
        });
        Ok(())
    }
}

fn first_changed_line(hunk: &mut Json) -> Parsed<Option<u64>> {
    let (mut start, mut context, mut has_changed) = (None, 0, false);
    each_field!(hunk {
        "newStart" => start = hunk.count()?,
        "lines" => hunk.each_item(|line| {
            has_changed |= !line.text()?.is_some_and(|text| text.escaped().starts_with(b" "));
            context += u64::from(!has_changed);
            Ok(())
        })?,
    });
    Ok(start.map(|start| start + context))
}

impl Kind {
    fn named(name: Option<&[u8]>) -> Self {
        match name {
            Some(b"user") => Self::User,
            Some(b"assistant") => Self::Assistant,
            Some(b"attachment") => Self::Attachment,
            Some(b"system") => Self::System,
            Some(b"progress") => Self::Progress,
            Some(b"api-request") => Self::ApiRequest,
            Some(b"api-request-shape") => Self::ApiRequestShape,
            Some(b"api-request-blob") => Self::ApiRequestBlob,
            _ => Self::Unknown,
        }
    }
}

impl<'a> Message<'a> {
    fn read(json: &mut Json<'a>, repeats: &mut Repeats) -> Parsed<Option<Self>> {
        let is_object = json.peek()? == Peek::Object;
        let mut message = Self::default();
        each_field!(json {
            "id" => message.id = json.id()?,
            "model" => message.model = json.text()?,
            "stop_reason" => message.stop_reason = json.text()?,
            "usage" => message.billing = repeats.usage(json)?,
            "content" => match json.peek()? {
                Peek::String => message.blocks.extend(json.text()?.map(Block::Text)),
                _ => json.each_item(|json| Block::read(json).map(|block| message.blocks.push(block)))?,
            },
        });
        Ok(is_object.then_some(message))
    }
}

impl<'a> Billing<'a> {
    pub fn without_advisors(&self) -> Billing<'static> {
        Billing {
            usage: self.usage,
            ran_server_tool: self.ran_server_tool,
            has_counts: self.has_counts,
            ..Billing::default()
        }
    }

    /// Reads `usage`, or one of its `iterations`, which has the same fields.
    pub fn read(json: &mut Json<'a>, is_top: bool) -> Parsed<Option<Self>> {
        let is_object = json.peek()? == Peek::Object;
        let (mut billing, mut written, mut for_an_hour) = (Self::default(), 0, 0);
        each_field!(json {
            "input_tokens" => billing.usage.input = json.count_or_zero()?,
            "output_tokens" => {
                let output = json.count()?;
                (billing.usage.output, billing.has_counts) = (output.unwrap_or(0), output.is_some());
            },
            "cache_read_input_tokens" => billing.usage.cache_read = json.count_or_zero()?,
            "cache_creation_input_tokens" => written = json.count_or_zero()?,
            "cache_creation" => each_field!(json {
                "ephemeral_1h_input_tokens" => for_an_hour = json.count_or_zero()?,
            }),
            "server_tool_use" => each_field!(json {
                "web_search_requests" => billing.usage.web_searches = json.count_or_zero()?,
                "web_fetch_requests" => billing.ran_server_tool |= json.count_or_zero()? > 0,
            }),
            "speed" => billing.usage.is_fast = json.is("fast")?,
            "inference_geo" => billing.usage.is_us_only = json.is("us")?,
            "type" => billing.is_advisor = json.is("advisor_message")?,
            "model" => billing.model = json.text()?,
            "iterations" if is_top => json.each_item(|json| {
                let advisor = Self::read(json, false)?.filter(|step| step.is_advisor);
                billing.advisors.extend(advisor.map(|step| (step.model, step.usage)));
                Ok(())
            })?,
        });
        billing.usage.cache_write_1h = for_an_hour.min(written);
        billing.usage.cache_write_5m = written - billing.usage.cache_write_1h;
        billing.ran_server_tool |= billing.usage.web_searches > 0 || !billing.advisors.is_empty();
        Ok(is_object.then_some(billing))
    }
}
