//! Claude Code: `<config>/projects/<project>/<session>.jsonl`, and subagents' files below it.

#[cfg(test)]
mod agreement;
mod attachment;
mod block;
mod config;
mod line;
mod tools;
mod transcript;

pub use config::read_config;
pub use transcript::Transcript;
