use super::{App, filter::FilterArgs};
use crate::usage::summary::summary;

/// The whole bill: by model, server, tool, file, project, subagent and skill
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage summary --period month")]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.answer_about(self.filter, summary)
    }
}
