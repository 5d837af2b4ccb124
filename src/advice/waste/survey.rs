//! What has to be known of the whole window before any session can be judged.

use super::outlines::Outlines;
use crate::{
    project::catalog::{Catalog, Names},
    usage::{
        Filter, History, ServerName, ToolName,
        activity::NameLookup,
        server_config::{ServerConfig, configs},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

/// A tool keeps failing when this many of its calls do, and this share of them.
pub const MIN_FAILURES: u64 = 3;
pub const MIN_PERCENT: u64 = 25;

pub struct Survey {
    pub names: NameLookup,
    pub navigation: Navigation,
    pub failing_tools: HashSet<i64>,
    pub outlines: Outlines,
    pub server_tools: HashSet<i64>,
    pub server_readers: HashSet<i64>,
    pub server_searchers: HashSet<i64>,
    pub acting_tools: HashSet<i64>,
}

impl Survey {
    pub fn take(history: &History, filter: &Filter, catalog: &Catalog) -> Result<Self> {
        let names = NameLookup::load(history)?;
        let ((navigation, failing_tools), outlines) = history.both(
            |history| {
                Ok((
                    navigation(history, filter, catalog)?,
                    failing_tools(history, filter, &names)?,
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

#[derive(Default)]
pub struct Navigation {
    /// The navigation server that most sessions called, or else loaded, among those not switched
    /// off.
    pub available: Option<ServerName>,
    /// By session: a navigation server that it loaded, if it called none.
    pub idle: HashMap<i64, ServerName>,
}

fn navigation(history: &History, filter: &Filter, catalog: &Catalog) -> Result<Navigation> {
    let known = "SELECT DISTINCT server FROM names WHERE server IS NOT NULL";
    let mut servers: Vec<String> = history.select(filter, known, |row| row.get(0))?;
    servers.retain(|server| catalog.servers.navigation.matches(server));
    if servers.is_empty() {
        return Ok(Navigation::default());
    }
    servers.sort();

    // Whether a session had or used a server does not depend on where the window cuts it.
    let loaded = "SELECT DISTINCT session FROM thread_facts t CROSS JOIN attachment_rows USING (thread)
                  WHERE listing IN (SELECT listing FROM listed_servers WHERE server = :server AND state = 'loaded') /* filter */";
    let called = "SELECT DISTINCT session FROM threads CROSS JOIN tool_totals ON thread = id
                  WHERE is_mcp AND session IN (SELECT session FROM thread_facts t WHERE true /* filter */)
                      AND tool IN (SELECT id FROM names WHERE server = :server)";
    let configs = configs(history, filter)?;
    let (mut idle, mut users, mut candidates) =
        (HashMap::default(), HashSet::default(), Vec::new());
    let names = history.server_names()?;
    for server in servers {
        let name = names.of(&server);
        let filter = Filter {
            server: Some(server.clone()),
            ..filter.clone()
        };
        let sessions = |sql| history.select(&filter, sql, |row| row.get::<_, i64>(0));
        let (loaded, called) = (sessions(loaded)?, sessions(called)?);
        let is_on = |config: &ServerConfig| {
            !config.is_disabled(None) && config.disabled_projects().next().is_none()
        };
        if configs
            .get(&server)
            .map_or(loaded.len() + called.len() > 0, |configs| {
                configs.values().any(is_on)
            })
        {
            candidates.push((called.len(), loaded.len(), name.clone()));
        }
        idle.extend(loaded.into_iter().map(|session| (session, name.clone())));
        users.extend(called);
    }
    idle.retain(|session, _| !users.contains(session));
    Ok(Navigation {
        available: candidates.into_iter().max().map(|(.., server)| server),
        idle,
    })
}

pub fn keeps_failing(failures: u64, calls: u64) -> bool {
    failures >= MIN_FAILURES && failures * 100 >= calls * MIN_PERCENT
}

/// The tools that keep failing over the whole window.
fn failing_tools(history: &History, filter: &Filter, names: &NameLookup) -> Result<HashSet<i64>> {
    let sql = "SELECT tool, sum(calls - denied), sum(errors - denied + oversized) FROM call_sums t
               WHERE is_total = (t.first_at >= :since AND t.last_at < :until) AND from_at >= :since AND to_at < :until
                   AND is_mcp /* filter */ GROUP BY tool";
    let counts: Vec<(i64, u64, u64)> = history.select(filter, sql, |row| row.try_into())?;
    // A tool's aliases count together.
    let mut by_name: HashMap<&ToolName, (Vec<i64>, u64, u64)> = HashMap::default();
    for (tool, calls, failures) in counts {
        let (tools, all_calls, all_failures) = by_name.entry(&names.tools[&tool]).or_default();
        tools.push(tool);
        *all_calls += calls;
        *all_failures += failures;
    }
    let failing = by_name
        .into_values()
        .filter(|&(_, calls, failures)| keeps_failing(failures, calls));
    Ok(failing.flat_map(|(tools, ..)| tools).collect())
}
