//! Use and cost over time, by local day, week or month.

use super::{
    Bill, Filter, History, Narrowing, ServerName,
    bill::{self, Pricing, Run},
    stats::{accumulate, percentile},
};
use crate::{
    db::row::row,
    model::Money,
    time::{Day, QUARTER_HOUR_MS, Step, Time, Window},
};
use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Trends {
    #[serde(flatten)]
    pub window: Window,
    pub by: Step,
    /// If set, each period's figures are those of this server's calls, not of the whole bill.
    pub server: Option<ServerName>,
    pub filter: Narrowing,
    /// Includes the periods without any use.
    pub periods: Vec<PeriodUse>,
    pub total: Use,
    #[serde(flatten)]
    pub pricing: Pricing,
}

#[derive(Serialize)]
pub struct PeriodUse {
    /// The period's first day.
    pub date: Day,
    #[serde(flatten)]
    pub figures: Use,
    /// Each MCP server's calls.
    pub servers: BTreeMap<String, Use>,
}

#[derive(Serialize)]
pub struct Use {
    pub sessions: u64,
    pub calls: u64,
    #[serde(flatten)]
    pub tokens: Tokens,
    pub cost_usd: Option<Money>,
    /// Whether `cost_usd` leaves out calls or responses whose cost is unknown.
    pub is_cost_partial: bool,
    /// Measured: the median startup block of its fresh sessions. Unknown for one server.
    pub block_tokens: Option<u64>,
}

/// The two kinds differ by orders of magnitude, so each goes under a name of its own.
#[derive(Clone, Copy, Serialize)]
pub enum Tokens {
    #[serde(rename = "api_tokens")]
    Billed(Option<u64>),
    #[serde(rename = "tokens")]
    OfCalls(u64),
}

impl Tokens {
    pub fn count(self) -> Option<u64> {
        match self {
            Self::Billed(tokens) => tokens,
            Self::OfCalls(tokens) => Some(tokens),
        }
    }
}

#[derive(Default)]
struct Sum {
    sessions: HashSet<i64>,
    /// Calls come in runs, and only the first of each is worth hashing.
    latest_session: Option<i64>,
    calls: u64,
    call_tokens: u64,
    call_cost: Option<Money>,
    calls_without_cost: u64,
    blocks: Vec<u64>,
    bill: Bill,
}

/// Each period's sum and its servers' sums, and the sum over all periods.
pub struct Sums {
    by: Step,
    periods: BTreeMap<Day, (Sum, BTreeMap<String, Sum>)>,
    total: Sum,
}

row! {
    struct Calls {
        session: i64,
        at: Time,
        tool: i64,
        calls: u64,
        tokens: u64,
        cost: Option<Money>,
        calls_without_cost: u64,
    }
}

pub fn trends(history: &History, filter: &Filter, by: Step) -> Result<Trends> {
    let (calls, runs) = history.both(
        |history| of_calls(history, filter, by),
        |history| match filter.server {
            Some(_) => Ok(Vec::new()),
            None => bill::runs(history, filter),
        },
    )?;
    with_bill(history, filter, calls, &runs)
}

/// Adds up the calls as they pass.
pub fn of_calls(history: &History, filter: &Filter, by: Step) -> Result<Sums> {
    let tools = history.tools()?;
    let mut periods: BTreeMap<Day, (Sum, BTreeMap<String, Sum>)> = BTreeMap::new();
    let mut total = Sum::default();
    // Finding the local day is slow, and most calls share a quarter of an hour with the one before.
    let mut latest: Option<(i64, Day)> = None;
    history.for_each(filter, include_str!("sql/trends.sql"), |calls: Calls| {
        let server = tools
            .get(&calls.tool)
            .and_then(|name| name.server.as_deref());
        if !filter.picks(server) {
            return;
        }
        let quarter = calls.at.0 / QUARTER_HOUR_MS;
        let known = latest.filter(|&(latest, _)| latest == quarter);
        let (_, period) =
            *latest.insert(known.unwrap_or_else(|| (quarter, calls.at.local_day().floor(by))));
        let (sum, servers) = periods.entry(period).or_default();
        if let Some(server) = server {
            servers
                .entry(server.to_owned())
                .or_default()
                .add_calls(&calls);
        }
        sum.add_calls(&calls);
        total.add_calls(&calls);
    })?;
    Ok(Sums { by, periods, total })
}

/// Completes the sums of the calls with the responses, unless the filter picks a server.
pub fn with_bill(history: &History, filter: &Filter, calls: Sums, runs: &[Run]) -> Result<Trends> {
    let Sums {
        by,
        periods: mut sums,
        mut total,
    } = calls;
    for run in runs.iter().filter(|_| filter.server.is_none()) {
        let period = run.at.local_day().floor(by);
        for sum in [&mut sums.entry(period).or_default().0, &mut total] {
            sum.sessions.insert(run.session);
            sum.bill.add(run);
        }
    }
    let blocks = "SELECT block_at, block_tokens FROM thread_facts t
                  WHERE agent = '' AND block_tokens > 0 AND block_at >= :since AND block_at < :until /* filter */";
    for (at, tokens) in history.select(filter, blocks, |row| <(Time, u64)>::try_from(row))? {
        for sum in [
            sums.get_mut(&at.local_day().floor(by)).map(|(sum, _)| sum),
            Some(&mut total),
        ]
        .into_iter()
        .flatten()
        {
            sum.blocks.push(tokens);
        }
    }
    for day in days(filter, sums.keys().next().copied()) {
        sums.entry(day.floor(by)).or_default();
    }

    let finish = match filter.server {
        Some(_) => Sum::server_use,
        None => Sum::whole_use,
    };
    let period = |(date, (sum, servers)): (Day, (Sum, BTreeMap<String, Sum>))| PeriodUse {
        date,
        figures: finish(sum),
        servers: servers
            .into_iter()
            .map(|(server, sum)| (server, sum.server_use()))
            .collect(),
    };
    Ok(Trends {
        window: filter.window,
        by,
        server: history.picked_server(filter)?,
        filter: filter.narrowing(),
        periods: sums.into_iter().map(period).collect(),
        total: finish(total),
        pricing: Pricing::load(history, filter)?,
    })
}

/// The window's days up to today. A window without a start begins with the first day of use.
fn days(filter: &Filter, first_used: Option<Day>) -> impl Iterator<Item = Day> {
    let first = filter.window.since.map(Time::local_day).or(first_used);
    let last = filter.now.min(filter.window.end().plus_ms(-1)).local_day();
    std::iter::successors(first, |day| Some(day.next())).take_while(move |&day| day <= last)
}

impl Sum {
    fn add_calls(&mut self, calls: &Calls) {
        if self.latest_session.replace(calls.session) != Some(calls.session) {
            self.sessions.insert(calls.session);
        }
        self.calls += calls.calls;
        self.call_tokens += calls.tokens;
        self.calls_without_cost += calls.calls_without_cost;
        accumulate(&mut self.call_cost, calls.cost);
    }

    fn server_use(self) -> Use {
        self.figures(
            Tokens::OfCalls(self.call_tokens),
            self.call_cost,
            self.calls_without_cost,
        )
    }

    fn whole_use(mut self) -> Use {
        self.blocks.sort_unstable();
        let tokens = Tokens::Billed(self.bill.api_tokens().or(self.zero_if_idle()));
        Use {
            block_tokens: percentile(&self.blocks, 50),
            ..self.figures(tokens, self.bill.cost_usd, self.bill.responses_without_cost)
        }
    }

    fn figures(&self, tokens: Tokens, cost: Option<Money>, left_out: u64) -> Use {
        Use {
            sessions: self.sessions.len() as u64,
            calls: self.calls,
            tokens,
            cost_usd: cost.or(self.zero_if_idle()),
            is_cost_partial: left_out > 0,
            block_tokens: None,
        }
    }

    fn zero_if_idle<T: Default>(&self) -> Option<T> {
        self.sessions.is_empty().then(T::default)
    }
}
