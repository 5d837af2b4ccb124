use super::{
    App,
    filter::{FilterArgs, Filters, defaults_to},
};
use crate::{
    answers::overview::overview,
    files,
    render::{dashboard, views::dashboard::Written},
    time::Step,
    usage::Period,
};
use anyhow::{Result, anyhow, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// All of it as one HTML page that works offline
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage dashboard --days 90 --open")]
#[command(mut_arg("period", defaults_to(Period::Month)))]
pub struct Args {
    /// The file to write [default: dashboard.html in your data folder]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the page in your browser
    #[arg(long)]
    open: bool,
    /// Hide paths and the names of machines and sessions, for sharing
    #[arg(long)]
    anonymize: bool,
    /// The length of each bar when the page opens [default: day, or week for more than 100 days]
    #[arg(long, value_enum)]
    by: Option<Step>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Args {
    pub fn run(self, app: &App) -> Result<()> {
        let (mut filter, settings) = (self.filter.resolve(&app.settings)?, &app.settings);
        let index = app.index()?.asked_with(&mut filter)?;
        let overview = overview(&index.history, &filter, settings)?;
        let options = dashboard::Options {
            home: &settings.env.home,
            is_anonymous: self.anonymize,
            by: self.by,
        };
        let page = dashboard::render(&overview, &filter, &index.warnings, options)?;
        let path = match self.output {
            Some(path) => settings.env.absolute(&path)?,
            None => {
                files::create_private_folder(&settings.data_dir)?;
                settings.default_dashboard()
            }
        };
        save(&path, &page).map_err(|cause| {
            anyhow!(
                "cannot write {}: {cause}; name another file with --output",
                path.display()
            )
        })?;
        app.print(&Written { path: path.clone() }, index.warnings)?;
        if self.open {
            open::that_detached(&path).map_err(|cause| {
                anyhow!("cannot start a browser: {cause}; open the file yourself")
            })?;
        }
        Ok(())
    }
}

/// The page appears whole, and only its owner can read it. It replaces nothing but an earlier page.
fn save(path: &Path, page: &str) -> Result<()> {
    if let Ok(existing) = path.metadata() {
        let is_replaceable = existing.is_file()
            && (existing.len() == 0 || dashboard::is_page(fs::File::open(path)?)?);
        ensure!(is_replaceable, "it exists, and is not a dashboard");
    }
    ensure!(
        path.parent().is_some_and(Path::is_dir),
        "its folder does not exist"
    );
    Ok(files::write(path, page.as_bytes())?)
}
