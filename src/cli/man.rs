use anyhow::{Result, anyhow};
use std::{fs, io::stdout, path::PathBuf};

/// Print the man page, or install one for every command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage man ~/.local/share/man/man1")]
pub struct Args {
    /// Write mcp-usage.1, mcp-usage-report.1 and the rest to this folder
    dir: Option<PathBuf>,
}

impl Args {
    pub fn run(self, program: clap::Command) -> Result<()> {
        let Some(dir) = self.dir else {
            let page = clap_mangen::Man::new(program.disable_help_subcommand(true));
            return Ok(page.render(&mut stdout())?);
        };
        let dir = if dir.starts_with("~") {
            crate::environment::Environment::read([])?.absolute(&dir)?
        } else {
            dir
        };
        fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(program, &dir))
            .map_err(|cause| {
                anyhow!(
                    "cannot write to {}: {cause}; name another folder",
                    dir.display()
                )
            })
    }
}
