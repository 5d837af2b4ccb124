//! Claude Code's SessionEnd hook and status line, and what it tells an MCP server.

use super::{ClaudeCode, Places};
use crate::{
    clients::{
        Caller, Config, Host, Installation,
        hosting::{is_ours, runs},
    },
    environment::{self, Environment},
    model::Edit,
};
use serde_json::{Value, json};
use std::path::PathBuf;

fn settings(env: &Environment) -> (Places, Value) {
    let places = Places::of(env);
    let settings = Config::default()
        .load_json(&places.settings)
        .unwrap_or_default();
    (places, settings)
}

fn is_installed(places: &Places) -> bool {
    places.folder.is_dir() || places.state.is_file()
}

/// Whether a status line is this program's alone, and so no work of the person's is lost with it.
fn is_plain_call(command: &Value) -> bool {
    is_ours(command, "statusline")
        && command
            .as_str()
            .is_some_and(|line| !line.contains(['|', ';', '&', '$', '`']))
}

impl Host for ClaudeCode {
    fn sync_hook(&self, env: &Environment, command: &str) -> Installation {
        let (places, settings) = settings(env);
        let groups = settings["hooks"]["SessionEnd"]
            .as_array()
            .into_iter()
            .flatten();
        if groups
            .filter_map(|group| group["hooks"].as_array())
            .flatten()
            .any(|hook| runs(&hook["command"], command, "sync"))
        {
            return Installation::Present;
        }
        if !is_installed(&places) {
            return Installation::Impossible;
        }
        if settings["disableAllHooks"] == true {
            return Installation::Declined("disableAllHooks is set, so no hook would run.");
        }
        // The client cuts an ordinary hook off after 1.5 seconds.
        let group = json!({"hooks": [{"type": "command", "command": command, "async": true}]});
        Installation::Edits(vec![Edit::append(
            places.settings,
            &["hooks", "SessionEnd"],
            group,
        )])
    }

    fn status_line(&self, env: &Environment, command: &str) -> Installation {
        let (places, settings) = settings(env);
        match &settings["statusLine"] {
            _ if !is_installed(&places) => Installation::Impossible,
            Value::Null => Installation::Edits(vec![Edit::set(
                places.settings,
                &["statusLine"],
                json!({"type": "command", "command": command}),
            )]),
            line if runs(&line["command"], command, "statusline") => Installation::Present,
            line if is_plain_call(&line["command"]) => Installation::Edits(vec![Edit::set(
                places.settings,
                &["statusLine", "command"],
                command.into(),
            )]),
            line if is_ours(&line["command"], "statusline") => Installation::Present,
            _ => Installation::Declined(
                "You have a status line of your own. To add this one, have it pass its input to `mcp-usage statusline`.",
            ),
        }
    }

    fn transcript_in(&self, input: &Value) -> Option<PathBuf> {
        input["transcript_path"].as_str().map(PathBuf::from)
    }

    fn caller(&self, meta: &Value) -> Caller {
        Caller {
            call: meta["claudecode/toolUseId"].as_str().map(str::to_owned),
            session: environment::variable("CLAUDE_CODE_SESSION_ID"),
        }
    }
}
