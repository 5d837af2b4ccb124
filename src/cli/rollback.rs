use super::App;
use crate::apply::edit::Backups;

/// Undo one `apply` or `setup`, the latest by default
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage rollback --list")]
pub struct Args {
    /// The change to undo, as --list numbers it
    id: Option<u32>,
    /// Show every change instead
    #[arg(long, conflicts_with = "id")]
    list: bool,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let backups = Backups::at(app.settings.backups_dir());
        if self.list {
            return app.print(&backups.list()?, Vec::new());
        }
        let rollback = backups.roll_back(self.id, &app.settings.now().to_string())?;
        app.print(&rollback, Vec::new())?;
        rollback.ensure_complete()
    }
}
