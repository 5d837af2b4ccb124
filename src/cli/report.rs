use super::{App, filter::FilterArgs};
use crate::{
    analysis::servers,
    render::views::report::{Sort, SortedReport},
};

/// Which MCP servers and tools you use, what they cost, and which you never call
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage report --days 30 --sort cost")]
pub struct Args {
    /// The order of servers and tools in text and Markdown
    #[arg(long, value_enum, default_value_t)]
    sort: Sort,
    /// Add the change from the window before
    #[arg(long)]
    compare: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let analyse = if self.compare {
            servers::compared_report
        } else {
            servers::report
        };
        app.answer_about(self.filter, |history, filter| {
            Ok(SortedReport {
                report: analyse(history, filter)?,
                sort: self.sort,
            })
        })
    }
}
