//! Uses that no transcript shows as a call: those that config declares, and those the client counts.

use super::{
    config::{Files, Plugin, View},
    places::FOLDER,
};
use crate::{
    clients::{
        Config, Reference, Subject,
        front_matter::FrontMatter,
        layers::{Layer, entries_of, members},
        mentions::Mentions,
        rule_files,
    },
    model::{names, paths},
    text,
    time::Time,
};
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    rc::Rc,
};

const LISTED: &str = "an agent or a skill lists it";

#[derive(Default)]
pub struct References {
    pub all: Vec<Reference>,
    /// What plugins' agents and skills name of their own plugin, by full name. That keeps the part
    /// for as long as the plugin stays, but is no use of the plugin.
    internal: Vec<Reference>,
}

impl References {
    /// The first view is that of a folder without config.
    pub fn gather(files: &Files, views: &[Rc<View>], plugins: &[Rc<Plugin>]) -> Self {
        let (mut references, places) = (Self::default(), &files.places);
        let (mut seen_files, mut seen_folders) = (BTreeSet::new(), BTreeSet::new());
        let mentions = |project: &str| Mentions {
            project: Some(project.to_owned()).filter(|project| !project.is_empty()),
            folders: vec![
                ("~", places.home.clone()),
                ("$HOME", places.home.clone()),
                ("$CLAUDE_PROJECT_DIR", project.into()),
            ],
            found: Vec::new(),
        };
        let mut user = mentions("");
        add_theme(&files.state.settings, &mut user);
        for folder in [&places.folder, &places.managed.join(FOLDER)] {
            add_definitions(|kind| vec![folder.join(kind)], &mut user);
        }
        references.all = user.found;
        for view in views {
            for layer in view
                .layers
                .0
                .iter()
                .filter(|layer| seen_files.insert(&layer.file))
            {
                let mut found = mentions(&layer.project);
                add_settings(&layer.settings, &mut found);
                references.all.append(&mut found.found);
            }
            // Agents and skills load from each folder up to the top of the repository.
            let folders = paths::ancestors(&view.project);
            let folders = folders.filter(|folder| paths::is_within(folder, &view.root));
            for project in folders.filter(|folder| seen_folders.insert(*folder)) {
                let (folder, mut found) = (Path::new(project).join(FOLDER), mentions(project));
                if folder.is_absolute() && folder != places.folder && folder.is_dir() {
                    add_definitions(|kind| vec![folder.join(kind)], &mut found);
                }
                references.all.append(&mut found.found);
            }
        }
        for plugin in plugins {
            let is_off =
                |view: &Rc<View>| view.layers.get(&["enabledPlugins", &plugin.id]) == false;
            if !views.iter().all(is_off) {
                references.add_plugin(plugin, mentions(""));
            }
        }
        references
    }

    fn add_plugin(&mut self, plugin: &Plugin, mut found: Mentions) {
        let config = &mut Config::default();
        found.folders.extend(
            plugin
                .root
                .clone()
                .map(|root| ("$CLAUDE_PLUGIN_ROOT", root)),
        );
        for (_, hooks) in plugin.documents("hooks", "hooks/hooks.json", config) {
            found.add_hooks(&hooks);
        }
        for (_, settings) in plugin.documents("settings", "settings.json", config) {
            add_settings(&settings, &mut found);
        }
        for (_, monitors) in plugin.documents("monitors", "monitors/monitors.json", config) {
            found.add(Subject::Tool, "Monitor", "a plugin's monitors need it");
            found.add_hooks(&monitors);
        }
        for server in plugin
            .declared("channels")
            .filter_map(|it| it["server"].as_str())
        {
            let server = format!("plugin:{}:{server}", plugin.name);
            found.add(
                Subject::Server,
                &server,
                "it is a channel, which pushes messages",
            );
        }
        for needed in plugin.declared("dependencies") {
            let name = needed
                .as_str()
                .or(needed["name"].as_str())
                .unwrap_or_default();
            found.add(Subject::Plugin, name, "another plugin depends on it");
        }
        self.all.append(&mut found.found);

        add_definitions(|kind| plugin.paths(kind, kind), &mut found);
        let own_names = |kind: &str| -> BTreeSet<String> {
            let files = plugin
                .paths(kind, kind)
                .into_iter()
                .flat_map(|path| definitions(kind, &path));
            files.filter_map(|file| definition_name(&file)).collect()
        };
        let own = std::cell::LazyCell::new(|| ["skills", "commands", "agents"].map(own_names));
        let prefix = format!("{}:", plugin.name);
        for mut reference in found.found {
            let bare = reference
                .name
                .strip_prefix(&prefix)
                .unwrap_or(&reference.name);
            let is_own = match reference.subject {
                Subject::Skill => {
                    bare != reference.name || own[..2].iter().any(|it| it.contains(bare))
                }
                Subject::Agent => bare != reference.name || own[2].contains(bare),
                _ => {
                    let name = bare.strip_prefix(names::MCP_PREFIX).unwrap_or(bare);
                    let start = names::normalise_server(&format!("plugin:{prefix}"));
                    names::normalise_server(name).starts_with(&start)
                }
            };
            match reference.subject {
                _ if !is_own => self.all.push(reference),
                Subject::Skill | Subject::Agent => {
                    reference.name = format!("{prefix}{bare}");
                    self.internal.push(reference);
                }
                _ => self.internal.push(reference),
            }
        }
    }

    /// How a plugin's agents or skills need another of its parts.
    pub fn within_plugin(&self, subject: Subject, name: &str) -> Option<&'static str> {
        let name = names::normalise_server(name);
        let mut of_subject = self.internal.iter().filter(|one| one.subject == subject);
        Some(
            of_subject
                .find(|one| names::normalise_server(&one.name) == name)?
                .reason,
        )
    }
}

fn add_settings(settings: &Value, found: &mut Mentions) {
    found.add_hooks(&settings["hooks"]);
    for key in ["statusLine", "subagentStatusLine", "fileSuggestion"] {
        found.add_command(&settings[key], "a command in your settings calls it");
    }
    if let Some(agent) = settings["agent"].as_str() {
        found.add(Subject::Agent, agent, "your sessions run as this agent");
    }
    if let Some((plugin, _)) = settings["outputStyle"]
        .as_str()
        .and_then(|it| it.split_once(':'))
    {
        found.add(
            Subject::Plugin,
            plugin,
            "your output style is one of its own",
        );
    }
    add_theme(settings, found);
    for (skill, shown) in members(&settings["skillOverrides"]) {
        if shown == "on" || shown == "name-only" {
            found.add(Subject::Skill, skill, "you have set its visibility");
        }
    }
}

fn add_theme(settings: &Value, found: &mut Mentions) {
    let custom = settings["theme"]
        .as_str()
        .and_then(|it| it.strip_prefix("custom:"));
    if let Some((plugin, _)) = custom.and_then(|it| it.split_once(':')) {
        found.add(Subject::Plugin, plugin, "your theme is one of its own");
    }
}

/// Reads the front matter of agents, skills and commands. `places` gives where each kind is.
fn add_definitions(places: impl Fn(&str) -> Vec<PathBuf>, found: &mut Mentions) {
    for kind in ["agents", "skills", "commands"] {
        for file in places(kind).iter().flat_map(|path| definitions(kind, path)) {
            add_front_matter(
                &FrontMatter::of(&text::read(&file).unwrap_or_default()),
                found,
            );
        }
    }
}

fn definitions(kind: &str, path: &Path) -> Vec<PathBuf> {
    if kind != "skills" {
        return rule_files::files_at(path);
    }
    let folders = entries_of(path).into_iter().chain([path.to_owned()]);
    let files = folders.map(|folder| folder.join("SKILL.md"));
    files.filter(|file| file.is_file()).collect()
}

fn definition_name(file: &Path) -> Option<String> {
    let named = if file.ends_with("SKILL.md") {
        file.parent()?
    } else {
        file
    };
    Some(named.file_stem()?.to_str()?.to_owned())
}

fn add_front_matter(head: &FrontMatter, found: &mut Mentions) {
    for (key, subject, reason) in [
        ("mcpServers", Subject::Server, LISTED),
        ("skills", Subject::Skill, "an agent preloads it"),
        ("agent", Subject::Agent, "a skill runs in it"),
    ] {
        head.get(key)
            .iter()
            .for_each(|list| found.add_names(subject, list, reason));
    }
    for list in ["tools", "allowed-tools"]
        .into_iter()
        .flat_map(|key| head.get(key))
    {
        found.add_tools(&list, LISTED);
    }
    for hooks in head.get("hooks") {
        found.add_hooks(&hooks);
        // Text here is YAML that did not parse, so any word of it may be a server.
        found.add_names(Subject::Server, &hooks, "a hook may call it");
    }
    for prompt in head.get("initialPrompt") {
        let words = prompt.as_str().unwrap_or_default().split_whitespace();
        for skill in words.filter_map(|word| word.strip_prefix('/')) {
            found.add(Subject::Skill, skill, "an agent starts with it");
        }
    }
}

/// From the counts in `.claude.json`, which cover sessions that left no transcript.
pub fn counted(state: &Layer, plugins: &[Rc<Plugin>], since: Time) -> Vec<Reference> {
    const COUNTED: &str = "Claude Code has counted a use";
    // A plugin gets a time, with a count of zero, when it is first loaded.
    let recent = |key| {
        members(&state.settings[key]).filter_map(move |(name, usage)| {
            let is_recent = usage["lastUsedAt"]
                .as_i64()
                .is_none_or(|at| Time(at) >= since);
            (usage["usageCount"] != 0 && is_recent).then_some(name)
        })
    };
    let mut found = Mentions::default();
    for skill in recent("skillUsage") {
        found.add(Subject::Skill, skill, COUNTED);
        let prefix = skill.split_once(':').map(|(prefix, _)| prefix);
        for plugin in plugins.iter().filter(|plugin| prefix == Some(&plugin.name)) {
            found.add(Subject::Plugin, &plugin.id, COUNTED);
        }
    }
    for id in recent("pluginUsage") {
        // Each run of a hook counts too, wanted or not. Such a plugin is advised with a trade-off.
        let runs_unasked =
            |plugin: &Rc<Plugin>| plugin.id == id && plugin.passive_parts().contains(&"hooks");
        if !plugins.iter().any(runs_unasked) {
            found.add(Subject::Plugin, id, COUNTED);
        }
    }
    found.found
}
