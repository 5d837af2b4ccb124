//! One request with its prices, and what any stretch of its prompt cost.

use super::prices::Rates;
use crate::{
    model::{Changes, Money, ResponseKind, Usage, size},
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A `Response`, seen from the side of its prompt.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub position: i64,
    pub at: Time,
    /// The model's id in the table `models`.
    pub model: i64,
    pub kind: ResponseKind,
    pub usage: Usage,
    pub rates: Option<Rates>,
    /// By `rates` or, without any, as the client logged it.
    pub cost: Option<Money>,
    pub chars_per_token: Option<f64>,
    pub changes: Changes,
    pub is_fresh: bool,
    pub user_chars: u64,
    pub unfinished_chars: u64,
}

impl Request {
    /// Whether it is a step of the conversation whose prompt was reported.
    pub fn is_turn(&self) -> bool {
        self.kind == ResponseKind::Turn && self.usage.prompt() > 0
    }

    /// Whether it holds nothing of what `before` held: it was compacted, or shrank by over a tenth.
    pub fn restarts_after(&self, before: &Self) -> bool {
        self.changes.compaction || self.usage.prompt() * 10 < before.usage.prompt() * 9
    }

    /// Each model has a cache of its own, and so has each of its tiers.
    pub fn shares_cache_with(&self, other: &Self) -> bool {
        (self.model, self.usage.tier) == (other.model, other.usage.tier)
    }

    /// The output tokens that a placeholder count leaves out, by estimate.
    pub fn unlogged_output(&self) -> u64 {
        size::tokens(self.unfinished_chars, self.chars_per_token).saturating_sub(self.usage.output)
    }

    pub fn cost_of(&self, stretch: Range<u64>) -> Option<Money> {
        Some(prompt_cost(&self.usage, &self.rates?, stretch))
    }

    /// The mean rate of a stretch of the prompt.
    pub fn rate_of(&self, stretch: Range<u64>) -> Option<i64> {
        let tokens = (stretch.end - stretch.start).max(1) as i64;
        Some(milli_cost(&self.usage, &self.rates?, stretch) / tokens)
    }
}

/// What a response cost at list prices.
pub fn bill(usage: &Usage, rates: &Rates) -> Money {
    prompt_cost(usage, rates, 0..u64::MAX)
        + Money::of_tokens(usage.output, rates.output)
        + search_cost(usage, rates)
}

pub(super) fn search_cost(usage: &Usage, rates: &Rates) -> Money {
    Money((usage.web_searches as i64).saturating_mul(rates.web_search))
}

/// A prompt is billed from its start: cache reads, then cache writes, then plain input.
pub fn prompt_cost(usage: &Usage, rates: &Rates, stretch: Range<u64>) -> Money {
    Money(milli_cost(usage, rates, stretch) / 1000)
}

/// In thousandths of a nanodollar.
fn milli_cost(usage: &Usage, rates: &Rates, stretch: Range<u64>) -> i64 {
    let parts = [
        (usage.cache_read, rates.cache_read),
        (usage.cache_write_1h, rates.cache_write_1h),
        (usage.cache_write_5m, rates.cache_write_5m),
        (usage.input, rates.input),
    ];
    let (mut start, mut cost) = (0, 0_i64);
    for (tokens, rate) in parts {
        let overlap = (stretch.end.min(start + tokens)).saturating_sub(stretch.start.max(start));
        cost = cost.saturating_add((overlap as i64).saturating_mul(rate));
        start += tokens;
        if start >= stretch.end {
            break;
        }
    }
    cost
}
