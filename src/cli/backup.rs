use super::App;
use crate::db;
use anyhow::Context;
use std::path::PathBuf;

/// Write a consistent copy of the database, even while a sync runs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage backup usage-backup.db")]
pub struct Args {
    /// The copy; it must not exist yet
    file: PathBuf,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let path = &app.settings.db;
        let conn = db::open_for_reading(path)?.with_context(|| {
            format!(
                "there is no database at {} yet; run `mcp-usage sync`",
                path.display()
            )
        })?;
        app.print(&db::backup(&conn, &self.file)?, Vec::new())
    }
}
