//! The report: which MCP servers and tools are used, what they cost, and which are never called.

use super::{
    Filter, History, ServerName, ToolFigures,
    bill::Pricing,
    blocks::Blocks,
    calls::Breakdown,
    presence::{Config, Presence, presence},
    server_config::Origin,
    stats::share,
};
use crate::{
    db::row::row,
    model::Money,
    time::{Time, Window},
};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub window: Window,
    /// If set, the only server that has records.
    pub server: Option<ServerName>,
    pub sessions: u64,
    /// All tool calls, built-in ones too.
    pub total_calls: u64,
    pub total_tokens_est: u64,
    /// The calls of all the records together.
    pub mcp: ToolFigures,
    /// By server, its own record first, then by tool.
    pub records: Vec<Record>,
    /// Servers known only from failing to connect or asking for sign-in.
    pub unavailable: Vec<Unavailable>,
    #[serde(flatten)]
    pub pricing: Pricing,
    /// The window that `previous` figures are from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared_with: Option<Window>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Server,
    Tool,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Keep,
    /// Most of its tools are unused, and cost something.
    Trim,
    /// It is idle in some projects.
    Scope,
    /// It fails, overflows or cannot connect.
    Fix,
    Drop,
}

#[derive(Default, Serialize)]
pub struct Record {
    pub kind: Kind,
    pub server: ServerName,
    pub tool: Option<String>,
    #[serde(flatten)]
    pub figures: ToolFigures,
    pub input_tokens_est: u64,
    pub result_tokens_est: u64,
    pub sessions: u64,
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub context_share: f64,
    // The rest is on server records only.
    pub config: Option<Config>,
    pub loaded_sessions: Option<u64>,
    pub never_called: Option<bool>,
    /// As configured, where that is known.
    pub name: Option<String>,
    pub origin: Option<Origin>,

    pub disabled_projects: Option<u64>,
    pub disabled_everywhere: Option<bool>,
    pub tools_called: Option<u64>,
    pub tools_offered: Option<u64>,
    pub failed_sessions: Option<u64>,
    pub needs_auth_sessions: Option<u64>,
    /// Estimated: what the server adds to each fresh session that loads it.
    pub startup_tokens: Option<u64>,
    /// Modelled: what the window's requests paid for its schemas, names and instructions.
    pub startup_cost_usd: Option<Money>,
    /// Its calls, and what it adds to every request. For a tool, its calls alone.
    pub total_cost_usd: Option<Money>,
    /// Advice fills these in. With too little evidence there is only a reason.
    pub verdict: Option<Verdict>,
    pub verdict_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Previous {
    pub calls: u64,
    pub context_share: f64,
    pub cost_usd: Option<Money>,
}

#[derive(Serialize)]
pub struct Unavailable {
    pub server: ServerName,
    pub name: Option<String>,
    pub failed_sessions: u64,
    pub needs_auth_sessions: u64,
}

pub fn report(history: &History, filter: &Filter) -> Result<Report> {
    let (mut report, (presence, at_startup)) = history.both(
        |history| of_calls(history, filter),
        |history| {
            let blocks = Blocks::load(history, filter)?;
            let at_startup = blocks.tally(&blocks.all, |part| part.server).into_iter();
            let at_startup =
                BTreeMap::from_iter(at_startup.map(|(server, tally)| (server.to_owned(), tally)));
            // Without any history, config alone is no evidence that a server goes unused.
            let presence = if history.is_empty()? {
                BTreeMap::new()
            } else {
                presence(history, filter, &blocks)?
            };
            Ok((presence, at_startup))
        },
    )?;
    report.add_uncalled(history, &presence)?;
    for group in report.records.chunk_by_mut(|a, b| a.server == b.server) {
        if let [record, tools @ ..] = group {
            record.describe(
                presence
                    .get(&*record.server)
                    .unwrap_or(&Presence::default()),
                tools,
            );
            let tally = at_startup.get(&*record.server).copied().unwrap_or_default();
            (record.startup_tokens, record.startup_cost_usd) =
                (tally.tokens_per_start(), tally.cost);
        }
        for record in group {
            let of_calls = record.figures.cost_usd.filter(|_| record.figures.calls > 0);
            record.total_cost_usd = crate::cost::add_known(of_calls, record.startup_cost_usd);
        }
    }
    Ok(report)
}

/// The report, with each record's figures from an earlier `window`.
pub fn compared_report(history: &History, filter: &Filter, window: Window) -> Result<Report> {
    let earlier = report(
        history,
        &Filter {
            window,
            ..filter.clone()
        },
    )?;
    let earlier: BTreeMap<_, _> = earlier
        .records
        .iter()
        .map(|record| ((&record.server, &record.tool), record))
        .collect();
    let mut current = report(history, filter)?;
    for record in &mut current.records {
        let before = earlier.get(&(&record.server, &record.tool));
        record.previous = Some(Previous {
            calls: before.map_or(0, |before| before.figures.calls),
            context_share: before.map_or(0.0, |before| before.context_share),
            cost_usd: before.map_or(Some(Money::ZERO), |before| before.figures.cost_usd),
        });
    }
    current.compared_with = Some(window);
    Ok(current)
}

/// With records only of what was called.
fn of_calls(history: &History, filter: &Filter) -> Result<Report> {
    row! { struct Callers { server: String, tool: Option<String>, sessions: u64, } }
    let (total_calls, total_tokens_est) =
        history.select_one(filter, include_str!("sql/all_calls.sql"), |row| {
            row.try_into()
        })?;
    let mut callers = BTreeMap::new();
    history.for_each(filter, include_str!("sql/callers.sql"), |row: Callers| {
        _ = callers.insert((row.server, row.tool), row.sessions)
    })?;
    let uses = Breakdown::load(
        history,
        &Filter {
            only_mcp: true,
            ..filter.clone()
        },
    )?;
    let of_servers = uses
        .servers
        .into_iter()
        .map(|one| (one.server, None, one.figures));
    let of_tools = uses
        .tools
        .into_iter()
        .map(|one| (one.name.server, Some(one.name.tool), one.figures));
    let records = of_servers
        .chain(of_tools)
        .filter_map(|(server, tool, figures)| {
            let server = server?;
            Some(Record {
                kind: if tool.is_some() {
                    Kind::Tool
                } else {
                    Kind::Server
                },
                sessions: callers
                    .get(&(str::to_owned(&server), tool.clone()))
                    .copied()
                    .unwrap_or(0),
                input_tokens_est: figures.input_tokens_est,
                result_tokens_est: figures.result_tokens_est,
                first: figures.span.map(|(first, _)| first),
                last: figures.span.map(|(_, last)| last),
                context_share: share(
                    figures.input_tokens_est + figures.result_tokens_est,
                    total_tokens_est,
                )
                .unwrap_or(0.0),
                server,
                tool,
                figures,
                ..Record::default()
            })
        });
    Ok(Report {
        window: filter.window,
        server: history.picked_server(filter)?,
        sessions: history.active_sessions(filter)?.len() as u64,
        total_calls,
        total_tokens_est,
        records: records.collect(),
        mcp: uses.all,
        unavailable: Vec::new(),
        pricing: Pricing::load(history, filter)?,
        compared_with: None,
    })
}

impl Report {
    /// Also puts the records in their order.
    fn add_uncalled(
        &mut self,
        history: &History,
        presence: &BTreeMap<String, Presence>,
    ) -> Result<()> {
        let names = history.server_names()?;
        let called: foldhash::HashSet<_> = self
            .records
            .iter()
            .map(|record| str::to_owned(&record.server))
            .collect();
        for (server, presence) in presence
            .iter()
            .filter(|(server, _)| !called.contains(*server))
        {
            let server = names.of(server);
            if presence.is_available() {
                self.records.push(Record {
                    server,
                    figures: ToolFigures::of_no_calls(),
                    ..Record::default()
                });
            } else if presence.has_had_trouble() {
                self.unavailable.push(Unavailable {
                    server,
                    name: presence.name.clone(),
                    failed_sessions: presence.failed_sessions.len() as u64,
                    needs_auth_sessions: presence.needs_auth_sessions.len() as u64,
                });
            }
        }
        self.records
            .sort_by(|a, b| (&a.server, &a.tool).cmp(&(&b.server, &b.tool)));
        Ok(())
    }
}

impl Record {
    pub fn tokens_est(&self) -> u64 {
        self.input_tokens_est + self.result_tokens_est
    }

    /// The tool or the server, as people see it.
    pub fn label(&self) -> String {
        self.tool.clone().unwrap_or_else(|| self.server.to_string())
    }

    fn describe(&mut self, presence: &Presence, tools: &[Self]) {
        let called = tools.iter().filter_map(|record| record.tool.as_ref());
        let unlisted = called
            .filter(|tool| !presence.tools.contains(*tool))
            .count();
        self.config = Some(presence.config());
        self.loaded_sessions = Some(presence.loaded_sessions.len() as u64);
        self.never_called = Some(tools.is_empty());
        self.name.clone_from(&presence.name);
        self.origin = presence.origin(&self.server);

        self.disabled_projects = Some(presence.disabled_projects().len() as u64);
        self.disabled_everywhere = Some(presence.is_disabled_everywhere());
        self.tools_called = Some(tools.len() as u64);
        self.tools_offered =
            (!presence.tools.is_empty()).then_some((presence.tools.len() + unlisted) as u64);
        self.failed_sessions = Some(presence.failed_sessions.len() as u64);
        self.needs_auth_sessions = Some(presence.needs_auth_sessions.len() as u64);
    }
}
