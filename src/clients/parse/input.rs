//! A call's input, and the one name that it may leave behind.

use super::{
    json::{Json, Parsed, Text},
    shell,
};
use crate::model::{Action, CallInput, names, paths, size};

/// MCP tools known to print a file. The `path` of any other may be anything, so it is not kept.
const MCP_READERS: [&str; 3] = ["__read_file", "__read_text_file", "__get_file_text_by_path"];
const MCP_EDITORS: [&str; 4] = [
    "__write_file",
    "__edit_file",
    "__replace_text_in_file",
    "__create_new_file",
];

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

enum Field {
    Path,
    Command,
    Subject,
    Offset,
    Limit,
    Other,
}

impl<'a> Input<'a> {
    pub fn empty() -> Self {
        let chars = "{}".len() as u64;
        Self {
            chars,
            ..Self::default()
        }
    }

    pub fn read(json: &mut Json<'a>) -> Parsed<Self> {
        let classify = |key: &[u8]| match key {
            b"file_path" | b"notebook_path" | b"path" | b"pathInProject" | b"relative_path" => {
                Field::Path
            }
            b"command" | b"cmd" => Field::Command,
            b"skill" | b"subagent_type" | b"agent_type" | b"server" => Field::Subject,
            b"offset" => Field::Offset,
            b"limit" => Field::Limit,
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

    /// For clients that log an input as a string. One that holds no JSON has only a size.
    pub fn of_text(text: &'a str) -> Self {
        Json::object(text.as_bytes(), Self::read).unwrap_or_else(|_| Self {
            chars: size::chars(text),
            json: text.as_bytes(),
            ..Self::default()
        })
    }

    /// The JSON of a field that only one client's tool has.
    pub fn field(&self, name: &str) -> Option<&'a [u8]> {
        let mut found = None;
        _ = Json::new(self.json).each_member(|key, json| {
            found = Some(json.raw()?).filter(|_| key == name).or(found);
            Ok(())
        });
        found
    }

    /// Limits a read to these lines, counted from 1.
    pub fn set_lines(&mut self, first: Option<u64>, last: Option<u64>) {
        let skipped = first.unwrap_or(1).saturating_sub(1);
        self.offset = first;
        self.limit = last.and_then(|last| last.checked_sub(skipped).filter(|&lines| lines > 0));
    }

    /// Fills in the action and target of a call made in `directory`. `action` is what its tool
    /// does, if that is one of the client's own.
    pub fn describe(&self, action: Option<Action>, directory: Option<&str>, call: &mut CallInput) {
        call.action = action.or_else(|| mcp_action(&call.tool));
        call.target = match call.action {
            Some(Action::Shell) => {
                let command = self.command.map(Text::get).unwrap_or_default();
                return shell::classify(&command, directory, call);
            }
            Some(Action::Read | Action::Edit) => self
                .path
                .and_then(|path| paths::resolve(&path.get(), directory)),
            Some(Action::Skill) => self
                .subject
                .and_then(|skill| Some(names::leading_name(&skill.get())?.to_owned())),
            Some(Action::Subagent | Action::Resource) => self
                .subject
                .map(Text::owned)
                .filter(|name| names::is_name(name)),
            _ => None,
        };
        if call.action == Some(Action::Read) && (self.offset.is_some() || self.limit.is_some()) {
            call.first_line = Some(self.offset.unwrap_or(1).max(1));
            call.line_count = self.limit;
        }
    }
}

pub fn mcp_action(tool: &str) -> Option<Action> {
    let is_one_of = |tools: &[&str]| tools.iter().any(|name| tool.ends_with(name));
    (is_one_of(&MCP_READERS).then_some(Action::Read))
        .or_else(|| is_one_of(&MCP_EDITORS).then_some(Action::Edit))
}

/// A patch of several files has no one target.
pub fn only_patched_file(patch: &str) -> Option<&str> {
    let mut files = patch
        .lines()
        .filter_map(|line| line.strip_prefix("*** ")?.split_once(" File: "));
    let (_, file) = files.next()?;
    files.next().is_none().then_some(file.trim())
}
