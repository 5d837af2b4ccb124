use super::App;
use crate::mcp;

/// Run an MCP server on stdio, so that an agent can ask about its own usage
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add --scope user mcp-usage -- mcp-usage serve")]
pub struct Args {}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        mcp::serve(app.settings.clone(), !app.no_sync)
    }
}
