use super::{App, WrongUsage, filter::FilterArgs};
use crate::{
    answers::report::report,
    render::views::report::{Sort, SortedReport},
};
use anyhow::Context;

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
        app.answer_about(self.filter, |history, filter| {
            let remedy = || {
                WrongUsage(
                    "there is no window before all history; compare with --days or --since"
                        .to_owned(),
                )
            };
            let earlier = self
                .compare
                .then(|| filter.window.previous(filter.now).with_context(remedy));
            let report = report(history, filter, &app.settings, earlier.transpose()?)?;
            Ok(SortedReport {
                report,
                sort: self.sort,
            })
        })
    }
}
