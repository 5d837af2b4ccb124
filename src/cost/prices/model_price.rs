//! One model's rates, by date, tier and prompt length.

use crate::{
    model::Tier,
    time::{DAY_MS, MINUTE_MS, Time},
};
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

pub const WHOLE_DAY: Range<i64> = 0..DAY_MS / MINUTE_MS;

/// Nanodollars per 1,000 tokens, so $3 per million is 3,000,000.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Rates {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write_5m: i64,
    pub cache_write_1h: i64,
    /// Nanodollars per search.
    pub web_search: i64,
}

impl Rates {
    /// From USD per million tokens, in the order of the fields.
    pub(super) fn from_usd(per_million: [f64; 5], web_search: i64) -> Self {
        let [input, output, cache_read, cache_write_5m, cache_write_1h] =
            per_million.map(|usd| (usd * 1e6).round() as i64);
        Self {
            input,
            output,
            cache_read,
            cache_write_5m,
            cache_write_1h,
            web_search,
        }
    }

    /// Surcharges are on tokens, not on searches.
    pub(super) fn times(self, factor: f64) -> Self {
        let scale = |rate: i64| (rate as f64 * factor).round() as i64;
        Self {
            input: scale(self.input),
            output: scale(self.output),
            cache_read: scale(self.cache_read),
            cache_write_5m: scale(self.cache_write_5m),
            cache_write_1h: scale(self.cache_write_1h),
            web_search: self.web_search,
        }
    }
}

/// Rates, and the requests that they are for.
#[derive(Clone, Debug)]
pub struct Row {
    pub tier: Tier,
    pub from: Time,
    pub utc_minutes: Range<i64>,
    pub min_prompt: u64,
    pub rates: Rates,
}

#[derive(Clone, Debug)]
pub struct ModelPrice {
    pub id: String,
    pub chars_per_token: Option<f64>,
    pub(super) us_factor: f64,
    /// The last row that fits a request prices it.
    pub(super) rows: Vec<Row>,
}

impl ModelPrice {
    /// `prompt_tokens` includes cached tokens. `None` for a tier without a price.
    pub fn rates(
        &self,
        at: Time,
        tier: Tier,
        prompt_tokens: u64,
        is_us_only: bool,
    ) -> Option<Rates> {
        let minute = at.0.rem_euclid(DAY_MS) / MINUTE_MS;
        let row = self.rows.iter().rfind(|row| {
            row.tier == tier
                && row.from <= at
                && row.min_prompt <= prompt_tokens
                && row.utc_minutes.contains(&minute)
        })?;
        Some(if is_us_only {
            row.rates.times(self.us_factor)
        } else {
            row.rates
        })
    }

    /// Changes only with what can change a cost, and is the same on every platform.
    pub fn fingerprint(&self) -> u64 {
        let mut bytes = Vec::new();
        bytes.extend(self.chars_per_token.unwrap_or(0.0).to_le_bytes());
        bytes.extend(self.us_factor.to_le_bytes());
        for row in &self.rows {
            let Rates {
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
                web_search,
            } = row.rates;
            let when = [row.from.0, row.utc_minutes.start, row.utc_minutes.end];
            let rates = [
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
                web_search,
            ];
            bytes.extend(<&str>::from(row.tier).bytes());
            bytes.extend(row.min_prompt.to_le_bytes());
            bytes.extend(when.into_iter().chain(rates).flat_map(i64::to_le_bytes));
        }
        xxh3_64(&bytes)
    }
}
