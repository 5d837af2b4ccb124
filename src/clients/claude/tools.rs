//! What Claude Code's tools do, and the one name that each call may leave behind.

use crate::{
    clients::parse::{input::Input, json::Text},
    model::{Action, CallInput, Item, ItemKind, names},
};

/// Fills in the action and target of `call`, a call made in `cwd`.
pub fn classify(input: &Input, cwd: Option<Text>, call: &mut CallInput) {
    let action = match call.tool.as_str() {
        "PowerShell" => return call.action = Some(Action::Shell),
        "Bash" => Some(Action::Shell),
        "Read" => Some(Action::Read),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => Some(Action::Edit),
        "Grep" | "Glob" => Some(Action::Search),
        "Agent" | "Task" => Some(Action::Subagent),
        "Skill" | "SlashCommand" => Some(Action::Skill),
        "ReadMcpResourceTool" | "ListMcpResourcesTool" => Some(Action::Resource),
        _ => None,
    };
    input.describe(action, cwd.map(Text::get).as_deref(), call);
    if action == Some(Action::Skill) && call.target.is_none() {
        call.target = input
            .command
            .and_then(|typed| Some(names::leading_name(&typed.get())?.to_owned()));
    }
}

/// The slash command that a message records as typed, or the server that pushed it.
pub fn invocation(text: Text) -> Option<Item> {
    // Only the client's own markup counts: a prompt may quote the tag.
    if ![&b"<command-"[..], b"<channel ", b"\\u003"]
        .iter()
        .any(|start| text.escaped().starts_with(start))
    {
        return None;
    }
    let text = text.get();
    if let Some(rest) = text.strip_prefix("<channel source=\"") {
        let server = rest
            .split('"')
            .next()
            .filter(|server| names::is_name(server))?;
        return Some(Item::new(ItemKind::Resource, server, 0));
    }
    let (command, _) = text
        .split_once("<command-name>")?
        .1
        .split_once("</command-name>")?;
    Some(Item::new(
        ItemKind::Command,
        names::leading_name(command)?,
        0,
    ))
}

/// From the client's notice that a plan's limit was hit. Unless it says otherwise, that is the five-hour one.
pub fn limit_hit(notice: Text) -> Item {
    let is_weekly = notice.get().to_lowercase().contains("week");
    Item::new(
        ItemKind::LimitHit,
        if is_weekly { "10080" } else { "300" },
        0,
    )
}
