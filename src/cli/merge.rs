use super::{App, progress};
use crate::db::merge::merge;
use std::path::PathBuf;

/// Fold other machines' databases into this one, without changing them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage merge --db team.db inbox/*.db")]
pub struct Args {
    /// The other databases, or their backups
    #[arg(required = true, value_name = "OTHER.db")]
    others: Vec<PathBuf>,
    /// Take what can still be read from corrupt databases. Name this one itself to repair it
    #[arg(long)]
    salvage: bool,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.ensure_lasting_db()?;
        let others = self
            .others
            .iter()
            .map(|other| app.settings.env.absolute(other))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let merged =
            progress::shown(|progress| merge(&app.settings, &others, self.salvage, progress))?;
        app.print(&merged, Vec::new())
    }
}
