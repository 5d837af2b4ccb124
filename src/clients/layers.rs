//! Settings that several files give, one above the other, and what they come to for each server.

use super::Config;
use crate::model::{ClientId, ConfigEntry, ConfigScope, ConfigState, paths};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    rc::Rc,
};

pub const ALREADY_OFF: &str = "It is already off.";
pub const ALREADY_SET: &str = "It is already set.";

/// One file's settings. They are null if there is no such file.
pub struct Layer {
    pub file: PathBuf,
    pub scope: ConfigScope,
    /// The folder that the file belongs to. Empty if it is for all projects.
    pub project: String,
    pub settings: Value,
}

impl Layer {
    pub fn new(
        file: PathBuf,
        scope: ConfigScope,
        project: &str,
        settings: Option<Value>,
    ) -> Rc<Self> {
        Rc::new(Self {
            file,
            scope,
            project: project.to_owned(),
            settings: settings.unwrap_or_default(),
        })
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter()
            .try_fold(&self.settings, |within, key| within.get(key))
            .filter(|value| !value.is_null())
    }

    pub fn is_managed(&self) -> bool {
        self.scope == ConfigScope::Managed
    }

    /// For a change that this layer, an administrator's, would win over.
    pub fn refusal(&self) -> String {
        format!(
            "Your administrator decides this, in {}.",
            self.file.display()
        )
    }

    /// The row that says that this file defines a server.
    pub fn defining(&self, client: ClientId, server: &str) -> ConfigEntry {
        ConfigEntry {
            client,
            file: self.file.display().to_string(),
            project: self.project.clone(),
            scope: self.scope,
            server: server.to_owned(),
            state: ConfigState::Defined,
        }
    }
}

/// The one that wins comes first.
#[derive(Clone, Default)]
pub struct Layers(pub Vec<Rc<Layer>>);

impl Layers {
    /// Each layer that has a setting, with its value there.
    pub fn all<'a>(&'a self, keys: &[&str]) -> impl Iterator<Item = (&'a Layer, &'a Value)> {
        (self.0.iter()).filter_map(move |layer| Some((&**layer, layer.get(keys)?)))
    }

    pub fn winner<'a>(&'a self, keys: &[&str]) -> Option<(&'a Layer, &'a Value)> {
        self.all(keys).next()
    }

    /// Null if no layer has it.
    pub fn get(&self, keys: &[&str]) -> &Value {
        self.winner(keys).map_or(&Value::Null, |(_, value)| value)
    }
}

pub fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = object.as_object().into_iter().flatten();
    members.map(|(name, value)| (name.as_str(), value))
}

/// Those of an array, or else the value itself unless it is null.
pub fn elements(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(elements) => elements,
        one => std::slice::from_ref(one),
    }
}

pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    elements(value).iter().filter_map(Value::as_str)
}

/// Whether a server loads in one project, or in a folder that has no config of its own.
pub struct Loading {
    pub is_on: bool,
    /// The file that decides it.
    pub file: PathBuf,
    pub is_managed: bool,
}

impl Loading {
    pub fn new(is_on: bool, deciding: &Layer) -> Self {
        Self {
            is_on,
            file: deciding.file.clone(),
            is_managed: deciding.is_managed(),
        }
    }
}

/// By server.
pub type Loadings = BTreeMap<String, Loading>;

/// One project, the top of its repository, and what loads in it.
pub struct InProject<'a> {
    pub project: &'a str,
    pub root: &'a str,
    pub loadings: Loadings,
}

/// Adds the servers that are off everywhere, and each project's departures from that.
pub fn record_loadings(
    client: &ClientId,
    everywhere: &Loadings,
    projects: &[InProject],
    config: &mut Config,
) {
    let mut add = |project: &str, server: &str, loading: &Loading| {
        config.entries.push(ConfigEntry {
            client: client.clone(),
            file: loading.file.display().to_string(),
            project: project.to_owned(),
            scope: match project {
                "" if loading.is_managed => ConfigScope::Managed,
                "" => ConfigScope::User,
                _ => ConfigScope::Project,
            },
            server: server.to_owned(),
            state: match loading.is_on {
                true => ConfigState::Reenabled,
                false => ConfigState::Disabled,
            },
        })
    };
    let mut off = BTreeSet::new();
    for (server, loading) in everywhere.iter().filter(|(_, loading)| !loading.is_on) {
        add("", server, loading);
        off.insert(("", server));
    }
    let (roots, below): (Vec<_>, Vec<_>) = projects.iter().partition(|one| one.project == one.root);
    for one in roots.into_iter().chain(below) {
        for (server, loading) in &one.loadings {
            let is_off_above = off.contains(&("", server)) || off.contains(&(one.root, server));
            if loading.is_on == is_off_above {
                add(one.project, server, loading);
            }
            if !loading.is_on && one.project == one.root {
                off.insert((one.root, server));
            }
        }
    }
}

/// A path in the spelling that projects have.
pub fn project_name(folder: &Path) -> String {
    paths::normalise(&folder.to_string_lossy())
}

/// What is in a folder, in order. Nothing if it cannot be listed.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort();
    paths
}
