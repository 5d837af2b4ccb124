//! The servers of Copilot CLI's user, projects and plugins, and the lists that switch them off.
//! Only the user's own files may have comments.

use super::{ID, home};
use crate::{
    clients::{
        config::Config,
        json_file::{JsonFile, folders_down_to, members, strings},
    },
    environment::Environment,
    model::{
        ConfigScope,
        ConfigState::{Defined, Disabled},
    },
};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub const DISABLED: &str = "disabledMcpServers";
pub const SETTINGS: &str = "settings.json";
const SHARED_SETTINGS: &str = ".github/copilot/settings.json";
pub const LOCAL_SETTINGS: &str = ".github/copilot/settings.local.json";
/// Of these, the client reads the first that a folder has.
const PROJECT_FILES: [&str; 2] = [".mcp.json", ".github/mcp.json"];
const PLUGIN_FILES: [&str; 4] = [".mcp.json", "mcp.json", ".github/mcp.json", "plugin.json"];

pub struct Settings {
    pub home: PathBuf,
    pub everywhere: Files,
    pub projects: BTreeMap<String, Files>,
    /// The definitions of the plugins that are off.
    unloaded: Vec<JsonFile>,
}

#[derive(Default)]
pub struct Files {
    pub definitions: Vec<JsonFile>,
    settings: Vec<JsonFile>,
}

impl Settings {
    pub fn load(env: &Environment, projects: &[&str], config: &mut Config) -> Self {
        let home = home(env);
        let mut load = |name| JsonFile::load(home.join(name), ConfigScope::User, config);
        // `config.json` holds the client's own state, and held the settings in earlier releases.
        let (servers, state, own) = (load("mcp-config.json"), load("config.json"), load(SETTINGS));
        let (mut definitions, mut unloaded) = (Vec::from_iter(servers), Vec::new());
        let installed = (state.iter()).filter_map(|it| it.json["installedPlugins"].as_array());
        for plugin in installed.flatten() {
            let folder = plugin["cache_path"].as_str().map(|it| home.join(it));
            let list = match plugin["enabled"] == false {
                true => &mut unloaded,
                false => &mut definitions,
            };
            let first = |folder| first_of(&PLUGIN_FILES, folder, ConfigScope::Plugin, config);
            list.extend(folder.as_deref().and_then(first));
        }
        let of_project = |&project: &&str| (project.to_owned(), Files::of(project, config));
        Self {
            everywhere: Files {
                definitions,
                settings: state.into_iter().chain(own).collect(),
            },
            projects: projects.iter().map(of_project).collect(),
            unloaded,
            home,
        }
    }

    pub fn add_to(&self, config: &mut Config) {
        let projects = self.projects.iter().map(|(name, files)| (&**name, files));
        for (project, files) in projects.chain([("", &self.everywhere)]) {
            for layer in &files.definitions {
                let names = servers(layer).map(|(name, _)| name);
                layer.source(ID, project).add(names, Defined, config);
            }
            for layer in &files.settings {
                let names = strings(&layer.json[DISABLED]);
                layer.source(ID, project).add(names, Disabled, config);
            }
        }
        let loaded = || self.everywhere.definitions.iter().flat_map(servers);
        for layer in &self.unloaded {
            for state in [Defined, Disabled] {
                let names = servers(layer).map(|(name, _)| name);
                let names = names.filter(|name| loaded().all(|(other, _)| other != *name));
                layer.source(ID, "").add(names, state, config);
            }
        }
    }
}

impl Files {
    pub fn of(project: &str, config: &mut Config) -> Self {
        let folders = folders_down_to(project);
        let in_folder =
            |folder: &&Path| first_of(&PROJECT_FILES, folder, ConfigScope::McpJson, config);
        let definitions = folders.iter().filter_map(in_folder).collect();
        let load = |name: &&str| {
            JsonFile::load_strict(folders.first()?.join(name), ConfigScope::Project, config)
        };
        let settings = [SHARED_SETTINGS, LOCAL_SETTINGS].iter().filter_map(load);
        Self {
            definitions,
            settings: settings.collect(),
        }
    }

    pub fn disables(&self, server: &str) -> bool {
        let mut names = (self.settings.iter()).flat_map(|layer| strings(&layer.json[DISABLED]));
        names.any(|name| name == server)
    }
}

fn first_of(
    names: &[&str],
    folder: &Path,
    scope: ConfigScope,
    out: &mut Config,
) -> Option<JsonFile> {
    let mut files = names.iter().map(|name| folder.join(name));
    JsonFile::load_strict(files.find(|file| file.exists())?, scope, out)
}

/// The key above a file's servers. A project's or a plugin's list may stand without one.
pub fn wrapper(layer: &JsonFile) -> Option<&'static str> {
    let is_manifest = layer.file.ends_with("plugin.json");
    Some("mcpServers").filter(|&key| is_manifest || layer.json.get(key).is_some())
}

pub fn servers(layer: &JsonFile) -> impl Iterator<Item = (&str, &Value)> {
    let list = wrapper(layer).map_or(&layer.json, |key| &layer.json[key]);
    members(list).filter(|(_, server)| server["command"].is_string() || server["url"].is_string())
}
