//! Why the bill is what it is, and what it leaves out.

use super::{Filter, History, bill::Run, stats::accumulate};
use crate::{
    cost::{Cause, RebuildCause},
    db::row::row,
    model::Money,
    time::Time,
};
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

#[derive(Default, Serialize)]
pub struct Explanation {
    /// Estimated, and apart from `cost_usd`: what the client's own totals, or placeholder output
    /// counts, show to be missing. Unknown where there are neither.
    pub unlogged_cost_usd: Option<Money>,
    /// Modelled. They do not overlap, and add up to `cost_usd`. The dearest first.
    pub causes: Vec<CauseCost>,
    /// What the cause `cacheRebuilds` consists of, the dearest first.
    pub rebuilds: Vec<Rebuild>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct CauseCost {
    pub cause: Cause,
    pub cost_usd: Money,
    pub share: Option<f64>,
}

row! {
    #[derive(Serialize)]
    pub struct Rebuild {
        #[serde(rename = "session")]
        pub session_id: String,
        #[serde(rename = "agent")]
        pub agent_id: Option<String>,
        pub at: Time,
        pub cause: RebuildCause,
        /// Context that the request before had cached, and that was written again.
        pub tokens: u64,
        /// The price of writing those tokens, less that of reading them.
        #[serde(rename = "cost_usd")]
        pub cost: Option<Money>,
    }
}

#[derive(Serialize)]
pub struct Rebuilds {
    pub cause: RebuildCause,
    pub count: u64,
    pub rewritten_tokens: u64,
    pub extra_cost_usd: Option<Money>,
}

impl Explanation {
    /// `runs` must have been loaded with `filter`.
    pub fn load(history: &History, filter: &Filter, runs: &[Run]) -> Result<Self> {
        Ok(Self {
            unlogged_cost_usd: unlogged(history, filter, runs)?,
            causes: causes(runs),
            rebuilds: rebuilds(history, filter)?,
        })
    }
}

pub fn causes<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<CauseCost> {
    type Column = fn(&Run) -> Money;
    let columns: [(Cause, Column); 7] = [
        (Cause::StartupBlock, |run| run.startup_block),
        (Cause::McpCalls, |run| run.mcp_calls),
        (Cause::BuiltInCalls, |run| run.built_in_calls),
        (Cause::ModelOutput, |run| run.model_output),
        (Cause::UserInput, |run| run.user_input),
        (Cause::CacheRebuilds, |run| run.cache_rebuilds),
        (Cause::Compaction, |run| run.compaction),
    ];
    let (mut bill, mut costs) = (None, columns.map(|(cause, _)| (cause, Money::ZERO)));
    for run in runs {
        accumulate(&mut bill, run.cost);
        costs
            .iter_mut()
            .zip(columns)
            .for_each(|((_, sum), (_, column))| *sum += run.part_of(column(run)));
    }
    let Some(bill) = bill else { return Vec::new() };
    let other = (bill - costs.iter().map(|&(_, cost)| cost).sum()).max(Money::ZERO);
    let costs = costs.into_iter().chain([(Cause::Other, other)]);
    let mut causes = Vec::from_iter(costs.map(|(cause, cost_usd)| CauseCost {
        cause,
        cost_usd,
        share: cost_usd.share_of(bill),
    }));
    causes.sort_by_key(|one| Reverse(one.cost_usd));
    causes
}

pub fn rebuilds(history: &History, filter: &Filter) -> Result<Vec<Rebuild>> {
    history.rows(filter, include_str!("sql/rebuilds.sql"))
}

/// The dearest first.
pub fn by_cause(rebuilds: &[Rebuild]) -> Vec<Rebuilds> {
    let mut sums = BTreeMap::new();
    for &Rebuild {
        cause,
        tokens,
        cost,
        ..
    } in rebuilds
    {
        let sum = sums.entry(cause).or_insert(Rebuilds {
            cause,
            count: 0,
            rewritten_tokens: 0,
            extra_cost_usd: None,
        });
        sum.count += 1;
        sum.rewritten_tokens += tokens;
        accumulate(&mut sum.extra_cost_usd, cost);
    }
    let mut sums = Vec::from_iter(sums.into_values());
    sums.sort_by_key(|sum| Reverse((sum.extra_cost_usd, sum.rewritten_tokens)));
    sums
}

/// A client's total includes what placeholders hide, so each session counts the larger of the two.
fn unlogged(history: &History, filter: &Filter, runs: &[Run]) -> Result<Option<Money>> {
    let mut by_session: HashMap<i64, Money> = HashMap::default();
    for run in runs.iter().filter(|run| run.unlogged_cost > Money::ZERO) {
        *by_session.entry(run.session).or_default() += run.part_of(run.unlogged_cost);
    }
    row! {
        struct Total {
            session: i64,
            excess: Money,
        }
    }

    history.for_each(
        filter,
        include_str!("sql/client_totals.sql"),
        |Total { session, excess }| {
            let unlogged = by_session.entry(session).or_default();
            *unlogged = excess.max(*unlogged);
        },
    )?;
    Ok(by_session.into_values().reduce(|sum, part| sum + part))
}
