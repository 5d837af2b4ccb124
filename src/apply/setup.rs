//! `setup`: has the clients keep history by themselves.

use super::{
    Options, Status,
    edit::{Backups, Plan},
};
use crate::{
    clients::{self, Installation},
    model::ClientId,
    settings::{Program, Settings},
};
use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;
use std::path::PathBuf;

#[derive(Serialize)]
pub struct Setup {
    pub dry_run: bool,
    /// What `rollback` takes; `None` if nothing was written.
    pub backup_id: Option<u32>,
    pub steps: Vec<Step>,
    /// Where this program is copied to, if it runs from a package runner's cache.
    pub copy: Option<PathBuf>,
    pub schedule: Schedule,
}

#[derive(Serialize)]
pub struct Step {
    pub client: ClientId,
    /// `sync hook` or `status line`
    pub what: &'static str,
    pub status: Status,
    /// Why it was skipped.
    pub reason: Option<String>,
    pub file: Option<PathBuf>,
    /// The new entries alone, so that nothing already in a config file is shown.
    pub adds: Vec<Value>,
}

/// This platform's recipe for an hourly sync.
#[derive(Serialize)]
pub struct Schedule {
    pub instruction: &'static str,
    pub text: String,
}

pub fn setup(settings: &Settings, status_line: bool, options: Options) -> Result<Setup> {
    let program = Program::find(settings)?;
    let (mut plan, mut steps, mut planned) =
        (Plan::new(options.allow_tracked), Vec::new(), Vec::new());
    for (client, host) in clients::hosts() {
        let hook = (
            "sync hook",
            host.sync_hook(&settings.env, &program.command(settings, "sync")),
        );
        let line = status_line.then(|| {
            (
                "status line",
                host.status_line(&settings.env, &program.command(settings, "statusline")),
            )
        });
        for (what, installation) in std::iter::once(hook).chain(line) {
            let client = client.info().id.clone();
            let edits = match installation {
                Installation::Impossible => continue,
                Installation::Present => Err("It is already set up.".to_owned()),
                Installation::Declined(reason) => Err(reason.to_owned()),
                Installation::Edits(edits) => plan
                    .add_all(&format!("setup: {what} of {client}"), &edits)
                    .map(|_| edits)
                    .map_err(|error| format!("{error:#}")),
            };
            let mut step = Step {
                client,
                what,
                status: Status::Skipped,
                reason: edits.as_ref().err().cloned(),
                file: None,
                adds: Vec::new(),
            };
            if let Ok(edits) = edits {
                planned.push(steps.len());
                step.status = if options.write {
                    Status::Applied
                } else {
                    Status::WouldApply
                };
                step.file = edits.first().map(|edit| edit.path.clone());
                step.adds = edits
                    .iter()
                    .filter_map(|edit| edit.change.to_document())
                    .collect();
            }
            steps.push(step);
        }
    }
    let mut backup_id = None;
    if options.write {
        program
            .keep()
            .with_context(|| format!("cannot write {}", program.path.display()))?;
        let committed = plan.commit(
            &Backups::at(settings.backups_dir()),
            &settings.now().to_string(),
            Value::Null,
        )?;
        for (group, reason) in committed.refused {
            let step = &mut steps[planned[group]];
            (step.status, step.reason) = (Status::Skipped, Some(reason));
            (step.file, step.adds) = Default::default();
        }
        backup_id = committed.backup_id;
    }
    let schedule = schedule(&program, settings, std::env::consts::OS);
    Ok(Setup {
        dry_run: !options.write,
        backup_id,
        steps,
        copy: program.temporary.and(Some(program.path)),
        schedule,
    })
}

/// Whether some client syncs at the end of its sessions.
pub fn has_sync_hook(settings: &Settings) -> bool {
    let command = Program::find(settings)
        .map(|program| program.command(settings, "sync"))
        .unwrap_or_default();
    clients::hosts().any(|(_, host)| {
        matches!(
            host.sync_hook(&settings.env, &command),
            Installation::Present
        )
    })
}

fn schedule(program: &Program, settings: &Settings, system: &str) -> Schedule {
    match system {
        "macos" => Schedule {
            instruction: "save this as ~/Library/LaunchAgents/mcp-usage.plist, and run `launchctl bootstrap gui/$UID` on that file",
            text: include_str!("recipes/launchd.plist").replace(
                "COMMAND",
                &program
                    .command(settings, "sync")
                    .replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace('>', "&gt;"),
            ),
        },
        "windows" => {
            let words = std::iter::once(program.path.display().to_string())
                .chain(Program::arguments(settings, "sync"));
            let command = Vec::from_iter(words.map(|word| format!("\"{word}\""))).join(" ");
            Schedule {
                instruction: "run this in PowerShell",
                text: include_str!("recipes/task.ps1")
                    .replace("COMMAND", &command.replace('\'', "''")),
            }
        }
        _ => Schedule {
            instruction: "add this line with `crontab -e`",
            text: program.crontab(settings),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_text_in_each_systems_recipe() {
        let settings = Settings::at("/h".into());
        let program = Program {
            path: "/a&b's 5%/mcp-usage".into(),
            temporary: None,
        };
        for (system, spelt) in [
            ("macos", "/a&amp;b's 5%/mcp-usage"),
            ("windows", "/a&b''s 5%/mcp-usage"),
            ("linux", r"/a&b's 5\%/mcp-usage"),
        ] {
            let text = schedule(&program, &settings, system).text;
            assert!(text.contains(spelt) && text.contains("sync"), "{text}");
        }
    }
}
