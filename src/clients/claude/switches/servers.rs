//! Switches for servers, and for whole plugins.

use super::{Scope, local_settings};
use crate::{
    clients::{
        Server, Switch,
        claude::{
            CONNECTOR_PREFIX,
            config::{Definition, Plugin, View},
        },
        layers::ALREADY_OFF,
    },
    model::{ConfigScope, Edit},
};
use serde_json::json;

pub fn off(scope: &Scope, server: Server) -> Result<Switch, String> {
    if server.id == "ide" {
        return Err("It is the editor's link to Claude Code.".to_owned());
    }
    let Some(name) = server.name else {
        return Ok(Switch::by_hand(
            "Its configured name is unknown, and cannot be guessed from its tools' names.",
            in_menu(scope, server.id),
        ));
    };
    let live = Vec::from_iter(
        scope
            .views
            .iter()
            .filter_map(|view| Some((view, view.live(name).next()?))),
    );
    let is_defined = scope
        .views
        .iter()
        .any(|view| view.definitions(name).next().is_some());
    if live.is_empty() && (is_defined || scope.is_so(|view| view.name_blocker(name).is_some())) {
        return Err(ALREADY_OFF.to_owned());
    }
    // Turning down the shared file's server would let one of the user's take its name.
    let is_only_shared = !live.is_empty()
        && (live.iter()).all(|(view, _)| view.live(name).all(Definition::needs_approval));
    let switch = match &scope.project {
        None => Switch::new(
            vec![Edit::append(
                &scope.file,
                &["deniedMcpServers"],
                json!({ "serverName": name }),
            )],
            in_menu(scope, name),
            "The server stops loading in every project, and /mcp no longer shows it.",
        ),
        Some(_) if is_only_shared => Switch::new(
            vec![Edit::append(
                &scope.file,
                &["disabledMcpjsonServers"],
                json!(name),
            )],
            format!(
                "Add {} to disabledMcpjsonServers in {}.",
                json!(name),
                scope.file_name()
            ),
            "The server stops loading in this project, for you only; .mcp.json stays as it is.",
        ),
        Some(_) => toggle(&scope.base, name, in_menu(scope, name)),
    };
    let twin = live
        .iter()
        .find_map(|(view, definition)| view.twin(definition));
    Ok(switch.unless(twin.map(taken_over)))
}

/// What `/mcp` does.
fn toggle(view: &View, name: &str, step: String) -> Switch {
    let edits = Vec::from_iter(view.entries.iter().map(|(key, entry)| {
        Edit::append(
            &entry.file,
            &["projects", key, "disabledMcpServers"],
            json!(name),
        )
    }));
    if edits.is_empty() {
        return Switch::by_hand(".claude.json has no readable entry for the project.", step);
    }
    let effect = "The server stops loading in this project; /mcp turns it on again. \
        A running Claude Code rewrites this file and may drop the entry, so close it first.";
    Switch::new(edits, step, effect)
}

fn in_menu(scope: &Scope, name: &str) -> String {
    let rest = if name.starts_with(CONNECTOR_PREFIX) || name.starts_with("claude_ai_") {
        ", or turn it off in claude.ai's connector settings"
    } else if name.starts_with("plugin:") || name.starts_with("plugin_") {
        ", or turn its whole plugin off with /plugin"
    } else if scope.project.is_some() {
        " in that project"
    } else {
        " in each project"
    };
    format!("In Claude Code, run /mcp and disable {name}{rest}.")
}

fn taken_over(twin: &Definition) -> String {
    format!(
        "{} is the same server, and would load in its place.",
        twin.name
    )
}

pub fn plugin_off(scope: &Scope, plugin: &Plugin) -> Result<Switch, String> {
    let keys = ["enabledPlugins", &plugin.id];
    let is_on = |view: &View| {
        view.plugin(&plugin.id)
            .is_some_and(|it| view.is_enabled(it))
    };
    if scope.is_so(|view| !is_on(view)) {
        return Err(ALREADY_OFF.to_owned());
    }
    let views = Vec::from_iter(
        [&scope.base]
            .into_iter()
            .chain(&scope.views)
            .filter(|it| is_on(it)),
    );
    let mut files = Vec::new();
    for view in &views {
        let file = match view.layers.winner(&keys) {
            Some((layer, _)) if layer.is_managed() => return Err(layer.refusal()),
            // A project's setting wins over the user's, and its local one over that which it shares.
            Some((layer, _)) if !layer.project.is_empty() => local_settings(&view.root),
            _ => scope.file.clone(),
        };
        if !files.contains(&file) {
            files.push(file);
        }
    }
    let effect = match files == [scope.file.clone()] {
        true => "The plugin stops loading, with its servers, skills and agents.",
        false => {
            "The plugin stops loading, with its servers, skills and agents. \
            Where a project turns it on, it is turned off for you only."
        }
    };
    let twin = views.iter().find_map(|view| {
        let mut live = plugin
            .servers
            .iter()
            .filter(|server| view.blocker(server).is_none());
        live.find_map(|server| view.twin(server))
    });
    let passive = plugin.passive_parts();
    let switch = Switch::new(
        Vec::from_iter(
            files
                .iter()
                .map(|file| Edit::set(file, &keys, json!(false))),
        ),
        format!("In Claude Code, run /plugin and disable {}.", plugin.id),
        effect,
    );
    Ok(Switch {
        trade_off: (!passive.is_empty()).then(|| {
            format!(
                "You also lose what works without a call: its {}.",
                passive.join(", ")
            )
        }),
        ..switch.unless(twin.map(taken_over))
    })
}

/// Takes back `alwaysLoad`, in each definition that has it.
pub fn defer(scope: &Scope, server: Server) -> Result<Switch, String> {
    let name = server.name.unwrap_or(server.id);
    let step = format!("Set alwaysLoad to false where {name} is defined.");
    let (mut edits, mut is_shared) = (Vec::new(), false);
    for view in &scope.views {
        let loaded = view.live(name).next();
        let Some(Definition { layer, .. }) = loaded.filter(|it| it.entry["alwaysLoad"] == true)
        else {
            continue;
        };
        let above = match layer.scope {
            ConfigScope::Managed => return Err(layer.refusal()),
            ConfigScope::Plugin => {
                return Err("Its plugin asks for its tools to be sent.".to_owned());
            }
            ConfigScope::Project => {
                let mut entries = view.entries.iter();
                let own = entries.find(|(_, entry)| std::rc::Rc::ptr_eq(entry, layer));
                own.map_or_else(Vec::new, |(key, _)| vec!["projects", key])
            }
            _ => Vec::new(),
        };
        is_shared |= layer.scope == ConfigScope::McpJson;
        let keys = [&above[..], &["mcpServers", name, "alwaysLoad"]].concat();
        let edit = Edit::set(&layer.file, &keys, json!(false));
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }
    if edits.is_empty() {
        return Err("No config of yours sets alwaysLoad for it.".to_owned());
    }
    let effect = "Only the names of its tools are sent, until the model searches for one.";
    Ok(Switch {
        trade_off: is_shared.then(|| {
            "The model takes one more step before it first uses a tool, for everyone who shares .mcp.json."
                .to_owned()
        }),
        ..Switch::new(edits, step, effect)
    })
}
