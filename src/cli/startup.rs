use super::{App, filter::FilterArgs};
use crate::analysis::startup::{DEFAULT_PERIOD, startup};

/// What every session pays before your first word, and what of it goes unused
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage startup --days 60 --project ~/code/app")]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let filter = self.filter.resolve(app, DEFAULT_PERIOD)?;
        app.answer(|history| startup(history, &filter, &app.settings))
    }
}
