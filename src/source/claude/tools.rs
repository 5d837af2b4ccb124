//! What Claude Code's tools do, and the one name that each call may leave behind.

use super::block::Input;
use crate::{
    model::{Action, Request, names},
    source::{json::Text, shell},
};

/// MCP tools known to print a file. The `path` of any other may be anything, so it is not kept.
const MCP_READERS: [&str; 3] = ["__read_file", "__read_text_file", "__get_file_text_by_path"];
const MCP_EDITORS: [&str; 4] = [
    "__write_file",
    "__edit_file",
    "__replace_text_in_file",
    "__create_new_file",
];

/// Fills in the action and target of `request`, a call made in `cwd`.
pub fn classify(input: &Input, cwd: Option<Text>, request: &mut Request) {
    let directory = || cwd.map(Text::get);
    let file = || Some(names::full_path(&input.path?.get(), directory().as_deref()));
    let subject = || input.subject.map(Text::owned);
    let is_one_of = |tools: &[&str]| tools.iter().any(|tool| request.tool.ends_with(tool));
    let (action, target) = match request.tool.as_str() {
        "Bash" => {
            let command = input.command.map(Text::get).unwrap_or_default();
            return shell::classify(&command, directory().as_deref(), request);
        }
        "PowerShell" => (Action::Shell, None),
        "Read" => (Action::Read, file()),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => (Action::Edit, file()),
        "Grep" | "Glob" => (Action::Search, None),
        "Agent" | "Task" => (Action::Subagent, subject()),
        "Skill" | "SlashCommand" => (
            Action::Skill,
            subject().or_else(|| command_name(&input.command?.get())),
        ),
        "ReadMcpResourceTool" | "ListMcpResourcesTool" => (Action::Resource, subject()),
        _ if is_one_of(&MCP_READERS) => (Action::Read, file()),
        _ if is_one_of(&MCP_EDITORS) => (Action::Edit, file()),
        _ => return,
    };
    (request.action, request.target) = (Some(action), target);
    if action == Action::Read && (input.offset.is_some() || input.limit.is_some()) {
        request.first_line = Some(input.offset.unwrap_or(1).max(1));
        request.line_count = input.limit;
    }
}

/// The slash command that a message records as typed.
pub fn typed_command(text: Text) -> Option<String> {
    // Only the client's own markup counts: a prompt may quote the tag.
    if !text.escaped().starts_with(b"<command-") && !text.escaped().starts_with(b"\\u003") {
        return None;
    }
    let text = text.get();
    let (_, rest) = text.split_once("<command-name>")?;
    command_name(rest.split_once("</command-name>")?.0)
}

/// A command's name without its slash and arguments.
fn command_name(command: &str) -> Option<String> {
    let name = command.split_whitespace().next()?;
    Some(name.trim_start_matches('/').to_owned())
}
