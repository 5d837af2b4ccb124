use super::{App, app::GlobalArgs};
use crate::{
    answers::status_line::context,
    environment,
    render::{Format, views::status_line::line},
};
use std::io::{self, IsTerminal, Read, Write};

const MAX_INPUT_BYTES: u64 = 1 << 20;

/// One line for a client's status bar: what fills this context, and what a request costs
///
/// It reads the session's JSON on stdin. `mcp-usage setup --statusline` installs it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-usage statusline")]
pub struct Args;

impl Args {
    /// Never fails, since a client would show the error in place of the line, or nothing at all.
    pub fn run(self, global: GlobalArgs) -> anyhow::Result<()> {
        let mut input = Vec::new();
        if !io::stdin().is_terminal() {
            _ = io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut input);
        }
        let app = App::new(global).ok();
        let context = app.as_ref().and_then(|app| {
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                context(&app.settings, &input)
            }))
            .ok()?
        });
        let text = match app {
            Some(app) if app.format == Format::Json => {
                serde_json::json!({"context": context, "warnings": []}).to_string()
            }
            _ => line(context.as_ref(), environment::output_width()),
        };
        _ = writeln!(io::stdout(), "{text}");
        Ok(())
    }
}
