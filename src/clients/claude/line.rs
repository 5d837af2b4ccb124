//! The fields of a transcript line that matter. They come in any order, `type` often last.

use super::{billing::Billing, block::Block, payload::Fields, repeats::Repeats};
use crate::{
    clients::{
        Unreadable,
        parse::json::{Json, Parsed, Text, each_field},
    },
    model::Money,
    time::Time,
};
use jiter::Peek;
use smallvec::SmallVec;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum LineKind {
    User,
    Assistant,
    Attachment,
    System,
    Progress,
    ApiRequest,
    ApiRequestShape,
    /// Copies of messages that also stand on lines of their own.
    ApiRequestBlob,
    CostState,
    AgentSetting,
    Unknown,
    #[default]
    Untyped,
}

#[derive(Default)]
pub struct Line<'a> {
    pub kind: LineKind,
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
    pub is_marked_as_copy: bool,
    /// The session that sent a response's request, where that is another.
    requested_in: Option<Text<'a>>,
    has_bad_time: bool,
    pub entrypoint: Option<Text<'a>>,
    pub has_hit_limit: bool,
    pub logged_cost: Option<Money>,
    /// The server that pushed this message.
    pub channel: Option<Text<'a>>,
    /// The JSON of the client's own totals by model, unless it had to guess a price.
    pub totals: &'a [u8],
    /// The length of an attachment's text as it was sent.
    pub rendered_chars: Option<u64>,
    /// Whether the client cut a read short.
    pub is_cut: bool,
    pub message: Option<Message<'a>>,
    /// A system line's text, or the agent that `--agent` named.
    pub content: Option<Text<'a>>,
    /// An attachment or a request shape, with its JSON.
    pub payload: Option<(Box<Fields<'a>>, &'a [u8])>,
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
    pub billing: Option<Billing>,
    /// Nearly always one.
    pub blocks: SmallVec<[Block<'a>; 1]>,
}

impl<'a> Line<'a> {
    /// Fills in an empty one, which is too large to be moved for nothing.
    pub fn read(&mut self, bytes: &'a [u8], repeats: &mut Repeats) -> Parsed<()> {
        Json::object(bytes, |json| self.read_fields(json, repeats))?;
        match self.has_bad_time && self.message.is_some() {
            true => Err(Unreadable::BadTime),
            false => Ok(()),
        }
    }

    /// Whether the model wrote it. A line without a type tells by its usage.
    pub fn is_response(&self) -> bool {
        let message = self.message.as_ref();
        self.kind == LineKind::Assistant || message.is_some_and(|message| message.billing.is_some())
    }

    /// Whether it is a fork's copy of a line of its parent.
    pub fn is_inherited(&self) -> bool {
        self.is_marked_as_copy
            || self
                .requested_in
                .zip(self.session)
                .is_some_and(|(theirs, ours)| theirs.get() != ours.get())
    }

    fn read_fields(&mut self, json: &mut Json<'a>, repeats: &mut Repeats) -> Parsed<()> {
        each_field!(json {
            "type" => self.kind = LineKind::named(json.word()?.as_deref()),
            "subtype" => self.subtype = json.text()?,
            "uuid" => self.uuid = json.text()?,
            "parentUuid" => self.has_parent = Some(json.is_present()?),
            "timestamp" => {
                let is_text = json.peek()? == Peek::String;
                self.at = json.time()?;
                self.has_bad_time = is_text && self.at.is_none();
            },
            "sessionId" => self.session = json.id()?,
            "cwd" => self.cwd = json.text()?,
            "userType" => {
                let [cwd, session, entrypoint] = repeats.envelope.read(json)?;
                self.entrypoint = entrypoint.or(self.entrypoint);
                self.cwd = cwd.or(self.cwd);
                self.session = session.filter(|id| !id.escaped().is_empty()).or(self.session);
            },
            "agentId" => self.agent = json.text()?,
            "isSidechain" => self.is_sidechain = json.is_true()?,
            "isCompactSummary" => self.is_compact_summary = json.is_true()?,
            "toolDenialKind" => self.is_denial = json.is_present()?,
            "requestId" => self.has_request_id = json.id()?.is_some(),
            "forkedFrom" => self.is_marked_as_copy = json.is_present()?,
            "requestSessionId" => self.requested_in = json.id()?,
            "entrypoint" => self.entrypoint = json.text()?,
            "error" => self.has_hit_limit = json.is("rate_limit")?,
            "costUSD" => self.logged_cost = json.usd()?,
            "origin" => each_field!(json { "server" => self.channel = json.id()?, }),
            "modelUsage" => self.totals = json.raw()?,
            "hasUnknownModelCost" => self.totals = if json.is_true()? { &[] } else { self.totals },
            "rendered" => self.rendered_chars = Some(json.string_chars()?),
            "message" if self.kind != LineKind::ApiRequestBlob => self.read_message(json, repeats)?,
            "content" | "agentSetting" => self.content = json.text()?,
            "attachment" | "shape" => self.payload = Some(json.spanned(Fields::read)?),
            "shapeHash" => self.shape_hash = json.text()?,
            "data" if !self.is_relayed => self.read_progress(json, repeats)?,
            "parentToolUseID" => self.parent_call = json.text()?,
            "toolUseResult" => self.read_client_result(json)?,
        });
        Ok(())
    }

    fn read_message(&mut self, json: &mut Json<'a>, repeats: &mut Repeats) -> Parsed<()> {
        if json.peek()? != Peek::Object {
            self.message = None;
            return json.skip();
        }
        let message = self.message.insert(Message::default());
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
            "file" => each_field!(json { "truncatedByTokenCap" => self.is_cut = json.is_true()?, }),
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

impl LineKind {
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
            Some(b"agent-setting") => Self::AgentSetting,
            Some(b"cost-state") => Self::CostState,
            _ => Self::Unknown,
        }
    }
}
