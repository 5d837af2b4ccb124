use anyhow::Result;
use clap_complete::Shell;
use std::io::{Write, stdout};

/// Print the tab-completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcp-usage completions zsh > ~/.zfunc/_mcp-usage\n  \
                  mcp-usage completions fish > ~/.config/fish/completions/mcp-usage.fish"
)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

impl Args {
    pub fn run(self, mut program: clap::Command) -> Result<()> {
        // The generator panics on a closed pipe, so it writes to memory.
        let (name, mut script) = (program.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut program, name, &mut script);
        Ok(stdout().write_all(&script)?)
    }
}
