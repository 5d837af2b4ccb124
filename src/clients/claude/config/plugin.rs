//! Plugins: where each one's files are, and what it brings.

use super::Definition;
use crate::{
    clients::{
        Config,
        claude::ID,
        layers::{Layer, elements, entries_of, members},
    },
    model::ConfigScope,
};
use foldhash::HashMap;
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

const MANIFEST: &str = ".claude-plugin/plugin.json";

pub struct Plugin {
    /// `name@marketplace`, as `enabledPlugins` has it.
    pub id: String,
    /// What its parts' names start with. The manifest's may differ from that in `id`.
    pub name: String,
    /// `None` if it is not installed.
    pub root: Option<PathBuf>,
    /// Its manifest, and its entry in the marketplace, which may declare parts too.
    manifests: [Value; 2],
    /// Whether it loads though no setting names it.
    pub is_on_by_default: bool,
    pub servers: Vec<Rc<Definition>>,
}

impl Plugin {
    /// The folders in `parent/skills` that have a manifest. `project` is empty for the user's.
    pub fn all_among_skills(parent: &Path, project: &str, config: &mut Config) -> Vec<Rc<Self>> {
        let roots = entries_of(&parent.join("skills")).into_iter();
        let read = |root: PathBuf| {
            let manifest = config.load_json(&root.join(MANIFEST))?;
            let id = format!("{}@skills-dir", manifest["name"].as_str()?);
            let is_on_by_default = manifest["defaultEnabled"] != false;
            let plugin = Self::read(&id, Some(root), [manifest, Value::Null], project, config);
            Some(Rc::new(Self {
                is_on_by_default,
                ..plugin
            }))
        };
        roots.filter_map(read).collect()
    }

    fn read(
        id: &str,
        root: Option<PathBuf>,
        manifests: [Value; 2],
        project: &str,
        config: &mut Config,
    ) -> Self {
        let name = manifests[0]["name"].as_str().or(id.split('@').next());
        let mut plugin = Self {
            id: id.to_owned(),
            name: name.unwrap_or(id).to_owned(),
            root,
            manifests,
            is_on_by_default: false,
            servers: Vec::new(),
        };
        // Of two with one name, the later one wins.
        for (file, declared) in plugin
            .documents("mcpServers", ".mcp.json", config)
            .into_iter()
            .rev()
        {
            let layer = Layer::new(file, ConfigScope::Plugin, project, Some(declared));
            let servers = layer.get(&["mcpServers"]).unwrap_or(&layer.settings);
            for (server, entry) in members(servers).filter(|(_, entry)| entry.is_object()) {
                plugin.servers.push(Rc::new(Definition {
                    name: format!("plugin:{}:{server}", plugin.name),
                    entry: entry.clone(),
                    layer: layer.clone(),
                    plugin: Some(id.to_owned()),
                }));
            }
        }
        plugin
    }

    /// What the manifests have under a key, or under `experimental`.
    pub fn declared<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Value> {
        let places = (self.manifests.iter()).flat_map(|one| [one, &one["experimental"]]);
        places.flat_map(move |place| elements(&place[key]))
    }

    /// Where the parts of one kind may be: their usual place, and those that the manifests give.
    pub fn paths(&self, key: &str, usual: &str) -> Vec<PathBuf> {
        let named = [usual]
            .into_iter()
            .chain(self.declared(key).filter_map(Value::as_str));
        let full = |path: &str| Some(self.root.as_ref()?.join(path.trim_start_matches("./")));
        let mut paths = Vec::from_iter(named.filter_map(full));
        paths.dedup();
        paths
    }

    /// The JSON for one kind of part, from its files and from the manifests themselves.
    pub fn documents(&self, key: &str, usual: &str, config: &mut Config) -> Vec<(PathBuf, Value)> {
        // A packed server, `.mcpb`, is an archive.
        let is_json = |file: &PathBuf| file.extension().is_some_and(|it| it == "json");
        let files = self.paths(key, usual).into_iter().filter(is_json);
        let read = files.filter_map(|file| Some((file.clone(), config.load_json(&file)?)));
        let inline = self.declared(key).filter(|one| one.is_object());
        let inline =
            inline.filter_map(|one| Some((self.root.as_ref()?.join(MANIFEST), one.clone())));
        read.chain(inline)
            .filter(|(_, json)| !json.is_null())
            .collect()
    }

    /// What it has that works without being called, in words.
    pub fn passive_parts(&self) -> Vec<&'static str> {
        const PARTS: [(&str, &str, &str); 9] = [
            ("hooks", "hooks/hooks.json", "hooks"),
            ("lspServers", ".lsp.json", "language servers"),
            ("monitors", "monitors/monitors.json", "monitors"),
            ("channels", "", "channels"),
            ("outputStyles", "output-styles", "output styles"),
            ("themes", "themes", "themes"),
            ("workflows", "workflows", "workflows"),
            ("bin", "bin", "programs"),
            ("settings", "settings.json", "settings"),
        ];
        let has = |key, usual: &str| {
            let usual = self
                .root
                .as_ref()
                .filter(|_| !usual.is_empty())
                .map(|root| root.join(usual));
            self.declared(key).any(has_content) || usual.is_some_and(|path| is_filled(&path))
        };
        let found = PARTS.into_iter().filter(|(key, usual, _)| has(key, usual));
        found.map(|(.., words)| words).collect()
    }
}

/// A file that cannot be read may hold anything.
fn is_filled(path: &Path) -> bool {
    match path.is_dir() {
        true => !entries_of(path).is_empty(),
        false => Config::default()
            .load_json(path)
            .is_none_or(|json| has_content(&json)),
    }
}

fn has_content(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(elements) => elements.iter().any(has_content),
        Value::Object(_) => members(value).any(|(key, it)| key != "description" && has_content(it)),
        _ => true,
    }
}

/// The plugins that come from marketplaces, each read when a setting first names it.
pub struct Registry {
    installed: Value,
    marketplaces: Value,
    /// By marketplace: the entries of its plugins.
    listings: HashMap<String, Value>,
    plugins: HashMap<String, Rc<Plugin>>,
}

impl Registry {
    pub fn read(folder: &Path, config: &mut Config) -> Self {
        let mut load = |name| {
            let json = config.load_json(&folder.join(name));
            config.plugins_unread.extend(json.is_none().then_some(ID));
            json.unwrap_or_default()
        };
        Self {
            installed: load("installed_plugins.json"),
            marketplaces: load("known_marketplaces.json"),
            listings: HashMap::default(),
            plugins: HashMap::default(),
        }
    }

    pub fn ids(&self) -> Vec<String> {
        Vec::from_iter(members(&self.installed["plugins"]).map(|(id, _)| id.to_owned()))
    }

    pub fn plugin(&mut self, id: &str, config: &mut Config) -> Rc<Plugin> {
        if let Some(known) = self.plugins.get(id) {
            return known.clone();
        }
        let (name, market) = id.rsplit_once('@').unwrap_or((id, ""));
        let marketplace = &self.marketplaces[market];
        let location = marketplace["installLocation"].as_str().map(Path::new);
        let listing = self.listings.entry(market.to_owned()).or_insert_with(|| {
            let file = location.map(|folder| folder.join(".claude-plugin/marketplace.json"));
            file.and_then(|file| config.load_json(&file))
                .unwrap_or_default()
        });
        let entry = elements(&listing["plugins"])
            .iter()
            .find(|entry| entry["name"] == name);
        let entry = entry.cloned().unwrap_or_default();
        // From a marketplace that is a local folder, the client loads the original and not its copy.
        let original = (location.zip(entry["source"].as_str()))
            .filter(|_| marketplace["source"]["source"] == "directory")
            .map(|(folder, source)| folder.join(source.trim_start_matches("./")));
        let installs = elements(&self.installed["plugins"][id]).iter();
        let install = installs.min_by_key(|install| install["scope"] != "user");
        let root = original.or_else(|| Some(install?["installPath"].as_str()?.into()));
        let manifest = root
            .as_ref()
            .and_then(|root| config.load_json(&root.join(MANIFEST)));
        let manifests = [manifest.unwrap_or_default(), entry];
        let plugin = Rc::new(Plugin::read(id, root, manifests, "", config));
        self.plugins.insert(id.to_owned(), plugin.clone());
        plugin
    }
}
