//! The config that holds for a session in one folder, and what it lets load.

use super::{
    Definition, Plugin,
    policy::{self, Wildcard},
};
use crate::{
    clients::{
        claude::CONNECTOR_PREFIX,
        layers::{Layer, Layers, Loading, Loadings, elements, strings},
    },
    environment,
};
use serde_json::Value;
use std::rc::Rc;

const DENIED: &str = "deniedMcpServers";
const ALLOWED: &str = "allowedMcpServers";
/// The servers of a shared file that the user has turned down.
const REJECTED: &str = "disabledMcpjsonServers";
/// What `/mcp` has switched off. Only a project's entry in `.claude.json` has it.
const TOGGLED: &str = "disabledMcpServers";

pub struct View {
    /// Empty for a folder that has no config.
    pub project: String,
    /// The top of its repository, or else the project itself.
    pub root: String,
    pub layers: Layers,
    /// The root's entries in `.claude.json`, each with its key.
    pub entries: Vec<(String, Rc<Layer>)>,
    /// Those that are off too.
    pub plugins: Vec<Rc<Plugin>>,
    /// Of several with one name, the first that is not blocked loads.
    pub servers: Vec<Rc<Definition>>,
    pub(super) exclusive: Option<Rc<Layer>>,
}

impl View {
    fn entries(&self) -> impl Iterator<Item = &Layer> {
        self.entries.iter().map(|(_, entry)| &**entry)
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.layers.0.iter().map(|layer| &**layer)
    }

    /// The layer in which an administrator has set something that only they can.
    pub fn lock(&self, key: &str, is_set: impl Fn(&Value) -> bool) -> Option<&Layer> {
        let mut managed = self.layers().filter(|layer| layer.is_managed());
        let setting = managed.find(|layer| layer.get(&[key]).is_some());
        setting.filter(|layer| is_set(&layer.settings[key]))
    }

    /// Whether any server may fare otherwise here than in a folder without config.
    pub fn has_own_servers(&self, general: &Self) -> bool {
        let has_rules = |layer: &Layer| {
            let is_listed = |key| !elements(&layer.settings[key]).is_empty();
            [DENIED, REJECTED, TOGGLED, "enabledPlugins"]
                .into_iter()
                .any(is_listed)
                || layer.settings[ALLOWED].is_array()
        };
        let own = self.layers().filter(|layer| !layer.project.is_empty());
        self.servers.len() != general.servers.len() || own.chain(self.entries()).any(has_rules)
    }

    /// The layer that switches off every server of this name, wherever it comes from.
    pub fn name_blocker(&self, name: &str) -> Option<&Layer> {
        let toggle = || self.entries().find(|entry| lists(entry, TOGGLED, name));
        let of_connectors = || {
            let mut layers = self.layers().filter(|_| name.starts_with(CONNECTOR_PREFIX));
            layers.find(|layer| layer.settings["disableClaudeAiConnectors"] == true)
        };
        self.denial(name, &Value::Null)
            .or_else(toggle)
            .or_else(of_connectors)
    }

    /// The widest layer that denies it.
    fn denial(&self, name: &str, entry: &Value) -> Option<&Layer> {
        let denying = self.layers().filter(|layer| {
            let mut rules = elements(&layer.settings[DENIED]).iter();
            rules.any(|rule| policy::matches(rule, name, entry))
        });
        denying.min_by_key(|layer| layer.project.len())
    }

    /// The layer that keeps this definition from loading.
    pub fn blocker<'a>(&'a self, server: &'a Definition) -> Option<&'a Layer> {
        let rejection = || {
            let layers = self
                .layers()
                .chain(self.entries())
                .filter(|_| server.needs_approval());
            let rejecting = layers.filter(|layer| lists(layer, REJECTED, &server.name));
            rejecting.min_by_key(|layer| layer.project.len())
        };
        let of_plugin = || {
            let plugin = self.plugin(server.plugin.as_ref()?)?;
            let setting = self.layers.winner(&["enabledPlugins", &plugin.id]);
            (!self.is_enabled(plugin)).then(|| setting.map_or(&*server.layer, |(layer, _)| layer))
        };
        (self.denial(&server.name, &server.entry))
            .or_else(|| self.exclusion(server))
            .or_else(of_plugin)
            .or_else(rejection)
            .or_else(|| self.name_blocker(&server.name))
    }

    /// The layer that admits only other servers. An administrator's own need no admission.
    fn exclusion(&self, server: &Definition) -> Option<&Layer> {
        if server.layer.is_managed() {
            return None;
        }
        let only_plugins = || {
            let is_set = |kinds: &Value| *kinds == true || strings(kinds).any(|kind| kind == "mcp");
            (self.lock("strictPluginOnlyCustomization", is_set)).filter(|_| server.plugin.is_none())
        };
        let allow_list = || {
            let is_locked = self
                .lock("allowManagedMcpServersOnly", |it| *it == true)
                .is_some();
            let lists = self
                .layers
                .all(&[ALLOWED])
                .filter(|(layer, _)| layer.is_managed() || !is_locked);
            let (layers, lists): (Vec<_>, Vec<_>) = lists.unzip();
            let rules = Vec::from_iter(lists.into_iter().flat_map(elements));
            (layers.last().copied())
                .filter(|_| !policy::allows(&rules, &server.name, &server.entry))
        };
        self.exclusive
            .as_deref()
            .or_else(only_plugins)
            .or_else(allow_list)
    }

    pub fn definitions<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Definition> {
        let all = self.servers.iter().map(|server| &**server);
        all.filter(move |server| server.name == name)
    }

    /// The definitions of a name that nothing blocks. The first is the one that loads.
    pub fn live<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Definition> {
        self.definitions(name)
            .filter(|server| self.blocker(server).is_none())
    }

    /// A plugin's server that the client leaves out only while `server` loads.
    pub fn twin(&self, server: &Definition) -> Option<&Definition> {
        self.servers.iter().map(|other| &**other).find(|other| {
            other.plugin.is_some()
                && other.plugin != server.plugin
                && policy::is_same_server(&server.entry, &other.entry)
                && self.blocker(other).is_none()
        })
    }

    /// For every server that is defined, and for those that only a rule names, such as connectors.
    pub fn loadings(&self) -> Loadings {
        let mut loadings = Loadings::new();
        for server in &self.servers {
            let blocker = self.blocker(server);
            if blocker.is_none() || !loadings.contains_key(&server.name) {
                let loading = Loading::new(blocker.is_none(), blocker.unwrap_or(&server.layer));
                loadings.insert(server.name.clone(), loading);
            }
        }
        let denied = self
            .layers()
            .flat_map(|layer| elements(&layer.settings[DENIED]));
        let toggled = self
            .entries()
            .flat_map(|entry| strings(&entry.settings[TOGGLED]));
        for name in denied.filter_map(policy::named_by).chain(toggled) {
            if let Some(blocker) = self.name_blocker(name) {
                let off = || Loading::new(false, blocker);
                loadings.entry(name.to_owned()).or_insert_with(off);
            }
        }
        loadings
    }

    pub fn plugin(&self, id: &str) -> Option<&Plugin> {
        self.plugins
            .iter()
            .map(|plugin| &**plugin)
            .find(|plugin| plugin.id == id)
    }

    pub fn is_enabled(&self, plugin: &Plugin) -> bool {
        match self.layers.get(&["enabledPlugins", &plugin.id]) {
            Value::Null => plugin.is_on_by_default,
            setting => *setting != false,
        }
    }

    /// Whether a permission rule takes a tool out of requests. One with an argument only refuses calls.
    pub fn hides_tool(&self, tool: &str) -> bool {
        self.deny_rules().any(|rule| {
            let rule = match rule.starts_with("mcp__") {
                true => rule,
                false => rule.strip_suffix("(*)").unwrap_or(rule),
            };
            let of_server = tool
                .strip_prefix(rule)
                .is_some_and(|rest| rest.starts_with("__"));
            rule == tool || of_server || rule.contains('*') && Wildcard::new(rule).matches(tool)
        })
    }

    /// An agent's name takes no wildcard. `Task` is the tool's former name.
    pub fn hides_agent(&self, agent: &str) -> bool {
        let mut agents = self.deny_rules().filter_map(|rule| {
            let name = rule.strip_prefix("Agent(").or(rule.strip_prefix("Task("))?;
            name.strip_suffix(')')
        });
        agents.any(|name| name == agent) || self.hides_tool("Agent")
    }

    pub fn rules_lock(&self) -> Option<&Layer> {
        self.lock("allowManagedPermissionRulesOnly", |it| *it == true)
    }

    fn deny_rules(&self) -> impl Iterator<Item = &str> {
        let is_locked = self.rules_lock().is_some();
        let layers = self
            .layers()
            .filter(move |layer| layer.is_managed() || !is_locked);
        layers.flat_map(|layer| strings(&layer.settings["permissions"]["deny"]))
    }

    /// As the client sees it: `env` in its settings wins over the shell.
    pub fn variable(&self, name: &str) -> Option<String> {
        match self.layers.get(&["env", name]) {
            Value::Null => environment::variable(name),
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        }
    }

    pub fn has_flag(&self, name: &str) -> bool {
        let value = self.variable(name).unwrap_or_default().to_lowercase();
        ["1", "true", "yes", "on"].contains(&value.trim())
    }
}

fn lists(layer: &Layer, key: &str, name: &str) -> bool {
    strings(&layer.settings[key]).any(|listed| listed == name)
}
