//! The settings that take a server or a tool out of Copilot CLI's requests.

use super::{
    LABEL,
    config::{DISABLED, Files, LOCAL_SETTINGS, SETTINGS, Settings, servers, wrapper},
};
use crate::{
    clients::{
        Config, Controls, Server, Switch, Target,
        json_file::{ALREADY_OFF, JsonFile, NAME_UNKNOWN, SHARED_FILE, strings},
    },
    model::{ConfigScope, Edit},
};
use serde_json::{Value, json};
use std::path::Path;

const EXCLUDED: &str = "excludeTools";

impl Controls for Settings {
    fn switch(&self, target: &Target, project: Option<&str>) -> Result<Switch, String> {
        let name = |server: Server<'_>| server.name.map(str::to_owned).ok_or(NAME_UNKNOWN);
        match (*target, project) {
            (Target::Server(server), _) => self.disable_server(&name(server)?, project),
            (Target::McpTool(server, tool), None) => self.exclude_tool(&name(server)?, tool),
            _ => Switch::none(LABEL),
        }
    }
}

impl Settings {
    fn disable_server(&self, server: &str, project: Option<&str>) -> Result<Switch, String> {
        let is_off_in = |root| match self.projects.get(root) {
            Some(files) => files.disables(server),
            None => Files::of(root, &mut Config::default()).disables(server),
        };
        if self.everywhere.disables(server) || project.is_some_and(is_off_in) {
            return Err(ALREADY_OFF.to_owned());
        }
        let (file, step, effect) = match project {
            Some(root) => (
                Path::new(root).join(LOCAL_SETTINGS),
                format!("Add {server} to {DISABLED} in the project's {LOCAL_SETTINGS}."),
                "The server is no longer started there, once you trust the folder.",
            ),
            None => (
                self.home.join(SETTINGS),
                format!("Add {server} to {DISABLED} in Copilot CLI's {SETTINGS}."),
                "The server is no longer started, and its tools are not sent.",
            ),
        };
        let edit = Edit {
            allows_comments: project.is_none(),
            ..Edit::append(file, &[DISABLED], json!(server))
        };
        Ok(Switch::new(vec![edit], step, effect))
    }

    fn exclude_tool(&self, server: &str, tool: &str) -> Result<Switch, String> {
        let offers = |entry: &Value| {
            !strings(&entry[EXCLUDED]).any(|name| name == tool)
                && (!entry["tools"].is_array()
                    || strings(&entry["tools"]).any(|name| name == tool || name == "*"))
        };
        let all = self.projects.values().chain([&self.everywhere]);
        let mut offering: Vec<&JsonFile> = (all.flat_map(|files| &files.definitions))
            .filter(|layer| servers(layer).any(|(name, entry)| name == server && offers(entry)))
            .collect();
        offering.sort_by_key(|layer| &layer.file);
        offering.dedup_by_key(|layer| &layer.file);
        let step = format!("Add {tool} to {EXCLUDED} where {server} is defined.");
        if offering.is_empty() {
            return Err("No definition of its server offers it.".to_owned());
        }
        if offering.iter().any(|it| it.scope == ConfigScope::Plugin) {
            let reason = "A plugin defines it, and its next update would undo the edit.";
            return Ok(Switch::by_hand(reason, step));
        }
        let edit = |layer: &JsonFile| {
            let keys = Vec::from_iter(wrapper(layer).into_iter().chain([server, EXCLUDED]));
            Edit {
                allows_comments: layer.scope == ConfigScope::User,
                ..Edit::append(&layer.file, &keys, json!(tool))
            }
        };
        let is_shared = offering.iter().any(|it| it.scope == ConfigScope::McpJson);
        let edits = offering.into_iter().map(edit).collect();
        Ok(Switch {
            trade_off: is_shared.then(|| SHARED_FILE.to_owned()),
            ..Switch::new(edits, step, "The tool's definition is no longer sent.")
        })
    }
}
