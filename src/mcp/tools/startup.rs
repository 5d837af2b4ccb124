//! Tools about what every session starts with, and for switching it off.

use crate::{
    advice::{DEFAULT_PERIOD, Request, startup::startup},
    apply::{Options, apply, edit::Backups},
    mcp::{
        arguments::Within,
        tool::{Answer, Call, Tool},
    },
    project::config_audit::audit_config,
};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

/// What every session pays before the first message, by source, over 30 days; recommends
/// switching off what went unused.
#[derive(Deserialize, JsonSchema)]
pub struct StartupAudit {}

impl Tool for StartupAudit {
    const NAME: &str = "get_startup_context_audit";

    fn run(self, call: Call) -> Result<Answer> {
        let (filter, settings) = (call.period(DEFAULT_PERIOD), call.settings);
        call.answer(|history| startup(history, &filter, settings))
    }
}

/// Edit the user's config as the optimization report advises, after a backup. Ask the user before
/// dry_run=false.
#[derive(Deserialize, JsonSchema)]
pub struct Apply {
    requests: Option<Vec<Request>>,
    /// All without a trade-off.
    all: Option<bool>,
    #[schemars(extend("default" = true))]
    dry_run: Option<bool>,
    project: Option<PathBuf>,
}

impl Tool for Apply {
    const NAME: &str = "apply_startup_recommendations";
    const EDITS_FILES: bool = true;

    fn run(self, call: Call) -> Result<Answer> {
        let requests = self.requests.unwrap_or_default();
        ensure!(
            !requests.is_empty() || self.all == Some(true),
            "requests is empty; give the kind and target of each recommendation to act on"
        );
        let (mut filter, settings) = (call.period(DEFAULT_PERIOD), call.settings);
        filter.project = call.project(self.project)?;
        let options = Options {
            write: self.dry_run == Some(false),
            all: self.all == Some(true),
            cancellation: call.cancellation.clone(),
            ..Options::default()
        };
        let index = call.index()?;
        let applied = apply(&index.history, &filter, settings, &requests, options)?;
        Ok(Answer {
            edit: applied
                .backup_id
                .map(|id| format!("apply {id} was written; {} undoes it", Rollback::NAME)),
            ..Answer::of(&applied, index.warnings)?
        })
    }
}

/// Undo one apply, the latest by default.
#[derive(Deserialize, JsonSchema)]
pub struct Rollback {
    backup_id: Option<BackupId>,
}

impl Tool for Rollback {
    const NAME: &str = "rollback_startup_recommendations";
    const EDITS_FILES: bool = true;

    fn run(self, call: Call) -> Result<Answer> {
        let (backups, now) = (
            Backups::at(call.settings.backups_dir()),
            call.settings.now(),
        );
        let id = self.backup_id.map(|Within(id)| id);
        let rollback = backups.roll_back(id, &now.to_string())?;
        // As a warning, because the answer says which file was refused, and why.
        let trouble = rollback
            .ensure_complete()
            .err()
            .map(|error| error.to_string());
        let undone = rollback.backup_id.filter(|_| !rollback.files.is_empty());
        Ok(Answer {
            edit: undone.map(|id| format!("the rollback of apply {id} was run")),
            ..Answer::of(&rollback, Vec::from_iter(trouble))?
        })
    }
}

type BackupId = Within<1, { u32::MAX }>;

/// Dead paths, stale names, bloat and redundancy in agents' instruction and config files.
#[derive(Deserialize, JsonSchema)]
pub struct AuditConfig {
    project: Option<PathBuf>,
}

impl Tool for AuditConfig {
    const NAME: &str = "audit_config";

    fn run(self, call: Call) -> Result<Answer> {
        let (project, settings) = (call.folder(self.project)?, call.settings);
        call.answer(|history| audit_config(history, &project, settings))
    }
}
