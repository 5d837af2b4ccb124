//! Use and cost over time, by local day, week or month.

use super::{
    Bill, Filter, History,
    activity::Activity,
    bill::{self, Slice},
    ledger::{self, CallCost, Calls},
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
    pub server: Option<String>,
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

/// Calls that one session made within a quarter of an hour.
struct Burst {
    session: i64,
    at: Time,
    calls: u64,
}

#[derive(Default)]
struct Sum {
    sessions: HashSet<i64>,
    calls: u64,
    call_tokens: u64,
    call_cost: Usd,
    bill: Bill,
}

pub fn trends(history: &History, filter: &Filter, by: Step) -> Result<Trends> {
    let ((slices, bursts), mcp_calls) = history.both(
        |history| match filter.server {
            Some(_) => Ok(Default::default()),
            None => Ok((bill::slices(history, filter)?, bursts(history, filter)?)),
        },
        |history| {
            let mut calls = Vec::new();
            ledger::each_call(history, filter, Calls::Mcp, |call| calls.push(call))?;
            Ok(calls)
        },
    )?;
    fold(history, filter, by, &slices, &bursts, &mcp_calls)
}

/// The same trends, from what has been read for other analyses.
pub(super) fn from_loaded(
    history: &History,
    filter: &Filter,
    by: Step,
    slices: &[Slice],
    loaded: &Activity,
) -> Result<Trends> {
    let calls = loaded.steps().map(|step| &step.call);
    if filter.server.is_some() {
        return fold(history, filter, by, &[], &[], calls);
    }
    let mut bursts = Vec::new();
    for call in loaded.steps().map(|step| &step.call) {
        count_call(&mut bursts, call.session, call.at);
    }
    fold(history, filter, by, slices, &bursts, calls)
}

/// Of `calls`, only those to MCP servers are looked at.
fn fold<'a>(
    history: &History,
    filter: &Filter,
    by: Step,
    slices: &[Slice],
    bursts: &[Burst],
    calls: impl IntoIterator<Item = &'a CallCost>,
) -> Result<Trends> {
    let tools = history.tools()?;
    let period_of = |at: Time| at.local_day().floor(by);
    let mut sums: BTreeMap<Day, (Sum, BTreeMap<&str, Sum>)> = BTreeMap::new();
    let mut total = Sum::default();

    for slice in slices {
        for sum in [
            &mut sums.entry(period_of(slice.at)).or_default().0,
            &mut total,
        ] {
            sum.sessions.insert(slice.session);
            sum.bill.add(slice);
        }
    }
    for &Burst { session, at, calls } in bursts {
        for sum in [&mut sums.entry(period_of(at)).or_default().0, &mut total] {
            sum.sessions.insert(session);
            sum.calls += calls;
        }
    }
    for call in calls {
        let server = tools
            .get(&call.tool)
            .and_then(|tool| tool.server.as_deref());
        let Some(server) = server.filter(|_| filter.picks(server)) else {
            continue;
        };
        let (sum, servers) = sums.entry(period_of(call.at)).or_default();
        servers.entry(server).or_default().add_call(call);
        if filter.server.is_some() {
            sum.add_call(call);
            total.add_call(call);
        }
    }

    for day in days(filter, sums.keys().next().copied()) {
        sums.entry(day.floor(by)).or_default();
    }

    let finish = match filter.server {
        Some(_) => Sum::server_use,
        None => Sum::whole_use,
    };
    let period = |(date, (sum, servers)): (Day, (Sum, BTreeMap<&str, Sum>))| PeriodUse {
        date,
        figures: finish(sum),
        servers: servers
            .into_iter()
            .map(|(server, sum)| (server.to_owned(), sum.server_use()))
            .collect(),
    };
    Ok(Trends {
        window: filter.window,
        by,
        server: filter.server.clone(),
        periods: sums.into_iter().map(period).collect(),
        total: finish(total),
        unpriced_models: bill::unpriced_models(history, filter)?,
    })
}

fn bursts(history: &History, filter: &Filter) -> Result<Vec<Burst>> {
    let mut bursts = Vec::new();
    history.select(filter, "SELECT session, at FROM calls", |row| {
        count_call(&mut bursts, row.get(0)?, row.get(1)?);
        Ok(())
    })?;
    Ok(bursts)
}

fn count_call(bursts: &mut Vec<Burst>, session: i64, at: Time) {
    let slice_of = |at: Time| at.0 / bill::SLICE_MS;
    match bursts.last_mut() {
        Some(last) if last.session == session && slice_of(last.at) == slice_of(at) => {
            last.calls += 1
        }
        _ => bursts.push(Burst {
            session,
            at,
            calls: 1,
        }),
    }
}

/// The window's days up to today. A window without a start begins with the first day of use.
fn days(filter: &Filter, first_used: Option<Day>) -> impl Iterator<Item = Day> {
    let first = filter.window.since.map(Time::local_day).or(first_used);
    let last = filter.now.min(filter.window.end().plus_ms(-1)).local_day();
    std::iter::successors(first, |day| Some(day.next())).take_while(move |&day| day <= last)
}

impl Sum {
    fn add_call(&mut self, call: &CallCost) {
        self.sessions.insert(call.session);
        self.calls += 1;
        self.call_tokens += call.input_tokens + call.result_tokens;
        self.call_cost.add(call.cost_usd);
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
