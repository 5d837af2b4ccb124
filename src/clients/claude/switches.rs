//! The settings that switch a server or a skill off without deleting it.

use super::{project_root, wiring::load};
use crate::{
    model::{JsonEntry, names},
    settings::Settings,
};
use anyhow::{Result, ensure};
use serde_json::json;
use std::path::{Path, PathBuf};

/// Servers go by their configured names, and projects by their roots.
pub enum Switch {
    Deny { server: String },
    RejectShared { server: String, project: String },
    DisableIn { server: String, project: String },
    HideSkill { skill: String },
}

impl Switch {
    /// The file to add to, and what to add.
    pub fn entries(&self, settings: &Settings) -> Result<(PathBuf, Vec<JsonEntry>)> {
        let (file, entries) = match self {
            Self::Deny { server } => {
                let entry =
                    JsonEntry::element(&["deniedMcpServers"], json!({ "serverName": server }));
                (settings.claude_settings.clone(), vec![entry])
            }
            Self::HideSkill { skill } => {
                let entry =
                    JsonEntry::member(&["skillOverrides"], skill, json!("user-invocable-only"));
                (settings.claude_settings.clone(), vec![entry])
            }
            Self::RejectShared { server, project } => {
                ensure!(Path::new(project).is_dir(), "{project} no longer exists");
                let entry = JsonEntry::element(&["disabledMcpjsonServers"], json!(server));
                (
                    Path::new(project).join(".claude/settings.local.json"),
                    vec![entry],
                )
            }
            // A project can have several keys (spellings, worktrees), and each has its own list.
            Self::DisableIn { server, project } => {
                let state = load(&settings.claude_json);
                let keys = state["projects"]
                    .as_object()
                    .into_iter()
                    .flat_map(|projects| projects.keys());
                let keys = keys.filter(|key| project_root(&names::project_of(key)) == *project);
                let entries = keys.map(|key| {
                    JsonEntry::element(&["projects", key, "disabledMcpServers"], json!(server))
                });
                (settings.claude_json.clone(), entries.collect())
            }
        };
        ensure!(
            !entries.is_empty(),
            "{} has no readable entry for the project",
            file.display()
        );
        Ok((file, entries))
    }

    pub fn effect(&self) -> &'static str {
        match self {
            Self::Deny { .. } => {
                "The server stops loading in every project, and /mcp no longer shows it. To undo this, run \
                 `mcp-usage rollback` or delete the entry."
            }
            Self::RejectShared { .. } => {
                "The server stops loading in this project, for you only; .mcp.json stays as it is."
            }
            Self::DisableIn { .. } => {
                "The server stops loading in this project; /mcp turns it on again. A running Claude Code rewrites \
                 this file and may drop the entry, so close it first."
            }
            Self::HideSkill { .. } => {
                "The model no longer sees or invokes the skill; you can still type it as a slash command."
            }
        }
    }
}
