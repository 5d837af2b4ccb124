//! The server names in Codex's `config.toml`, and in those of the projects that it trusts.

use super::ID;
use crate::{
    clients::config::{Config, Source},
    model::ConfigState,
    text,
};
use std::path::Path;
use toml::{Table, Value};

const FILE: &str = "config.toml";

pub fn read(home: &Path, config: &mut Config) {
    let user_file = home.join(FILE);
    let Some(user) = read_file(&user_file, "", config) else {
        return config.projects_unread.push(ID);
    };
    for (project, entry) in entries(&user, "projects") {
        let file = Path::new(project).join(".codex").join(FILE);
        let is_trusted = entry.get("trust_level").and_then(Value::as_str) == Some("trusted");
        // The home folder is often a project too.
        if is_trusted && file != user_file {
            read_file(&file, project, config);
        }
        config.listed_projects.push(project.clone());
    }
}

fn read_file(file: &Path, project: &str, config: &mut Config) -> Option<Table> {
    // Only the position is told: the parser's own message may quote the file.
    let table = config.load(file, |text| {
        toml::from_str(text).map_err(|error| {
            format!(
                "not valid TOML at line {}",
                text::toml_error_line(text, &error)
            )
        })
    })?;
    let source = Source::new(ID, file, project);
    let servers = || entries(&table, "mcp_servers");
    let disabled = servers()
        .filter(|(_, server)| server.get("enabled").and_then(Value::as_bool) == Some(false));
    source.add(
        servers().map(|(name, _)| name.as_str()),
        ConfigState::Defined,
        config,
    );
    source.add(
        disabled.map(|(name, _)| name.as_str()),
        ConfigState::Disabled,
        config,
    );
    Some(table)
}

fn entries<'a>(
    table: &'a Table,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    table
        .get(key)
        .and_then(Value::as_table)
        .into_iter()
        .flatten()
}
