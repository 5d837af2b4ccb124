//! How a server is switched off, which depends on where it comes from.

use crate::{
    clients::claude::project_root,
    model::{Client, ConfigScope},
    usage::{
        Filter, History,
        report::{Origin, Record},
    },
};
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use std::{collections::BTreeSet, path::Path};

/// The editor's link to Claude Code, which the client uses without calling a tool.
const IDE_SERVER: &str = "ide";

/// What a person does to switch a server off.
#[derive(Serialize)]
pub struct SwitchOff {
    /// One sentence; it can be undone in the same place.
    pub step: String,
    /// A shell command that removes the server for good instead, where the client has one.
    pub command: Option<String>,
}

impl SwitchOff {
    /// For a server in the report, in each client that has it.
    pub fn of(record: &Record) -> Vec<Self> {
        let label = record.name.as_deref().unwrap_or(&record.server);
        let by_hand = |step| {
            Some(Self {
                step,
                command: None,
            })
        };
        let way = |client: &Client| match client {
            Client::ClaudeCode => switch_off(&record.server, record.name.as_deref(), record.origin),
            Client::Claw => by_hand(format!(
                "Take {label} out of mcpServers in Claw Code's settings."
            )),
            Client::Codex => by_hand(format!(
                "In Codex's config.toml, set enabled = false for {label}."
            )),
        };
        match &*record.clients {
            // Only Claude Code loads servers that no config names.
            [] => Vec::from_iter(way(&Client::ClaudeCode)),
            clients => clients.iter().filter_map(way).collect(),
        }
    }
}

/// For a Claude Code server. `name` is the configured one, if that is known.
pub fn switch_off(server: &str, name: Option<&str>, origin: Option<Origin>) -> Option<SwitchOff> {
    let label = name.unwrap_or(server);
    let in_menu = format!("In Claude Code, run /mcp and disable {label}");
    let remove = |scope| {
        Some(format!(
            "claude mcp remove --scope {scope} -- {}",
            shlex::try_quote(name?).ok()?
        ))
    };
    let (step, command) = match origin {
        _ if server == IDE_SERVER => return None,
        Some(Origin::User) => (format!("{in_menu} in each project."), remove("user")),
        Some(Origin::Project) => (format!("{in_menu} in its project."), remove("local")),
        Some(Origin::McpJson) => {
            let name = serde_json::json!(label);
            (
                format!(
                    "Add {name} to disabledMcpjsonServers in the project's .claude/settings.local.json."
                ),
                None,
            )
        }
        Some(Origin::Plugin) => (
            format!("{in_menu}, or turn its whole plugin off with /plugin."),
            None,
        ),
        Some(Origin::Connector) => (
            format!("{in_menu}, or disconnect it in claude.ai's connector settings."),
            None,
        ),
        None => (format!("{in_menu}."), None),
    };
    Some(SwitchOff { step, command })
}

/// What this machine's config and transcripts say about one server.
#[derive(Default)]
pub struct Setup {
    /// As configured. Several, if the user has given it aliases.
    pub names: BTreeSet<String>,
    /// Each definition's scope and project root; the root is empty for the user's.
    definitions: Vec<(ConfigScope, String)>,
    /// The project roots in which it is off; an empty one for all.
    disabled_in: BTreeSet<String>,
}

impl Setup {
    pub fn of_all(history: &History, own: &Filter) -> Result<HashMap<String, Self>> {
        let mut setups: HashMap<String, Self> = HashMap::default();
        let sql = "SELECT n.server, n.name, c.scope, c.project, c.disabled FROM config c JOIN names n ON n.id = c.server";
        for (server, name, scope, project, disabled) in
            history.select(own, sql, |row| <(_, _, _, String, bool)>::try_from(row))?
        {
            let setup = setups.entry(server).or_default();
            let root = project_root(&project);
            match disabled {
                true => _ = setup.disabled_in.insert(root),
                false => setup.definitions.push((scope, root)),
            }
            setup.names.insert(name);
        }
        // Not from resource reads: the model types those names itself.
        let sql =
            "SELECT DISTINCT n.server, n.name FROM listing_items i JOIN names n ON n.id = i.name
            WHERE i.kind IN ('instructions', 'pending', 'needs_auth', 'failed')";
        for (server, name) in history.select(own, sql, |row| row.try_into())? {
            setups.entry(server).or_default().names.insert(name);
        }
        Ok(setups)
    }

    /// Whether only single projects define it, so that switching it off is their business.
    pub fn is_per_project(&self) -> bool {
        !self.definitions.is_empty()
            && self
                .definitions
                .iter()
                .all(|(scope, _)| *scope != ConfigScope::User)
    }

    pub fn is_disabled(&self, project: Option<&str>) -> bool {
        self.disabled_in.contains("")
            || project.is_some_and(|project| self.disabled_in.contains(project))
    }

    /// The definition that wins in `project`; without one, the user's.
    pub fn origin(&self, server: &str, project: Option<&str>) -> Option<Origin> {
        let applies = |scope, root: &str| match scope {
            ConfigScope::User => true,
            ConfigScope::Project => project == Some(root),
            ConfigScope::McpJson => {
                project.is_some_and(|project| Path::new(project).starts_with(root))
            }
        };
        let by_precedence = [
            ConfigScope::Project,
            ConfigScope::McpJson,
            ConfigScope::User,
        ];
        let defines = |wanted: &ConfigScope| {
            self.definitions
                .iter()
                .any(|(scope, root)| scope == wanted && applies(*scope, root))
        };
        let name = self.names.first().map_or(server, String::as_str);
        Origin::of(by_precedence.into_iter().find(defines), name)
    }
}
