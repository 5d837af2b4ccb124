//! The report: which MCP servers and tools are used, what they cost, and which are never called.

mod aliases;
mod called;
mod detail;
mod record;
mod splits;

pub use aliases::SuggestedAlias;
pub use detail::Definition;
pub use record::{Detail, Kind, Previous, Rates, Record, Unavailable, Verdict};
pub use splits::{Dimension, Split};

use super::{
    Filter, History, Narrowing, ServerName, ToolFigures,
    bill::Pricing,
    blocks::{Blocks, Tally},
    presence::{Presence, presence},
    stats::add_known,
};
use crate::{model::Money, time::Window};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
};

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub window: Window,
    /// If set, the only server that has records.
    pub server: Option<ServerName>,
    pub filter: Narrowing,
    pub sessions: u64,
    /// The machines with a session in the window.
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
    pub suggested_aliases: Vec<SuggestedAlias>,
    /// Only where the filter picks a server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definitions: Option<Vec<Definition>>,
    /// Only where the filter picks a server, or a split is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub splits: Option<Vec<Split>>,
    #[serde(flatten)]
    pub pricing: Pricing,
    /// The window that `previous` figures are from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared_with: Option<Window>,
}

/// What to add to the records.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Each record's figures from this window.
    pub compared_with: Option<Window>,
    pub split_by: Option<Dimension>,
}

/// What the window's sessions had of each server, called or not.
struct Loads {
    blocks: Blocks,
    presence: BTreeMap<String, Presence>,
    at_startup: HashMap<String, Tally>,
    /// The threads with requests whose cost is unknown. Empty until the bill is known.
    unpriced: HashSet<i64>,
}

/// `beside` is an analysis of the filter's blocks, as far as they name servers, that runs while the calls are summed.
pub fn report<T: Send>(
    history: &History,
    filter: &Filter,
    options: Options,
    beside: impl Fn(&History, &Blocks) -> Result<T> + Sync,
) -> Result<(Report, T)> {
    let (mut report, loads, other) = of_records(history, filter, beside)?;
    report.suggested_aliases = aliases::suggest(&report.alias_candidates(&loads));
    if let Some(server) = &filter.server {
        report
            .suggested_aliases
            .retain(|alias| alias.servers.contains(server));
        report.definitions = Some(detail::definitions(&loads.blocks, server, &loads.unpriced));
    }
    let on_page = filter.server.as_ref().map(|_| &Dimension::ALL[..]);
    if let Some(dimensions) = options
        .split_by
        .as_ref()
        .map(std::slice::from_ref)
        .or(on_page)
    {
        report.splits = Some(splits::splits(
            history,
            filter,
            dimensions,
            &loads,
            &loads.unpriced,
        )?);
    }
    if let Some(window) = options.compared_with {
        let filter = &Filter {
            window,
            ..filter.clone()
        };
        report.compare_with(&of_records(history, filter, |_, _| Ok(()))?.0);
    }
    Ok((report, other))
}

/// The records alone, with the loads that they rest on.
fn of_records<T: Send>(
    history: &History,
    filter: &Filter,
    beside: impl Fn(&History, &Blocks) -> Result<T> + Sync,
) -> Result<(Report, Loads, T)> {
    // Either half may be the longer, so the one that ends first works out the bill.
    let bill = OnceLock::new();
    let then_bill = |history: &History| _ = bill.get_or_init(|| Pricing::load(history, filter));
    let (called, (mut loads, other)) = history.both(
        |history| called::called(history, filter).inspect(|_| then_bill(history)),
        |history| {
            let loads = Loads::load(history, filter)?;
            let other = beside(history, &loads.blocks)?;
            then_bill(history);
            Ok((loads, other))
        },
    )?;
    let pricing = bill.into_inner().transpose()?.unwrap_or_default();
    loads.unpriced = pricing.unpriced_threads(history, filter)?;
    let sessions = &called.sessions;
    let machines = HashSet::from_iter(sessions.iter().map(|session| &session.machine));
    let mut report = Report {
        window: filter.window,
        server: history.picked_server(filter)?,
        filter: filter.narrowing(),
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
        suggested_aliases: Vec::new(),
        definitions: None,
        splits: None,
        pricing,
        compared_with: None,
    };
    report.add_uncalled(history, filter, &loads.presence)?;
    report.add_loads(&loads);
    report.add_up();
    if filter.server.is_some() {
        detail::add_details(history, filter, &mut report.records)?;
    }
    Ok((report, loads, other))
}

impl Loads {
    fn load(history: &History, filter: &Filter) -> Result<Self> {
        let blocks = Blocks::load(history, &filter.mcp_only())?;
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
            unpriced: HashSet::default(),
        })
    }
}

impl Report {
    /// Each server's record, with those of its tools.
    pub fn servers(&self) -> impl Iterator<Item = (&Record, &[Record])> {
        (self.records.chunk_by(|a, b| a.server == b.server)).filter_map(<[_]>::split_first)
    }

    /// Adds the servers that were never called, and sorts the records.
    fn add_uncalled(
        &mut self,
        history: &History,
        filter: &Filter,
        presence: &BTreeMap<String, Presence>,
    ) -> Result<()> {
        let names = history.server_names()?;
        let called = HashSet::from_iter(self.records.iter().map(|one| str::to_owned(&one.server)));
        for (server, presence) in presence
            .iter()
            .filter(|(server, _)| !called.contains(*server) && filter.picks(Some(server)))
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

    fn add_loads(&mut self, loads: &Loads) {
        let blocks = loads
            .blocks
            .all
            .iter()
            .filter(|block| loads.unpriced.contains(&block.thread));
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

    /// Includes the servers that the filter leaves out, since they may be aliases of the one that
    /// it picks.
    fn alias_candidates<'a>(&'a self, loads: &'a Loads) -> Vec<aliases::Candidate<'a>> {
        let mut tools: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (server, presence) in &loads.presence {
            if presence.is_available() || presence.has_had_trouble() {
                tools.insert(server, presence.tools.iter().map(String::as_str).collect());
            }
        }
        for record in &self.records {
            tools
                .entry(&record.server)
                .or_default()
                .extend(record.tool.as_deref());
        }
        tools
            .into_iter()
            .map(|(server, tools)| aliases::Candidate::new(server, tools))
            .collect()
    }

    fn compare_with(&mut self, earlier: &Self) {
        let before = BTreeMap::from_iter(
            earlier
                .records
                .iter()
                .map(|one| ((&one.server, &one.tool), one)),
        );
        for record in &mut self.records {
            let mut previous = Previous::of(before.get(&(&record.server, &record.tool)).copied());
            previous.rates = previous
                .rates
                .or(record.detail.as_ref().map(|_| Rates::default()));
            record.previous = Some(previous);
        }
        self.compared_with = Some(earlier.window);
    }

    fn add_up(&mut self) {
        let costs = self.servers().map(|(server, _)| server.total_cost_usd);
        let cost = costs.fold(None, add_known);
        let is_partial = self.servers().any(|(server, _)| server.is_cost_partial);
        let nothing = self
            .cost_usd
            .filter(|_| self.records.is_empty())
            .map(|_| Money::ZERO);
        (self.mcp_cost_usd, self.is_mcp_cost_partial) = (cost.or(nothing), is_partial);
        self.mcp_cost_share =
            (self.mcp_cost_usd.zip(self.cost_usd)).and_then(|(mcp, bill)| mcp.share_of(bill));
    }
}
