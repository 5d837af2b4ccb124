use super::{App, filter::FilterArgs};
use crate::analysis::{Period, summary::summary};

/// The whole bill: by model, server, tool, file, project, subagent and skill
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage summary --period month")]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let filter = self.filter.resolve(app, Period::Week)?;
        app.answer(|history| summary(history, &filter))
    }
}
