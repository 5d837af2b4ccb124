use super::App;
use crate::project::sampling::{DEFAULT_QUERIES, DEFAULT_SEED, MOST_QUERIES};
use std::path::PathBuf;

/// Reading files against asking an index, counted on a project's own code
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage benchmark --queries 20 --format markdown")]
pub struct Args {
    /// Queries for each scenario
    #[arg(long, value_name = "N", default_value_t = DEFAULT_QUERIES, value_parser = clap::value_parser!(u8).range(1..=MOST_QUERIES.into()))]
    queries: u8,
    /// Picks the symbols; one seed gives one output
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// The source tree
    #[arg(long, value_name = "PATH", default_value = ".")]
    project: PathBuf,
}

impl Args {
    #[cfg(feature = "outlines")]
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let tree = app.settings.folder_named(&self.project)?;
        let answer = crate::project::benchmark::benchmark(&tree, self.queries.into(), self.seed);
        app.print(&answer, Vec::new())
    }

    #[cfg(not(feature = "outlines"))]
    pub fn run(self, _: &App) -> anyhow::Result<()> {
        Err(super::needs_feature("benchmark", "outlines"))
    }
}
