//! What the clients' config says about each server.

use super::{Filter, History};
use crate::{
    clients::{self, Provider},
    db::{meta, row::row},
    model::{ClientId, ConfigScope, ConfigState, paths},
    time::Time,
};
use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// By server under its reported name, then by client and machine.
pub type Configs = BTreeMap<String, BTreeMap<(ClientId, String), ServerConfig>>;

/// One server, in one client on one machine.
#[derive(Default)]
pub struct ServerConfig {
    pub entries: Vec<Entry>,
}

row! {
    pub struct Entry {
        server: String,
        /// As configured. Several names may stand for one server, if the user has given it aliases.
        pub name: String,
        client: ClientId,
        machine: String,
        pub file: String,
        /// Empty for all projects.
        pub project: String,
        pub scope: ConfigScope,
        pub state: ConfigState,
        /// The file has said so at least since then.
        pub since: Option<Time>,
    }
}

/// Where a server comes from, which decides how it is switched off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Origin {
    Config(ConfigScope),
    Provided(Provider),
}

impl Origin {
    /// Unknown for a server that is built into the client, given by a flag, or no longer configured.
    pub fn of(scope: Option<ConfigScope>, server: &str) -> Option<Self> {
        scope
            .map(Self::Config)
            .or_else(|| clients::provider(server).map(Self::Provided))
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match *self {
            Self::Config(scope) => scope.into(),
            Self::Provided(provider) => provider.into(),
        })
    }
}

/// The server configs that apply to the filter's client, machine and project.
pub fn configs(history: &History, filter: &Filter) -> Result<Configs> {
    let sql = "SELECT n.server, n.name, c.client, c.machine, c.file, c.project, c.scope, c.state, c.since
               FROM config_rows c JOIN names n ON n.id = c.server
               WHERE c.client = ifnull(:client, c.client)
                   AND (:machine IS NULL OR c.machine IN (SELECT id FROM machines WHERE :machine IN (id, name)))
               ORDER BY n.name";
    let own: Option<String> = meta::get(history.conn(), meta::MACHINE_ID)?;
    let mut configs = Configs::new();
    history.for_each(filter, sql, |entry: Entry| {
        let is_related = |picked: &String| {
            paths::is_within(&entry.project, picked) || entry.applies_to(Some(picked))
        };
        if filter.project.as_ref().is_none_or(is_related)
            && (!filter.local_only || own.as_ref() == Some(&entry.machine))
        {
            let of_server = configs.entry(entry.server.clone()).or_default();
            of_server
                .entry((entry.client.clone(), entry.machine.clone()))
                .or_default()
                .entries
                .push(entry);
        }
    })?;
    Ok(configs)
}

impl Entry {
    /// A shared file holds for the folders below it too. `None` stands for every project.
    fn applies_to(&self, project: Option<&str>) -> bool {
        self.project.is_empty()
            || project.is_some_and(|project| match self.scope {
                ConfigScope::McpJson => paths::is_within(project, &self.project),
                _ => {
                    self.project == project
                        || paths::is_within(&self.project, project)
                            && clients::project_root(&self.project) == project
                }
            })
    }
}

impl ServerConfig {
    fn in_state(&self, state: ConfigState) -> impl Iterator<Item = &Entry> + Clone {
        self.entries
            .iter()
            .filter(move |entry| entry.state == state)
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.entries.iter().map(|entry| &*entry.name).collect()
    }

    /// The widest scope that defines it.
    pub fn scope(&self) -> Option<ConfigScope> {
        self.in_state(ConfigState::Defined)
            .map(|entry| entry.scope)
            .min()
    }

    /// The definition that wins in a project's root; without one, that for all projects.
    pub fn definition(&self, project: Option<&str>) -> Option<&Entry> {
        let applying = self
            .in_state(ConfigState::Defined)
            .filter(|entry| entry.applies_to(project));
        applying.min_by_key(|entry| (entry.project.is_empty(), entry.scope))
    }

    /// Whether only single projects define it, so that switching it off is their business.
    pub fn is_per_project(&self) -> bool {
        self.scope().is_some() && self.definition(None).is_none()
    }

    /// In a project's root; without one, in every project.
    pub fn is_disabled(&self, project: Option<&str>) -> bool {
        let mut exceptions = self.in_state(ConfigState::Reenabled);
        self.in_state(ConfigState::Disabled)
            .any(|entry| entry.applies_to(project))
            && !exceptions.any(|entry| project.is_none() || entry.applies_to(project))
    }

    pub fn disabled_projects(&self) -> impl Iterator<Item = &str> {
        self.in_state(ConfigState::Disabled)
            .map(|entry| &*entry.project)
            .filter(|project| !project.is_empty())
    }
}
