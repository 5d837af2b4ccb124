use super::{
    App,
    filter::{FilterArgs, defaults_to},
};
use crate::{
    advice::startup::DEFAULT_PERIOD,
    apply::{Options, Request, apply},
};

/// Act on recommendations of `startup`, reversibly; a dry run unless --write
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcp-usage apply unusedMcpServer:linear\n  mcp-usage apply unusedMcpServer:linear --write"
)]
// Advice rests on all of this machine's use, so these filters would mean nothing.
#[command(mut_arg("server", |arg| arg.hide(true)), mut_arg("client", |arg| arg.hide(true)), mut_arg("machine", |arg| arg.hide(true)))]
#[command(mut_arg("project", |arg| arg.help("The project, where the advice is for single ones")))]
#[command(mut_arg("period", defaults_to(DEFAULT_PERIOD)))]
pub struct Args {
    /// Each recommendation's kind and target, as `startup` gives them
    #[arg(value_name = "KIND:TARGET", required = true, conflicts_with_all = ["server", "client", "machine"])]
    requests: Vec<Request>,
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
        let filter = self.filter.resolve(app)?;
        let options = Options {
            write: self.write,
            allow_tracked: self.allow_tracked,
            ..Options::default()
        };
        app.answer(|history| apply(history, &filter, &app.settings, &self.requests, options))
    }
}
