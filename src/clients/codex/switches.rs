//! The settings that switch a server off without deleting it.

use crate::{
    clients::{Controls, Server, Switch, Target},
    model::Edit,
};
use serde_json::json;

pub struct Settings;

impl Controls for Settings {
    fn switch(&self, target: &Target, project: Option<&str>) -> Result<Switch, String> {
        match (*target, project) {
            (
                Target::Server(Server {
                    name: Some(name),
                    definition: Some((_, file)),
                    ..
                }),
                None,
            ) => Ok(Switch::new(
                vec![Edit::set(
                    file,
                    &["mcp_servers", name, "enabled"],
                    json!(false),
                )],
                format!("In Codex's config.toml, set enabled = false for {name}."),
                "The server is no longer started or offered.",
            )),
            _ => Switch::none("Codex CLI"),
        }
    }

    fn logs_servers(&self) -> bool {
        true
    }
}
