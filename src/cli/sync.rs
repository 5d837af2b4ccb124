use super::{App, progress::Progress};
use crate::{db::Writable, sync::sync};

/// Read what is new in the transcripts; silent under cron unless something is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage sync")]
pub struct Args {
    /// Read every transcript again from its start. No history is removed
    #[arg(long)]
    full: bool,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.ensure_lasting_db()?;
        let progress = Progress::default();
        let mut synced = sync(
            &mut Writable::open(&app.settings.db)?,
            &app.settings,
            self.full,
            &|done, total| progress.show(done, total),
        )?;
        drop(progress);
        let warnings = std::mem::take(&mut synced.warnings);
        app.print_unless_scripted(&synced, warnings)
    }
}
