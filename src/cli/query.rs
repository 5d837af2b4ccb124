use super::{App, app::warn};
use crate::{
    render::{Format, views::query::write_all},
    usage::query,
};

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
        query::streamed(index.history, &self.sql, |mut cursor| {
            let first = cursor.next_batch()?;
            if !first.truncated {
                return app.print(&first, index.warnings);
            }
            let out = &mut anstream::stdout().lock();
            write_all(out, first, cursor, app.format, &index.warnings)?;
            if app.format != Format::Json {
                warn(&index.warnings);
            }
            Ok(())
        })
    }
}
