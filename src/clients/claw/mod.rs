//! Claw Code: `<project>/.claw/sessions/<fingerprint>/<session>.jsonl`, rewritten at each save.

mod config;
mod record;
mod session;
mod tools;

pub use config::{read_config, read_project_config};
pub use session::SessionFile;

use crate::time::Time;
use std::path::Path;

pub const FOLDER: &str = ".claw";
pub const SESSIONS: &str = "sessions";

/// The session that a file is named after. A rotated one is `<session>.rot-<time>.jsonl`.
fn id_in_name(path: &Path) -> Option<&str> {
    path.file_stem()?.to_str()?.split(".rot-").next()
}

/// The start of a session named `session-<milliseconds>` or `session-<milliseconds>-<counter>`.
pub fn time_in_name(path: &Path) -> Option<Time> {
    let digits = id_in_name(path)?
        .strip_prefix("session-")?
        .split('-')
        .next()?;
    digits.parse().ok().filter(|_| digits.len() == 13).map(Time)
}
