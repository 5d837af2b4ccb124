use super::{App, app::ScreenArgs, filter::UsageArgs};
use crate::usage::summary::summary;

/// Where your money and your limits went: by cause, session, model and project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage summary --period month")]
pub struct Args {
    #[command(flatten)]
    screen: ScreenArgs,
    #[command(flatten)]
    filter: UsageArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.answer_about(self.filter, |history, filter| {
            Ok(self.screen.show(summary(history, filter)?))
        })
    }
}
