use super::App;
use crate::{answers::index::Index, usage::status::status};

/// What is indexed, what was skipped, and a crontab line for this machine
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage status")]
pub struct Args;

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        // A sync first would hide when the last one ran. A try-out has no earlier one.
        let index = if app.settings.is_try_out() {
            app.index()?
        } else {
            Index::open(&app.settings, None)?
        };
        app.print(&status(&index.history, &app.settings)?, index.warnings)
    }
}
