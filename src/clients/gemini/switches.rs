//! The settings that take a server or a tool out of Gemini CLI's requests.

use super::{
    LABEL,
    config::{FILE, Settings, defined, excludes},
};
use crate::{
    clients::{
        Controls, Server, Switch, Target,
        json_file::{ALREADY_OFF, JsonFile, NAME_UNKNOWN, SHARED_FILE, strings},
        project_root,
    },
    model::{ConfigScope, Edit, paths},
};
use serde_json::json;
use std::path::PathBuf;

impl Controls for Settings {
    fn switch(&self, target: &Target, project: Option<&str>) -> Result<Switch, String> {
        let name = |server: Server<'_>| server.name.map(str::to_owned).ok_or(NAME_UNKNOWN);
        match (*target, project) {
            (Target::Server(server), _) => self.exclude_server(&name(server)?, project),
            (Target::McpTool(server, tool), None) => self.exclude_tool(&name(server)?, tool),
            _ => Switch::none(LABEL),
        }
    }
}

impl Settings {
    fn exclude_server(&self, server: &str, project: Option<&str>) -> Result<Switch, String> {
        let files = match project {
            Some(root) => self.files_below(root, server)?,
            None => vec![self.folder.join(FILE)],
        };
        let is_off = self.everywhere.iter().any(|layer| excludes(layer, server));
        if is_off || self.is_switched_off(server) || files.is_empty() {
            return Err(ALREADY_OFF.to_owned());
        }
        let edit = |file| Edit::append(file, &["mcp", "excluded"], json!(server)).with_comments();
        let whose = project.map_or("Gemini CLI's ", |_| "the project's .gemini/");
        Ok(Switch {
            trade_off: project.map(|_| SHARED_FILE.to_owned()),
            ..Switch::new(
                files.into_iter().map(edit).collect(),
                format!("Add {server} to mcp.excluded in {whose}{FILE}."),
                "The server is no longer started, and its tools and instructions are not sent.",
            )
        })
    }

    /// The client reads only the settings of the folder that it starts in, so each such folder of
    /// the project needs the switch.
    fn files_below(&self, root: &str, server: &str) -> Result<Vec<PathBuf>, String> {
        let own = self.project_file(root);
        let own = own.ok_or("This folder's settings are those for every project.")?;
        let lacks_switch = |layer: &Option<JsonFile>| !layer.iter().any(|it| excludes(it, server));
        let known = self.projects.iter().filter(|(folder, layer)| {
            paths::is_within(folder, root) && project_root(folder) == root && lacks_switch(layer)
        });
        let mut files = Vec::from_iter(known.filter_map(|(folder, _)| self.project_file(folder)));
        files.extend(Some(own).filter(|_| !self.projects.contains_key(root)));
        Ok(files)
    }

    /// A project's definition replaces the user's whole, so each needs the switch. An entry in the
    /// user's file adjusts an extension's server.
    fn exclude_tool(&self, server: &str, tool: &str) -> Result<Switch, String> {
        let defines = |layer: &&JsonFile| defined(layer).any(|name| name == server);
        let offers = |layer: &JsonFile| {
            let list = |name: &str| &layer.json["mcpServers"][server][name];
            let is_listed = |entry: &str| entry.split('(').next() == Some(tool);
            !strings(list("excludeTools")).any(|name| name == tool)
                && (!list("includeTools").is_array()
                    || strings(list("includeTools")).any(is_listed))
        };
        let step = format!("Add {tool} to excludeTools of {server} in Gemini CLI's {FILE}.");
        let layers = || {
            self.everywhere
                .iter()
                .chain(self.projects.values().flatten())
        };
        let offering = Vec::from_iter(layers().filter(defines).filter(|layer| offers(layer)));
        if offering.iter().any(|it| it.scope == ConfigScope::Managed) {
            return Ok(Switch::by_hand("An administrator defines it.", step));
        }
        let mut files = Vec::from_iter(offering.iter().map(|layer| layer.file.clone()));
        let mut manifests = self.extensions.iter().map(|it| &it.manifest);
        if manifests.find(defines).is_some_and(offers)
            && (self.everywhere.iter()).all(|layer| offers(layer) && !defines(&layer))
        {
            files.push(self.folder.join(FILE));
        }
        if files.is_empty() {
            return Err("No definition of its server offers it.".to_owned());
        }
        let keys = ["mcpServers", server, "excludeTools"];
        let edit = |file| Edit::append(file, &keys, json!(tool)).with_comments();
        Ok(Switch::new(
            files.into_iter().map(edit).collect(),
            step,
            "The tool's definition is no longer sent.",
        ))
    }
}
