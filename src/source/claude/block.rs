//! The content blocks of a message, reduced to their sizes.

use crate::{
    model::size,
    source::json::{Json, Parsed, Text, each_field},
};
use jiter::Peek;

/// How results start when a person, a hook or the client itself stopped the call.
const DENIALS: [&str; 12] = [
    "The user doesn't want to",
    "Claude requested permissions",
    "Permission for this action",
    "Permission to use ",
    "This command requires approval",
    "Hook PreToolUse:",
    "PreToolUse:",
    "[Request interrupted by user",
    "Interrupted by user",
    "User rejected",
    "Sibling tool call errored",
    "Cancelled",
];

pub enum Block<'a> {
    Text(Text<'a>),
    Image,
    ToolUse(ToolUse<'a>),
    ToolResult(ToolResult<'a>),
    /// A tool that the API ran itself, within the response.
    ServerTool,
    Other,
}

pub struct ToolUse<'a> {
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub input: Input<'a>,
}

pub struct ToolResult<'a> {
    pub call_id: Text<'a>,
    pub is_error: bool,
    pub content: Content<'a>,
}

/// A call's input: its size, and the few fields that say what it acts on.
#[derive(Default)]
pub struct Input<'a> {
    pub chars: u64,
    pub json: &'a [u8],
    pub path: Option<Text<'a>>,
    pub command: Option<Text<'a>>,
    /// The skill, subagent type or server.
    pub subject: Option<Text<'a>>,
    pub offset: Option<u64>,
    pub limit: Option<u64>,
}

#[derive(Default)]
pub struct Content<'a> {
    pub chars: u64,
    pub images: u64,
    pub json: &'a [u8],
    pub reads_as_denial: bool,
    pub oversized: bool,
}

impl<'a> Block<'a> {
    pub fn read(json: &mut Json<'a>) -> Parsed<Self> {
        let (mut kind, mut id, mut name, mut call_id, mut text) = (None, None, None, None, None);
        let (mut input, mut content, mut is_error) = (None, Content::default(), false);

        each_field!(json {
            "type" => kind = json.text()?,
            "id" => id = json.id()?,
            "name" => name = json.id()?,
            "tool_use_id" => call_id = json.id()?,
            "text" => text = json.text()?,
            "input" => input = Some(Input::read(json)?),
            "content" => content = Content::read(json)?,
            "is_error" => is_error = json.is_true()?,
        });
        let block = match kind.map(Text::get).as_deref() {
            Some("text") => text.map(Self::Text),
            Some("image") => Some(Self::Image),
            Some("tool_use") => id.zip(name).map(|(id, name)| {
                let input = input.unwrap_or_else(Input::empty);
                Self::ToolUse(ToolUse { id, name, input })
            }),
            Some("tool_result") => call_id.map(|call_id| {
                Self::ToolResult(ToolResult {
                    call_id,
                    is_error,
                    content,
                })
            }),
            Some("server_tool_use" | "mcp_tool_use") => Some(Self::ServerTool),
            _ => None,
        };
        Ok(block.unwrap_or(Self::Other))
    }
}

enum Field {
    Path,
    Command,
    Subject,
    Offset,
    Limit,
    Other,
}

impl<'a> Input<'a> {
    fn empty() -> Self {
        let chars = "{}".len() as u64;
        Self {
            chars,
            ..Self::default()
        }
    }

    fn read(json: &mut Json<'a>) -> Parsed<Self> {
        let classify = |key: &str| match key {
            "file_path" | "notebook_path" | "path" | "pathInProject" | "relative_path" => {
                Field::Path
            }
            "command" => Field::Command,
            "skill" | "subagent_type" | "server" => Field::Subject,
            "offset" => Field::Offset,
            "limit" => Field::Limit,
            _ => Field::Other,
        };
        let mut input = Self::default();
        let count = |value| Json::new(value).count().ok().flatten();
        let visit = |field, value| match field {
            Field::Path => input.path = Text::from_value(value),
            Field::Command => input.command = Text::from_value(value),
            Field::Subject => input.subject = Text::from_value(value),
            Field::Offset => input.offset = count(value),
            Field::Limit => input.limit = count(value),
            Field::Other => {}
        };
        let (chars, json) = json.spanned(|json| json.written_chars_visiting(classify, visit))?;
        Ok(Self {
            chars,
            json,
            ..input
        })
    }
}

impl<'a> Content<'a> {
    fn read(json: &mut Json<'a>) -> Parsed<Self> {
        let mut content = Self::default();
        let ((), json) = json.spanned(|json| match json.peek()? {
            Peek::Null | Peek::String => json.str().map(|text| content.add_text(text)),
            Peek::Array => json.each_item(|json| content.add_block(json)),
            _ => content.add_block(json),
        })?;
        Ok(Self { json, ..content })
    }

    fn add_block(&mut self, json: &mut Json<'a>) -> Parsed<()> {
        let mut as_text = Self::default();
        let (kind, block) = json.spanned(|json| {
            let mut kind = None;
            each_field!(json {
                "type" => kind = json.text()?,
                "text" => as_text.add_text(json.str()?),
            });
            Ok(kind)
        })?;
        match kind.map(Text::get).as_deref() {
            Some("text") => {
                self.chars += as_text.chars;
                self.reads_as_denial |= as_text.reads_as_denial;
                self.oversized |= as_text.oversized;
            }
            Some("image") => self.images += 1,
            _ => self.chars += Json::new(block).written_chars()?,
        }
        Ok(())
    }

    fn add_text(&mut self, text: Option<&str>) {
        let Some(text) = text else { return };
        self.chars += size::chars(text);
        let text = text.strip_prefix("<tool_use_error>").unwrap_or(text);
        self.reads_as_denial = DENIALS.iter().any(|denial| text.starts_with(denial));
        self.oversized = is_oversize_notice(text);
    }
}

/// Whether the client put this text in place of a result that was too large, or after its stump.
fn is_oversize_notice(text: &str) -> bool {
    let says_too_large = || {
        text.lines()
            .next()
            .is_some_and(|line| line.contains("exceeds maximum allowed"))
    };
    text.starts_with("<persisted-output>")
        || text.trim_start().starts_with("[OUTPUT TRUNCATED")
        || (["Error: result (", "MCP tool \"", "File content ("]
            .iter()
            .any(|start| text.starts_with(start))
            && says_too_large())
}
