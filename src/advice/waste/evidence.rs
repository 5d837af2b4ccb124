//! All that the rules look at.

use super::{
    failing,
    navigation::{self, Navigation},
    reads::Outlines,
};
use crate::{
    model::{Action, Key},
    project::catalog::{Catalog, Names},
    usage::{
        Filter, History,
        activity::{NameLookup, Session, Step},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

/// What has to be known of the whole window before any session can be judged.
pub struct Survey {
    pub names: NameLookup,
    pub navigation: Navigation,
    pub failing_tools: HashSet<i64>,
    outlines: Outlines,
    server_tools: HashSet<i64>,
    server_readers: HashSet<i64>,
    server_searchers: HashSet<i64>,
    acting_tools: HashSet<i64>,
}

pub struct Evidence<'a> {
    pub survey: &'a Survey,
    pub session: &'a Session,
    /// By read: the tokens that an outline and the symbols needed would have saved.
    pub outline_savings: HashMap<Key, u64>,
}

impl Survey {
    pub fn take(history: &History, filter: &Filter, catalog: &Catalog) -> Result<Self> {
        let names = NameLookup::load(history)?;
        let ((navigation, failing_tools), outlines) = history.both(
            |history| {
                Ok((
                    navigation::survey(history, filter, catalog)?,
                    failing::survey(history, filter, &names)?,
                ))
            },
            |history| Outlines::survey(history, filter, &names),
        )?;
        let server_tools = || names.tools.iter().filter(|(_, name)| name.server.is_some());
        let named = |patterns: &Names| {
            server_tools()
                .filter(|(_, name)| patterns.matches(&name.tool))
                .map(|(id, _)| *id)
                .collect()
        };
        Ok(Self {
            navigation,
            failing_tools,
            outlines,
            server_tools: server_tools().map(|(id, _)| *id).collect(),
            server_readers: named(&catalog.tools.read),
            server_searchers: named(&catalog.tools.search),
            acting_tools: named(&catalog.tools.acting),
            names,
        })
    }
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

    /// Whether it is known to change something.
    pub fn acts(&self, step: &Step) -> bool {
        step.is(Action::Edit) || self.survey.acting_tools.contains(&step.tool)
    }

    /// Whether it does nothing but read or search files.
    pub fn only_looks(&self, step: &Step) -> bool {
        use Action::{Read, Search, ShellRead, ShellSearch};
        matches!(step.action, Some(Read | Search | ShellRead | ShellSearch))
            || self.is_server_read(step)
            || self.is_server_search(step)
    }
}
