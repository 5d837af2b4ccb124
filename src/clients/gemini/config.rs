//! The servers in Gemini CLI's settings and extensions, and for how long it keeps chats.

use super::{
    FOLDER, ID, PROJECTS,
    extensions::{self, Extension},
    folder,
};
use crate::{
    clients::{
        config::{Config, Source},
        json_file::{JsonFile, members, strings},
    },
    environment::Environment,
    model::{
        ConfigScope,
        ConfigState::{Defined, Disabled, Reenabled},
    },
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

pub const SYSTEM_VARIABLE: &str = "GEMINI_CLI_SYSTEM_SETTINGS_PATH";
pub const FILE: &str = "settings.json";
const SYSTEM_FILE: &str = if cfg!(windows) {
    r"C:\ProgramData\gemini-cli\settings.json"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};
const DEFAULT_RETENTION_DAYS: i64 = 30;

pub struct Settings {
    pub folder: PathBuf,
    /// The folder that `gemini extensions disable` takes for every project.
    home: String,
    /// The system's defaults, the user's settings and the system's own.
    pub everywhere: Vec<JsonFile>,
    /// By the folder that sessions start in. The client looks in no folder above.
    pub projects: BTreeMap<String, Option<JsonFile>>,
    pub extensions: Vec<Extension>,
    extension_switches: Option<JsonFile>,
    server_switches: Option<JsonFile>,
}

impl Settings {
    pub fn load(env: &Environment, projects: &[&str], config: &mut Config) -> Self {
        let folder = folder(env);
        let system = env.path(SYSTEM_VARIABLE).unwrap_or(SYSTEM_FILE.into());
        let defaults = system.with_file_name("system-defaults.json");
        let everywhere = [
            (defaults, ConfigScope::Managed),
            (folder.join(FILE), ConfigScope::User),
            (system, ConfigScope::Managed),
        ];
        let everywhere = everywhere.map(|(file, scope)| JsonFile::load(file, scope, config));
        let (extensions, extension_switches) = extensions::load(&folder, config);
        let server_switches = folder.join("mcp-server-enablement.json");
        let mut settings = Self {
            home: folder.with_file_name("").display().to_string(),
            everywhere: everywhere.into_iter().flatten().collect(),
            projects: BTreeMap::new(),
            extensions,
            extension_switches,
            server_switches: JsonFile::load(server_switches, ConfigScope::User, config),
            folder,
        };
        for &project in projects {
            let file = settings.project_file(project);
            let layer = file.and_then(|file| JsonFile::load(file, ConfigScope::Project, config));
            settings.projects.insert(project.to_owned(), layer);
        }
        settings
    }

    /// `None` for the home folder, whose file is the user's, and for a path of another system.
    pub fn project_file(&self, project: &str) -> Option<PathBuf> {
        let folder = Path::new(project).join(FOLDER);
        (folder.is_absolute() && folder != self.folder).then(|| folder.join(FILE))
    }

    pub fn add_to(&self, config: &mut Config) {
        let manifests = self.extensions.iter().map(|it| &it.manifest);
        let for_all = manifests.chain(&self.everywhere);
        for layer in for_all.clone() {
            layer.source(ID, "").add(defined(layer), Defined, config);
        }
        let shared: BTreeSet<_> = for_all.flat_map(defined).collect();
        let mut all = shared.clone();
        for (project, layer) in &self.projects {
            let Some(layer) = layer else { continue };
            let source = layer.source(ID, project);
            source.add(defined(layer), Defined, config);
            let there = shared.iter().copied().chain(defined(layer));
            source.add(there.filter(|it| excludes(layer, it)), Disabled, config);
            all.extend(defined(layer));
        }
        for layer in &self.everywhere {
            let off = all.iter().copied().filter(|name| excludes(layer, name));
            layer.source(ID, "").add(off, Disabled, config);
        }
        if let Some(layer) = &self.server_switches {
            let off = all
                .iter()
                .copied()
                .filter(|name| self.is_switched_off(name));
            layer.source(ID, "").add(off, Disabled, config);
        }
        self.add_extension_switches(config);
        // Someone who uses only other clients has nothing that expires.
        let days = self.retention_days();
        let days = days.filter(|_| self.folder.join(PROJECTS).is_dir());
        config.retention_days.extend(days.map(|days| (days, ID)));
    }

    fn add_extension_switches(&self, config: &mut Config) {
        let Some(JsonFile { file, .. }) = &self.extension_switches else {
            return;
        };
        for extension in &self.extensions {
            let is_users_too = |name: &str| {
                let mut own = self.everywhere.iter().flat_map(defined);
                own.any(|own| own == name)
            };
            let servers = || defined(&extension.manifest).filter(|name| !is_users_too(name));
            let is_on = extension.is_on_in(&self.home);
            if !is_on {
                Source::new(ID, file, "").add(servers(), Disabled, config);
            }
            let exception = if is_on { Disabled } else { Reenabled };
            for project in self.projects.keys() {
                if extension.is_on_in(project) != is_on {
                    Source::new(ID, file, project).add(servers(), exception, config);
                }
            }
        }
    }

    /// By the client's own list, which `/mcp disable` writes.
    pub fn is_switched_off(&self, server: &str) -> bool {
        let entry = |layer: &JsonFile| layer.json[server.trim().to_lowercase()]["enabled"] == false;
        self.server_switches.as_ref().is_some_and(entry)
    }

    /// `None` if chats are kept for ever.
    fn retention_days(&self) -> Option<i64> {
        let setting = |name: &str| {
            let layers = self.everywhere.iter();
            let mut values = layers.map(|it| &it.json["general"]["sessionRetention"][name]);
            values.rfind(|value| !value.is_null())
        };
        if setting("enabled").is_some_and(|is_enabled| is_enabled == false) {
            return None;
        }
        let Some(age) = setting("maxAge").and_then(Value::as_str) else {
            return Some(DEFAULT_RETENTION_DAYS);
        };
        let units = [('h', 1), ('d', 24), ('w', 7 * 24), ('m', 30 * 24)];
        units.into_iter().find_map(|(unit, hours)| {
            let count: u32 = age.strip_suffix(unit)?.parse().ok()?;
            Some((i64::from(count) * hours / 24).max(1))
        })
    }
}

/// An entry that says nothing of how to reach a server only adjusts an extension's.
pub fn defined(layer: &JsonFile) -> impl Iterator<Item = &str> {
    let ways = ["command", "url", "httpUrl", "tcp"];
    members(&layer.json["mcpServers"])
        .filter(move |(_, server)| ways.iter().any(|way| !server[way].is_null()))
        .map(|(name, _)| name)
}

/// By `mcp.excluded`, or by an `mcp.allowed` that lacks it.
pub fn excludes(layer: &JsonFile, server: &str) -> bool {
    let list = |name: &str| strings(&layer.json["mcp"][name]);
    list("excluded").any(|name| name == server)
        || list("allowed").next().is_some() && list("allowed").all(|name| name != server)
}
