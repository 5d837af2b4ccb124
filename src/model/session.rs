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
    strum::VariantArray,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    #[value(alias = "claw-code")]
    Claw,
    Codex,
}

impl Client {
    /// Whether it times only the user's prompts, so that calls and responses bear their prompt's time.
    pub fn is_time_approximate(self) -> bool {
        self == Self::Claw
    }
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
        if let Some(project) = other.project {
            self.claim(project);
        }
    }

    pub fn claim(&mut self, project: Project) {
        self.project = self.project.take().into_iter().chain([project]).min();
    }
}
