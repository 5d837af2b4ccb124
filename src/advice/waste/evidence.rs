//! All that the rules look at.

use super::survey::Survey;
use crate::{
    model::{Action, Key},
    usage::activity::{Session, Step},
};
use foldhash::HashMap;

pub struct Evidence<'a> {
    pub survey: &'a Survey,
    pub session: &'a Session,
    /// By read: the tokens that an outline and the symbols needed would have saved.
    pub outline_savings: HashMap<Key, u64>,
}

impl<'a> Evidence<'a> {
    pub fn of(survey: &'a Survey, session: &'a Session) -> Self {
        Self {
            survey,
            session,
            outline_savings: survey.outlines.savings(session),
        }
    }

    /// The calls that went through and pass a test.
    pub fn successes(&self, test: impl Fn(&Step) -> bool) -> impl Iterator<Item = &'a Step> {
        let steps = self.session.steps.iter();
        steps.filter(move |step| step.succeeded() && test(step))
    }

    pub fn is_mcp(&self, step: &Step) -> bool {
        self.survey.server_tools.contains(&step.tool)
    }

    pub fn is_server_read(&self, step: &Step) -> bool {
        (step.is(Action::Read) && self.is_mcp(step))
            || self.survey.server_readers.contains(&step.tool)
    }

    pub fn is_server_search(&self, step: &Step) -> bool {
        self.survey.server_searchers.contains(&step.tool)
    }

    /// Whether the call is known to change something.
    pub fn acts(&self, step: &Step) -> bool {
        step.is(Action::Edit) || self.survey.acting_tools.contains(&step.tool)
    }

    /// Whether the call only reads or searches files.
    pub fn only_looks(&self, step: &Step) -> bool {
        use Action::{Read, Search, ShellRead, ShellSearch};
        matches!(step.action, Some(Read | Search | ShellRead | ShellSearch))
            || self.is_server_read(step)
            || self.is_server_search(step)
    }
}
