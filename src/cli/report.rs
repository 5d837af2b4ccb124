use super::{App, WrongUsage, app::ScreenArgs, filter::UsageArgs};
use crate::{
    answers::report::{needs_setup, report},
    render::views::report::{Sort, SortedReport},
    usage::report::{Dimension, Options},
};
use anyhow::Context;

/// Which MCP servers earn their keep: each one's cost, and a verdict
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcp-usage report --days 30\n  mcp-usage report --server playwright --compare",
    mut_arg("server", |arg| arg.help("This server's own page, by its name or a word of it"))
)]
pub struct Args {
    /// The order of servers and tools in text and Markdown
    #[arg(long, value_enum, default_value_t)]
    sort: Sort,
    /// Split each server by this, instead of by tool
    #[arg(long, value_enum)]
    by: Option<Dimension>,
    /// Add the change from the window before; with --server, in rates
    #[arg(long)]
    compare: bool,
    #[command(flatten)]
    screen: ScreenArgs,
    #[command(flatten)]
    filter: UsageArgs,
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
            let options = Options {
                compared_with: earlier.transpose()?,
                split_by: self.by,
            };
            let report = report(history, filter, &app.settings, options)?;
            Ok(self.screen.show(SortedReport {
                report,
                sort: self.sort,
                split_by: self.by,
                needs_setup: needs_setup(history, &app.settings)?,
            }))
        })
    }
}
