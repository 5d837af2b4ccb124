//! Reading clients' config files without letting a value out.

use crate::{
    files,
    model::{ClientId, ConfigEntry, ConfigScope, ConfigState, paths},
    text,
};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// What the config files say now.
#[derive(Default)]
pub struct Config {
    pub entries: Vec<ConfigEntry>,
    /// Files that exist but could not be read, with the cause. Their last good entries are kept.
    pub unread: BTreeMap<String, String>,
    /// The folders that the files name as projects.
    pub(super) listed_projects: Vec<String>,
    /// Folders of stores that lie inside projects.
    pub project_roots: Vec<(ClientId, PathBuf)>,
    /// Clients whose list of projects could not be read, so that none of those projects' files were.
    pub projects_unread: Vec<ClientId>,
    /// Clients whose list of plugins could not be read.
    pub plugins_unread: Vec<ClientId>,
    /// After how many days each client that does so deletes its transcripts.
    pub retention_days: Vec<(i64, ClientId)>,
    pub warnings: Vec<String>,
}

/// The projects that this machine's sessions ran in.
pub struct KnownProjects<'a> {
    /// Those of the client that is asked.
    pub own: &'a [&'a str],
    /// Those of every client, and those that the clients before it list in their config.
    pub all: &'a [String],
}

impl Config {
    /// The JSON in `file`: null if there is no such file, and `None` if it cannot be read.
    pub(super) fn load_json(&mut self, file: &Path) -> Option<Value> {
        // Only the position is told: the parser's own message may quote the file.
        self.load(file, |text| {
            serde_json::from_str(&text::mend_json(text))
                .map_err(|error| format!("not valid JSON at line {}", error.line()))
        })
    }

    pub(super) fn load<T: Default>(
        &mut self,
        file: &Path,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let cause = match text::read(file) {
            Ok(text) => match parse(&text) {
                Ok(value) => return Some(value),
                Err(cause) => cause,
            },
            Err(error) if files::is_missing(&error) => {
                return Some(T::default());
            }
            Err(error) => error.to_string(),
        };
        let file = file.display().to_string();
        if self.unread.contains_key(&file) {
            return None;
        }
        self.warnings.push(format!(
            "cannot read {file} ({cause}); its server names stay as they were last read"
        ));
        self.unread.insert(file, cause);
        None
    }
}

/// The names under `mcpServers`.
pub(super) fn defined(entry: &Value) -> impl Iterator<Item = &str> {
    let servers = entry["mcpServers"].as_object().into_iter().flatten();
    servers.map(|(name, _)| name.as_str())
}

/// A file, or the part of one, that speaks for one project or, if that is empty, for all.
pub(super) struct Source<'a> {
    pub client: ClientId,
    pub file: &'a Path,
    pub project: &'a str,
    pub scope: ConfigScope,
}

impl<'a> Source<'a> {
    pub fn new(client: ClientId, file: &'a Path, project: &'a str) -> Self {
        let scope = match project {
            "" => ConfigScope::User,
            _ => ConfigScope::Project,
        };
        Self {
            client,
            file,
            project,
            scope,
        }
    }

    pub fn add<'n>(
        &self,
        servers: impl Iterator<Item = &'n str>,
        state: ConfigState,
        config: &mut Config,
    ) {
        config.entries.extend(servers.map(|server| ConfigEntry {
            client: self.client.clone(),
            file: self.file.display().to_string(),
            project: paths::normalise(self.project),
            scope: self.scope,
            server: server.to_owned(),
            state,
        }));
    }
}
