use super::{
    App, WrongUsage,
    filter::{FilterArgs, Filters, defaults_to},
};
use crate::{
    advice::{DEFAULT_PERIOD, Request},
    apply::{Options, apply},
};
use anyhow::bail;

/// Take advice of `optimize`, reversibly; a dry run unless --write
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcp-usage apply --all\n  mcp-usage apply unusedMcpServer:linear --write"
)]
// Advice rests on all of this machine's use, so these filters would mean nothing.
#[command(mut_arg("server", |arg| arg.hide(true)),  mut_arg("machine", |arg| arg.hide(true)))]
#[command(mut_arg("project", |arg| arg.help("The project, where the advice is for single ones")))]
#[command(mut_arg("period", defaults_to(DEFAULT_PERIOD)))]
pub struct Args {
    /// The kind and target of each piece of advice, as `optimize` gives them
    #[arg(value_name = "KIND:TARGET", conflicts_with_all = ["server", "machine"])]
    requests: Vec<Request>,
    /// Take all advice that has no trade-off, as one step
    #[arg(long, conflicts_with_all = ["server", "machine"])]
    all: bool,
    /// Switch off what you name, even where that is not advised
    #[arg(long, requires = "requests")]
    force: bool,
    /// Make the edits, after a backup
    #[arg(long)]
    write: bool,
    /// Also edit files that Git tracks
    #[arg(long)]
    allow_tracked: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        if self.requests.is_empty() && !self.all {
            bail!(WrongUsage(
                "name the KIND:TARGET of some advice of `mcp-usage optimize`, or add --all"
                    .to_owned()
            ));
        }
        let filter = self.filter.resolve(&app.settings)?;
        let options = Options {
            write: self.write,
            all: self.all,
            force: self.force,
            allow_tracked: self.allow_tracked,
            ..Options::default()
        };
        app.answer(|history| apply(history, &filter, &app.settings, &self.requests, options))
    }
}
