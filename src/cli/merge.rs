use super::{App, progress::Progress};
use crate::db::merge::merge;
use std::path::PathBuf;

/// Fold other machines' databases into this one, without changing them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage merge --db team.db inbox/*.db")]
pub struct Args {
    /// The other databases, or their backups
    #[arg(required = true, value_name = "OTHER.db")]
    others: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.ensure_lasting_db()?;
        let progress = Progress::default();
        let merged = merge(&app.settings, &self.others, &|done, total| {
            progress.show_merge(done, total)
        })?;
        drop(progress);
        app.print(&merged, Vec::new())
    }
}
