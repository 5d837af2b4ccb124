//! Codex's names for tools, and what its own tools do.

use super::line::Line;
use crate::{
    clients::{
        ContentHasher,
        parse::{
            input::{Input, only_patched_file},
            json::{Json, Text, each_field},
            shell,
        },
    },
    model::{
        Action, CallInput,
        names::{self, MCP_PREFIX},
        paths,
    },
};
use std::{borrow::Cow, collections::BTreeSet};

/// The first releases' separator between server and tool.
const OLDEST_SEPARATOR: &str = "__OAI_CODEX_MCP__";
const RESOURCE_TOOLS: [&str; 3] = [
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
];
/// Every ChatGPT app comes from one server. Each counts as a server of its own, named as its namespace is.
pub const CONNECTOR_PREFIX: &str = "codex_apps__";

/// The call that `line` makes, or that it reports the end of, in `directory`.
pub fn input(line: &Line, id: String, directory: Option<&str>, hasher: ContentHasher) -> CallInput {
    let text = Text::from_value(line.call.input).map(Text::get);
    let input = match &text {
        Some(text) => Input::of_text(text),
        None => Json::object(line.call.input, Input::read).unwrap_or_else(|_| Input::empty()),
    };
    let mut call = CallInput {
        id,
        tool: tool_name(line).into(),
        is_name_provisional: line.call.server.is_none_or(|server| {
            server.is("codex_apps") && line.call.name.is_some_and(|name| !name.get().contains('.'))
        }),
        chars: input.chars,
        hash: hasher.hash(input.json),
        ..CallInput::default()
    };
    let action = match call.tool.as_str() {
        "shell" | "shell_command" | "exec_command" | "local_shell" | "container.exec" => {
            classify_command(&input, directory, &mut call);
            return call;
        }
        "apply_patch" => {
            call.action = Some(Action::Edit);
            call.target = text
                .as_deref()
                .and_then(only_patched_file)
                .and_then(|file| paths::resolve(file, directory));
            return call;
        }
        // Both can run any command.
        "write_stdin" | "exec" => Some(Action::Shell),
        "read_file" => Some(Action::Read),
        "grep_files" | "list_dir" => Some(Action::Search),
        tool if RESOURCE_TOOLS.contains(&tool) => Some(Action::Resource),
        tool if tool.rsplit('.').next() == Some("spawn_agent") => Some(Action::Subagent),
        _ => None,
    };
    input.describe(action, directory, &mut call);
    call
}

/// A command or a patch that a script has run, from the event at its end.
pub fn scripted_input(
    line: &Line,
    id: String,
    directory: Option<&str>,
    hasher: ContentHasher,
) -> CallInput {
    let mut call = CallInput {
        id,
        ..CallInput::default()
    };
    if line.call.changes.is_empty() {
        (call.tool, call.hash) = ("exec_command".into(), hasher.hash(line.call.command));
        let cwd = line.cwd.map(Text::get);
        let cwd = cwd.as_deref().map(|cwd| cwd.trim_start_matches("file://"));
        shell::classify(
            &command_line(line.call.command),
            cwd.or(directory),
            &mut call,
        );
    } else {
        (call.tool, call.hash) = ("apply_patch".into(), hasher.hash(line.call.changes));
        let mut files = Vec::new();
        _ = Json::new(line.call.changes).each_member(|file, json| {
            json.skip()
                .map(|()| files.push(paths::resolve(file, directory)))
        });
        (call.action, call.target) = (
            Some(Action::Edit),
            files.pop().flatten().filter(|_| files.is_empty()),
        );
    }
    call
}

/// Namespaces have `_` for a server's `-`, and a connector's tools are `app.tool` or `app_tool`.
pub fn split<'a>(name: &'a str, known: &'a BTreeSet<String>) -> Option<(&'a str, &'a str)> {
    let rest = name.strip_prefix(MCP_PREFIX)?;
    let cut = |app: &str| app.find('.').or(app.find("__")).or(app.find('_'));
    if let Some(cut) = rest.strip_prefix(CONNECTOR_PREFIX).and_then(cut) {
        let (server, tool) = rest.split_at(CONNECTOR_PREFIX.len() + cut);
        return Some((server, tool.trim_start_matches(['.', '_'])));
    }
    let (server, tool) = names::split_tool(name, known)?;
    Some((names::known_spelling(server, known), tool))
}

pub fn in_namespace(namespace: &str, tool: &str) -> String {
    format!(
        "{}__{tool}",
        namespace.strip_suffix("__").unwrap_or(namespace)
    )
}

/// One spelling for every generation of names: `mcp__<server>__<tool>` for an MCP tool.
fn tool_name(line: &Line) -> String {
    let kind = line.kind.map(Text::get).unwrap_or_default();
    let Some(name) = line.call.name.map(Text::get) else {
        return kind.trim_end_matches("_call").to_owned();
    };
    match (
        line.call.server.map(Text::get),
        line.call.namespace.map(Text::get),
    ) {
        // The client's own resource tools are reported as calls to the server that they ask.
        (Some(_), _) if RESOURCE_TOOLS.contains(&&*name) => name.into_owned(),
        (Some(server), _) => names::mcp_tool(&server, &name),
        (None, Some(space)) if space.starts_with(MCP_PREFIX) => in_namespace(&space, &name),
        (None, Some(space)) if space != "functions" => format!("{space}.{name}"),
        _ if name.contains("__") && !name.starts_with(MCP_PREFIX) => {
            format!("{MCP_PREFIX}{}", name.replace(OLDEST_SEPARATOR, "__"))
        }
        _ => name.into_owned(),
    }
}

fn classify_command(input: &Input, directory: Option<&str>, call: &mut CallInput) {
    let (mut words, mut workdir) = (&b"[]"[..], None);
    // An input that is no object names no command.
    _ = Json::object(input.json, |json| {
        each_field!(json {
            "command" => words = json.raw()?,
            "workdir" | "working_directory" => workdir = json.id()?,
        });
        Ok(())
    });
    let command = input.command.map_or_else(|| command_line(words), Text::get);
    let workdir = workdir.and_then(|workdir| paths::resolve(&workdir.get(), directory));
    shell::classify(&command, workdir.as_deref().or(directory), call);
}

fn command_line(words: &[u8]) -> Cow<'_, str> {
    let words: Vec<_> = Json::new(words)
        .texts()
        .unwrap_or_default()
        .into_iter()
        .map(Text::get)
        .collect();
    match words.as_slice() {
        [_, flag, script] if matches!(&**flag, "-c" | "-lc") => script.clone(),
        words => shlex::try_join(words.iter().map(|word| &**word))
            .unwrap_or_default()
            .into(),
    }
}
