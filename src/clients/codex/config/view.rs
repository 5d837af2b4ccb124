//! The config that holds for a session in one folder. Layers are merged key by key.

use crate::clients::layers::{Layer, Layers, Loading, Loadings, members};
use serde_json::Value;
use std::rc::Rc;

const SERVERS: &str = "mcp_servers";

pub struct Definition {
    pub name: String,
    /// The lowest that has it. A table in a layer above only changes some of its keys.
    pub layer: Rc<Layer>,
    /// The id of the plugin that brings it.
    pub plugin: Option<String>,
}

impl Definition {
    pub(super) fn all_in(layers: &Layers) -> Vec<Rc<Self>> {
        let mut all = Vec::<Rc<Self>>::new();
        for layer in layers.0.iter().rev() {
            for (name, _) in members(&layer.settings[SERVERS]) {
                if all.iter().all(|known| known.name != name) {
                    all.push(Rc::new(Self {
                        name: name.to_owned(),
                        layer: layer.clone(),
                        plugin: None,
                    }));
                }
            }
        }
        all
    }

    /// Where one of its settings stands in `config.toml`.
    pub fn keys<'a>(&'a self, setting: &'a str) -> Vec<&'a str> {
        match &self.plugin {
            Some(id) => vec!["plugins", id, SERVERS, &self.name, setting],
            None => vec![SERVERS, &self.name, setting],
        }
    }
}

pub struct View {
    /// Empty for a folder that has no config.
    pub project: String,
    /// The top of its repository, or else the project itself.
    pub root: String,
    pub layers: Layers,
    pub servers: Vec<Rc<Definition>>,
    pub(super) requirements: Rc<Layer>,
}

impl View {
    pub fn has_own_layers(&self) -> bool {
        self.layers.0.iter().any(|layer| !layer.project.is_empty())
    }

    pub fn server(&self, name: &str) -> Option<&Definition> {
        self.servers
            .iter()
            .map(|server| &**server)
            .find(|server| server.name == name)
    }

    /// Whether a server starts, and the layer that decides it.
    pub fn loading<'a>(&'a self, server: &'a Definition) -> (bool, &'a Layer) {
        let own = self.layers.winner(&server.keys("enabled"));
        let of_plugin = server.plugin.iter().flat_map(|id| {
            [&["features", "plugins"][..], &["plugins", id, "enabled"]]
                .map(|keys| self.layers.winner(keys))
        });
        match of_plugin
            .chain([own])
            .flatten()
            .find(|(_, is_on)| **is_on == false)
        {
            Some((layer, _)) => (false, layer),
            None if server.plugin.is_none() && !self.is_admitted(server) => {
                (false, &self.requirements)
            }
            None => (true, own.map_or(&*server.layer, |(layer, _)| layer)),
        }
    }

    /// An administrator's list names each server that may start, with its command or URL.
    fn is_admitted(&self, server: &Definition) -> bool {
        let Some(admitted) = self.requirements.get(&[SERVERS]) else {
            return true;
        };
        let identity = &admitted[&server.name]["identity"];
        let fits = |(key, wanted): (&str, &Value)| {
            !wanted.is_string() || self.layers.get(&server.keys(key)) == wanted
        };
        identity.is_object() && members(identity).all(fits)
    }

    pub fn loadings(&self) -> Loadings {
        let loading = |server: &Rc<Definition>| {
            let (is_on, layer) = self.loading(server);
            (server.name.clone(), Loading::new(is_on, layer))
        };
        self.servers.iter().map(loading).collect()
    }
}
