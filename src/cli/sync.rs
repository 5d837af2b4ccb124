use super::App;
use crate::sync::{Options, sync};
use std::io::{IsTerminal, stdout};

/// Read what is new in the transcripts; silent under cron unless something is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage sync")]
pub struct Args {
    /// Read every transcript again, and take its figures even where they are lower. No history is removed
    #[arg(long)]
    full: bool,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let options = Options {
            full: self.full,
            is_scripted: !stdout().is_terminal(),
        };
        let mut synced = app.write(|db, progress| sync(db, &app.settings, options, progress))?;
        let warnings = std::mem::take(&mut synced.warnings);
        app.print_unless_scripted(&synced, warnings)
    }
}
