use super::App;
use crate::project::config_audit::audit_config;
use std::path::PathBuf;

/// Dead paths, stale names, bloat, scope leaks and redundancy in agents' files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage audit-config --project ~/code/app")]
pub struct Args {
    /// The project to audit, together with your global files
    #[arg(long, value_name = "PATH", default_value = ".")]
    project: PathBuf,
}

impl Args {
    pub fn run(self, app: &App) -> anyhow::Result<()> {
        let project = app.settings.folder_named(&self.project)?;
        app.answer(|history| audit_config(history, &project, &app.settings))
    }
}
