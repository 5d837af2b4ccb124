use super::{App, filter::FilterArgs};
use crate::usage::perf::perf;

/// Each tool's latency and error rate, slowest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage perf --server playwright")]
pub struct Args {
    /// Only this tool, with or without its mcp__server__ prefix
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.answer_about(self.filter, |history, filter| {
            perf(history, filter, self.tool.as_deref())
        })
    }
}
