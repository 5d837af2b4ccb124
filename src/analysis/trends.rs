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
    pub tokens: u64,
    pub cost_usd: Option<f64>,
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
    let ((slices, activity), mcp_calls) = history.both(
        |history| match filter.server {
            Some(_) => Ok(Default::default()),
            None => Ok((bill::slices(history, filter)?, activity(history, filter)?)),
        },
        |history| {
            let mut calls = Vec::new();
            ledger::each_call(history, filter, Calls::Mcp, |call| calls.push(call))?;
            Ok(calls)
        },
    )?;
    fold(history, filter, by, &slices, &activity, &mcp_calls)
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
    let slice_of = |call: &CallCost| call.at.0 / bill::SLICE_MS;
    let runs = loaded
        .by_session()
        .flat_map(|steps| steps.chunk_by(|a, b| slice_of(&a.call) == slice_of(&b.call)));
    let activity: Vec<_> = runs
        .map(|run| (run[0].call.session, run[0].call.at, run.len() as u64))
        .collect();
    fold(history, filter, by, slices, &activity, calls)
}

/// Of `calls`, only those to MCP servers are looked at.
fn fold<'a>(
    history: &History,
    filter: &Filter,
    by: Step,
    slices: &[Slice],
    activity: &[(i64, Time, u64)],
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
    for &(session, at, calls) in activity {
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

    let period = |(date, (sum, servers)): (Day, (Sum, BTreeMap<&str, Sum>))| PeriodUse {
        date,
        figures: sum.finish(),
        servers: servers
            .into_iter()
            .map(|(server, sum)| (server.to_owned(), sum.finish()))
            .collect(),
    };
    Ok(Trends {
        window: filter.window,
        by,
        server: filter.server.clone(),
        periods: sums.into_iter().map(period).collect(),
        total: total.finish(),
        unpriced_models: bill::unpriced_models(history, filter)?,
    })
}

/// The number of calls by session and quarter of an hour.
fn activity(history: &History, filter: &Filter) -> Result<Vec<(i64, Time, u64)>> {
    let mut runs: Vec<(i64, Time, u64)> = Vec::new();
    history.select(filter, "SELECT session, at FROM calls", |row| {
        let (session, at): (i64, Time) = row.try_into()?;
        match runs.last_mut() {
            Some(run) if run.0 == session && run.1.0 / bill::SLICE_MS == at.0 / bill::SLICE_MS => {
                run.2 += 1
            }
            _ => runs.push((session, at, 1)),
        }
        Ok(())
    })?;
    Ok(runs)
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

    /// A sum holds either responses or the costs of calls, never both.
    fn finish(self) -> Use {
        let idle = self.sessions.is_empty().then_some(0.0);
        Use {
            sessions: self.sessions.len() as u64,
            calls: self.calls,
            tokens: self.bill.usage.total() + self.call_tokens,
            cost_usd: self.bill.cost_usd.or(self.call_cost.get()).or(idle),
        }
    }
}
