use super::{
    App,
    filter::{FilterArgs, defaults_to},
};
use crate::{advice::DEFAULT_PERIOD, answers::optimize::optimize};

/// What to change, by dollars saved, and whether earlier changes have helped
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage optimize --project .")]
#[command(mut_arg("period", defaults_to(DEFAULT_PERIOD)))]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.answer_about(self.filter, |history, filter| {
            optimize(history, filter, &app.settings)
        })
    }
}
