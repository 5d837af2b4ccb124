//! The server names in `.claude.json`, `.mcp.json` and the settings files.

use super::{ID, Places};
use crate::{
    clients::config::{Config, Source, defined},
    model::{
        ConfigScope,
        ConfigState::{Defined, Disabled},
    },
};
use serde_json::Value;
use std::path::Path;

const DEFAULT_RETENTION_DAYS: i64 = 30;

pub fn read(places: &Places, config: &mut Config) {
    let user = read_settings(&places.settings, "", config);
    // Someone who uses only other clients has nothing that expires.
    if let Some(user) = user.filter(|_| places.folder.is_dir()) {
        let days = user["cleanupPeriodDays"].as_i64();
        config
            .retention_days
            .push((days.unwrap_or(DEFAULT_RETENTION_DAYS).max(1), ID));
    }
    let Some(state) = config.load_json(&places.state) else {
        config.projects_unread.push(ID);
        return;
    };
    let projects = state["projects"].as_object().into_iter().flatten();
    let everywhere = (&String::new(), &state);
    for (project, entry) in projects.clone().chain([everywhere]) {
        let source = Source::new(ID, &places.state, project);
        source.add(defined(entry), Defined, config);
        source.add(listed(entry, "disabledMcpServers"), Disabled, config);
        source.add(listed(entry, "disabledMcpjsonServers"), Disabled, config);
    }
    for (project, _) in projects {
        read_project_files(project, &places.settings, config);
        config.listed_projects.push(project.clone());
    }
}

fn read_project_files(project: &str, user_settings: &Path, config: &mut Config) {
    let file = Path::new(project).join(".mcp.json");
    if let Some(shared) = config.load_json(&file) {
        let scope = ConfigScope::McpJson;
        let source = Source {
            scope,
            ..Source::new(ID, &file, project)
        };
        source.add(defined(&shared), Defined, config);
    }
    for name in ["settings.json", "settings.local.json"] {
        let file = Path::new(project).join(".claude").join(name);
        // The home folder is often a project too.
        if file != user_settings {
            read_settings(&file, project, config);
        }
    }
}

/// `mcpServers` in a settings file means nothing to the client, so these only switch servers off.
fn read_settings(file: &Path, project: &str, config: &mut Config) -> Option<Value> {
    let settings = config.load_json(file)?;
    let rules = settings["deniedMcpServers"]
        .as_array()
        .into_iter()
        .flatten();
    let denied = rules.filter_map(|rule| rule["serverName"].as_str());
    let names = listed(&settings, "disabledMcpjsonServers").chain(denied);
    Source::new(ID, file, project).add(names, Disabled, config);
    Some(settings)
}

fn listed<'a>(entry: &'a Value, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let names = entry[key].as_array().into_iter().flatten();
    names.filter_map(Value::as_str)
}
