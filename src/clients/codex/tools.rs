//! Codex's names for tools, what its own tools do, and how it words their failures.

use super::line::Line;
use crate::{
    clients::{
        ContentHasher,
        parse::{
            content::Signs,
            input::Input,
            json::{Json, Text, each_field},
            shell,
        },
    },
    model::{
        Action, Request,
        names::{self, MCP_PREFIX},
    },
};

/// The first releases' separator between server and tool.
const OLDEST_SEPARATOR: &str = "__OAI_CODEX_MCP__";
const RESOURCE_TOOLS: [&str; 3] = [
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
];
const DENIALS: [&str; 6] = [
    "user rejected MCP tool call",
    "user cancelled MCP tool call",
    "exec command rejected by user",
    "patch rejected by user",
    "rejected by user",
    "aborted by user",
];
const FAILURES: [&str; 9] = [
    "err: ",
    "tool call error",
    "tool call failed",
    "unsupported call",
    "failed to parse function arguments",
    "execution error",
    "apply_patch verification failed",
    "exec_command failed",
    "write_stdin failed",
];

/// The call that `line` makes, or that it reports the end of, in `directory`.
pub fn request(line: &Line, id: String, directory: Option<&str>, hasher: ContentHasher) -> Request {
    let text = Text::from_value(line.call.input).map(Text::get);
    let input = match &text {
        Some(text) => Input::of_text(text),
        None => Json::object(line.call.input, Input::read).unwrap_or_else(|_| Input::empty()),
    };
    let mut request = Request {
        id,
        tool: tool_name(line),
        is_name_provisional: line.call.server.is_none(),
        chars: input.chars,
        hash: hasher.hash(input.json),
        ..Request::default()
    };
    let action = match request.tool.as_str() {
        "shell" | "shell_command" | "exec_command" | "local_shell" | "container.exec" => {
            classify_command(&input, directory, &mut request);
            return request;
        }
        "apply_patch" => {
            request.action = Some(Action::Edit);
            request.target = text
                .as_deref()
                .and_then(only_patched_file)
                .map(|file| names::full_path(file, directory));
            return request;
        }
        // Both can run any command.
        "write_stdin" | "exec" => Some(Action::Shell),
        "read_file" => Some(Action::Read),
        "grep_files" | "list_dir" => Some(Action::Search),
        tool if RESOURCE_TOOLS.contains(&tool) => Some(Action::Resource),
        tool if tool.rsplit('.').next() == Some("spawn_agent") => Some(Action::Subagent),
        _ => None,
    };
    input.describe(action, directory, &mut request);
    request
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
        (None, Some(space)) if space.starts_with(MCP_PREFIX) => {
            format!("{}__{name}", space.strip_suffix("__").unwrap_or(&space))
        }
        (None, Some(space)) if space != "functions" => format!("{space}.{name}"),
        _ if name.contains("__") && !name.starts_with(MCP_PREFIX) => {
            format!("{MCP_PREFIX}{}", name.replace(OLDEST_SEPARATOR, "__"))
        }
        _ => name.into_owned(),
    }
}

fn classify_command(input: &Input, directory: Option<&str>, request: &mut Request) {
    let (mut words, mut workdir) = (Vec::new(), None);
    // An input that is no object names no command.
    _ = Json::object(input.json, |json| {
        each_field!(json {
            "command" => words = json.texts()?,
            "workdir" | "working_directory" => workdir = json.id()?,
        });
        Ok(())
    });
    let words: Vec<_> = words.into_iter().map(Text::get).collect();
    let command = match (input.command, words.as_slice()) {
        (Some(command), _) => command.get(),
        (None, [_, flag, script]) if matches!(&**flag, "-c" | "-lc") => script.clone(),
        (None, words) => shlex::try_join(words.iter().map(|word| &**word))
            .unwrap_or_default()
            .into(),
    };
    let workdir = workdir.map(|workdir| names::full_path(&workdir.get(), directory));
    shell::classify(&command, workdir.as_deref().or(directory), request);
}

/// A patch of several files has no one target.
fn only_patched_file(patch: &str) -> Option<&str> {
    let mut files = patch
        .lines()
        .filter_map(|line| line.strip_prefix("*** ")?.split_once(" File: "));
    let (_, file) = files.next()?;
    files.next().is_none().then_some(file.trim())
}

/// An output has no error flag, only the client's words before the tool's own.
pub fn signs(output: &str) -> Signs {
    let header = || output.lines().take(5).take_while(|line| *line != "Output:");
    let in_header = header().find_map(|line| {
        line.strip_prefix("Process exited with code ")
            .or(line.strip_prefix("Exit code: "))
    });
    let in_json = || {
        let metadata = output
            .strip_prefix("{\"output\":")?
            .rsplit_once("\"metadata\":{\"exit_code\":")?;
        Some(metadata.1)
    };
    // An MCP tool's answer follows a header, as a list of blocks.
    let body = output
        .strip_prefix("Wall time: ")
        .and_then(|rest| rest.split_once('\n'));
    let body = body.map_or(output, |(_, rest)| {
        rest.trim_start_matches("Output:\n")
            .trim_start_matches("[{\"type\":\"text\",\"text\":\"")
    });
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| body.starts_with(start));
    Signs {
        denial: output == "aborted" || starts_with_any(&DENIALS),
        failure: in_header
            .or_else(in_json)
            .is_some_and(|code| !code.starts_with('0'))
            || starts_with_any(&FAILURES),
        oversized: output.contains(" truncated…"),
    }
}
