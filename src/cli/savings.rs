use super::{App, filter::FilterArgs};

/// What outlines would have saved on the files that were read
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcp-usage savings --project .\n  mcp-usage savings --server serena --period all",
    mut_arg("server", |arg| arg.help("Also compare sessions with and without this MCP server"))
)]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    #[cfg(feature = "outlines")]
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        use crate::project::savings::savings;
        app.answer_about(self.filter, savings)
    }

    #[cfg(not(feature = "outlines"))]
    pub fn run(self, _: &App) -> anyhow::Result<()> {
        Err(super::needs_feature("savings", "outlines"))
    }
}
