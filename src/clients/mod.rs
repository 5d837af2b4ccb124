//! A folder for each coding agent, behind one trait. Nothing outside this module names a client.

pub mod agent_files;
mod claude;
mod claw;
mod codex;
mod config;
mod controls;
mod copilot;
mod detect;
mod front_matter;
mod gemini;
mod hosting;
mod json_file;
mod layers;
mod mentions;
mod opencode;
mod parse;
mod project;
mod rule_files;
mod store;

pub use config::{Config, KnownProjects};
pub use controls::{Controls, Delivered, Reference, Server, Subject, Switch, Target};
pub use detect::{Head, detect};
pub use hosting::{Caller, Host, Installation};
pub use parse::json::Unreadable;
pub use project::{project_of, project_root};
pub use rule_files::Reach;
pub use store::{Batch, ContentHasher, Cursor, ReadError, Sink, Store};

use crate::{
    environment::Environment,
    model::{ClientId, ClientInfo, names},
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// One that finds its projects through the others' comes after them.
pub static ALL: [&dyn Client; 6] = [
    &claude::ClaudeCode,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
    &copilot::Copilot,
    &claw::ClawCode,
];

const UNKNOWN_MODEL: &str = "unknown";

pub trait Client: Sync {
    fn info(&self) -> &'static ClientInfo;

    /// The folders that hold its stores at any depth, or single stores. The first is the usual one.
    fn roots(&self, env: &Environment) -> Vec<PathBuf>;

    /// Whether a file is named as one of its stores.
    fn is_store(&self, path: &Path) -> bool;

    /// Another file whose changes are the store's too, such as a write-ahead log.
    fn companion(&self, _store: &Path) -> Option<PathBuf> {
        None
    }

    /// Whether a store that starts so is this client's.
    fn recognises(&self, head: &Head) -> bool;

    /// Sends what is new since `cursor`, or all there is if the store no longer fits that.
    /// Returns where the next sync is to go on.
    fn read(
        &self,
        store: &Store,
        cursor: Option<Cursor>,
        sink: &mut Sink,
    ) -> Result<Cursor, ReadError>;

    /// Adds the servers that its config files name.
    fn read_config(&self, env: &Environment, projects: &KnownProjects, config: &mut Config);

    /// Its switches, for use in `projects` and for all projects.
    fn controls(&self, env: &Environment, projects: &[&str]) -> Box<dyn Controls>;

    /// Splits a stored tool name into its server and tool. `known` are this client's servers.
    fn split_tool<'a>(
        &self,
        name: &'a str,
        known: &'a BTreeSet<String>,
    ) -> Option<(&'a str, &'a str)> {
        names::split_tool(name, known)
    }

    /// How a server's name stands in its tools' names, if this client has a rule of its own for it.
    fn server_id(&self, _raw: &str) -> Option<String> {
        None
    }

    /// The name that people see, where an id that `server_id` made tells it.
    fn server_label(&self, _server: &str) -> Option<String> {
        None
    }

    /// Whether the server comes with the user's account or with a plugin, as far as its id tells.
    fn provider(&self, _server: &str) -> Option<Provider> {
        None
    }

    /// The repository of a worktree that this client made, where the path alone tells it.
    fn repository_of<'a>(&self, _directory: &'a str) -> Option<&'a str> {
        None
    }

    /// Its folder, if that is not the usual one and so gets a history of its own.
    fn profile(&self, _env: &Environment) -> Option<PathBuf> {
        None
    }

    /// The name and help of a flag that names its config file.
    fn config_flag(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// For a client that has been seen to run hooks.
    fn host(&self) -> Option<&'static dyn Host> {
        None
    }

    /// False if its stores never show that a session had a server.
    fn logs_loads(&self) -> bool {
        true
    }

    /// Whether a built-in tool's duration is that of a person's answer.
    fn waits_for_person(&self, _tool: &str) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    Connector,
    Plugin,
}

/// `None` for a client that only a later release knows.
pub fn find(id: &ClientId) -> Option<&'static dyn Client> {
    ALL.iter().copied().find(|client| client.info().id == *id)
}

pub fn hosts() -> impl Iterator<Item = (&'static dyn Client, &'static dyn Host)> {
    ALL.iter()
        .filter_map(|&client| Some((client, client.host()?)))
}

/// Its name in prose.
pub fn label(id: &ClientId) -> &str {
    find(id).map_or(&id.0, |client| client.info().label)
}

/// A server's name as it stands inside tool names, and in data.
pub fn server_id(raw: &str) -> String {
    let special = ALL.iter().find_map(|client| client.server_id(raw));
    special.unwrap_or_else(|| names::normalise_server(raw))
}

pub fn server_label(server: &str) -> Option<String> {
    ALL.iter().find_map(|client| client.server_label(server))
}

/// Whether a server goes by an id, as connectors do in some apps.
pub fn is_uuid(server: &str) -> bool {
    server.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

pub fn provider(server: &str) -> Option<Provider> {
    ALL.iter().find_map(|client| client.provider(server))
}

pub fn split_tool<'a>(
    client: &ClientId,
    name: &'a str,
    known: &'a BTreeSet<String>,
) -> Option<(&'a str, &'a str)> {
    match find(client) {
        Some(client) => client.split_tool(name, known),
        None => names::split_tool(name, known),
    }
}

/// What every client's config files say. `projects` are those that each client has run in.
pub fn read_config(env: &Environment, projects: &[(ClientId, String)]) -> Config {
    let mut config = Config::default();
    let mut all: Vec<String> = projects
        .iter()
        .map(|(_, project)| project.clone())
        .collect();
    for client in ALL {
        let own = projects
            .iter()
            .filter(|(owner, _)| *owner == client.info().id);
        let own: Vec<_> = own.map(|(_, project)| project.as_str()).collect();
        client.read_config(
            env,
            &KnownProjects {
                own: &own,
                all: &all,
            },
            &mut config,
        );
        all.append(&mut config.listed_projects);
    }
    config
}
