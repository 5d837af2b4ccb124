//! What hooks call, from `hooks.json` and from `[hooks]` in any layer of config.

use super::config::{FOLDER, Files, View};
use crate::{
    clients::{Config, Reference, mentions::Mentions},
    environment::Environment,
};
use serde_json::Value;
use std::{collections::BTreeSet, path::Path};

pub fn references(
    env: &Environment,
    files: &Files,
    views: &[View],
    projects: &[String],
) -> Vec<Reference> {
    let mut mentions = Mentions {
        folders: vec![("~", env.home.clone()), ("$HOME", env.home.clone())],
        ..Mentions::default()
    };
    let mut add = |project: &str, hooks: &Value| {
        mentions.project = Some(project.to_owned()).filter(|project| !project.is_empty());
        mentions.add_hooks(hooks);
    };
    let mut seen = BTreeSet::new();
    let layers = views.iter().flat_map(|view| &view.layers.0);
    for layer in layers.filter(|layer| seen.insert(&layer.file)) {
        add(&layer.project, &layer.settings["hooks"]);
    }
    let folders = projects
        .iter()
        .map(|project| (&**project, Path::new(project).join(FOLDER)));
    for (project, folder) in folders.chain([("", files.home.clone())]) {
        let hooks = Config::default().load_json(&folder.join("hooks.json"));
        add(project, &hooks.unwrap_or_default());
    }
    mentions.found
}
