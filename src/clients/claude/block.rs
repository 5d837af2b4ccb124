//! The content blocks of a message, reduced to their sizes.

use crate::clients::parse::{
    content::{Content, ResultFlags},
    input::Input,
    json::{Json, Parsed, Text, each_field},
};

/// How results start when a person, a hook or the client itself stopped the call.
const DENIALS: [&str; 13] = [
    "Error: No such tool available",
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

const ERROR_TAG: &str = "<tool_use_error>";
/// The client puts these in place of a result that was too large, or after its stump.
const PERSISTED: &str = "<persisted-output>";
const TRUNCATED: &str = "[OUTPUT TRUNCATED";
const TOO_LARGE: [&str; 3] = ["Error: result (", "MCP tool \"", "File content ("];

/// Enough of a result to hold the start of any notice, so that the rest need not be decoded.
const NOTICE_START_BYTES: usize = 64;

pub enum Block<'a> {
    Text(Text<'a>),
    Thinking(Text<'a>),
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

enum BlockKind {
    Text,
    Thinking,
    Image,
    ToolUse,
    ToolResult,
    ServerTool,
    Other,
}

impl BlockKind {
    fn named(name: Option<&[u8]>) -> Self {
        match name {
            Some(b"text") => Self::Text,
            Some(b"thinking") => Self::Thinking,
            Some(b"image") => Self::Image,
            Some(b"tool_use") => Self::ToolUse,
            Some(b"tool_result") => Self::ToolResult,
            Some(b"server_tool_use" | b"mcp_tool_use") => Self::ServerTool,
            _ => Self::Other,
        }
    }
}

impl<'a> Block<'a> {
    /// Its length, if the model wrote it.
    pub fn written_chars(&self) -> u64 {
        match self {
            Self::Text(text) | Self::Thinking(text) => text.chars(),
            Self::ToolUse(call) => call.input.chars,
            _ => 0,
        }
    }

    pub fn read(json: &mut Json<'a>) -> Parsed<Self> {
        let (mut kind, mut id, mut name, mut call_id, mut text) =
            (BlockKind::Other, None, None, None, None);
        let (mut input, mut content, mut is_error) = (None, Content::default(), false);

        each_field!(json {
            "type" => kind = BlockKind::named(json.word()?.as_deref()),
            "id" => id = json.id()?,
            "name" => name = json.id()?,
            "tool_use_id" => call_id = json.id()?,
            "text" | "thinking" => text = json.text()?,
            "input" => input = Some(Input::read(json)?),
            "content" => content = Content::read(json, flags)?,
            "is_error" => is_error = json.is_true()?,
        });
        let block = match kind {
            BlockKind::Text => text.map(Self::Text),
            BlockKind::Thinking => text.map(Self::Thinking),
            BlockKind::Image => Some(Self::Image),
            BlockKind::ToolUse => id.zip(name).map(|(id, name)| {
                let input = input.unwrap_or_else(Input::empty);
                Self::ToolUse(ToolUse { id, name, input })
            }),
            BlockKind::ToolResult => call_id.map(|call_id| {
                Self::ToolResult(ToolResult {
                    call_id,
                    is_error,
                    content,
                })
            }),
            BlockKind::ServerTool => Some(Self::ServerTool),
            BlockKind::Other => None,
        };
        Ok(block.unwrap_or(Self::Other))
    }
}

fn flags(text: Text) -> ResultFlags {
    let notices = DENIALS
        .iter()
        .chain(&TOO_LARGE)
        .chain(&[ERROR_TAG, PERSISTED, TRUNCATED]);
    if !text.may_start_with_any(notices) {
        return ResultFlags::default();
    }
    let start = text.opening(NOTICE_START_BYTES);
    let start = start.strip_prefix(ERROR_TAG).unwrap_or(&start);
    let starts_with_any = |starts: &[&str]| starts.iter().any(|words| start.starts_with(words));
    let says_too_large =
        || (text.get().lines().next()).is_some_and(|line| line.contains("exceeds maximum allowed"));
    ResultFlags {
        denial: starts_with_any(&DENIALS),
        oversized: start.starts_with(PERSISTED)
            || start.trim_start().starts_with(TRUNCATED)
            || (starts_with_any(&TOO_LARGE) && says_too_large()),
        ..ResultFlags::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_is_known_by_its_start_however_it_is_escaped() {
        for (json, denial, oversized) in [
            (
                r#""[Request interrupted by user for tool use]""#,
                true,
                false,
            ),
            (r#""\u003ctool_use_error\u003eCancelled: x""#, true, false),
            (r#""\n\n[OUTPUT TRUNCATED - exceeded""#, false, true),
            (r#""  [OUTPUT TRUNCATED - exceeded""#, false, true),
            (
                r#""MCP tool \"x\" response exceeds maximum allowed tokens""#,
                false,
                true,
            ),
            (r#""The user doesn't""#, false, false),
            (r#""1\tCancelled""#, false, false),
        ] {
            let found = flags(Text::from_value(json.as_bytes()).unwrap());
            assert_eq!(
                (found.denial, found.oversized),
                (denial, oversized),
                "{json}"
            );
        }
    }
}
