use super::{App, WrongUsage};
use crate::{
    db::prune::{explain_not_done, prune},
    model::paths,
    settings::Settings,
    sync::sync,
    time::Bound,
};
use anyhow::ensure;
use std::path::{Path, PathBuf};

/// Forget old history, or a project's; a dry run unless --write
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage prune --before 2026-01-01")]
pub struct Args {
    /// What happened before this local day or time [default: now]
    #[arg(long, value_name = "DATE", required_unless_present = "project")]
    before: Option<Bound>,
    /// Only this project and those below it
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// Remove the rows for good
    #[arg(long)]
    write: bool,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let project = self
            .project
            .map(|path| project_to_prune(&app.settings, &path))
            .transpose()?;
        // A marker in the future would swallow sessions that have not happened yet.
        let now = app.settings.now();
        let before = self.before.map_or(now, Bound::start).min(now);
        let (pruned, warnings) = app.write(|db, progress| {
            let sync = |db: &mut _| {
                Ok::<_, anyhow::Error>(if app.no_sync {
                    Vec::new()
                } else {
                    sync(db, &app.settings, Default::default(), progress)?.warnings
                })
            };
            // The marker also covers what no sync has read yet, so that must be counted too.
            let warnings = sync(db).map_err(explain_not_done)?;
            let pruned = prune(db, &app.settings, project, before, self.write)?;
            if self.write {
                // A prune drops every cursor, and the next answer should not have to wait for that.
                sync(db)?;
            }
            Ok((pruned, warnings))
        })?;
        app.print(&pruned, warnings)
    }
}

/// A worktree's sessions are stored under its repository, which is more than the person has named.
fn project_to_prune(settings: &Settings, typed: &Path) -> anyhow::Result<String> {
    let (project, absolute) = (
        settings.project_named(typed)?,
        settings.env.absolute(typed)?,
    );
    let spellings = [
        dunce::canonicalize(&absolute).ok(),
        Some(absolute),
        Some(typed.to_owned()),
    ];
    let is_as_typed = |path: &PathBuf| paths::normalise(&path.to_string_lossy()) == project;
    ensure!(
        spellings.iter().flatten().any(is_as_typed),
        WrongUsage(format!(
            "{} counts as {project}; to forget all of that project, name it",
            typed.display()
        ))
    );
    Ok(project)
}
