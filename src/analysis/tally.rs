//! Adds up calls from the ledger.

use super::{
    Filter,
    history::ToolName,
    ledger::CallCost,
    stats::{Usd, add_known, percentile, share},
};
use crate::model::Outcome;
use foldhash::HashMap;
use serde::Serialize;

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

impl ToolFigures {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.result_tokens
    }
}

#[derive(Default)]
pub struct Tally {
    counts: ToolFigures,
    measured_tokens: u64,
    cost: Usd,
    durations: Vec<u64>,
}

impl Tally {
    pub fn add(&mut self, call: &CallCost) {
        let counts = &mut self.counts;
        counts.calls += 1;
        counts.errors += u64::from(call.outcome > Some(Outcome::Ok));
        counts.denied += u64::from(call.outcome == Some(Outcome::Denied));
        counts.oversized += u64::from(call.oversized);
        counts.input_tokens += call.input_tokens;
        counts.result_tokens += call.result_tokens;
        counts.carried_tokens = add_known(counts.carried_tokens, call.carried_tokens);
        counts.calls_without_cost += u64::from(call.cost_usd.is_none());
        self.measured_tokens += if call.is_measured {
            call.result_tokens
        } else {
            0
        };
        self.cost.add(call.cost_usd);
        self.durations.extend(call.duration_ms);
    }

    pub fn finish(mut self) -> ToolFigures {
        self.durations.sort_unstable();
        // With no calls, nothing was carried or paid: that is known.
        let has_no_calls = self.counts.calls == 0;
        ToolFigures {
            measured_share: share(self.measured_tokens, self.counts.result_tokens),
            carried_tokens: self.counts.carried_tokens.or(has_no_calls.then_some(0)),
            cost_usd: self.cost.get().or(has_no_calls.then_some(0.0)),
            p50_ms: percentile(&self.durations, 50),
            p95_ms: percentile(&self.durations, 95),
            max_ms: self.durations.last().copied(),
            ..self.counts
        }
    }
}

/// Tallies of calls by tool, by server and in all.
pub struct Breakdown<'a> {
    names: &'a HashMap<i64, ToolName>,
    pub all: Tally,
    /// Built-in tools stand together under `None`.
    pub servers: HashMap<Option<&'a str>, Tally>,
    pub tools: HashMap<&'a ToolName, Tally>,
}

impl<'a> Breakdown<'a> {
    pub fn new(names: &'a HashMap<i64, ToolName>) -> Self {
        Self {
            names,
            all: Tally::default(),
            servers: HashMap::default(),
            tools: HashMap::default(),
        }
    }

    /// Counts the call, unless the filter picks another server.
    pub fn add(&mut self, call: &CallCost, filter: &Filter) {
        let Some(name) = self
            .names
            .get(&call.tool)
            .filter(|name| filter.picks(name.server.as_deref()))
        else {
            return;
        };
        self.all.add(call);
        self.servers
            .entry(name.server.as_deref())
            .or_default()
            .add(call);
        self.tools.entry(name).or_default().add(call);
    }
}

#[derive(Clone, Default, Serialize)]
pub struct ToolUse {
    #[serde(flatten)]
    pub name: ToolName,
    #[serde(flatten)]
    pub figures: ToolFigures,
}

/// The tools that took the most tokens first.
pub fn ranked_tools(tools: HashMap<&ToolName, Tally>) -> Vec<ToolUse> {
    let finish = |(name, tally): (&ToolName, Tally)| ToolUse {
        name: name.clone(),
        figures: tally.finish(),
    };
    let mut tools: Vec<_> = tools.into_iter().map(finish).collect();
    tools.sort_by(|a, b| (b.figures.tokens(), &a.name).cmp(&(a.figures.tokens(), &b.name)));
    tools
}
