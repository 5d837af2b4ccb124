//! The settings that switch something off without deleting it. docs/config.md has each with the
//! version on which it was seen to shrink a request.

mod listed;
mod requests;
mod servers;

use super::{
    Places,
    config::{Files, LOCAL_SETTINGS, Plugin, View},
    instructions,
    places::FOLDER,
    references::{self, References},
    startup,
};
use crate::{
    clients::{
        Config, Controls, Delivered, Reach, Reference, Subject, Switch, Target, layers::ALREADY_SET,
    },
    environment::Environment,
    model::{Edit, names},
    time::Time,
};
use foldhash::HashMap;
use serde_json::Value;
use std::{
    cell::{OnceCell, RefCell},
    path::{Path, PathBuf},
    rc::Rc,
};

/// Each part is read when it is first needed.
pub struct Settings {
    env: Environment,
    projects: Vec<String>,
    files: OnceCell<Files>,
    /// That of a folder without config, then each project's.
    views: OnceCell<Vec<Rc<View>>>,
    plugins: OnceCell<Vec<Rc<Plugin>>>,
    references: OnceCell<References>,
    /// By root. Advice asks about every server in every project.
    scopes: RefCell<HashMap<Option<String>, Rc<Scope>>>,
}

/// Where a change is to hold.
struct Scope {
    /// The project's root; `None` for all projects.
    project: Option<String>,
    /// The settings file for it.
    file: PathBuf,
    /// What holds in all of it.
    base: Rc<View>,
    /// What holds where sessions have run in it. Never empty.
    views: Vec<Rc<View>>,
    /// The client's folders that apply there, and exist.
    client_folders: OnceCell<Vec<PathBuf>>,
}

impl Settings {
    pub fn new(env: &Environment, projects: &[&str]) -> Self {
        Self {
            env: env.clone(),
            projects: projects.iter().map(|&project| project.to_owned()).collect(),
            files: OnceCell::new(),
            views: OnceCell::new(),
            plugins: OnceCell::new(),
            references: OnceCell::new(),
            scopes: RefCell::default(),
        }
    }

    fn files(&self) -> &Files {
        (self.files).get_or_init(|| Files::read(Places::of(&self.env), Config::default()))
    }

    fn views(&self) -> &[Rc<View>] {
        self.views.get_or_init(|| {
            let projects = self.projects.iter().map(|project| Some(project.as_str()));
            let views = [None].into_iter().chain(projects);
            views
                .map(|project| Rc::new(self.files().view(project)))
                .collect()
        })
    }

    /// Every plugin that a project knows or the client has installed. Those that load come first.
    fn plugins(&self) -> &[Rc<Plugin>] {
        self.plugins.get_or_init(|| {
            let mut plugins = Vec::<Rc<Plugin>>::new();
            let installed = self.files().installed_plugins();
            for plugin in self
                .views()
                .iter()
                .flat_map(|view| &view.plugins)
                .chain(&installed)
            {
                if !plugins.iter().any(|known| Rc::ptr_eq(known, plugin)) {
                    plugins.push(plugin.clone());
                }
            }
            plugins.sort_by_cached_key(|plugin| {
                !self.views().iter().any(|view| view.is_enabled(plugin))
            });
            plugins
        })
    }

    fn uses(&self) -> &References {
        (self.references)
            .get_or_init(|| References::gather(self.files(), self.views(), self.plugins()))
    }

    fn scope(&self, project: Option<&str>) -> Rc<Scope> {
        let mut scopes = self.scopes.borrow_mut();
        let known = scopes.entry(project.map(str::to_owned));
        known
            .or_insert_with(|| Rc::new(self.new_scope(project)))
            .clone()
    }

    fn new_scope(&self, project: Option<&str>) -> Scope {
        let (general, known) = (&self.views()[0], &self.views()[1..]);
        let within = known
            .iter()
            .filter(|view| project.is_none_or(|root| view.root == root));
        let mut views = Vec::from_iter(within.cloned());
        let base = project.map_or(general.clone(), |root| {
            let known = views.iter().find(|view| view.project == root).cloned();
            known.unwrap_or_else(|| Rc::new(self.files().view(project)))
        });
        if views.is_empty() {
            views.push(base.clone());
        }
        Scope {
            project: project.map(str::to_owned),
            file: project.map_or_else(|| self.files().places.settings.clone(), local_settings),
            base,
            views,
            client_folders: OnceCell::new(),
        }
    }

    /// Why a plugin's server or agent should stay as long as the plugin does.
    fn needed_by_plugin(&self, subject: Subject, name: &str) -> Option<String> {
        let reason = self.uses().within_plugin(subject, name)?;
        Some(format!("Its own plugin needs it: {reason}."))
    }
}

impl Scope {
    /// Whether it is so in all of the scope, or at least wherever the person works in it.
    fn is_so(&self, test: impl Fn(&View) -> bool) -> bool {
        self.views.iter().all(|view| test(view))
    }

    fn set(&self, keys: &[&str], value: Value, effect: &str) -> Result<Switch, String> {
        if self.is_so(|view| *view.layers.get(keys) == value) {
            return Err(ALREADY_SET.to_owned());
        }
        let step = format!("Set {} to {value} in {}.", keys.join("."), self.file_name());
        if let Some((layer, _)) = self
            .base
            .layers
            .winner(keys)
            .filter(|(it, _)| it.is_managed())
        {
            return Err(layer.refusal());
        }
        let winning = Vec::from_iter(self.views.iter().filter_map(|view| {
            let (layer, found) = view.layers.winner(keys)?;
            (self.project.is_none() && !layer.project.is_empty() && *found != value)
                .then_some(layer)
        }));
        let exception = winning.first().map(|layer| {
            format!(
                "A project's own setting wins over this one, as in {}.",
                layer.file.display()
            )
        });
        let effect = Vec::from_iter([effect].into_iter().chain(exception.as_deref())).join(" ");
        Ok(Switch {
            objection: exception.filter(|_| winning.len() == self.views.len()),
            ..Switch::new(vec![Edit::set(&self.file, keys, value)], step, effect)
        })
    }

    fn file_name(&self) -> &'static str {
        match self.project {
            Some(_) => "the project's .claude/settings.local.json",
            None => "Claude Code's settings.json",
        }
    }
}

fn local_settings(root: &str) -> PathBuf {
    Path::new(root).join(FOLDER).join(LOCAL_SETTINGS)
}

impl Controls for Settings {
    fn switch(&self, target: &Target, project: Option<&str>) -> Result<Switch, String> {
        let scope = &self.scope(project);
        match *target {
            Target::Server(server) => Ok(servers::off(scope, server)?
                .unless(self.needed_by_plugin(Subject::Server, server.id))),
            Target::McpTool(server, tool) => {
                let tool = listed::mcp_tool_name(server, tool);
                Ok(listed::mcp_tool(scope, &tool)?
                    .unless(self.needed_by_plugin(Subject::Tool, &tool)))
            }
            Target::BuiltInTool(tool) => listed::built_in_tool(scope, tool),
            Target::Skill(skill) => match self.plugin_of(Subject::Skill, skill) {
                Some(plugin) => Err(format!(
                    "It goes only with all of its plugin: unusedPlugin:{plugin}."
                )),
                None => listed::skill(scope, &self.files().places, skill),
            },
            Target::Agent(agent) => {
                Ok(listed::agent(scope, agent)?
                    .unless(self.needed_by_plugin(Subject::Agent, agent)))
            }
            Target::Plugin(id) => {
                let plugin = self.plugins().iter().find(|plugin| plugin.id == id);
                servers::plugin_off(scope, plugin.ok_or("No settings file names this plugin.")?)
            }
            Target::Deferral(None) => requests::tool_search(scope),
            Target::Deferral(Some(server)) => servers::defer(scope, server),
            Target::CacheLife {
                is_long,
                of_subagents,
            } => requests::cache_life(scope, is_long, of_subagents),
            Target::CompactWindow(tokens) => {
                requests::compact_window(scope, &self.files().state, tokens)
            }
        }
    }

    fn references(&self) -> &[Reference] {
        &self.uses().all
    }

    fn unreadable_file(&self) -> Option<String> {
        // Projects' files are read with their views.
        self.views();
        self.files().unreadable_settings()
    }

    fn counted_uses(&self, since: Time) -> Vec<Reference> {
        references::counted(&self.files().state, self.plugins(), since)
    }

    fn plugin_of(&self, subject: Subject, name: &str) -> Option<String> {
        let brings = |plugin: &&Rc<Plugin>| match subject {
            Subject::Server => name.starts_with(&names::normalise_server(&format!(
                "plugin:{}:",
                plugin.name
            ))),
            _ => name
                .split_once(':')
                .is_some_and(|(prefix, _)| prefix == plugin.name),
        };
        // `plugin_kit_pro_db` may be `kit`'s or `kit_pro`'s, unless one of them defines it.
        let defines = |plugin: &&Rc<Plugin>| {
            (plugin.servers.iter()).any(|server| names::normalise_server(&server.name) == name)
        };
        let candidates = self.plugins().iter().filter(brings);
        Some(candidates.min_by_key(|plugin| !defines(plugin))?.id.clone())
    }

    fn logs_servers(&self) -> bool {
        true
    }

    fn is_listing_full(&self, skills: &[(&str, u64)]) -> bool {
        listed::is_listing_full(self.views(), skills)
    }

    fn compaction_reserve(&self) -> Option<u64> {
        Some(requests::COMPACTION_RESERVE)
    }

    fn tool_search_chars(&self) -> Option<u64> {
        Some(requests::TOOL_SEARCH_CHARS)
    }

    fn instruction_files(&self, project: &Path, store: Option<&Path>) -> Vec<(PathBuf, Reach)> {
        instructions::find(self.files(), project, store).at_startup
    }

    fn conditional_instruction_files(&self, project: &Path) -> Vec<(PathBuf, Reach)> {
        instructions::find(self.files(), project, None).conditional
    }

    fn advised_instruction_lines(&self) -> Option<u64> {
        Some(200)
    }

    fn delivered_at_startup(&self, store: &Path) -> Vec<Delivered> {
        startup::delivered_at_startup(store)
    }
}
