//! The settings that take a server or a tool out of OpenCode's requests.

use super::{
    LABEL,
    config::{FILES, Settings, is_off, last_switch},
};
use crate::{
    clients::{
        Config, Controls, Switch, Target,
        json_file::{ALREADY_OFF, JsonFile, NAME_UNKNOWN, SHARED_FILE, members},
    },
    model::{ConfigScope, Edit, names},
};
use serde_json::json;
use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

impl Controls for Settings {
    fn switch(&self, target: &Target, project: Option<&str>) -> Result<Switch, String> {
        let own: Cow<[JsonFile]> = match project.map(|root| (root, self.projects.get(root))) {
            None => (&self.everywhere).into(),
            Some((_, Some(layers))) => layers.into(),
            Some((root, None)) => self.load_project(root, &mut Config::default()).into(),
        };
        let whose = project.map_or("OpenCode's", |_| "the project's");
        let file = |mentions: &dyn Fn(&JsonFile) -> bool| {
            file_to_edit(&own, project.map_or(&self.folder, Path::new), mentions)
        };
        let switch_by = |edit: Edit, step: String, effect: &str| Switch {
            trade_off: project.map(|_| SHARED_FILE.to_owned()),
            ..Switch::new(vec![edit.with_comments()], step, effect)
        };
        match *target {
            Target::Server(server) => {
                let name = server.name.ok_or(NAME_UNKNOWN)?;
                let switch = last_switch(&own, name);
                if switch.map_or_else(|| is_off(&self.everywhere, name), |(_, is_on)| !is_on) {
                    return Err(ALREADY_OFF.to_owned());
                }
                let step = format!("Set \"enabled\": false for {name} in {whose} opencode.json.");
                if last_switch(&self.everywhere, name)
                    .is_some_and(|(layer, _)| layer.scope == ConfigScope::Managed)
                {
                    return Ok(Switch::by_hand("An administrator switches it on.", step));
                }
                let file = file(&|layer| layer.json["mcp"][name].is_object());
                let edit = Edit::set(file, &["mcp", name, "enabled"], json!(false));
                Ok(switch_by(
                    edit,
                    step,
                    "The server is no longer started, and its tools and instructions are not sent.",
                ))
            }
            Target::McpTool(server, tool) => {
                let name = format!("{}_{tool}", server.name.unwrap_or(server.id));
                let name = names::normalise_server(&name);
                if is_denied(self.everywhere.iter().chain(&*own), &name) {
                    return Err(ALREADY_OFF.to_owned());
                }
                let step =
                    format!("Add \"{name}\": \"deny\" to permission in {whose} opencode.json.");
                if own.iter().any(|layer| layer.json["permission"].is_string()) {
                    return Ok(Switch::by_hand("One permission holds for all tools.", step));
                }
                let file = file(&|layer| layer.json["permission"].is_object());
                let edit = Edit::set(file, &["permission", &name], json!("deny"));
                Ok(switch_by(
                    edit,
                    step,
                    "The tool's definition is no longer sent.",
                ))
            }
            _ => Switch::none(LABEL),
        }
    }
}

/// The last that speaks of the setting, so that no other overrides the edit. Else the first that
/// there is, or a new one in `folder`.
fn file_to_edit(
    layers: &[JsonFile],
    folder: &Path,
    mentions: &dyn Fn(&JsonFile) -> bool,
) -> PathBuf {
    let own = || layers.iter().filter(|it| it.scope != ConfigScope::Managed);
    let layer = own().rfind(|layer| mentions(layer)).or(own().next());
    layer.map_or_else(|| folder.join(FILES[0]), |layer| layer.file.clone())
}

/// The last rule that matches decides, and `permission` comes after the older `tools`.
fn is_denied<'a>(layers: impl Iterator<Item = &'a JsonFile> + Clone, tool: &str) -> bool {
    let rules = ["tools", "permission"].into_iter().flat_map(|list| {
        let layers = layers.clone();
        layers.flat_map(move |layer| members(&layer.json[list]))
    });
    let matches = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => (tool.strip_prefix(start)).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == tool,
    };
    let rule = rules.filter(|(pattern, _)| matches(pattern)).last();
    rule.is_some_and(|(_, rule)| rule == false || rule == "deny")
}
