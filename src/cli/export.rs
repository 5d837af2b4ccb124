use super::App;
use std::path::PathBuf;

/// Write history as Parquet files for a warehouse; silent under cron unless something is wrong
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcp-usage export ~/mcp-export\n  mcp-usage export ~/mcp-export --anonymize --key-file team.key"
)]
pub struct Args {
    /// The folder to write to; only partitions that have changed are rewritten
    dir: PathBuf,
    /// Replace paths, projects and machine names with keyed hashes
    #[arg(long)]
    anonymize: bool,
    /// A team's shared secret, so that hashes match across machines [default: this database's own]
    #[arg(long, value_name = "FILE", requires = "anonymize")]
    key_file: Option<PathBuf>,
}

impl Args {
    #[cfg(feature = "parquet")]
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        use crate::db::export::{Anonymizer, export};

        let shared = self
            .key_file
            .as_deref()
            .map(|file| Anonymizer::from_key_file(&app.settings.env.absolute(file)?))
            .transpose()?;
        let index = app.index()?;
        let conn = index.history.conn();
        let anonymizer = match shared {
            None if self.anonymize => Some(Anonymizer::of_database(conn)?),
            shared => shared,
        };
        app.print_unless_scripted(
            &export(
                conn,
                &app.settings.env.absolute(&self.dir)?,
                anonymizer.as_ref(),
            )?,
            index.warnings,
        )
    }

    #[cfg(not(feature = "parquet"))]
    pub fn run(self, _: &App) -> anyhow::Result<()> {
        Err(super::needs_feature("export", "parquet"))
    }
}
