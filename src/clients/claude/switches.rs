//! The settings that switch a server or a skill off without deleting it.

use super::{project_root, wiring::load};
use crate::{
    model::{Edit, names},
    settings::Settings,
};
use anyhow::{Result, ensure};
use serde_json::json;
use std::path::Path;

/// Servers go by their configured names, and projects by their roots.
pub enum Switch {
    Deny { server: String },
    RejectShared { server: String, project: String },
    DisableIn { server: String, project: String },
    HideSkill { skill: String },
}

impl Switch {
    pub fn edits(&self, settings: &Settings) -> Result<Vec<Edit>> {
        let user = &settings.claude_settings;
        let edits = match self {
            Self::Deny { server } => vec![Edit::append(
                user,
                &["deniedMcpServers"],
                json!({ "serverName": server }),
            )],
            Self::HideSkill { skill } => vec![Edit::set(
                user,
                &["skillOverrides", skill],
                json!("user-invocable-only"),
            )],
            Self::RejectShared { server, project } => {
                ensure!(Path::new(project).is_dir(), "{project} no longer exists");
                let local = Path::new(project).join(".claude/settings.local.json");
                vec![Edit::append(
                    local,
                    &["disabledMcpjsonServers"],
                    json!(server),
                )]
            }
            // A project can have several keys (spellings, worktrees), and each has its own list.
            Self::DisableIn { server, project } => {
                let state = load(&settings.claude_json);
                let keys = state["projects"]
                    .as_object()
                    .into_iter()
                    .flat_map(|projects| projects.keys());
                let keys = keys.filter(|key| project_root(&names::project_of(key)) == *project);
                keys.map(|key| {
                    Edit::append(
                        &settings.claude_json,
                        &["projects", key, "disabledMcpServers"],
                        json!(server),
                    )
                })
                .collect()
            }
        };
        ensure!(
            !edits.is_empty(),
            "{} has no readable entry for the project",
            settings.claude_json.display()
        );
        Ok(edits)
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
