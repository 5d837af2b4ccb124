//! What API responses were billed for.

use super::{
    Filter, History,
    stats::{accumulate, share},
};
use crate::{db::row::row, model::Money, time::Time};
use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;
use std::cmp::Ordering;

/// Measured: the API's own counts, under its own names.
#[derive(Clone, Copy, Default, Serialize)]
pub struct TokenUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_creation_input_tokens: u64,
    pub cache_read_input_tokens: u64,
}

impl TokenUsage {
    pub fn prompt_tokens(self) -> u64 {
        self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens
    }

    fn total(self) -> u64 {
        self.prompt_tokens() + self.output_tokens
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Bill {
    pub responses: u64,
    pub usage: TokenUsage,
    /// The cost of the priced responses, at API list prices; unknown if there are none.
    pub cost_usd: Option<Money>,
    /// The responses that `cost_usd` leaves out.
    pub responses_without_cost: u64,
    /// The share of prompt tokens that were read from the cache.
    pub cache_hit_rate: Option<f64>,
}

impl Bill {
    /// All that was billed, cache reads and writes too. Unknown where no response was logged.
    pub fn api_tokens(&self) -> Option<u64> {
        (self.responses > 0).then(|| self.usage.total())
    }

    /// Whether `cost_usd` leaves out some responses.
    pub fn is_partial(&self) -> bool {
        self.responses_without_cost > 0
    }

    /// Orders by cost, and unpriced bills by their tokens.
    pub fn by_cost(&self, other: &Self) -> Ordering {
        (self.cost_usd, self.usage.total()).cmp(&(other.cost_usd, other.usage.total()))
    }

    pub fn add(&mut self, run: &Run) {
        self.usage.input_tokens += run.input;
        self.usage.output_tokens += run.output;
        self.usage.cache_creation_input_tokens += run.cache_write;
        self.usage.cache_read_input_tokens += run.cache_read;
        self.responses += run.responses;
        self.responses_without_cost += run.unpriced;
        accumulate(&mut self.cost_usd, run.cost);
        self.cache_hit_rate = share(
            self.usage.cache_read_input_tokens,
            self.usage.prompt_tokens(),
        );
    }

    pub fn of<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Self {
        let mut bill = Self::default();
        runs.into_iter().for_each(|run| bill.add(run));
        bill
    }
}

row! {
    /// As the columns of `response_sums`. Every time zone's days start on a quarter of an hour, so no day ends inside one.
    pub struct Run {
        pub thread: i64,
        pub session: i64,
        pub model: i64,
        pub at: Time,
        responses: u64,
        unpriced: u64,
        input: u64,
        output: u64,
        cache_write: u64,
        cache_read: u64,
        pub cost: Option<Money>,
        share: f64,
        pub(super) startup_block: Money,
        pub(super) mcp_calls: Money,
        pub(super) built_in_calls: Money,
        pub(super) model_output: Money,
        pub(super) user_input: Money,
        pub(super) cache_rebuilds: Money,
        pub(super) compaction: Money,
        block_cost: Money,
        output_cost: Money,
        pub(super) unlogged_cost: Money,
    }
}

impl Run {
    /// This row's share of an amount that is stored for its whole run.
    pub(super) fn part_of(&self, amount: Money) -> Money {
        amount.times(self.share)
    }

    /// What the startup block cost, its part of any rebuild included.
    pub fn block_cost(&self) -> Option<Money> {
        self.cost.map(|_| self.part_of(self.block_cost))
    }

    /// All but the output.
    pub fn input_cost(&self) -> Option<Money> {
        Some(self.cost? - self.part_of(self.output_cost))
    }
}

pub fn runs(history: &History, filter: &Filter) -> Result<Vec<Run>> {
    history.rows(filter, include_str!("sql/spend.sql"))
}

/// Where the window's dollars are not at list prices.
#[derive(Clone, Default, Serialize)]
pub struct Pricing {
    /// Models with responses whose cost is unknown.
    pub unpriced_models: Vec<String>,
    /// Models without a list price, whose cost is the client's own figure.
    pub client_priced_models: Vec<String>,
    /// The whole bill.
    #[serde(skip)]
    pub cost: Option<Money>,
}

impl Pricing {
    /// Whether the bill leaves out some responses.
    pub fn is_partial(&self) -> bool {
        !self.unpriced_models.is_empty()
    }

    /// The threads with unpriced responses. `filter` is the one that this was loaded with.
    pub fn unpriced_threads(&self, history: &History, filter: &Filter) -> Result<HashSet<i64>> {
        if !self.is_partial() {
            return Ok(HashSet::default());
        }
        let threads = history.select(filter, include_str!("sql/unpriced.sql"), |row| row.get(0))?;
        Ok(HashSet::from_iter(threads))
    }

    pub fn load(history: &History, filter: &Filter) -> Result<Self> {
        row! {
            struct Model {
                name: String,
                is_listed: bool,
                tiers: Option<String>,
                cost: Option<Money>,
                unpriced: u64,
            }
        }

        let mut pricing = Self::default();
        history.for_each(filter, include_str!("sql/prices.sql"), |model: Model| {
            accumulate(&mut pricing.cost, model.cost);
            if !model.is_listed && model.cost.is_some() {
                pricing.client_priced_models.push(model.name.clone());
            }
            if model.unpriced > 0 {
                pricing.unpriced_models.push(
                    model.name
                        + &model
                            .tiers
                            .map(|tiers| format!(" ({tiers})"))
                            .unwrap_or_default(),
                );
            }
        })?;
        Ok(pricing)
    }
}
