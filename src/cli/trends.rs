use super::{
    App,
    filter::{UsageArgs, defaults_to},
};
use crate::{
    time::Step,
    usage::{Period, trends::trends},
};

/// Sessions, calls, tokens and cost by day, week or month
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage trends --days 90 --by week --server github")]
#[command(mut_arg("period", defaults_to(Period::Month)))]
pub struct Args {
    /// The length of each row
    #[arg(long, value_enum, default_value_t)]
    by: Step,
    #[command(flatten)]
    filter: UsageArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.answer_about(self.filter, |history, filter| {
            trends(history, filter, self.by)
        })
    }
}
