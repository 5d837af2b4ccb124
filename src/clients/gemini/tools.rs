//! An entry of a message's `toolCalls`, and what Gemini CLI's own tools do.

use crate::{
    clients::{
        ContentHasher,
        parse::{
            content::{Content, ResultFlags},
            error_kind,
            input::Input,
            json::{Json, Parsed, Text, each_field},
        },
    },
    model::{Action, CallInput, CallResult, Outcome, names, paths},
    time::Time,
};
use jiter::Peek;
use memchr::memmem;

const SHELL: &str = "run_shell_command";
const DENIALS: [&str; 4] = [
    "[Operation Cancelled]",
    "Tool execution denied by policy",
    "Tool execution blocked",
    "Tool execution for \"",
];
const CUT_NOTES: [&str; 3] = [
    "Output too large",
    "Tool output was too large",
    "<tool_output_masked>",
];
/// A command's exit code follows its output, before a few other lines.
const EXIT_CODE_WITHIN_BYTES: usize = 200;

#[derive(Default)]
pub struct ToolCall<'a> {
    pub id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    display_name: Option<Text<'a>>,
    arguments: &'a [u8],
    status: Option<Text<'a>>,
    /// Once it has ended: when the last call of its batch did.
    pub at: Option<Time>,
    /// What the model got.
    output: Content<'a>,
    pub subagent: Option<Text<'a>>,
}

impl<'a> ToolCall<'a> {
    pub fn read(json: &mut Json<'a>) -> Parsed<Self> {
        let mut call = Self::default();
        each_field!(json {
            "id" => call.id = json.id()?,
            "name" => call.name = json.id()?,
            "displayName" => call.display_name = json.id()?,
            "args" => call.arguments = json.raw()?,
            "status" => call.status = json.text()?,
            "timestamp" => call.at = json.time()?,
            "result" => json.each_item(|json| call.read_part(json, true))?,
            "agentId" => call.subagent = json.id()?,
        });
        Ok(call)
    }

    fn read_part(&mut self, json: &mut Json<'a>, is_outer: bool) -> Parsed<()> {
        each_field!(json {
            "functionResponse" if is_outer => each_field!(json {
                "response" => json.each_member(|_, json| self.read_value(json))?,
                "parts" => json.each_item(|json| self.read_part(json, false))?,
            }),
            "text" => self.read_value(json)?,
            "inlineData" | "fileData" => self.output.images += u64::from(json.is_present()?),
        });
        Ok(())
    }

    fn read_value(&mut self, json: &mut Json<'a>) -> Parsed<()> {
        let (chars, value) = json.spanned(|json| match json.peek()? {
            Peek::String => Ok(json.sized_text()?.map_or(0, |(_, chars)| chars)),
            _ => json.written_chars(),
        })?;
        self.output.chars += chars;
        self.output.first_text = self.output.first_text.or(Text::from_value(value));
        self.output.json = std::cmp::max_by_key(self.output.json, value, |json| json.len());
        Ok(())
    }

    pub fn input(&self, id: String, directory: Option<&str>, hasher: ContentHasher) -> CallInput {
        let mut input =
            Json::object(self.arguments, Input::read).unwrap_or_else(|_| Input::empty());
        let mut call = CallInput {
            id,
            tool: self.tool_name().into(),
            chars: input.chars,
            hash: hasher.hash(input.json),
            ..CallInput::default()
        };
        let text = |input: &Input<'a>, name| input.field(name).and_then(Text::from_value);
        let mut below = None;
        let action = match call.tool.as_str() {
            "read_file" => {
                let line = |name| Json::new(input.field(name)?).count().ok()?;
                match (line("start_line"), line("end_line")) {
                    // Older releases count an `offset` from 0.
                    (None, None) => input.offset = input.offset.map(|offset| offset + 1),
                    (first, last) => input.set_lines(first, last),
                }
                input.path = input.path.or_else(|| text(&input, "absolute_path"));
                Some(Action::Read)
            }
            "replace" | "write_file" => Some(Action::Edit),
            "grep_search" | "search_file_content" | "glob" | "list_directory" => {
                Some(Action::Search)
            }
            SHELL => {
                let folder = text(&input, "dir_path").or_else(|| text(&input, "directory"));
                below = folder.and_then(|folder| paths::resolve(&folder.get(), directory));
                Some(Action::Shell)
            }
            "invoke_agent" | "delegate_to_agent" => {
                input.subject = text(&input, "agent_name");
                Some(Action::Subagent)
            }
            "activate_skill" => {
                input.subject = text(&input, "name");
                Some(Action::Skill)
            }
            "list_mcp_resources" | "read_mcp_resource" => {
                input.subject = text(&input, "serverName");
                Some(Action::Resource)
            }
            _ => None,
        };
        input.describe(action, below.as_deref().or(directory), &mut call);
        call
    }

    /// `name` is ambiguous at `_`, and cut if long. The name shown is `find (docs MCP Server)`.
    fn tool_name(&self) -> String {
        let shown = self.display_name.map(Text::get).unwrap_or_default();
        let named = shown.strip_suffix(" MCP Server)");
        let name = self.name.map(Text::get).unwrap_or_default();
        let exact = named
            .and_then(|rest| rest.split_once(" ("))
            .map(|(tool, server)| (server, tool));
        match exact.or_else(|| name.strip_prefix("mcp_")?.split_once('_')) {
            Some((server, tool)) => names::mcp_tool(server, tool),
            None => name.into_owned(),
        }
    }

    /// `None` while it waits or runs.
    pub fn result(&self, hasher: ContentHasher, at: Option<Time>) -> Option<CallResult> {
        let text = self.output.first_text;
        let escaped = text.map_or(&b""[..], Text::escaped);
        let opening = || text.map(|text| text.opening(100)).unwrap_or_default();
        let flags = match self.status?.escaped() {
            b"success" => ResultFlags {
                failure: self.name.is_some_and(|name| name.is(SHELL)) && has_exit_code(escaped),
                ..ResultFlags::default()
            },
            status @ (b"error" | b"cancelled") => ResultFlags {
                failure: true,
                denial: status == b"cancelled"
                    || DENIALS.iter().any(|words| opening().starts_with(words)),
                oversized: false,
            },
            _ => return None,
        };
        let mut result = self.output.result(flags.outcome(), hasher, at);
        result.oversized = (CUT_NOTES.iter()).any(|note| escaped.starts_with(note.as_bytes()));
        // An MCP tool's error first repeats its arguments, whose words say nothing of its kind.
        if let Some(text) = text.filter(|_| result.outcome == Outcome::Error)
            && let Some((_, answer)) = text.get().rsplit_once(" with response: ")
        {
            result.error_kind = error_kind::of(answer);
        }
        Some(result)
    }
}

/// Whether a command's output ends with a code other than 0.
fn has_exit_code(escaped: &[u8]) -> bool {
    const BEFORE: &[u8] = br"\nExit Code: ";
    let end = &escaped[escaped.len().saturating_sub(EXIT_CODE_WITHIN_BYTES)..];
    let code = memmem::rfind(end, BEFORE).and_then(|at| end.get(at + BEFORE.len()));
    matches!(code, Some(b'1'..=b'9'))
}
