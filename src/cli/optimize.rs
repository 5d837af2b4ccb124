use super::{App, filter::FilterArgs};
use crate::{advice::waste::optimize, project::catalog::Catalog};

/// Wasteful patterns of tool use, and what avoiding each would save
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage optimize --period month --project .")]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let catalog = Catalog::load(&app.settings.config_dir)?;
        app.answer_about(self.filter, |history, filter| {
            optimize(history, filter, &catalog)
        })
    }
}
