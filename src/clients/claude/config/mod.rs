//! Claude Code's config as the client reads it, and the server names in it.

mod definition;
mod files;
mod plugin;
mod policy;
mod view;

pub use definition::Definition;
pub use files::{Files, LOCAL_SETTINGS};
pub use plugin::Plugin;
pub use view::View;

use super::{ID, Places};
use crate::{
    clients::{
        Config,
        layers::{InProject, Loading, record_loadings},
    },
    model::ConfigScope,
};
use std::{collections::BTreeSet, mem};

const DEFAULT_RETENTION_DAYS: i64 = 30;

/// `projects` are those that the client has run in.
pub fn read(places: Places, projects: &[&str], config: &mut Config) {
    let files = Files::read(places, mem::take(config));
    let listed = Vec::from_iter(files.listed_projects().map(str::to_owned));
    let known = BTreeSet::from_iter(listed.iter().map(String::as_str).chain(projects.to_vec()));
    let general = files.view(None);
    let views = Vec::from_iter(known.into_iter().map(|project| files.view(Some(project))));
    // Someone who uses only other clients has nothing that expires.
    let expires = files.places.folder.is_dir() && files.has_read_settings();
    *config = files.into_config();
    config.listed_projects.extend(listed);

    // Any session deletes the transcripts of all, so the shortest period holds.
    let days = views.iter().chain([&general]).map(|view| {
        let days = view.layers.get(&["cleanupPeriodDays"]).as_i64();
        days.unwrap_or(DEFAULT_RETENTION_DAYS).max(1)
    });
    let shortest = days.min().filter(|_| expires);
    config
        .retention_days
        .extend(shortest.map(|days| (days, ID)));

    let views = Vec::from_iter(views.iter().filter(|view| view.has_own_servers(&general)));
    record(&general, &views, config);
}

fn record(general: &View, views: &[&View], config: &mut Config) {
    let mut everywhere = general.loadings();
    let is_general = |server: &Definition| {
        let mut all = general.servers.iter();
        all.any(|one| one.name == server.name && one.layer.file == server.layer.file)
    };
    for view in views.iter().chain([&general]) {
        for server in &view.servers {
            let mut entry = server.layer.defining(ID, &server.name);
            if entry.scope == ConfigScope::Plugin && !is_general(server) {
                entry.project.clone_from(&view.project);
            }
            if entry.project.is_empty() != view.project.is_empty() {
                continue;
            }
            config.entries.push(entry);
            // A rule for all projects may be about a server that only some define.
            if let Some(rule) = view.blocker(server).filter(|rule| rule.project.is_empty()) {
                let off = || Loading::new(false, rule);
                everywhere.entry(server.name.clone()).or_insert_with(off);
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
