//! A call's two events, and what Copilot CLI's own tools do.

use crate::{
    clients::{
        ContentHasher,
        parse::{
            content::{Content, ResultFlags},
            input::{Input, only_patched_file},
            json::{Json, Parsed, Text, each_field},
        },
    },
    model::{Action, CallInput, CallResult, names, paths},
    time::Time,
};

const CUT_NOTE: &[u8] = b"Output too large to read at once";

#[derive(Default)]
pub struct CallFields<'a> {
    pub id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub server: Option<Text<'a>>,
    pub tool: Option<Text<'a>>,
    /// JSON: an object or, for a patch, a string.
    pub arguments: &'a [u8],
    /// What the model got. `detailedContent` is only for the screen.
    output: Content<'a>,
    images: u64,
    flags: ResultFlags,
}

impl<'a> CallFields<'a> {
    /// Reads a result, an error or the end of a command.
    pub fn read_outcome(&mut self, json: &mut Json<'a>) -> Parsed<()> {
        let flags = |text: Text| ResultFlags {
            oversized: text.escaped().starts_with(CUT_NOTE),
            ..ResultFlags::default()
        };
        each_field!(json {
            "content" | "message" => self.output = Content::read(json, flags)?,
            "binaryResultsForLlm" => json.each_item(|json| json.skip().map(|()| self.images += 1))?,
            "code" => self.flags.denial = matches!(json.word()?.as_deref(), Some(b"denied" | b"rejected")),
            "exitCode" => self.flags.failure = !matches!(json.raw()?, b"0" | b"null"),
        });
        Ok(())
    }

    pub fn result(&self, has_succeeded: bool, hasher: ContentHasher, at: Time) -> CallResult {
        let flags = ResultFlags {
            failure: self.flags.failure || !has_succeeded,
            ..self.flags
        };
        CallResult {
            images: self.images,
            ..self.output.result(flags.outcome(), hasher, Some(at))
        }
    }

    pub fn input(&self, directory: Option<&str>, hasher: ContentHasher) -> Option<CallInput> {
        let text = Text::from_value(self.arguments).map(Text::get);
        let mut input = match &text {
            Some(text) => Input::of_text(text),
            None => Json::object(self.arguments, Input::read).unwrap_or_else(|_| Input::empty()),
        };
        let mut call = CallInput {
            id: self.id?.owned(),
            tool: match self.server.zip(self.tool.or(self.name)) {
                Some((server, tool)) => names::mcp_tool(&server.get(), &tool.get()).into(),
                None => self.name?.get().into(),
            },
            chars: input.chars,
            hash: hasher.hash(input.json),
            ..CallInput::default()
        };
        let action = match call.tool.as_str() {
            "view" => {
                let range = input
                    .field("view_range")
                    .map(serde_json::from_slice::<[i32; 2]>);
                if let Some(Ok([first, last])) = range {
                    // A last line of -1 is the end of the file.
                    let line = |number: i32| number.try_into().ok();
                    input.set_lines(line(first), line(last));
                }
                Some(Action::Read)
            }
            "edit" | "create" | "str_replace" | "apply_patch" => Some(Action::Edit),
            "grep" | "rg" | "glob" => Some(Action::Search),
            "bash" | "powershell" | "write_bash" | "write_powershell" => Some(Action::Shell),
            "task" => Some(Action::Subagent),
            "skill" => Some(Action::Skill),
            _ => None,
        };
        input.describe(action, directory, &mut call);
        if call.tool == "apply_patch" {
            let file = text.as_deref().and_then(only_patched_file);
            call.target = file.and_then(|file| paths::resolve(file, directory));
        }
        Some(call)
    }
}
