use super::{App, filter::FilterArgs};
use crate::analysis::{Period, session::session};

/// One session's cost so far, its context size, and its costliest results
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
        app.answer(|history| session(history, &filter, self.id.as_deref()))
    }
}
