//! Claude Code: `<config>/projects/<project>/<session>.jsonl`, and subagents' files below it.

mod attachment;
mod block;
mod config;
#[cfg(test)]
mod differential_tests;
mod drift;
mod line;
mod message;
mod notes;
mod repeats;
mod startup;
mod switches;
mod tools;
mod transcript;
mod wiring;

pub use config::read_config;
pub use startup::{Delivered, delivered_at_startup, instruction_files, project_root};
pub use switches::Switch;
pub use transcript::Transcript;
pub use wiring::Wiring;
