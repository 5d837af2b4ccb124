//! Codex CLI: `<home>/sessions/<year>/<month>/<day>/rollout-<time>-<thread>.jsonl`, which may later
//! be compressed or moved to `archived_sessions`.

mod config;
mod line;
mod lineage;
mod replies;
mod rollout;
mod tools;

pub use config::read_config;
pub use rollout::Rollout;
