//! The settings that switch something off without deleting it. docs/config.md has each with the
//! version on which it was seen to shrink a request.

use super::{
    config::{Definition, FILE, FOLDER, Files, View},
    homes, hooks, instructions, tools,
};
use crate::{
    clients::{
        Config, Controls, Reach, Reference, Server, Switch, Target,
        layers::{ALREADY_OFF, ALREADY_SET, Layer, elements, strings},
    },
    environment::Environment,
    model::{ConfigScope, Edit},
};
use serde_json::json;
use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

const COMPACT_LIMIT: &str = "model_auto_compact_token_limit";
/// A bare first prompt is over 10,000 tokens, so a much lower limit would compact at every turn.
const LEAST_COMPACT_LIMIT: u64 = 30_000;

/// Each part is read when it is first needed.
pub struct Settings {
    env: Environment,
    projects: Vec<String>,
    files: OnceCell<Files>,
    /// That of a folder without config, each profile's, and that of each project with config.
    views: OnceCell<Vec<View>>,
    references: OnceCell<Vec<Reference>>,
}

impl Settings {
    pub fn new(env: &Environment, projects: &[&str]) -> Self {
        Self {
            env: env.clone(),
            projects: projects.iter().map(|&project| project.to_owned()).collect(),
            files: OnceCell::new(),
            views: OnceCell::new(),
            references: OnceCell::new(),
        }
    }

    fn files(&self) -> &Files {
        let home = || homes(&self.env).swap_remove(0);
        (self.files).get_or_init(|| Files::read(&self.env, home(), Config::default()))
    }

    fn views(&self) -> &[View] {
        self.views.get_or_init(|| {
            let files = self.files();
            let of_projects = self
                .projects
                .iter()
                .map(|project| files.view(Some(project)));
            let general = [files.view(None)].into_iter().chain(files.profile_views());
            general
                .chain(of_projects.filter(View::has_own_layers))
                .collect()
        })
    }

    /// Changes one of a server's settings in each file that it takes. `edit` gives nothing for a
    /// view in which there is nothing left to do.
    fn change(
        &self,
        server: Server,
        project: Option<&str>,
        (setting, step, effect): (&str, String, &str),
        edit: impl Fn(&View, &Definition, &Path) -> Option<Edit>,
    ) -> Result<Switch, String> {
        let name = server.name.unwrap_or(server.id);
        if project.is_some_and(|root| Path::new(root).join(FOLDER) == self.files().home) {
            return Err("This folder's config is the one for all projects.".to_owned());
        }
        let root = project.map(|root| self.files().view(Some(root)));
        let within = self
            .views()
            .iter()
            .filter(|view| project.is_none_or(|root| view.root == root));
        let defined = root
            .iter()
            .chain(within)
            .filter_map(|view| Some((view, view.server(name)?)));
        let defined = Vec::from_iter(defined);
        if defined.is_empty() {
            return Ok(undefined(server));
        }
        let (mut edits, mut is_shared, mut is_partial) = (Vec::new(), false, false);
        for (view, definition) in defined.into_iter().filter(|(view, it)| view.loading(it).0) {
            let (file, is_project) = self.file_for(view, definition, setting, project)?;
            if let Some(edit) = edit(view, definition, &file).filter(|it| !edits.contains(it)) {
                edits.push(edit);
                is_shared |= is_project;
                is_partial |= is_project
                    && definition.plugin.is_none()
                    && definition.layer.project.is_empty();
            }
        }
        if edits.is_empty() {
            return Err(ALREADY_OFF.to_owned());
        }
        if project.is_some_and(|root| self.files().trust(root, root) != Some(true)) {
            return Ok(Switch::by_hand(
                "Codex reads a project's config only once you trust the project.",
                step,
            ));
        }
        let trade_off = match is_partial {
            true => {
                "Codex will not start in the project for anyone who gets its .codex/config.toml and has no server of this name."
            }
            false => "The change holds for everyone who gets the project's .codex/config.toml.",
        };
        Ok(Switch {
            trade_off: is_shared.then(|| trade_off.to_owned()),
            ..Switch::new(edits, step, effect)
        })
    }

    /// The lowest file in which a setting takes effect, and whether that is a project's. It is never
    /// below the server's definition: Codex refuses to start on a server without a command or URL.
    fn file_for(
        &self,
        view: &View,
        server: &Definition,
        setting: &str,
        project: Option<&str>,
    ) -> Result<(PathBuf, bool), String> {
        let winner = view
            .layers
            .winner(&server.keys(setting))
            .map(|(layer, _)| layer);
        refuse_if_locked(view, winner)?;
        let is_high_enough = |layer: &&Layer| match layer.scope {
            ConfigScope::Project => true,
            ConfigScope::Profile => project.is_none(),
            _ => false,
        };
        Ok(
            match (
                winner
                    .into_iter()
                    .chain([&*server.layer])
                    .find(is_high_enough),
                project,
            ) {
                (Some(layer), _) => (layer.file.clone(), layer.scope == ConfigScope::Project),
                (None, Some(root)) => (Path::new(root).join(FOLDER).join(FILE), true),
                (None, None) => (self.files().user.file.clone(), false),
            },
        )
    }

    fn server_off(&self, server: Server, project: Option<&str>) -> Result<Switch, String> {
        let name = server.name.unwrap_or(server.id);
        let step = format!("In {}, set enabled = false for {name}.", file_name(project));
        let words = (
            "enabled",
            step,
            "The server is no longer started or offered.",
        );
        self.change(server, project, words, |_, definition, file| {
            Some(Edit::set(file, &definition.keys("enabled"), json!(false)))
        })
    }

    fn tool_off(
        &self,
        server: Server,
        tool: &str,
        project: Option<&str>,
    ) -> Result<Switch, String> {
        const KEY: &str = "disabled_tools";
        let name = server.name.unwrap_or(server.id);
        let step = format!(
            "In {}, add {} to {KEY} for {name}.",
            file_name(project),
            json!(tool)
        );
        let effect = "The model can no longer call the tool. Requests shrink only for a model that is sent every definition.";
        self.change(
            server,
            project,
            (KEY, step, effect),
            |view, definition, file| {
                let keys = definition.keys(KEY);
                let has_tool = |list| strings(list).any(|listed| listed == tool);
                let enabled = view.layers.get(&definition.keys("enabled_tools"));
                if has_tool(view.layers.get(&keys)) || enabled.is_array() && !has_tool(enabled) {
                    return None;
                }
                Some(match view.layers.winner(&keys) {
                    // A list replaces that of a lower layer, so it has to repeat it.
                    Some((layer, list)) if layer.file != file => Edit::set(
                        file,
                        &keys,
                        json!([elements(list), &[json!(tool)]].concat()),
                    ),
                    _ => Edit::append(file, &keys, json!(tool)),
                })
            },
        )
    }

    fn compact_limit(&self, tokens: u64) -> Result<Switch, String> {
        let general = &self.views()[0];
        if tokens < LEAST_COMPACT_LIMIT {
            return Err(format!(
                "Below {LEAST_COMPACT_LIMIT} tokens, Codex would do little but compact."
            ));
        }
        if general.layers.get(&[COMPACT_LIMIT]) == tokens {
            return Err(ALREADY_SET.to_owned());
        }
        refuse_if_locked(
            general,
            general
                .layers
                .winner(&[COMPACT_LIMIT])
                .map(|(layer, _)| layer),
        )?;
        Ok(Switch::new(
            vec![Edit::set(
                &self.files().user.file,
                &[COMPACT_LIMIT],
                json!(tokens),
            )],
            format!("In {}, set {COMPACT_LIMIT} = {tokens}.", file_name(None)),
            "Codex compacts once a conversation has passed this many tokens, unless a profile or a project has its own limit.",
        ))
    }
}

fn file_name(project: Option<&str>) -> &'static str {
    project.map_or(
        "Codex's config.toml",
        |_| "the project's .codex/config.toml",
    )
}

/// Only the top layer, the administrator's, cannot be outdone.
fn refuse_if_locked(view: &View, winner: Option<&Layer>) -> Result<(), String> {
    match winner.filter(|layer| layer.file == view.layers.0[0].file) {
        Some(layer) => Err(layer.refusal()),
        None => Ok(()),
    }
}

fn undefined(server: Server) -> Switch {
    let name = server.name.unwrap_or(server.id);
    match server.id.strip_prefix(tools::CONNECTOR_PREFIX) {
        Some(_) => Switch::by_hand(
            "It comes with your ChatGPT account.",
            format!("In ChatGPT's settings for apps, turn {name} off."),
        ),
        None => Switch::by_hand(
            "None of Codex's config files defines it.",
            format!("Set enabled = false for {name} where you give it to Codex."),
        ),
    }
}

impl Controls for Settings {
    fn switch(&self, target: &Target, project: Option<&str>) -> Result<Switch, String> {
        match *target {
            Target::Server(server) => self.server_off(server, project),
            Target::McpTool(server, tool) => self.tool_off(server, tool, project),
            Target::CompactWindow(tokens) if project.is_none() => self.compact_limit(tokens),
            _ => Switch::none("Codex CLI"),
        }
    }

    fn references(&self) -> &[Reference] {
        self.references.get_or_init(|| {
            hooks::references(&self.env, self.files(), self.views(), &self.projects)
        })
    }

    fn logs_servers(&self) -> bool {
        true
    }

    /// It compacts at the limit itself.
    fn compaction_reserve(&self) -> Option<u64> {
        Some(0)
    }

    fn instruction_files(&self, project: &Path, _: Option<&Path>) -> Vec<(PathBuf, Reach)> {
        instructions::find(self.files(), project)
    }
}
