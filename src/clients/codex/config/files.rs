//! Reads each config file once, however many projects it bears on.

use super::{Definition, View, plugin};
use crate::{
    clients::{
        Config,
        codex::ID,
        layers::{Layer, Layers, entries_of, members},
    },
    environment::Environment,
    model::{ConfigScope, paths},
    text,
};
use foldhash::HashMap;
use std::{
    cell::RefCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
};

pub const FOLDER: &str = ".codex";
pub const FILE: &str = "config.toml";
const SYSTEM: [&str; 3] = ["/etc/codex", "/etc/codex", r"C:\ProgramData\OpenAI\Codex"];

pub struct Files {
    pub home: PathBuf,
    pub user: Rc<Layer>,
    /// The administrator's defaults, which all other layers win over.
    system: Rc<Layer>,
    /// The administrator's settings, which win over all other layers.
    managed: Rc<Layer>,
    requirements: Rc<Layer>,
    profiles: Vec<Rc<Layer>>,
    /// By folder: whether the user trusts it.
    trust: BTreeMap<String, bool>,
    /// By folder: whether it is the top of a repository.
    tops: RefCell<HashMap<String, bool>>,
    /// By folder.
    layers: RefCell<HashMap<String, Rc<Layer>>>,
    /// Each plugin's servers, by its id.
    plugins: RefCell<HashMap<String, Vec<Rc<Definition>>>>,
    /// Keeps the list of what could not be read.
    config: RefCell<Config>,
}

impl Files {
    pub fn read(env: &Environment, home: PathBuf, mut config: Config) -> Self {
        let (system, user_file) = (env.system_folder(SYSTEM), home.join(FILE));
        let mut read = |file, scope| load(file, scope, "", &mut config);
        let user = read(user_file.clone(), ConfigScope::User);
        let is_profile = |file: &PathBuf| file.to_string_lossy().ends_with(".config.toml");
        let profiles = entries_of(&home).into_iter().filter(is_profile);
        let managed = if cfg!(windows) { &home } else { &system }.join("managed_config.toml");
        let trust = members(&user.settings["projects"])
            .filter(|(project, _)| !project.is_empty())
            .map(|(project, entry)| (paths::normalise(project), entry["trust_level"] == "trusted"));
        let files = Self {
            profiles: profiles
                .map(|file| read(file, ConfigScope::Profile))
                .collect(),
            managed: read(managed, ConfigScope::Managed),
            requirements: read(system.join("requirements.toml"), ConfigScope::Managed),
            system: read(system.join(FILE), ConfigScope::Managed),
            trust: trust.collect(),
            tops: RefCell::default(),
            layers: RefCell::default(),
            plugins: RefCell::default(),
            config: RefCell::default(),
            home,
            user,
        };
        if config.unread.contains_key(&user_file.display().to_string()) {
            config.projects_unread.push(ID);
            config.plugins_unread.push(ID);
        }
        files.config.replace(config);
        files
    }

    pub fn into_config(self) -> Config {
        self.config.into_inner()
    }

    pub fn listed_projects(&self) -> impl Iterator<Item = &str> {
        self.trust.keys().map(String::as_str)
    }

    /// Whether the user trusts a folder, if they have said so of it or of its repository.
    pub fn trust(&self, folder: &str, root: &str) -> Option<bool> {
        self.trust.get(folder).or(self.trust.get(root)).copied()
    }

    /// What a session sees that starts in `project`; without one, in a folder that has no config.
    pub fn view(&self, project: Option<&str>) -> View {
        let folders = || project.into_iter().flat_map(paths::ancestors);
        let root = folders()
            .find(|folder| self.is_top(folder))
            .or(project)
            .unwrap_or_default();
        let trusted = folders().filter(|folder| {
            paths::is_within(folder, root) && self.trust(folder, root) == Some(true)
        });
        View {
            project: project.unwrap_or_default().to_owned(),
            root: root.to_owned(),
            ..self.view_with(trusted.filter_map(|folder| self.layer(folder)))
        }
    }

    /// What a session sees under each profile, in a folder that has no config.
    pub fn profile_views(&self) -> Vec<View> {
        Vec::from_iter(
            self.profiles
                .iter()
                .map(|profile| self.view_with([profile.clone()])),
        )
    }

    fn view_with(&self, own: impl IntoIterator<Item = Rc<Layer>>) -> View {
        let layers = [self.managed.clone()].into_iter().chain(own);
        let layers = Layers(
            layers
                .chain([self.user.clone(), self.system.clone()])
                .collect(),
        );
        let mut servers = Definition::all_in(&layers);
        let ids = layers
            .all(&["plugins"])
            .flat_map(|(_, plugins)| members(plugins));
        for (id, _) in ids {
            let mut plugins = self.plugins.borrow_mut();
            let read = || plugin::servers(&self.home, id, &mut self.config.borrow_mut());
            for server in plugins.entry(id.to_owned()).or_insert_with(read) {
                // A configured server shuts out a plugin's of its name, even while it is off.
                if servers.iter().all(|known| known.name != server.name) {
                    servers.push(server.clone());
                }
            }
        }
        View {
            project: String::new(),
            root: String::new(),
            requirements: self.requirements.clone(),
            layers,
            servers,
        }
    }

    fn is_top(&self, folder: &str) -> bool {
        let look = || Path::new(folder).is_absolute() && Path::new(folder).join(".git").exists();
        *self
            .tops
            .borrow_mut()
            .entry(folder.to_owned())
            .or_insert_with(look)
    }

    fn layer(&self, folder: &str) -> Option<Rc<Layer>> {
        let file = Path::new(folder).join(FOLDER).join(FILE);
        // The home folder is often a project too.
        if !file.is_absolute() || file == self.user.file {
            return None;
        }
        let read = || {
            load(
                file,
                ConfigScope::Project,
                folder,
                &mut self.config.borrow_mut(),
            )
        };
        let layer = self
            .layers
            .borrow_mut()
            .entry(folder.to_owned())
            .or_insert_with(read)
            .clone();
        Some(layer).filter(|layer| !layer.settings.is_null())
    }
}

fn load(file: PathBuf, scope: ConfigScope, project: &str, config: &mut Config) -> Rc<Layer> {
    // Only the position is told: the parser's own message may quote the file.
    let settings = config.load(&file, |text| {
        toml::from_str(text).map_err(|error| {
            format!(
                "not valid TOML at line {}",
                text::toml_error_line(text, &error)
            )
        })
    });
    Layer::new(file, scope, project, settings)
}
