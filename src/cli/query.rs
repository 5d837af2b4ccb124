use super::App;
use crate::usage::query::query;

/// Run read-only SQL on the database
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage query \"SELECT DISTINCT server FROM tool_calls\"")]
pub struct Args {
    /// One SELECT over tool_calls, responses, sessions, server_loads or configured_servers
    // It may start with a `--` comment.
    #[arg(allow_hyphen_values = true)]
    sql: String,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let index = app.index()?;
        app.print(&query(index.history, &self.sql, None)?, index.warnings)
    }
}
