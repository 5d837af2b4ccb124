//! The report: which MCP servers and tools are used, what they cost, and which are never called.

mod called;
mod record;

pub use record::{Kind, Previous, Record, Unavailable, Verdict};

use super::{
    Filter, History, ServerName, ToolFigures,
    bill::Pricing,
    blocks::{Blocks, Tally},
    presence::{Presence, presence},
    stats::add_known,
};
use crate::{model::Money, time::Window};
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
    /// Those with a session in the window.
    pub total_machines: u64,
    /// All tool calls, built-in ones too.
    pub total_calls: u64,
    pub total_tokens_est: u64,
    /// The whole bill.
    pub cost_usd: Option<Money>,
    pub is_cost_partial: bool,
    /// The `total_cost_usd` of all the servers.
    pub mcp_cost_usd: Option<Money>,
    pub is_mcp_cost_partial: bool,
    /// Of the bill, as far as both are known.
    pub mcp_cost_share: Option<f64>,
    /// The calls of all the records together.
    pub mcp: ToolFigures,
    /// By server, its own record first, then by tool.
    pub records: Vec<Record>,
    pub unavailable: Vec<Unavailable>,
    #[serde(flatten)]
    pub pricing: Pricing,
    /// The window that `previous` figures are from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared_with: Option<Window>,
}

/// What the window's sessions had of each server, called or not.
struct Loads {
    blocks: Blocks,
    presence: BTreeMap<String, Presence>,
    at_startup: HashMap<String, Tally>,
}

pub fn report(history: &History, filter: &Filter) -> Result<Report> {
    let ((called, sessions, pricing), loads) = history.both(
        |history| {
            Ok((
                called::called(history, filter)?,
                history.active_sessions(filter)?,
                Pricing::load(history, filter)?,
            ))
        },
        |history| Loads::load(history, filter),
    )?;
    let machines = HashSet::from_iter(sessions.iter().map(|session| &session.machine));
    let mut report = Report {
        window: filter.window,
        server: history.picked_server(filter)?,
        sessions: sessions.len() as u64,
        total_machines: machines.len() as u64,
        total_calls: called.total_calls,
        total_tokens_est: called.total_tokens_est,
        cost_usd: pricing.cost,
        is_cost_partial: pricing.is_partial(),
        mcp_cost_usd: None,
        is_mcp_cost_partial: false,
        mcp_cost_share: None,
        mcp: called.mcp,
        records: called.records,
        unavailable: Vec::new(),
        pricing,
        compared_with: None,
    };
    let unpriced = report.pricing.unpriced_threads(history, filter)?;
    report.add_uncalled(history, &loads.presence)?;
    report.add_loads(&loads, &unpriced);
    report.add_up();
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
    let earlier: BTreeMap<_, _> = (earlier.records.iter())
        .map(|record| ((&record.server, &record.tool), record))
        .collect();
    let mut current = report(history, filter)?;
    for record in &mut current.records {
        let before = earlier.get(&(&record.server, &record.tool));
        record.previous = Some(Previous::of(before.copied()));
    }
    current.compared_with = Some(window);
    Ok(current)
}

impl Loads {
    fn load(history: &History, filter: &Filter) -> Result<Self> {
        let blocks = Blocks::load(history, filter)?;
        let at_startup = blocks.tally(&blocks.all, |part| part.server).into_iter();
        let at_startup = at_startup
            .map(|(server, tally)| (server.to_owned(), tally))
            .collect();
        // Without any history, config alone is no evidence that a server goes unused.
        let presence = match history.is_empty()? {
            true => BTreeMap::new(),
            false => presence(history, filter, &blocks)?,
        };
        Ok(Self {
            blocks,
            presence,
            at_startup,
        })
    }
}

impl Report {
    /// Each server's record, with those of its tools.
    pub fn servers(&self) -> impl Iterator<Item = (&Record, &[Record])> {
        (self.records.chunk_by(|a, b| a.server == b.server)).filter_map(<[_]>::split_first)
    }

    /// Also puts the records in their order.
    fn add_uncalled(
        &mut self,
        history: &History,
        presence: &BTreeMap<String, Presence>,
    ) -> Result<()> {
        let names = history.server_names()?;
        let called = HashSet::from_iter(self.records.iter().map(|one| str::to_owned(&one.server)));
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
                self.unavailable.push(Unavailable::of(server, presence));
            }
        }
        self.records
            .sort_by(|a, b| (&a.server, &a.tool).cmp(&(&b.server, &b.tool)));
        Ok(())
    }

    /// `unpriced` are the threads with requests whose cost is unknown.
    fn add_loads(&mut self, loads: &Loads, unpriced: &HashSet<i64>) {
        let blocks = loads
            .blocks
            .all
            .iter()
            .filter(|block| unpriced.contains(&block.thread));
        let partly_priced = loads.blocks.tally(blocks, |part| part.server);
        let absent = Presence::default();
        for group in self.records.chunk_by_mut(|a, b| a.server == b.server) {
            if let [record, tools @ ..] = group {
                let server = &*record.server.clone();
                record.describe(loads.presence.get(server).unwrap_or(&absent), tools);
                let tally = loads.at_startup.get(server).copied().unwrap_or_default();
                record.add_startup(tally, partly_priced.contains_key(server));
            }
        }
    }

    fn add_up(&mut self) {
        let costs = self.servers().map(|(server, _)| server.total_cost_usd);
        let cost = costs.fold(None, add_known);
        let is_partial = self.servers().any(|(server, _)| server.is_cost_partial);
        let nothing = self.cost_usd.filter(|_| !is_partial).map(|_| Money::ZERO);
        (self.mcp_cost_usd, self.is_mcp_cost_partial) = (cost.or(nothing), is_partial);
        self.mcp_cost_share =
            (self.mcp_cost_usd.zip(self.cost_usd)).and_then(|(mcp, bill)| mcp.share_of(bill));
    }
}
