//! Uses of servers and skills that config declares, and that no transcript shows as a call.

use super::Places;
use crate::{
    clients::{Config, agent_files},
    text,
};
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

#[derive(Default)]
pub struct Wiring {
    /// Raw names of the servers that a hook calls or an agent lists.
    pub servers: BTreeSet<String>,
    /// The skills that an agent preloads.
    pub skills: BTreeSet<String>,
    /// The skills whose visibility the user has set already.
    pub overridden_skills: BTreeSet<String>,
}

impl Wiring {
    /// What holds in every project: the user's own files, and those of installed plugins.
    pub fn of_user(places: &Places) -> Self {
        let mut wiring = Self::default();
        wiring.read_settings(&places.settings);
        wiring.read_definitions(&places.folder);
        for plugin in installed_plugins(&places.folder) {
            wiring.read_settings(&plugin.join("hooks/hooks.json"));
            wiring.read_settings(&plugin.join(".claude-plugin/plugin.json"));
            wiring.read_definitions(&plugin);
        }
        wiring
    }

    pub fn of_project(project: &Path) -> Self {
        let (mut wiring, folder) = (Self::default(), project.join(".claude"));
        wiring.read_settings(&folder.join("settings.json"));
        wiring.read_settings(&folder.join("settings.local.json"));
        wiring.read_definitions(&folder);
        wiring
    }

    fn read_settings(&mut self, file: &Path) {
        let settings = load(file);
        let hooks = nested(&settings["hooks"])
            .into_iter()
            .filter(|hook| hook["type"] == "mcp_tool");
        self.servers.extend(
            hooks
                .filter_map(|hook| hook["server"].as_str())
                .map(str::to_owned),
        );
        let overrides = settings["skillOverrides"].as_object().into_iter().flatten();
        self.overridden_skills
            .extend(overrides.map(|(name, _)| name.clone()));
    }

    /// Agents and skills declare theirs in front matter, hooks included.
    fn read_definitions(&mut self, folder: &Path) {
        let skills = folder
            .join("skills")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let skills = skills.map(|skill| skill.path().join("SKILL.md"));
        for file in agent_files::files_at(&folder.join("agents"))
            .into_iter()
            .chain(skills)
        {
            let text = text::read(&file).unwrap_or_default();
            let lines: Vec<_> = agent_files::front_matter(&text).collect();
            self.skills.extend(listed_under("skills:", &lines));
            self.servers.extend(listed_under("mcpServers:", &lines));
            self.servers.extend(listed_under("server:", &lines));
        }
    }
}

/// The client ignores a file that is not JSON, so such a file declares nothing.
pub(super) fn load(file: &Path) -> Value {
    Config::default().load_json(file).unwrap_or_default()
}

fn installed_plugins(claude_dir: &Path) -> Vec<PathBuf> {
    let installed = load(&claude_dir.join("plugins/installed_plugins.json"));
    let paths = nested(&installed)
        .into_iter()
        .filter_map(|entry| entry["installPath"].as_str());
    paths.map(PathBuf::from).collect()
}

/// A value and everything inside it.
fn nested(value: &Value) -> Vec<&Value> {
    let inner = value.as_array().into_iter().flatten();
    let members = value
        .as_object()
        .into_iter()
        .flat_map(|object| object.values());
    inner
        .chain(members)
        .flat_map(nested)
        .chain([value])
        .collect()
}

/// The names after a YAML key: `a, b`, `[a, b]`, or a `- a` on each of the following lines.
fn listed_under(key: &str, lines: &[&str]) -> Vec<String> {
    let mut names = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(inline) = line.trim_start_matches([' ', '-']).strip_prefix(key) else {
            continue;
        };
        let continues = |line: &&&str| {
            key != "server:" && (line.is_empty() || line.starts_with([' ', '\t', '-', '#']))
        };
        let values = [&inline]
            .into_iter()
            .chain(lines[index + 1..].iter().take_while(continues));
        let values =
            values.flat_map(|value| value.split(" #").next().unwrap_or_default().split(','));
        names.extend(values.map(|name| {
            name.trim_matches([' ', '\t', '-', '[', ']', '"', '\''])
                .to_owned()
        }));
    }
    names.retain(|name| !name.is_empty());
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_lists_are_read_in_each_form() {
        for text in [
            "skills: pdf, p:x\nmodel: m",
            "skills: [\"pdf\", 'p:x'] # why",
            "skills:\n  - pdf\n\n  - p:x\ntools:\n  - Read",
            "skills:\n- pdf\n- \"p:x\"",
        ] {
            assert_eq!(
                listed_under("skills:", &text.lines().collect::<Vec<_>>()),
                ["pdf", "p:x"]
            );
        }
    }
}
