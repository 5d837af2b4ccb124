//! All that the rules look at.

use super::{navigation, reads, toolbox::Toolbox};
use crate::{
    analysis::{
        Filter, History,
        activity::{Activity, Step},
    },
    code::catalog::{Catalog, Names},
    model::{Action, Key},
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

pub struct Evidence<'a> {
    pub activity: &'a Activity,
    pub toolbox: Toolbox,
    /// By session: a code-navigation server that it loaded, if it called none.
    pub idle_navigation: HashMap<i64, String>,
    /// By read: the tokens that an outline and the symbols needed would have saved.
    pub outline_savings: HashMap<Key, u64>,
    server_tools: HashSet<i64>,
    server_readers: HashSet<i64>,
    server_searchers: HashSet<i64>,
    acting_tools: HashSet<i64>,
}

impl<'a> Evidence<'a> {
    pub fn gather(
        history: &History,
        filter: &Filter,
        catalog: &Catalog,
        activity: &'a Activity,
    ) -> Result<Self> {
        let server_tools = || {
            activity
                .tools
                .iter()
                .filter(|(_, name)| name.server.is_some())
        };
        let named = |names: &Names| {
            server_tools()
                .filter(|(_, name)| names.matches(&name.tool))
                .map(|(id, _)| *id)
                .collect()
        };
        let navigation = navigation::survey(history, filter, catalog)?;
        Ok(Self {
            activity,
            toolbox: Toolbox::of(activity, navigation.available),
            idle_navigation: navigation.idle,
            outline_savings: reads::outline_savings(activity),
            server_tools: server_tools().map(|(id, _)| *id).collect(),
            server_readers: named(&catalog.tools.read),
            server_searchers: named(&catalog.tools.search),
            acting_tools: named(&catalog.tools.acting),
        })
    }

    /// The calls that went through and pass a test.
    pub fn successes(&self, test: impl Fn(&Step) -> bool) -> impl Iterator<Item = &'a Step> {
        self.activity
            .steps()
            .filter(move |step| step.succeeded() && test(step))
    }

    pub fn is_mcp(&self, step: &Step) -> bool {
        self.server_tools.contains(&step.call.tool)
    }

    pub fn is_server_read(&self, step: &Step) -> bool {
        (step.is(Action::Read) && self.is_mcp(step))
            || self.server_readers.contains(&step.call.tool)
    }

    pub fn is_server_search(&self, step: &Step) -> bool {
        self.server_searchers.contains(&step.call.tool)
    }

    /// Whether it is known to change something.
    pub fn acts(&self, step: &Step) -> bool {
        step.is(Action::Edit) || self.acting_tools.contains(&step.call.tool)
    }

    /// Whether it does nothing but read or search files.
    pub fn only_looks(&self, step: &Step) -> bool {
        use Action::{Read, Search, ShellRead, ShellSearch};
        matches!(
            step.did.action,
            Some(Read | Search | ShellRead | ShellSearch)
        ) || self.is_server_read(step)
            || self.is_server_search(step)
    }
}
