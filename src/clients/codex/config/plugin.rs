//! The servers of a plugin, in `<home>/plugins/cache/<marketplace>/<plugin>/<version>`.

use super::Definition;
use crate::{
    clients::{
        Config,
        layers::{Layer, entries_of, members},
    },
    model::ConfigScope,
};
use serde_json::Value;
use std::{path::Path, rc::Rc};

const MANIFESTS: [&str; 2] = [".codex-plugin/plugin.json", ".claude-plugin/plugin.json"];

pub fn servers(home: &Path, id: &str, config: &mut Config) -> Vec<Rc<Definition>> {
    let Some(layer) = declarations(home, id, config) else {
        return Vec::new();
    };
    let servers = members(layer.get(&["mcpServers"]).unwrap_or(&layer.settings));
    let define = |(name, _): (&str, &Value)| Definition {
        name: name.to_owned(),
        layer: layer.clone(),
        plugin: Some(id.to_owned()),
    };
    servers
        .filter(|(_, entry)| entry.is_object())
        .map(define)
        .map(Rc::new)
        .collect()
}

/// What the manifest gives replaces `.mcp.json`.
fn declarations(home: &Path, id: &str, config: &mut Config) -> Option<Rc<Layer>> {
    let (name, marketplace) = id.rsplit_once('@')?;
    let versions = entries_of(&home.join("plugins/cache").join(marketplace).join(name));
    let root = versions.into_iter().max_by_key(|folder| version(folder))?;
    let (file, manifest) = MANIFESTS.iter().find_map(|name| {
        let file = root.join(name);
        let manifest = config.load_json(&file).filter(Value::is_object)?;
        Some((file, manifest))
    })?;
    let (file, servers) = match &manifest["mcpServers"] {
        inline @ Value::Object(_) => (file, Some(inline.clone())),
        path => {
            let file = root.join(
                path.as_str()
                    .unwrap_or(".mcp.json")
                    .trim_start_matches("./"),
            );
            let servers = config.load_json(&file);
            (file, servers)
        }
    };
    Some(Layer::new(file, ConfigScope::Plugin, "", servers))
}

/// `local` is that of a plugin without a version, and wins.
fn version(folder: &Path) -> (bool, Vec<u64>) {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let numbers = name
        .split(['.', '-', '+'])
        .map_while(|part| part.parse().ok());
    (name == "local", numbers.collect())
}
