use super::{App, WrongUsage, app, progress::Progress};
use crate::{db::Writable, render::Format, sync::sync};
use anyhow::bail;
use std::io::{IsTerminal, stdout};

/// Read what is new in the transcripts; silent without a terminal unless something is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage sync")]
pub struct Args {
    /// Read every transcript again from its start. No history is removed
    #[arg(long)]
    full: bool,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        if app.settings.is_try_out() {
            bail!(WrongUsage(
                "--root keeps out of your own history, so name a database for it with --db"
                    .to_owned()
            ));
        }
        let progress = Progress::default();
        let mut synced = sync(
            &Writable::open(&app.settings.db)?,
            &app.settings,
            self.full,
            &|done, total| progress.show(done, total),
        )?;
        drop(progress);
        let warnings = std::mem::take(&mut synced.warnings);
        if app.format == Format::Text && !stdout().is_terminal() {
            app::warn(&warnings);
            return Ok(());
        }
        app.print(&synced, warnings)
    }
}
