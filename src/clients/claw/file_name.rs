//! What a session file's name says.

use crate::time::Time;
use std::path::Path;

/// The session that a file is named after. A rotated one is `<session>.rot-<time>.jsonl`.
pub fn session_id(path: &Path) -> Option<&str> {
    path.file_stem()?.to_str()?.split(".rot-").next()
}

/// The start of a session named `session-<milliseconds>` or `session-<milliseconds>-<counter>`.
pub fn start_time(path: &Path) -> Option<Time> {
    let digits = session_id(path)?
        .strip_prefix("session-")?
        .split('-')
        .next()?;
    Time::from_millis(digits.parse().ok()?)
}
