//! Sessions and their projects.

use super::{ClientId, Money, Thread};
use crate::time::Time;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub client: ClientId,
    pub id: String,
    pub started_at: Time,
    pub ended_at: Time,
    pub project: Option<Project>,
    /// Whether only a script drove it. Unknown until the client says.
    pub is_automated: Option<bool>,
    pub client_totals: Vec<ClientTotal>,
}

/// A candidate for a session's project. The least one stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Project {
    pub by_subagent: bool,
    /// False for a worktree's repository, which can be told only while the worktree exists.
    pub is_as_logged: bool,
    pub at: Time,
    pub path: String,
}

/// What the client itself says that a session has spent on one model so far.
#[derive(Clone, Debug, PartialEq)]
pub struct ClientTotal {
    pub model: String,
    pub tokens: u64,
    pub cost: Money,
}

impl Session {
    pub fn new(thread: &Thread, at: Time) -> Self {
        Self {
            client: thread.client.clone(),
            id: thread.session.clone(),
            started_at: at,
            ended_at: at,
            project: None,
            is_automated: None,
            client_totals: Vec::new(),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.started_at = self.started_at.min(other.started_at);
        self.ended_at = self.ended_at.max(other.ended_at);
        self.project = self.project.take().into_iter().chain(other.project).min();
        self.is_automated = self
            .is_automated
            .into_iter()
            .chain(other.is_automated)
            .min();
        self.client_totals.extend(other.client_totals);
    }
}
