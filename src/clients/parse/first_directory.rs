//! A thread's first working directory, which names its session's project.

use crate::{
    model::{Project, Session, Thread, names},
    time::Time,
};
use serde::{Deserialize, Serialize};

/// Saved with the parser, since a prune may remove the session between one line and the next.
#[derive(Serialize, Deserialize)]
pub struct FirstDirectory {
    project: String,
    at: i64,
}

impl FirstDirectory {
    pub fn new(directory: &str, at: Time) -> Self {
        let project = names::project_of(directory);
        Self { project, at: at.0 }
    }

    /// Tells the session of its project, once in each batch.
    pub fn claim(&self, thread: &Thread, session: &mut Session) {
        session.project.get_or_insert_with(|| Project {
            by_subagent: !thread.agent.is_empty(),
            at: Time(self.at),
            path: self.project.clone(),
        });
    }
}
