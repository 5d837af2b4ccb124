use super::App;
use crate::apply::{Options, setup::setup};

/// Keep history without cron: sync when a session ends; a dry run unless --write
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage setup --statusline")]
pub struct Args {
    /// Also show what fills the context in the status line, unless you have one of your own
    #[arg(long)]
    statusline: bool,
    /// Make the edits, after a backup
    #[arg(long)]
    write: bool,
    /// Also edit files that Git tracks
    #[arg(long)]
    allow_tracked: bool,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        app.ensure_lasting_db()?;
        let options = Options {
            write: self.write,
            allow_tracked: self.allow_tracked,
            ..Options::default()
        };
        app.print(&setup(&app.settings, self.statusline, options)?, Vec::new())
    }
}
