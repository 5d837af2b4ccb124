use super::App;
use crate::db;
use std::path::PathBuf;

/// Write a consistent copy of the database, even while a sync runs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage backup usage-backup.db")]
pub struct Args {
    /// The copy: a new file, or an earlier backup of this database
    file: PathBuf,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let copy = app.settings.env.absolute(&self.file)?;
        app.print(&db::backup(&app.settings.db, &copy)?, Vec::new())
    }
}
