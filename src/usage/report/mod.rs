//! The report: which MCP servers and tools are used, what they cost, and which are never called.

mod presence;

pub use presence::{Config, Origin, Presence, presence};

use super::{
    Filter, History, ServerName, ToolFigures, ToolName, bill, ledger::Calls, stats::share,
    tally::Breakdown,
};
use crate::{
    advice::startup,
    model::Client,
    time::{Time, Window},
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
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
    pub unpriced_models: Vec<String>,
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
    /// The clients whose config names it.
    #[serde(skip)]
    pub clients: Vec<Client>,
    pub disabled_projects: Option<u64>,
    pub disabled_everywhere: Option<bool>,
    pub tools_called: Option<u64>,
    pub tools_offered: Option<u64>,
    pub failed_sessions: Option<u64>,
    pub needs_auth_sessions: Option<u64>,
    /// Estimated: what the server adds to each fresh session that loads it.
    pub startup_tokens: Option<u64>,
    /// Modelled: what the window's requests paid for those tokens.
    pub startup_cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Previous {
    pub calls: u64,
    pub context_share: f64,
    pub cost_usd: Option<f64>,
}

#[derive(Serialize)]
pub struct Unavailable {
    pub server: ServerName,
    pub name: Option<String>,
    pub failed_sessions: u64,
    pub needs_auth_sessions: u64,
}

type Records = BTreeMap<(ServerName, Option<String>), Record>;

pub fn report(history: &History, filter: &Filter) -> Result<Report> {
    let (mut report, (uses, at_startup)) = history.both(
        |history| counts(history, filter),
        |history| {
            let uses = Breakdown::load(history, filter, Calls::Mcp)?;
            Ok((uses, startup::server_costs(history, filter)?))
        },
    )?;
    let of_servers = (uses.servers.into_iter()).map(|it| ((it.server, None), it.figures));
    let of_tools =
        (uses.tools.into_iter()).map(|it| ((it.name.server, Some(it.name.tool)), it.figures));
    let mut figures: HashMap<_, _> = of_servers.chain(of_tools).collect();
    report.mcp = uses.all;
    for record in &mut report.records {
        let name = (Some(record.server.clone()), record.tool.clone());
        record.figures = figures
            .remove(&name)
            .unwrap_or_else(ToolFigures::of_no_calls);
        if let (Kind::Server, Some(tally)) = (record.kind, at_startup.get(&*record.server)) {
            record.startup_tokens = tally.tokens_per_start();
            record.startup_cost_usd = tally.cost.get();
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
            cost_usd: before.map_or(Some(0.0), |before| before.figures.cost_usd),
        });
    }
    current.compared_with = Some(window);
    Ok(current)
}

/// Everything that SQL can add up by itself.
fn counts(history: &History, filter: &Filter) -> Result<Report> {
    let totals = "SELECT ifnull(sum(calls), 0), ifnull(sum(tokens_est), 0) FROM (
            SELECT calls, tokens_est FROM scope WHERE has_totals
            UNION ALL SELECT 1, input_tokens_est + result_tokens_est FROM scope CROSS JOIN sized_calls USING (thread)
            WHERE NOT has_totals AND at >= :since AND at < :until)";
    let (total_calls, total_tokens_est) =
        history.select_one(filter, totals, |row| row.try_into())?;
    let mut records = called(history, filter, total_tokens_est)?;
    let mut unavailable = Vec::new();
    // Without any history, config alone is no evidence that a server goes unused.
    let known = if history.is_empty()? {
        BTreeMap::new()
    } else {
        presence(history, filter)?
    };
    let names = history.server_names()?;
    for (server, presence) in &known {
        let server = names.of(server);
        if presence.is_available() {
            let record = || Record {
                server: server.clone(),
                ..Record::default()
            };
            records.entry((server.clone(), None)).or_insert_with(record);
        } else if presence.has_had_trouble() && !records.contains_key(&(server.clone(), None)) {
            unavailable.push(Unavailable {
                server,
                name: presence.name.clone(),
                failed_sessions: presence.failed_sessions,
                needs_auth_sessions: presence.needs_auth_sessions,
            });
        }
    }
    let mut records: Vec<_> = records.into_values().collect();
    for group in records.chunk_by_mut(|a, b| a.server == b.server) {
        if let [server, tools @ ..] = group {
            server.describe(
                known.get(&*server.server).unwrap_or(&Presence::default()),
                tools,
            );
        }
    }
    Ok(Report {
        window: filter.window,
        server: history.picked_server(filter)?,
        sessions: history.active_sessions(filter)?,
        total_calls,
        total_tokens_est,
        mcp: ToolFigures::default(),
        records,
        unavailable,
        unpriced_models: bill::unpriced_models(history, filter)?,
        compared_with: None,
    })
}

fn called(history: &History, filter: &Filter, total_tokens_est: u64) -> Result<Records> {
    let tools = history.tools()?;
    // Grouping by number is several times faster than by name. The sessions come as a list,
    // because a server's tools, and a tool's aliases, share theirs.
    let sql = "SELECT tool, sum(input_tokens_est), sum(result_tokens_est), min(at), max(at), group_concat(session)
               FROM calls WHERE is_mcp GROUP BY tool";
    let mut groups: BTreeMap<_, (Record, HashSet<i64>)> = BTreeMap::new();
    history.select(filter, sql, |row| {
        let name = tools
            .get(&row.get(0)?)
            .filter(|name| filter.picks(name.server.as_deref()));
        let Some(ToolName {
            server: Some(server),
            tool,
        }) = name
        else {
            return Ok(());
        };
        for tool in [None, Some(tool)] {
            let (record, sessions) = groups.entry((server, tool)).or_default();
            record.input_tokens_est += row.get::<_, u64>(1)?;
            record.result_tokens_est += row.get::<_, u64>(2)?;
            record.first = record.first.into_iter().chain([row.get(3)?]).min();
            record.last = record.last.max(row.get(4)?);
            sessions.extend(
                row.get_ref(5)?
                    .as_str()?
                    .split(',')
                    .flat_map(str::parse::<i64>),
            );
        }
        Ok(())
    })?;
    let records = groups
        .into_iter()
        .map(|((server, tool), (sums, sessions))| {
            let record = Record {
                kind: if tool.is_some() {
                    Kind::Tool
                } else {
                    Kind::Server
                },
                server: server.clone(),
                tool: tool.cloned(),
                sessions: sessions.len() as u64,
                context_share: share(sums.tokens_est(), total_tokens_est).unwrap_or(0.0),
                ..sums
            };
            ((server.clone(), tool.cloned()), record)
        });
    Ok(records.collect())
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
        self.loaded_sessions = Some(presence.loaded_sessions);
        self.never_called = Some(tools.is_empty());
        self.name.clone_from(&presence.name);
        self.origin = presence.origin(&self.server);
        self.clients = presence.clients.iter().copied().collect();
        self.disabled_projects = Some(presence.disabled_projects.len() as u64);
        self.disabled_everywhere = Some(presence.disabled_everywhere);
        self.tools_called = Some(tools.len() as u64);
        self.tools_offered =
            (!presence.tools.is_empty()).then_some((presence.tools.len() + unlisted) as u64);
        self.failed_sessions = Some(presence.failed_sessions);
        self.needs_auth_sessions = Some(presence.needs_auth_sessions);
    }
}
