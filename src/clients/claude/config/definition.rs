//! One server, as one file defines it.

use crate::{
    clients::layers::{Layer, members},
    model::ConfigScope,
};
use serde_json::Value;
use std::rc::Rc;

pub struct Definition {
    /// A plugin's is `plugin:<plugin>:<server>`.
    pub name: String,
    pub entry: Value,
    pub layer: Rc<Layer>,
    /// The id of the plugin that brings it.
    pub plugin: Option<String>,
}

impl Definition {
    pub fn all_in(layer: &Rc<Layer>, key: &str) -> Vec<Rc<Self>> {
        let define = |(name, entry): (&str, &Value)| Self {
            name: name.to_owned(),
            entry: entry.clone(),
            layer: layer.clone(),
            plugin: None,
        };
        members(&layer.settings[key])
            .map(define)
            .map(Rc::new)
            .collect()
    }

    /// Whether it comes with a checkout, so that the user is asked before it loads.
    pub fn needs_approval(&self) -> bool {
        self.layer.scope != ConfigScope::Project && !self.layer.project.is_empty()
    }
}
