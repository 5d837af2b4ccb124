use super::{
    App,
    app::ScreenArgs,
    filter::{UsageArgs, defaults_to},
};
use crate::{answers::session::session, project::catalog::Catalog, usage::Period};

/// One session's context over time, its cost, costliest calls and waste
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage session --project .")]
#[command(mut_arg("period", defaults_to(Period::All)))]
pub struct Args {
    /// The session's id, or the start of it [default: the newest that the filters pick]
    id: Option<String>,
    #[command(flatten)]
    screen: ScreenArgs,
    #[command(flatten)]
    filter: UsageArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let catalog = Catalog::load(&app.settings.env.config_dir)?;
        app.answer_about(self.filter, |history, filter| {
            let answer = session(history, filter, &catalog, self.id.as_deref())?;
            Ok(self.screen.show(answer))
        })
    }
}
