use super::{
    App,
    filter::{FilterArgs, defaults_to},
};
use crate::{answers::session::session, project::catalog::Catalog, usage::Period};

/// One session's cost, context size, costliest calls and waste
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage session --project .")]
#[command(mut_arg("period", defaults_to(Period::All)))]
pub struct Args {
    /// The session's id, or the start of it [default: the newest that the filters pick]
    id: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let catalog = Catalog::load(&app.settings.env.config_dir)?;
        app.answer_about(self.filter, |history, filter| {
            session(history, filter, &catalog, self.id.as_deref())
        })
    }
}
