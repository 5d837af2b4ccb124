//! Reads each config file once, however many projects it bears on.

use super::{Definition, Plugin, View, plugin::Registry};
use crate::{
    clients::{
        Config,
        claude::{ID, Places, places::FOLDER},
        layers::{Layer, Layers, entries_of, members, project_name},
        project_of,
    },
    model::{ConfigScope, paths},
};
use foldhash::HashMap;
use serde_json::Value;
use std::{
    cell::RefCell,
    collections::BTreeMap,
    mem,
    path::{Path, PathBuf},
    rc::Rc,
};

pub const LOCAL_SETTINGS: &str = "settings.local.json";

pub struct Files {
    pub places: Places,
    /// `.claude.json`, without its projects.
    pub state: Rc<Layer>,
    /// Its entries by project, each with its key. A Windows path may have several spellings.
    projects: BTreeMap<String, Vec<(String, Rc<Layer>)>>,
    managed: Layers,
    /// `managed-mcp.json`, which shuts out all servers but the administrator's.
    exclusive: Option<Rc<Layer>>,
    user: Rc<Layer>,
    managed_servers: Vec<Rc<Definition>>,
    user_servers: Vec<Rc<Definition>>,
    registry: RefCell<Registry>,
    loose_plugins: Vec<Rc<Plugin>>,
    folders: RefCell<HashMap<String, Rc<Folder>>>,
    /// Keeps the list of what could not be read.
    config: RefCell<Config>,
}

/// A project, or a folder above one. Most have nothing, which takes three system calls to learn.
#[derive(Default)]
struct Folder {
    /// The main checkout, if this is the top of a repository or of a worktree.
    repository: Option<String>,
    servers: Vec<Rc<Definition>>,
    local: Option<Rc<Layer>>,
    shared: Option<Rc<Layer>>,
    plugins: Vec<Rc<Plugin>>,
}

impl Files {
    pub fn unreadable_settings(&self) -> Option<String> {
        let config = self.config.borrow();
        let is_settings =
            |file: &str| file.ends_with("settings.json") || file.ends_with("settings.local.json");
        let (file, cause) = config.unread.iter().find(|(file, _)| is_settings(file))?;
        Some(format!("{file}: {cause}"))
    }

    pub fn read(places: Places, mut config: Config) -> Self {
        let mut state = config.load_json(&places.state);
        if state.is_none() {
            config.projects_unread.push(ID);
        }
        let listed = state.as_mut().and_then(|state| state.get_mut("projects"));
        let mut projects = BTreeMap::<_, Vec<_>>::new();
        for (key, entry) in listed
            .and_then(Value::as_object_mut)
            .map(mem::take)
            .unwrap_or_default()
        {
            let (file, project) = (places.state.clone(), paths::normalise(&key));
            let layer = Layer::new(file, ConfigScope::Project, &project, Some(entry));
            projects.entry(project).or_default().push((key, layer));
        }
        projects.remove("");
        let state = Layer::new(places.state.clone(), ConfigScope::User, "", state);

        let mut load = |file: PathBuf, scope| {
            let settings = config.load_json(&file);
            Layer::new(file, scope, "", settings)
        };
        let user = load(places.settings.clone(), ConfigScope::User);
        let drop_ins = entries_of(&places.managed.join("managed-settings.d"));
        let drop_ins = (drop_ins.into_iter().rev())
            .filter(|file| file.extension().is_some_and(|it| it == "json"));
        let managed = drop_ins.chain([places.managed.join("managed-settings.json")]);
        let managed = managed.map(|file| load(file, ConfigScope::Managed));
        let managed = Vec::from_iter(managed.filter(|layer| !layer.settings.is_null()));
        let exclusive = load(
            places.managed.join("managed-mcp.json"),
            ConfigScope::Managed,
        );
        let mut managed_servers = Definition::all_in(&exclusive, "mcpServers");
        for layer in &managed {
            managed_servers.extend(Definition::all_in(layer, "managedMcpServers"));
        }
        Self {
            registry: RefCell::new(Registry::read(&places.plugins, &mut config)),
            loose_plugins: Plugin::all_among_skills(&places.folder, "", &mut config),
            user_servers: Definition::all_in(&state, "mcpServers"),
            exclusive: Some(exclusive).filter(|layer| !layer.settings.is_null()),
            managed: Layers(managed),
            folders: RefCell::default(),
            config: RefCell::new(config),
            places,
            state,
            projects,
            user,
            managed_servers,
        }
    }

    pub fn into_config(self) -> Config {
        self.config.into_inner()
    }

    pub fn has_read_settings(&self) -> bool {
        let file = self.places.settings.display().to_string();
        !self.config.borrow().unread.contains_key(&file)
    }

    pub fn listed_projects(&self) -> impl Iterator<Item = &str> {
        self.projects.keys().map(String::as_str)
    }

    /// Those that the client has installed, whether or not a setting names them.
    pub fn installed_plugins(&self) -> Vec<Rc<Plugin>> {
        let ids = self.registry.borrow().ids();
        ids.iter().map(|id| self.plugin(id)).collect()
    }

    fn plugin(&self, id: &str) -> Rc<Plugin> {
        (self.registry.borrow_mut()).plugin(id, &mut self.config.borrow_mut())
    }

    /// What a session sees that starts in `project`; without one, in a folder that has no config.
    pub fn view(&self, project: Option<&str>) -> View {
        let chain = project.into_iter().flat_map(paths::ancestors);
        let chain = Vec::from_iter(chain.map(|folder| self.folder(folder)));
        let repository = chain.iter().find_map(|folder| folder.repository.as_deref());
        let root = repository.or(project).unwrap_or_default();
        let own = chain.first().cloned().unwrap_or_default();

        let mut layers = self.managed.clone();
        // The root's local settings hold below it and in its worktrees. Its shared ones do not.
        if project.is_some_and(|project| project != root) {
            layers.0.extend(self.folder(root).local.clone());
        }
        layers
            .0
            .extend(own.local.iter().chain(&own.shared).cloned());
        layers.0.push(self.user.clone());

        let mut plugins = [&own.plugins[..], &self.loose_plugins].concat();
        for (id, _) in layers
            .all(&["enabledPlugins"])
            .flat_map(|(_, ids)| members(ids))
        {
            if plugins.iter().all(|plugin| plugin.id != id) {
                plugins.push(self.plugin(id));
            }
        }
        let entries = self.projects.get(root).cloned().unwrap_or_default();
        let mut servers = self.managed_servers.clone();
        for (_, entry) in &entries {
            servers.extend(Definition::all_in(entry, "mcpServers"));
        }
        let others = (chain.iter().map(|folder| &folder.servers))
            .chain([&self.user_servers])
            .chain(plugins.iter().map(|plugin| &plugin.servers));
        servers.extend(others.flatten().cloned());
        View {
            project: project.unwrap_or_default().to_owned(),
            root: root.to_owned(),
            exclusive: self.exclusive.clone(),
            layers,
            entries,
            plugins,
            servers,
        }
    }

    fn folder(&self, name: &str) -> Rc<Folder> {
        let mut folders = self.folders.borrow_mut();
        if !folders.contains_key(name) {
            folders.insert(name.to_owned(), Rc::new(self.read_folder(name)));
        }
        folders[name].clone()
    }

    fn read_folder(&self, name: &str) -> Folder {
        let (path, mut folder) = (Path::new(name), Folder::default());
        // A path of another system would be looked up in the current directory.
        if !path.is_absolute() {
            return folder;
        }
        folder.repository = path
            .join(".git")
            .metadata()
            .ok()
            .map(|git| match git.is_dir() {
                true => project_name(path),
                false => project_of(name),
            });
        let config = &mut *self.config.borrow_mut();
        let mut load = |file: PathBuf, scope| {
            let settings = config.load_json(&file).filter(|it| !it.is_null())?;
            Some(Layer::new(file, scope, name, Some(settings)))
        };
        // A folder that cannot be entered is someone else's, and worth no warning.
        let shared_servers = Some(path.join(".mcp.json")).filter(|file| file.exists());
        if let Some(layer) = shared_servers.and_then(|file| load(file, ConfigScope::McpJson)) {
            folder.servers = Definition::all_in(&layer, "mcpServers");
        }
        let own = path.join(FOLDER);
        if own.is_dir() {
            folder.local = load(own.join(LOCAL_SETTINGS), ConfigScope::Project);
            // The home folder is often a project too.
            if own.join("settings.json") != self.places.settings {
                folder.shared = load(own.join("settings.json"), ConfigScope::Project);
                folder.plugins = Plugin::all_among_skills(&own, name, config);
            }
        }
        folder
    }
}
