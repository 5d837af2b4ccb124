//! Sessions, their clients and their projects.

use crate::time::Time;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

/// A coding agent whose transcripts are read.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub client: Client,
    pub id: String,
    pub started_at: Time,
    pub ended_at: Time,
    pub project: Option<Project>,
}

/// A claim about a session's first working directory. The least one stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Project {
    pub by_subagent: bool,
    pub at: Time,
    pub path: String,
}

impl Session {
    pub fn merge(&mut self, other: Self) {
        self.started_at = self.started_at.min(other.started_at);
        self.ended_at = self.ended_at.max(other.ended_at);
        self.project = self.project.take().into_iter().chain(other.project).min();
    }
}
