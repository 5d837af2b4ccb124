//! What Claude Code's tools do, and the one name that each call may leave behind.

use crate::{
    clients::parse::{input::Input, json::Text},
    model::{Action, Request},
};

/// Fills in the action and target of `request`, a call made in `cwd`.
pub fn classify(input: &Input, cwd: Option<Text>, request: &mut Request) {
    let action = match request.tool.as_str() {
        "PowerShell" => return request.action = Some(Action::Shell),
        "Bash" => Some(Action::Shell),
        "Read" => Some(Action::Read),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => Some(Action::Edit),
        "Grep" | "Glob" => Some(Action::Search),
        "Agent" | "Task" => Some(Action::Subagent),
        "Skill" | "SlashCommand" => Some(Action::Skill),
        "ReadMcpResourceTool" | "ListMcpResourcesTool" => Some(Action::Resource),
        _ => None,
    };
    input.describe(action, cwd.map(Text::get).as_deref(), request);
    if action == Some(Action::Skill) && request.target.is_none() {
        request.target = input.command.and_then(|typed| command_name(&typed.get()));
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
