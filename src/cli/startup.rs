use super::{
    App,
    filter::{FilterArgs, defaults_to},
};
use crate::advice::{DEFAULT_PERIOD, startup::startup};

/// What every session pays before your first word, and what of it goes unused
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage startup --days 60 --project ~/code/app")]
#[command(mut_arg("period", defaults_to(DEFAULT_PERIOD)))]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.answer_about(self.filter, |history, filter| {
            startup(history, filter, &app.settings)
        })
    }
}
