//! The servers in OpenCode's config files, of which each overrides those before it key by key.

use super::ID;
use crate::{
    clients::{
        config::Config,
        json_file::{JsonFile, folders_down_to, members},
    },
    environment::Environment,
    model::{
        ConfigScope,
        ConfigState::{Defined, Disabled, Reenabled},
    },
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

pub const FILE_VARIABLE: &str = "OPENCODE_CONFIG";
pub const FOLDER_VARIABLE: &str = "OPENCODE_CONFIG_DIR";
pub const FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const FOLDER: &str = ".opencode";
const MANAGED_FOLDER: &str = if cfg!(windows) {
    r"C:\ProgramData\opencode"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/opencode"
} else {
    "/etc/opencode"
};

pub struct Settings {
    pub folder: PathBuf,
    pub everywhere: Vec<JsonFile>,
    pub projects: BTreeMap<String, Vec<JsonFile>>,
}

impl Settings {
    pub fn load(env: &Environment, projects: &[&str], config: &mut Config) -> Self {
        let folder = env.xdg_config().join("opencode");
        let mut files = vec![folder.join("config.json")];
        files.extend(files_in(&folder));
        files.extend(env.path(FILE_VARIABLE));
        files.extend(files_in(&env.home.join(FOLDER)));
        files.extend(env.path(FOLDER_VARIABLE).iter().flat_map(|it| files_in(it)));
        let own = files.into_iter().map(|file| (file, ConfigScope::User));
        let managed = files_in(MANAGED_FOLDER.as_ref()).map(|file| (file, ConfigScope::Managed));
        let everywhere = own.chain(managed);
        let everywhere = everywhere.filter_map(|(file, scope)| JsonFile::load(file, scope, config));
        let mut settings = Self {
            everywhere: everywhere.collect(),
            projects: BTreeMap::new(),
            folder,
        };
        for &project in projects {
            let layers = settings.load_project(project, config);
            settings.projects.insert(project.to_owned(), layers);
        }
        settings
    }

    pub fn load_project(&self, project: &str, config: &mut Config) -> Vec<JsonFile> {
        let folders = folders_down_to(project);
        let hidden = folders.iter().rev().map(|folder| folder.join(FOLDER));
        let plain = folders.iter().map(|folder| folder.to_path_buf());
        (plain.chain(hidden).flat_map(|folder| files_in(&folder)))
            // The home folder is often a project too.
            .filter(|file| self.everywhere.iter().all(|layer| layer.file != *file))
            .filter_map(|file| JsonFile::load(file, ConfigScope::Project, config))
            .collect()
    }

    pub fn add_to(&self, config: &mut Config) {
        let projects = self.projects.iter().map(|(name, it)| (&**name, it));
        for (project, layers) in projects.chain([("", &self.everywhere)]) {
            let mut names = BTreeSet::new();
            for layer in layers {
                // An entry with only `enabled` switches a server that is defined elsewhere.
                let servers =
                    members(&layer.json["mcp"]).inspect(|(name, _)| _ = names.insert(*name));
                let defined = servers.filter(|(_, server)| server["type"].is_string());
                let source = layer.source(ID, project);
                source.add(defined.map(|(name, _)| name), Defined, config);
            }
            for name in names {
                let (layer, state) = match last_switch(layers, name) {
                    Some((layer, false)) => (layer, Disabled),
                    Some((layer, true)) if is_off(&self.everywhere, name) => (layer, Reenabled),
                    _ => continue,
                };
                (layer.source(ID, project)).add([name].into_iter(), state, config);
            }
        }
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    FILES.map(|name| folder.join(name)).into_iter()
}

/// The file that has the last word on whether a server is enabled, and that word.
pub fn last_switch<'a>(layers: &'a [JsonFile], server: &str) -> Option<(&'a JsonFile, bool)> {
    let switch =
        |layer: &'a JsonFile| Some((layer, layer.json["mcp"][server]["enabled"].as_bool()?));
    layers.iter().rev().find_map(switch)
}

pub fn is_off(layers: &[JsonFile], server: &str) -> bool {
    last_switch(layers, server).is_some_and(|(_, is_enabled)| !is_enabled)
}
