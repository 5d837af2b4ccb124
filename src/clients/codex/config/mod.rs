//! Codex's config as the client reads it, and the server names in it.

mod files;
mod plugin;
mod view;

pub use files::{FILE, FOLDER, Files};
pub use view::{Definition, View};

use super::ID;
use crate::{
    clients::{
        Config,
        layers::{InProject, record_loadings},
    },
    environment::Environment,
    model::{ConfigEntry, ConfigState},
};
use std::{collections::BTreeSet, mem, path::PathBuf};

/// `projects` are those that the client has run in.
pub fn read(env: &Environment, home: PathBuf, projects: &[&str], config: &mut Config) {
    let files = Files::read(env, home, mem::take(config));
    let listed = Vec::from_iter(files.listed_projects().map(str::to_owned));
    let known = BTreeSet::from_iter(listed.iter().map(String::as_str).chain(projects.to_vec()));
    let (general, profiles) = (files.view(None), files.profile_views());
    let views = known.into_iter().map(|project| files.view(Some(project)));
    let views = Vec::from_iter(views.filter(View::has_own_layers));
    *config = files.into_config();
    config.listed_projects.extend(listed);

    let everywhere = general.loadings();
    for view in views.iter().chain(&profiles).chain([&general]) {
        for server in &view.servers {
            let mut entry = server.layer.defining(ID, &server.name);
            if entry.project.is_empty() && !everywhere.contains_key(&server.name) {
                entry.project.clone_from(&view.project);
            }
            config.entries.push(entry);
        }
    }
    // A profile can be used in any project.
    for view in &profiles {
        for server in &view.servers {
            let (is_on, layer) = view.loading(server);
            if is_on && everywhere.get(&server.name).is_some_and(|it| !it.is_on) {
                config.entries.push(ConfigEntry {
                    state: ConfigState::Reenabled,
                    ..layer.defining(ID, &server.name)
                });
            }
        }
    }
    let projects = Vec::from_iter(views.iter().map(|view| InProject {
        project: &view.project,
        root: &view.root,
        loadings: view.loadings(),
    }));
    record_loadings(&ID, &everywhere, &projects, config);
}
