//! A part that is a call, OpenCode's names for tools, and what its own tools do.

use crate::{
    clients::{
        ContentHasher,
        parse::{
            content::{Content, ResultFlags},
            input::{Input, mcp_action, only_patched_file},
            json::{Json, Parsed, Text, each_field},
        },
    },
    model::{
        Action, CallInput, CallResult, Outcome,
        names::{self, MCP_PREFIX},
        paths, size,
    },
    time::Time,
};
use std::collections::BTreeSet;

/// Nothing marks an MCP tool but the `_` after its server's name, so those of the client and of
/// model providers that have one too must be known.
const BUILT_IN: [&str; 18] = [
    "_noop",
    "apply_patch",
    "code_execution",
    "code_interpreter",
    "file_search",
    "google_search",
    "image_generation",
    "list_mcp_resource_templates",
    "list_mcp_resources",
    "local_shell",
    "lsp_diagnostics",
    "lsp_hover",
    "plan_enter",
    "plan_exit",
    "read_mcp_resource",
    "task_status",
    "web_fetch",
    "web_search",
];
const DENIALS: [&str; 4] = [
    "The user rejected permission",
    "The user has specified a rule which prevents",
    "The user dismissed this question",
    "Tool execution aborted",
];

#[derive(Default)]
pub struct ToolPart<'a> {
    pub name: Option<Text<'a>>,
    pub id: Option<Text<'a>>,
    status: Option<Text<'a>>,
    input: &'a [u8],
    output: Content<'a>,
    images: u64,
    is_cut: bool,
    has_exit_code: bool,
    subagent: Option<Text<'a>>,
    /// In code mode, the JSON of the calls that a script has made.
    scripted: &'a [u8],
    started_at: Option<Time>,
    ended_at: Option<Time>,
}

pub struct Called {
    pub input: CallInput,
    /// `None` while it runs.
    pub result: Option<CallResult>,
    pub subagent: Option<String>,
}

impl<'a> ToolPart<'a> {
    pub fn read_state(&mut self, json: &mut Json<'a>) -> Parsed<()> {
        each_field!(json {
            "status" => self.status = json.text()?,
            "input" => self.input = json.raw()?,
            "output" | "error" => self.output = Content::read(json, |_| ResultFlags::default())?,
            "attachments" => json.each_item(|json| json.skip().map(|()| self.images += 1))?,
            "time" => each_field!(json {
                "start" => self.started_at = time(json)?,
                "end" => self.ended_at = time(json)?,
            }),
            "metadata" => each_field!(json {
                "truncated" => self.is_cut = json.is_true()?,
                "exit" => self.has_exit_code = !matches!(json.raw()?, b"0" | b"null"),
                "sessionId" => self.subagent = json.id()?,
                "toolCalls" => self.scripted = json.raw()?,
            }),
        });
        Ok(())
    }

    pub fn add_calls(&self, directory: Option<&str>, hasher: ContentHasher, out: &mut Vec<Called>) {
        // A pending call's name is the model's, which the client may yet correct.
        let has_started = self.status.is_some_and(|status| !status.is("pending"));
        let Some((id, name)) = self.id.zip(self.name).filter(|_| has_started) else {
            return;
        };
        let input = input(id.owned(), &name.get(), self.input, directory, hasher);
        let mut result = self.result(&input, hasher);
        if let Some(result) = result.as_mut().filter(|_| input.tool == "execute") {
            out.extend(scripted_calls(self.scripted, &input.id, result, hasher));
        }
        let subagent = self.subagent.filter(|_| input.tool == "task");
        out.push(Called {
            input,
            result,
            subagent: subagent.map(Text::owned),
        });
    }

    fn result(&self, input: &CallInput, hasher: ContentHasher) -> Option<CallResult> {
        let is_refusal = |error: Text| {
            let mut denials = DENIALS.iter().map(|words| words.as_bytes());
            denials.any(|words| error.escaped().starts_with(words))
        };
        let outcome = match self.status?.escaped() {
            // `invalid` answers a call to a tool that does not exist, or with a wrong input.
            b"completed" if self.has_exit_code || input.tool == "invalid" => Outcome::Error,
            b"completed" => Outcome::Ok,
            b"error" if self.output.first_text.is_some_and(is_refusal) => Outcome::Denied,
            b"error" => Outcome::Error,
            _ => return None,
        };
        let span = self.ended_at.zip(self.started_at);
        Some(CallResult {
            images: self.images,
            // A read of some lines is marked as cut too.
            oversized: self.is_cut && input.line_count.is_none(),
            duration_ms: span.and_then(|(end, start)| (end - start).try_into().ok()),
            ..self.output.result(outcome, hasher, None)
        })
    }
}

/// A script's calls have a name and a status, and no size or time. The model sees only what the
/// script returns, which is moved to those that succeeded in equal parts.
fn scripted_calls(
    list: &[u8],
    script_id: &str,
    script: &mut CallResult,
    hasher: ContentHasher,
) -> Vec<Called> {
    let mut calls = Vec::new();
    _ = Json::new(list).each_item(|json| {
        let (mut name, mut outcome, mut arguments) = (None, Outcome::Error, &b"{}"[..]);
        each_field!(json {
            "tool" => name = json.str()?,
            "status" => outcome = if json.is("completed")? { Outcome::Ok } else { Outcome::Error },
            "input" => arguments = json.raw()?,
        });
        let Some(name) = name.map(|name| names::normalise_server(&name)) else {
            return Ok(());
        };
        let id = format!("{script_id}/{}", calls.len());
        calls.push(Called {
            input: CallInput {
                chars: 0,
                ..input(id, &name, arguments, None, hasher)
            },
            result: Some(CallResult {
                chars: u64::from(outcome == Outcome::Ok),
                hash: script.hash,
                ..Content::default().result(outcome, hasher, None)
            }),
            subagent: None,
        });
        Ok(())
    });
    let results = calls.iter_mut().filter_map(|call| call.result.as_mut());
    let mut shares = Vec::from_iter(results.map(|result| &mut result.chars));
    let has_takers = shares.iter().any(|share| **share > 0) && script.outcome == Outcome::Ok;
    let printed = if has_takers { script.chars } else { 0 };
    script.chars -= printed;
    size::share_out(printed, &mut shares);
    calls
}

fn input(
    id: String,
    name: &str,
    arguments: &[u8],
    directory: Option<&str>,
    hasher: ContentHasher,
) -> CallInput {
    let mut input = Json::object(arguments, Input::read).unwrap_or_else(|_| Input::empty());
    let is_mcp = name.contains('_') && !BUILT_IN.contains(&name);
    let mut call = CallInput {
        id,
        tool: [if is_mcp { MCP_PREFIX } else { "" }, name]
            .into_iter()
            .collect(),
        chars: input.chars,
        hash: hasher.hash(input.json),
        ..CallInput::default()
    };
    let text = |input: &Input<'_>, name| Some(Text::from_value(input.field(name)?)?.owned());
    let (mut file, mut below) = (None, None);
    let action = match name {
        "read" | "edit" | "multiedit" | "write" => {
            input.path = input.field("filePath").and_then(Text::from_value);
            Some(if name == "read" {
                Action::Read
            } else {
                Action::Edit
            })
        }
        "apply_patch" | "patch" => {
            let patch = text(&input, "patchText").unwrap_or_default();
            file = only_patched_file(&patch).and_then(|file| paths::resolve(file, directory));
            Some(Action::Edit)
        }
        "grep" | "glob" | "list" => Some(Action::Search),
        "bash" => {
            below = text(&input, "workdir").and_then(|it| paths::resolve(&it, directory));
            Some(Action::Shell)
        }
        "task" => Some(Action::Subagent),
        "skill" => {
            input.subject = input.field("name").and_then(Text::from_value);
            Some(Action::Skill)
        }
        "list_mcp_resources" | "list_mcp_resource_templates" | "read_mcp_resource" => {
            Some(Action::Resource)
        }
        _ => (name.match_indices('_')).find_map(|(at, _)| mcp_action(&["_", &name[at..]].concat())),
    };
    input.describe(action, below.as_deref().or(directory), &mut call);
    call.target = file.or(call.target);
    call
}

/// Splits `mcp__<server>_<tool>` after the longest known server, else at the first `_`. Rows keep
/// the name whole, so a server that is learnt later corrects them.
pub fn split<'a>(name: &'a str, known: &BTreeSet<String>) -> Option<(&'a str, &'a str)> {
    let rest = name.strip_prefix(MCP_PREFIX)?;
    let cuts = || {
        rest.match_indices('_')
            .map(|(at, _)| at)
            .filter(|&at| at > 0)
    };
    let cut = cuts().rfind(|&at| known.contains(&rest[..at]));
    let Some(cut) = cut.or_else(|| cuts().next()) else {
        return Some((rest, ""));
    };
    // People write `mcp__<server>__<tool>` for every client.
    let (server, tool) = (&rest[..cut], &rest[cut + 1..]);
    Some((server, tool.strip_prefix('_').unwrap_or(tool)))
}

/// In milliseconds.
pub fn time(json: &mut Json) -> Parsed<Option<Time>> {
    let millis = serde_json::from_slice::<f64>(json.raw()?).ok();
    Ok(millis.and_then(|millis| Time::from_millis(millis as i64)))
}
