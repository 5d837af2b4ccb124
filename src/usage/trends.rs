//! Use and cost over time, by local day, week or month.

use super::{
    Bill, Filter, History, ServerName,
    bill::{self, Slice},
    stats::Usd,
};
use crate::time::{Day, Step, Time, Window};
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
    /// Idle ones too.
    pub periods: Vec<PeriodUse>,
    pub total: Use,
    pub unpriced_models: Vec<String>,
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
    pub cost_usd: Option<f64>,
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
    call_cost: Usd,
    bill: Bill,
}

/// Each period's sum and its servers' sums, and the sum over all periods.
pub struct Sums {
    by: Step,
    periods: BTreeMap<Day, (Sum, BTreeMap<String, Sum>)>,
    total: Sum,
}

pub fn trends(history: &History, filter: &Filter, by: Step) -> Result<Trends> {
    let (calls, slices) = history.both(
        |history| of_calls(history, filter, by),
        |history| match filter.server {
            Some(_) => Ok(Vec::new()),
            None => bill::slices(history, filter),
        },
    )?;
    with_bill(history, filter, calls, &slices)
}

/// Adds up the calls as they pass.
pub fn of_calls(history: &History, filter: &Filter, by: Step) -> Result<Sums> {
    let tools = history.tools()?;
    let mut periods: BTreeMap<Day, (Sum, BTreeMap<String, Sum>)> = BTreeMap::new();
    let mut total = Sum::default();
    // Finding the local day is slow, and most calls share a quarter of an hour with the one before.
    let mut latest: Option<(i64, Day)> = None;
    let sql =
        "SELECT session, at, tool, input_tokens + ifnull(result_tokens, 0), cost_usd FROM calls
               WHERE is_mcp OR :server IS NULL";
    history.select(filter, sql, |row| {
        let (session, at): (i64, Time) = (row.get(0)?, row.get(1)?);
        let server = tools[&row.get::<_, i64>(2)?].server.as_deref();
        if !filter.picks(server) {
            return Ok(());
        }
        let slice = at.0 / bill::SLICE_MS;
        let known = latest.filter(|&(latest, _)| latest == slice);
        let (_, period) =
            *latest.insert(known.unwrap_or_else(|| (slice, at.local_day().floor(by))));
        let (sum, servers) = periods.entry(period).or_default();
        if let Some(server) = server {
            let own = servers.entry(server.to_owned()).or_default();
            own.add_call(session, row.get(3)?, row.get(4)?);
        }
        for sum in [sum, &mut total] {
            match filter.server {
                Some(_) => sum.add_call(session, row.get(3)?, row.get(4)?),
                // The bill will give the tokens and the cost.
                None => sum.add_call(session, 0, None),
            }
        }
        Ok(())
    })?;
    Ok(Sums { by, periods, total })
}

/// Completes the sums of the calls with the responses, unless the filter picks a server.
pub fn with_bill(
    history: &History,
    filter: &Filter,
    calls: Sums,
    slices: &[Slice],
) -> Result<Trends> {
    let Sums {
        by,
        periods: mut sums,
        mut total,
    } = calls;
    for slice in slices.iter().filter(|_| filter.server.is_none()) {
        let period = slice.at.local_day().floor(by);
        for sum in [&mut sums.entry(period).or_default().0, &mut total] {
            sum.sessions.insert(slice.session);
            sum.bill.add(slice);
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
        periods: sums.into_iter().map(period).collect(),
        total: finish(total),
        unpriced_models: bill::unpriced_models(history, filter)?,
    })
}

/// The window's days up to today. A window without a start begins with the first day of use.
fn days(filter: &Filter, first_used: Option<Day>) -> impl Iterator<Item = Day> {
    let first = filter.window.since.map(Time::local_day).or(first_used);
    let last = filter.now.min(filter.window.end().plus_ms(-1)).local_day();
    std::iter::successors(first, |day| Some(day.next())).take_while(move |&day| day <= last)
}

impl Sum {
    fn add_call(&mut self, session: i64, tokens: u64, cost_usd: Option<f64>) {
        if self.latest_session.replace(session) != Some(session) {
            self.sessions.insert(session);
        }
        self.calls += 1;
        self.call_tokens += tokens;
        self.call_cost.add(cost_usd);
    }

    fn server_use(self) -> Use {
        self.figures(Tokens::OfCalls(self.call_tokens), self.call_cost.get())
    }

    fn whole_use(self) -> Use {
        let tokens = self.bill.api_tokens().or(self.zero_if_idle());
        self.figures(Tokens::Billed(tokens), self.bill.cost_usd)
    }

    fn figures(&self, tokens: Tokens, cost_usd: Option<f64>) -> Use {
        Use {
            sessions: self.sessions.len() as u64,
            calls: self.calls,
            tokens,
            cost_usd: cost_usd.or(self.zero_if_idle()),
        }
    }

    fn zero_if_idle<T: Default>(&self) -> Option<T> {
        self.sessions.is_empty().then(T::default)
    }
}
