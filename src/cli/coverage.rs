use super::{
    App,
    filter::{FilterArgs, Filters},
};
use crate::project::{catalog::Catalog, coverage::coverage};

/// Which of a project's dependencies have an MCP server or a skill
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mcp-usage coverage --project ~/code/shop --period month",
    mut_arg("project", |arg| arg.help("The source tree [default: the current directory]"))
)]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(mut self, app: &App) -> anyhow::Result<()> {
        let tree = app
            .settings
            .folder_named(self.filter.project.get_or_insert(".".into()))?;
        let filter = self.filter.resolve(&app.settings)?;
        let catalog = Catalog::load(&app.settings.env.config_dir)?;
        app.answer(|history| coverage(history, &filter, &catalog, &tree))
    }
}
