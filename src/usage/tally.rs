//! Adds up calls from the ledger.

use super::{
    Filter, History, ServerName, ToolName,
    ledger::{self, CallCost, Calls},
    stats::{Usd, add_known, percentile, share},
};
use crate::model::Outcome;
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

/// The figures of a set of calls. A sum is that of the calls for which it is known.
#[derive(Clone, Default, Serialize)]
pub struct ToolFigures {
    pub calls: u64,
    pub errors: u64,
    /// The errors that were a refusal or a cancellation.
    pub denied: u64,
    pub oversized: u64,
    pub input_tokens: u64,
    pub result_tokens: u64,
    /// How much of `result_tokens` is measured rather than estimated.
    pub measured_share: Option<f64>,
    pub carried_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub calls_without_cost: u64,
    pub p50_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    pub max_ms: Option<u64>,
}

#[derive(Default, Serialize)]
pub struct ToolUse {
    #[serde(flatten)]
    pub name: ToolName,
    #[serde(flatten)]
    pub figures: ToolFigures,
}

#[derive(Default, Serialize)]
pub struct ServerUse {
    /// `None` for the built-in tools.
    pub server: Option<ServerName>,
    #[serde(flatten)]
    pub figures: ToolFigures,
}

/// The calls to the servers that a filter picks. In each list, the most tokens come first.
pub struct Breakdown {
    pub all: ToolFigures,
    pub servers: Vec<ServerUse>,
    pub tools: Vec<ToolUse>,
}

impl Breakdown {
    pub fn load(history: &History, filter: &Filter, which: Calls) -> Result<Self> {
        let mut by_number: HashMap<i64, Tally> = HashMap::default();
        ledger::each_call(history, filter, which, |call| {
            by_number.entry(call.tool).or_default().add(&call)
        })?;
        let (names, mut all) = (history.tools()?, Tally::default());
        let mut servers: BTreeMap<Option<ServerName>, Tally> = BTreeMap::new();
        let mut tools: BTreeMap<ToolName, Tally> = BTreeMap::new();
        for (number, tally) in &by_number {
            let name = &names[number];
            if filter.picks(name.server.as_deref()) {
                all.merge(tally);
                servers.entry(name.server.clone()).or_default().merge(tally);
                tools.entry(name.clone()).or_default().merge(tally);
            }
        }
        Ok(Self {
            all: all.finish(),
            servers: ranked(servers)
                .map(|(server, figures)| ServerUse { server, figures })
                .collect(),
            tools: ranked(tools)
                .map(|(name, figures)| ToolUse { name, figures })
                .collect(),
        })
    }
}

fn ranked<K>(tallies: BTreeMap<K, Tally>) -> impl Iterator<Item = (K, ToolFigures)> {
    let mut ranked = Vec::from_iter(
        tallies
            .into_iter()
            .map(|(key, tally)| (key, tally.finish())),
    );
    ranked.sort_by_key(|(_, figures)| Reverse(figures.tokens()));
    ranked.into_iter()
}

impl ToolFigures {
    /// With no calls, nothing was carried or paid: that is known.
    pub fn of_no_calls() -> Self {
        Self {
            carried_tokens: Some(0),
            cost_usd: Some(0.0),
            ..Self::default()
        }
    }

    /// Of the calls' inputs and results, each counted once.
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.result_tokens
    }

    fn add_counts(&mut self, other: &Self) {
        self.calls += other.calls;
        self.errors += other.errors;
        self.denied += other.denied;
        self.oversized += other.oversized;
        self.input_tokens += other.input_tokens;
        self.result_tokens += other.result_tokens;
        self.carried_tokens = add_known(self.carried_tokens, other.carried_tokens);
        self.calls_without_cost += other.calls_without_cost;
    }
}

#[derive(Default)]
struct Tally {
    counts: ToolFigures,
    measured_tokens: u64,
    cost: Usd,
    durations: Vec<u64>,
}

impl Tally {
    fn add(&mut self, call: &CallCost) {
        self.counts.add_counts(&ToolFigures {
            calls: 1,
            errors: (call.outcome > Some(Outcome::Ok)).into(),
            denied: (call.outcome == Some(Outcome::Denied)).into(),
            oversized: call.oversized.into(),
            input_tokens: call.input_tokens,
            result_tokens: call.result_tokens,
            carried_tokens: call.carried_tokens,
            calls_without_cost: call.cost_usd.is_none().into(),
            ..ToolFigures::default()
        });
        if call.is_measured {
            self.measured_tokens += call.result_tokens;
        }
        self.cost.add(call.cost_usd);
        self.durations.extend(call.duration_ms);
    }

    fn merge(&mut self, other: &Self) {
        self.counts.add_counts(&other.counts);
        self.measured_tokens += other.measured_tokens;
        self.cost.merge(other.cost);
        self.durations.extend(&other.durations);
    }

    fn finish(mut self) -> ToolFigures {
        if self.counts.calls == 0 {
            return ToolFigures::of_no_calls();
        }
        self.durations.sort_unstable();
        ToolFigures {
            measured_share: share(self.measured_tokens, self.counts.result_tokens),
            cost_usd: self.cost.get(),
            p50_ms: percentile(&self.durations, 50),
            p95_ms: percentile(&self.durations, 95),
            max_ms: self.durations.last().copied(),
            ..self.counts
        }
    }
}
