use super::{App, filter::FilterArgs};
use crate::{
    analysis::{Period, session::session},
    code::catalog::Catalog,
};

/// One session's cost, context size, costliest results and waste
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage session --project .")]
pub struct Args {
    /// The session's id, or the start of it [default: the newest that the filters pick]
    id: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let filter = self.filter.resolve(app, Period::All)?;
        let catalog = Catalog::load(&app.settings.config_dir)?;
        app.answer(|history| session(history, &filter, &catalog, self.id.as_deref()))
    }
}
