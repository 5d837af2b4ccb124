//! The settings that switch something off without deleting it.

use super::{
    Places, startup,
    wiring::{Wiring, load},
};
use crate::{
    clients::{
        Controls, Delivered, Reference, Server, Subject, Switch, Target, agent_files::Reach,
        project_of, project_root,
    },
    environment::Environment,
    model::{ConfigScope, Edit, names},
};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// Built-in tools that ordinary work does without.
const OPTIONAL_TOOLS: [&str; 4] = ["Workflow", "ScheduleWakeup", "ReportFindings", "ListAgents"];
const BUILT_IN_AGENTS: [&str; 6] = [
    "claude",
    "general-purpose",
    "Explore",
    "Plan",
    "statusline-setup",
    "claude-code-guide",
];

pub struct Settings {
    places: Places,
    user: Value,
    references: Vec<Reference>,
}

impl Settings {
    pub fn read(env: &Environment, projects: &[&str]) -> Self {
        let places = Places::of(env);
        let wirings = projects
            .iter()
            .map(|&project| (Wiring::of_project(Path::new(project)), Some(project)));
        let mut references = Vec::new();
        for (wiring, project) in wirings.chain([(Wiring::of_user(&places), None)]) {
            let lists = [
                (
                    Subject::Server,
                    wiring.servers,
                    "a hook or an agent names it",
                ),
                (Subject::Skill, wiring.skills, "an agent preloads it"),
                (
                    Subject::Skill,
                    wiring.overridden_skills,
                    "you have set its visibility",
                ),
            ];
            for (subject, names, reason) in lists {
                references.extend(names.into_iter().map(|name| Reference {
                    subject,
                    name,
                    project: project.map(str::to_owned),
                    reason,
                }));
            }
        }
        Self {
            user: load(&places.settings),
            places,
            references,
        }
    }

    fn server(&self, server: Server, project: Option<&str>) -> Result<Switch, String> {
        if server.id == "ide" {
            return Err("It is the editor's link to Claude Code.".to_owned());
        }
        let step = format!(
            "In Claude Code, run /mcp and disable {}.",
            server.name.unwrap_or(server.id)
        );
        let Some(name) = server.name else {
            return Ok(Switch::by_hand(
                "Its configured name is unknown, and cannot be guessed from its tools' names.",
                step,
            ));
        };
        Ok(match (project, server.definition) {
            (None, _) => Switch::new(
                vec![Edit::append(
                    &self.places.settings,
                    &["deniedMcpServers"],
                    json!({ "serverName": name }),
                )],
                step,
                "The server stops loading in every project, and /mcp no longer shows it.",
            ),
            (Some(project), Some((ConfigScope::McpJson, _))) => Switch::new(
                vec![Edit::append(
                    Path::new(project).join(".claude/settings.local.json"),
                    &["disabledMcpjsonServers"],
                    json!(name),
                )],
                step,
                "The server stops loading in this project, for you only; .mcp.json stays as it is.",
            ),
            (Some(project), _) => {
                // A project can have several keys (spellings, worktrees), and each has its own list.
                let state = load(&self.places.state);
                let keys = state["projects"]
                    .as_object()
                    .into_iter()
                    .flat_map(|projects| projects.keys());
                let keys = keys.filter(|key| project_root(&project_of(key)) == project);
                let edits = Vec::from_iter(keys.map(|key| {
                    Edit::append(
                        &self.places.state,
                        &["projects", key, "disabledMcpServers"],
                        json!(name),
                    )
                }));
                let effect = "The server stops loading in this project; /mcp turns it on again. A running Claude Code rewrites this file and may drop the entry, so close it first.";
                match edits.is_empty() {
                    true => Switch::by_hand(
                        format!(
                            "{} has no readable entry for the project.",
                            self.places.state.display()
                        ),
                        step,
                    ),
                    false => Switch::new(edits, step, effect),
                }
            }
        })
    }

    fn deny(&self, rule: &str, effect: &str) -> Result<Switch, String> {
        if self.user["permissions"]["deny"]
            .as_array()
            .is_some_and(|rules| rules.contains(&json!(rule)))
        {
            return Err("It is already off.".to_owned());
        }
        let edit = Edit::append(&self.places.settings, &["permissions", "deny"], json!(rule));
        Ok(Switch::new(
            vec![edit],
            format!("Add {} to permissions.deny in settings.json.", json!(rule)),
            effect,
        ))
    }

    fn set(&self, keys: &[&str], value: Value, effect: &str) -> Result<Switch, String> {
        if *keys.iter().fold(&self.user, |within, key| &within[key]) == value {
            return Err("It is already set.".to_owned());
        }
        let step = format!("Set {} to {value} in settings.json.", keys.join("."));
        Ok(Switch::new(
            vec![Edit::set(&self.places.settings, keys, value)],
            step,
            effect,
        ))
    }
}

impl Controls for Settings {
    fn switch(&self, target: &Target, project: Option<&str>) -> Result<Switch, String> {
        let objecting = |switch: Result<Switch, String>, objection: Option<&str>| {
            Ok(Switch {
                objection: objection.map(str::to_owned),
                ..switch?
            })
        };
        let hidden = "The model no longer sees the tool.";
        match *target {
Target::Server(server) => self.server(server, project),
Target::McpTool(server, tool) => self.deny(&names::mcp_tool(server.id, tool), hidden),
Target::BuiltInTool(tool) => objecting(self.deny(tool, hidden), (!OPTIONAL_TOOLS.contains(&tool)).then_some("The agent needs it for ordinary work.")),
Target::Skill(skill) if skill.contains(':') => Err("A plugin's skills go only with their plugin.".to_owned()),
Target::Skill(skill) => objecting(
self.set(&["skillOverrides", skill], json!("user-invocable-only"), "The model no longer sees or invokes the skill; you can still type it as a slash command."),
(skill == "workflow-authoring").then_some("Hiding it lengthens the Workflow tool's description by more than it saves."),
),
Target::Agent(agent) => objecting(self.deny(&format!("Agent({agent})"), "The model no longer sees or starts the agent."), BUILT_IN_AGENTS.contains(&agent).then_some("It is built into Claude Code.")),
Target::Plugin(plugin) => self.set(&["enabledPlugins", plugin], json!(false), "The plugin stops loading, with its servers, skills and agents."),
Target::Deferral(_) => self.set(&["env", "ENABLE_TOOL_SEARCH"], json!("true"), "Only the names of tools are sent, until the model searches for one."),
Target::CacheLife { is_long, of_subagents } => {
let key = if of_subagents { "subagentPromptCacheTtl" } else { "promptCacheTtl" };
self.set(&[key], json!(if is_long { "1h" } else { "5m" }), "Cached context lasts this long after each request.")
}
Target::CompactWindow(tokens) => self.set(&["autoCompactWindow"], json!(tokens), "The client compacts as if the model's window were this large."),
}
    }

    fn references(&self) -> &[Reference] {
        &self.references
    }

    fn plugin_of(&self, subject: Subject, name: &str) -> Option<String> {
        let is_part = |id: &&String| {
            let plugin = id.split('@').next().unwrap_or(id);
            match subject {
                Subject::Server => {
                    name.starts_with(&names::normalise_server(&format!("plugin:{plugin}:")))
                }
                _ => name
                    .split_once(':')
                    .is_some_and(|(prefix, _)| prefix == plugin),
            }
        };
        self.user["enabledPlugins"]
            .as_object()?
            .keys()
            .find(is_part)
            .cloned()
    }

    fn logs_servers(&self) -> bool {
        true
    }

    fn is_listing_full(&self, skills: &[(&str, u64)]) -> bool {
        skills.iter().map(|(_, chars)| chars).sum::<u64>() >= 7_500
            && skills
                .iter()
                .any(|(name, chars)| *chars <= name.len() as u64 + 3)
    }

    fn compaction_reserve(&self) -> Option<u64> {
        Some(33_000)
    }

    fn tool_search_chars(&self) -> Option<u64> {
        Some(1_500)
    }

    fn instruction_files(&self, project: &Path, store: Option<&Path>) -> Vec<(PathBuf, Reach)> {
        startup::instruction_files(project, store, &self.places.folder)
    }

    fn advised_instruction_lines(&self) -> Option<u64> {
        Some(200)
    }

    fn delivered_at_startup(&self, store: &Path) -> Vec<Delivered> {
        startup::delivered_at_startup(store)
    }
}
