//! A `[prices.NAME]` table of config.toml.

use super::{
    model_price::{ModelPrice, Rates, Row, WHOLE_DAY},
    table,
};
use crate::{model::Tier, time::Time};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

const CACHE_READ_FACTOR: f64 = 0.1;
const CACHE_WRITE_5M_FACTOR: f64 = 1.25;
const CACHE_WRITE_1H_FACTOR: f64 = 2.0;
/// Far above any list price, and low enough that costs in nanodollars do not overflow.
const MAX_USD_PER_MILLION: f64 = 10_000.0;

/// Prices are in USD per million tokens.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PriceEntry {
    pub(super) same_as: Option<String>,
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write_5m: Option<f64>,
    cache_write_1h: Option<f64>,
    fast: Option<TierPrice>,
    priority: Option<TierPrice>,
    flex: Option<TierPrice>,
    long: Option<Long>,
    tokenizer: Option<String>,
    chars_per_token: Option<f64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct TierPrice {
    input: f64,
    output: f64,
}

/// The prices of a standard request whose prompt is over a number of tokens.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Long {
    over: u32,
    input: f64,
    output: f64,
}

impl PriceEntry {
    /// What an entry cannot state, or leaves out, comes from the built-in price that it replaces.
    pub(super) fn price(&self, id: &str, replaced: Option<&ModelPrice>) -> Result<ModelPrice> {
        let web_search = replaced
            .and_then(|old| old.rows.first())
            .map_or(0, |row| row.rates.web_search);
        Ok(ModelPrice {
            id: id.to_owned(),
            chars_per_token: self
                .chars_per_token()?
                .or(replaced.and_then(|old| old.chars_per_token)),
            us_factor: replaced.map_or(1.0, |old| old.us_factor),
            rows: self.rows(web_search)?,
        })
    }

    fn chars_per_token(&self) -> Result<Option<f64>> {
        if let Some(ratio) = self.chars_per_token {
            ensure!(
                (0.1..=100.0).contains(&ratio),
                "`chars_per_token` must be from 0.1 to 100"
            );
            return Ok(Some(ratio));
        }
        let ratio = |name| {
            table::chars_per_token(name)
                .with_context(|| format!("there is no tokenizer `{name}`; set `chars_per_token`"))
        };
        self.tokenizer.as_deref().map(ratio).transpose()
    }

    fn rows(&self, web_search: i64) -> Result<Vec<Row>> {
        let (Some(input), Some(output)) = (self.input, self.output) else {
            bail!("it needs `input` and `output`, or `same_as`");
        };
        let cache = [
            self.cache_read.unwrap_or(input * CACHE_READ_FACTOR),
            self.cache_write_5m.unwrap_or(input * CACHE_WRITE_5M_FACTOR),
            self.cache_write_1h.unwrap_or(input * CACHE_WRITE_1H_FACTOR),
        ];
        let row = |tier, min_prompt, price: TierPrice| {
            // Cache prices keep their proportion to the input price.
            let factor = if input > 0.0 {
                price.input / input
            } else {
                1.0
            };
            let [read, write_5m, write_1h] = cache.map(|usd| usd * factor);
            let usd = [price.input, price.output, read, write_5m, write_1h];
            ensure!(
                usd.iter()
                    .all(|usd| (0.0..=MAX_USD_PER_MILLION).contains(usd)),
                "prices, those of the cache included, must be from 0 to {MAX_USD_PER_MILLION} USD per million tokens"
            );
            let rates = Rates::from_usd(usd, web_search);
            Ok(Row {
                tier,
                from: Time::MIN,
                utc_minutes: WHOLE_DAY,
                min_prompt,
                rates,
            })
        };
        let mut rows = vec![row(Tier::Standard, 0, TierPrice { input, output })?];
        if let Some(Long {
            over,
            input,
            output,
        }) = self.long
        {
            rows.push(row(
                Tier::Standard,
                u64::from(over) + 1,
                TierPrice { input, output },
            )?);
        }
        for (tier, price) in [
            (Tier::Fast, self.fast),
            (Tier::Priority, self.priority.or(self.fast)),
            (Tier::Flex, self.flex),
        ] {
            rows.extend(price.map(|price| row(tier, 0, price)).transpose()?);
        }
        Ok(rows)
    }
}
