use super::{App, app::ScreenArgs, filter::UsageArgs};
use crate::usage::perf::perf;

/// Each tool's latency and error rate, slowest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage perf --server playwright")]
pub struct Args {
    /// Only this tool, with or without its mcp__server__ prefix
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    #[command(flatten)]
    screen: ScreenArgs,
    #[command(flatten)]
    filter: UsageArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.answer_about(self.filter, |history, filter| {
            Ok(self
                .screen
                .show(perf(history, filter, self.tool.as_deref())?))
        })
    }
}
