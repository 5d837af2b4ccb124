//! Switches for the tools, agents and skills that requests list.

use super::Scope;
use crate::{
    clients::{
        self, Server, Switch,
        claude::{Places, config::View, places::FOLDER},
        layers::ALREADY_OFF,
    },
    model::{Edit, names, paths},
};
use serde_json::json;
use std::{path::Path, rc::Rc};

/// Each serves one feature that ordinary work does without. Denying it changes no other tool.
const OPTIONAL_TOOLS: [&str; 7] = [
    "CronCreate",
    "EnterWorktree",
    "ListAgents",
    "Monitor",
    "ReportFindings",
    "ScheduleWakeup",
    "Workflow",
];
/// Each is needed for as long as the second is there.
const FOLLOW_UP_TOOLS: [(&str, &str); 3] = [
    ("CronDelete", "CronCreate"),
    ("CronList", "CronCreate"),
    ("ExitWorktree", "EnterWorktree"),
];
/// Plan mode and the client's own commands start them.
const BUILT_IN_AGENTS: [&str; 6] = [
    "claude",
    "claude-code-guide",
    "Explore",
    "general-purpose",
    "Plan",
    "statusline-setup",
];
/// Unless the model can load this skill, all its text is in the description of `Workflow`.
const WORKFLOW_SKILL: &str = "workflow-authoring";
/// The listing gets 1% of the window: 6,000 characters at 200k tokens and three characters a token.
/// A full one can fall short of that by one description, of up to 1,536.
const LEAST_FULL_LISTING_CHARS: u64 = 6_000 - 1_536;

pub fn mcp_tool_name(server: Server, tool: &str) -> String {
    // An alias stands for the server only in this program.
    let id = server.name.map_or(server.id.to_owned(), clients::server_id);
    names::mcp_tool(&id, &names::normalise_server(tool))
}

pub fn mcp_tool(scope: &Scope, tool: &str) -> Result<Switch, String> {
    deny(
        scope,
        tool,
        |view| view.hides_tool(tool),
        "The model no longer sees the tool.",
    )
}

pub fn built_in_tool(scope: &Scope, tool: &str) -> Result<Switch, String> {
    let objection = match FOLLOW_UP_TOOLS.iter().find(|(name, _)| *name == tool) {
        Some((_, first)) => (!scope.is_so(|view| view.hides_tool(first)))
            .then(|| format!("The agent needs it for as long as it has {first}.")),
        None if OPTIONAL_TOOLS.contains(&tool) => None,
        None if ["Skill", "ToolSearch"].contains(&tool) => {
            Some("Without it, other tools take more room than it does.".to_owned())
        }
        None => Some("The agent may need it for ordinary work.".to_owned()),
    };
    Ok(mcp_tool(scope, tool)?.unless(objection))
}

pub fn agent(scope: &Scope, agent: &str) -> Result<Switch, String> {
    let effect = "The model no longer sees or starts the agent.";
    let switch = deny(
        scope,
        &format!("Agent({agent})"),
        |view| view.hides_agent(agent),
        effect,
    )?;
    let is_built_in = BUILT_IN_AGENTS.contains(&agent);
    Ok(switch.unless(
        is_built_in.then(|| "It is built into Claude Code, which starts it itself.".to_owned()),
    ))
}

fn deny(
    scope: &Scope,
    rule: &str,
    is_off: impl Fn(&View) -> bool,
    effect: &str,
) -> Result<Switch, String> {
    if scope.is_so(is_off) {
        return Err(ALREADY_OFF.to_owned());
    }
    if let Some(layer) = scope.base.rules_lock() {
        return Err(layer.refusal());
    }
    let rule = json!(rule);
    let step = format!("Add {rule} to permissions.deny in {}.", scope.file_name());
    let edit = Edit::append(&scope.file, &["permissions", "deny"], rule);
    Ok(Switch::new(vec![edit], step, effect))
}

/// For one that belongs to no known plugin.
pub fn skill(scope: &Scope, places: &Places, skill: &str) -> Result<Switch, String> {
    let keys = ["skillOverrides", skill];
    let is_hidden = |view: &View| {
        matches!(
            view.layers.get(&keys).as_str(),
            Some("off" | "user-invocable-only")
        )
    };
    if scope.is_so(is_hidden) {
        return Err(ALREADY_OFF.to_owned());
    }
    if skill.contains(':') && !is_command(scope, places, skill) {
        return Err(
            "It is not one of your own. A plugin's skill goes only with all of the plugin, through /plugin.".to_owned(),
        );
    }
    let effect =
        "The model no longer sees or invokes the skill; you can still type it as a slash command.";
    let grows = skill == WORKFLOW_SKILL && !scope.is_so(|view| view.hides_tool("Workflow"));
    let objection = "Hiding it lengthens the Workflow tool's description by more than it saves.";
    let switch = scope.set(&keys, json!("user-invocable-only"), effect)?;
    Ok(switch.unless(grows.then(|| objection.to_owned())))
}

/// `commands/git/push.md` is listed as `git:push`.
fn is_command(scope: &Scope, places: &Places, skill: &str) -> bool {
    let file = format!("commands/{}.md", skill.replace(':', "/"));
    let folders = scope.client_folders.get_or_init(|| {
        let folders = (scope.views.iter()).flat_map(|view| paths::ancestors(&view.project));
        let folders = folders.map(|folder| Path::new(folder).join(FOLDER));
        let folders = [places.folder.clone()].into_iter().chain(folders);
        Vec::from_iter(folders.filter(|folder| folder.is_absolute() && folder.is_dir()))
    });
    folders.iter().any(|folder| folder.join(&file).is_file())
}

/// What does not fit is listed by its name alone, whatever the window.
pub fn is_listing_full(views: &[Rc<View>], skills: &[(&str, u64)]) -> bool {
    let is_cut = |&(name, chars): &(&str, u64)| {
        let is_asked = |view: &Rc<View>| view.layers.get(&["skillOverrides", name]) == "name-only";
        chars <= (name.len() + "- \n".len()) as u64 && !views.iter().any(is_asked)
    };
    let has_own_budget = |view: &Rc<View>| {
        view.layers
            .winner(&["skillListingBudgetFraction"])
            .is_some()
            || view.variable("SLASH_COMMAND_TOOL_CHAR_BUDGET").is_some()
    };
    let chars: u64 = skills.iter().map(|(_, chars)| chars).sum();
    skills.iter().any(is_cut)
        && (chars >= LEAST_FULL_LISTING_CHARS || views.iter().any(has_own_budget))
}
