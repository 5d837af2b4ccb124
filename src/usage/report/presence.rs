//! Where each server is configured, and in how many sessions it was there to be called.

use crate::{
    model::{Client, ConfigScope, names},
    usage::{Filter, History},
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Config {
    Enabled,
    /// In at least one project.
    Disabled,
    None,
}

/// Where a server comes from, which decides how it is switched off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    User,
    Project,
    #[serde(rename = ".mcp.json")]
    #[strum(to_string = ".mcp.json")]
    McpJson,
    Plugin,
    Connector,
}

impl Origin {
    /// Unknown for a server that is built into the client, given by a flag, or no longer configured.
    pub fn of(scope: Option<ConfigScope>, name: &str) -> Option<Self> {
        let name = names::normalise_server(name);
        match scope {
            Some(ConfigScope::User) => Some(Self::User),
            Some(ConfigScope::Project) => Some(Self::Project),
            Some(ConfigScope::McpJson) => Some(Self::McpJson),
            None if name.starts_with("claude_ai_") => Some(Self::Connector),
            None => name.starts_with("plugin_").then_some(Self::Plugin),
        }
    }
}

#[derive(Default)]
pub struct Presence {
    /// As configured: `claude.ai Gmail`. It cannot be guessed back from a tool's name.
    pub name: Option<String>,
    /// The widest scope that defines it.
    pub scope: Option<ConfigScope>,
    /// The clients whose config names it.
    pub clients: BTreeSet<Client>,
    pub disabled_projects: BTreeSet<String>,
    pub disabled_everywhere: bool,
    pub loaded_sessions: u64,
    pub failed_sessions: u64,
    pub needs_auth_sessions: u64,
    /// The tools that sessions listed for it.
    pub tools: HashSet<String>,
}

impl Presence {
    pub fn config(&self) -> Config {
        if self.disabled_everywhere || !self.disabled_projects.is_empty() {
            Config::Disabled
        } else if self.scope.is_some() {
            Config::Enabled
        } else {
            Config::None
        }
    }

    pub fn origin(&self, server: &str) -> Option<Origin> {
        Origin::of(self.scope, self.name.as_deref().unwrap_or(server))
    }

    pub(super) fn is_available(&self) -> bool {
        self.loaded_sessions > 0 || self.config() != Config::None
    }

    pub(super) fn has_had_trouble(&self) -> bool {
        self.failed_sessions + self.needs_auth_sessions > 0
    }
}

/// By server, under its reported name.
pub fn presence(history: &History, filter: &Filter) -> Result<BTreeMap<String, Presence>> {
    let mut servers: BTreeMap<String, Presence> = BTreeMap::new();

    let configured = "SELECT n.server, n.name, c.scope, c.project, c.disabled, c.client FROM config c JOIN names n ON n.id = c.server ORDER BY n.name";
    history.select(filter, configured, |row| {
        let presence = servers.entry(row.get(0)?).or_default();
        presence.name.get_or_insert(row.get(1)?);
        presence.clients.insert(row.get(5)?);
        let (scope, project): (ConfigScope, String) = (row.get(2)?, row.get(3)?);
        match row.get(4)? {
            false => {
                presence.scope = Some(presence.scope.map_or(scope, |widest| widest.min(scope)))
            }
            true if project.is_empty() => presence.disabled_everywhere = true,
            true => _ = presence.disabled_projects.insert(project),
        }
        Ok(())
    })?;

    add_loads(history, filter, &mut servers)?;

    let raw_names =
        "SELECT server, name FROM names WHERE kind = 'server' ORDER BY name = server, name";
    history.select(filter, raw_names, |row| {
        let presence = servers.entry(row.get(0)?).or_default();
        presence.name.get_or_insert(row.get(1)?);
        Ok(())
    })?;
    servers.retain(|server, _| filter.picks(Some(server)));
    Ok(servers)
}

fn add_loads(
    history: &History,
    filter: &Filter,
    servers: &mut BTreeMap<String, Presence>,
) -> Result<()> {
    // Most sessions share their listings, so each is looked into once.
    let mut sessions_of: HashMap<i64, Vec<i64>> = HashMap::default();
    history.select(filter, "SELECT listing, session FROM notes", |row| {
        sessions_of
            .entry(row.get(0)?)
            .or_default()
            .push(row.get(1)?);
        Ok(())
    })?;
    let mut select = history
        .conn()
        .prepare_cached("SELECT server, state, tool FROM listed_servers WHERE listing = ?1")?;
    let mut sessions_in: HashMap<(String, String), HashSet<i64>> = HashMap::default();
    for (listing, sessions) in sessions_of {
        let mut items: Vec<((String, String), Option<String>)> = select
            .query_map([listing], |row| {
                Ok(((row.get(0)?, row.get(1)?), row.get(2)?))
            })?
            .collect::<Result<_, _>>()?;
        for group in items.chunk_by_mut(|a, b| a.0 == b.0) {
            let (server, _) = &group[0].0;
            sessions_in
                .entry(group[0].0.clone())
                .or_default()
                .extend(&sessions);
            let presence = servers.entry(server.clone()).or_default();
            presence
                .tools
                .extend(group.iter_mut().filter_map(|(_, tool)| tool.take()));
        }
    }
    for ((server, state), sessions) in sessions_in {
        let (presence, count) = (servers.entry(server).or_default(), sessions.len() as u64);
        match state.as_str() {
            "loaded" => presence.loaded_sessions = count,
            "failed" => presence.failed_sessions = count,
            "needs_auth" => presence.needs_auth_sessions = count,
            _ => {}
        }
    }
    Ok(())
}
