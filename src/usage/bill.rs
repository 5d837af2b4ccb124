//! What API responses were billed for.

use super::{
    Filter, History,
    stats::{Usd, add_known, share},
};
use crate::time::{MINUTE_MS, Time};
use anyhow::Result;
use serde::Serialize;
use std::cmp::Ordering;

/// Every time zone's days start on a quarter of an hour.
pub const SLICE_MS: i64 = 15 * MINUTE_MS;

/// Measured: the API's own counts, under its own names.
#[derive(Clone, Copy, Default, Serialize)]
pub struct TokenUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_creation_input_tokens: u64,
    pub cache_read_input_tokens: u64,
}

impl TokenUsage {
    fn add(&mut self, part: Self) {
        self.input_tokens += part.input_tokens;
        self.output_tokens += part.output_tokens;
        self.cache_creation_input_tokens += part.cache_creation_input_tokens;
        self.cache_read_input_tokens += part.cache_read_input_tokens;
    }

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
    /// That of the priced responses, at API list prices; unknown if there are none.
    pub cost_usd: Option<f64>,
    /// The share of prompt tokens that were read from the cache.
    pub cache_hit_rate: Option<f64>,
    #[serde(skip)]
    cost: Usd,
}

impl Bill {
    /// All that was billed, cache reads and writes too. Unknown where no response was logged.
    pub fn api_tokens(&self) -> Option<u64> {
        (self.responses > 0).then(|| self.usage.total())
    }

    /// Orders by cost, and unpriced bills by their tokens.
    pub fn by_cost(&self, other: &Self) -> Ordering {
        (self.cost, self.usage.total()).cmp(&(other.cost, other.usage.total()))
    }

    pub fn add(&mut self, slice: &Slice) {
        self.usage.add(slice.usage);
        self.responses += slice.responses;
        self.cost.add(slice.cost_usd);
        self.cost_usd = self.cost.get();
        self.cache_hit_rate = share(
            self.usage.cache_read_input_tokens,
            self.usage.prompt_tokens(),
        );
    }
}

/// A run of one thread's responses from one model within a quarter of an hour: fine enough for any grouping.
pub struct Slice {
    pub thread: i64,
    pub session: i64,
    pub model: i64,
    pub at: Time,
    responses: u64,
    usage: TokenUsage,
    cost_usd: Option<f64>,
}

pub fn slices(history: &History, filter: &Filter) -> Result<Vec<Slice>> {
    // Rows come thread by thread, so runs can be added up as they pass. GROUP BY would sort them.
    let sql = "SELECT thread, session, model, at, NOT is_advisor, input, output, cache_write_5m + cache_write_1h, cache_read, cost_usd
               FROM replies";
    let mut slices: Vec<Slice> = Vec::new();
    history.select(filter, sql, |row| {
        let response = Slice {
            thread: row.get(0)?,
            session: row.get(1)?,
            model: row.get(2)?,
            at: row.get(3)?,
            responses: row.get(4)?,
            usage: TokenUsage {
                input_tokens: row.get(5)?,
                output_tokens: row.get(6)?,
                cache_creation_input_tokens: row.get(7)?,
                cache_read_input_tokens: row.get(8)?,
            },
            cost_usd: row.get(9)?,
        };
        let run = |slice: &Slice| (slice.thread, slice.model, slice.at.0 / SLICE_MS);
        match slices.last_mut().filter(|last| run(last) == run(&response)) {
            Some(last) => {
                last.responses += response.responses;
                last.usage.add(response.usage);
                last.cost_usd = add_known(last.cost_usd, response.cost_usd);
            }
            None => slices.push(response),
        }
        Ok(())
    })?;
    Ok(slices)
}

pub fn total<'a>(slices: impl IntoIterator<Item = &'a Slice>) -> Bill {
    let mut bill = Bill::default();
    slices.into_iter().for_each(|slice| bill.add(slice));
    bill
}

/// The models of responses in the window that have no price.
pub fn unpriced_models(history: &History, filter: &Filter) -> Result<Vec<String>> {
    let sql = "SELECT name || iif(priced_as IS NULL, '', ' (fast)') FROM models
               WHERE id IN (SELECT model FROM replies WHERE cost IS NULL) ORDER BY 1";
    history.select(filter, sql, |row| row.get(0))
}
