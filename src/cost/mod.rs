//! The price list, and finding a logged model in it.

pub mod carry;
mod model_id;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;

const CACHE_READ_FACTOR: f64 = 0.1;
const CACHE_WRITE_5M_FACTOR: f64 = 1.25;
const CACHE_WRITE_1H_FACTOR: f64 = 2.0;

/// A model's line in `prices.toml` or `config.toml`.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PriceEntry {
    same_as: Option<String>,
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write_5m: Option<f64>,
    cache_write_1h: Option<f64>,
    fast: Option<Fast>,
    long: Option<Long>,
    tokenizer: Option<String>,
    chars_per_token: Option<f64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fast {
    input: f64,
    output: f64,
}

/// The prices of a request whose prompt is over a number of tokens.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Long {
    over: u32,
    input: f64,
    output: f64,
}

#[derive(Deserialize)]
struct PriceFile {
    tokenizers: BTreeMap<String, f64>,
    lists: Vec<SourcedList>,
}

#[derive(Deserialize)]
struct SourcedList {
    source: String,
    as_of: String,
    us_factor: Option<f64>,
    #[serde(default)]
    web_search: f64,
    models: BTreeMap<String, PriceEntry>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelPrice {
    pub id: String,
    pub source: String,
    pub chars_per_token: Option<f64>,
    pub us_factor: f64,
    pub web_search: f64,
    pub tiers: Vec<Tier>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tier {
    pub is_fast: bool,
    pub min_prompt: i64,
    pub max_prompt: i64,
    pub rates: Rates,
}

/// USD per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write_5m: f64,
    pub cache_write_1h: f64,
}

pub struct PriceList(BTreeMap<String, ModelPrice>);

impl PriceList {
    /// The built-in prices, with the user's own on top.
    pub fn new(overrides: &BTreeMap<String, PriceEntry>) -> Result<Self> {
        let file: PriceFile = toml::from_str(include_str!("prices.toml"))?;
        let own = SourcedList {
            source: "config.toml".to_owned(),
            as_of: "current".to_owned(),
            us_factor: None,
            web_search: 0.0,
            models: overrides.clone(),
        };
        let mut prices = Self(BTreeMap::new());
        let mut references = Vec::new();
        for list in file.lists.iter().chain([&own]) {
            for (name, entry) in &list.models {
                let name = name.to_lowercase();
                references.retain(|(earlier, _)| *earlier != name);
                match &entry.same_as {
                    Some(other) => references.push((name, other)),
                    None => prices.add(name, entry, list, &file.tokenizers)?,
                }
            }
        }
        for (name, other) in references {
            let price = prices.find(other).cloned().with_context(|| {
                format!("config.toml prices `{name}` as `{other}`, which has no price; give it one")
            })?;
            prices.0.insert(name, price);
        }
        Ok(prices)
    }

    /// The price of exactly this model, under any provider's spelling of it.
    pub fn find(&self, model: &str) -> Option<&ModelPrice> {
        let model = model.to_lowercase();
        self.0
            .get(&model)
            .or_else(|| self.0.get(model_id::bare(&model)))
    }

    fn add(
        &mut self,
        id: String,
        entry: &PriceEntry,
        list: &SourcedList,
        tokenizers: &BTreeMap<String, f64>,
    ) -> Result<()> {
        let tiers = entry
            .tiers()
            .with_context(|| format!("correct the price of `{id}` in config.toml"))?;
        let replaced = self.find(&id);
        let by_tokenizer = entry
            .tokenizer
            .as_ref()
            .and_then(|name| tokenizers.get(name).copied());
        let price = ModelPrice {
            id: id.clone(),
            source: format!("{} ({})", list.source, list.as_of),
            chars_per_token: entry
                .chars_per_token
                .or(by_tokenizer)
                .or(replaced.and_then(|old| old.chars_per_token)),
            us_factor: list
                .us_factor
                .or(replaced.map(|old| old.us_factor))
                .unwrap_or(1.0),
            web_search: replaced.map_or(list.web_search, |old| old.web_search),
            tiers,
        };
        self.0.insert(id, price);
        Ok(())
    }
}

impl PriceEntry {
    fn tiers(&self) -> Result<Vec<Tier>> {
        let (Some(input), Some(output)) = (self.input, self.output) else {
            bail!("it needs `input` and `output`, or `same_as`");
        };
        let rates = Rates {
            input,
            output,
            cache_read: self.cache_read.unwrap_or(input * CACHE_READ_FACTOR),
            cache_write_5m: self.cache_write_5m.unwrap_or(input * CACHE_WRITE_5M_FACTOR),
            cache_write_1h: self.cache_write_1h.unwrap_or(input * CACHE_WRITE_1H_FACTOR),
        };
        let tier = |is_fast, min_prompt, max_prompt, rates| Tier {
            is_fast,
            min_prompt,
            max_prompt,
            rates,
        };
        let limit = self.long.map_or(i64::MAX, |long| long.over.into());
        let mut tiers = vec![tier(false, 0, limit, rates)];
        tiers.extend(self.long.map(|long| {
            tier(
                false,
                limit + 1,
                i64::MAX,
                rates.raised_to(long.input, long.output),
            )
        }));
        tiers.extend(
            self.fast
                .map(|fast| tier(true, 0, i64::MAX, rates.raised_to(fast.input, fast.output))),
        );
        ensure!(
            tiers.iter().all(|tier| tier.rates.are_valid()),
            "prices must be 0 or more"
        );
        ensure!(
            self.chars_per_token.is_none_or(|ratio| ratio >= 0.1),
            "`chars_per_token` must be 0.1 or more"
        );
        Ok(tiers)
    }
}

impl Rates {
    /// Other input and output prices, with cache prices in the same proportion.
    fn raised_to(self, input: f64, output: f64) -> Self {
        let factor = if self.input > 0.0 {
            input / self.input
        } else {
            1.0
        };
        Self {
            input,
            output,
            ..self.times(factor)
        }
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            input: self.input * factor,
            output: self.output * factor,
            cache_read: self.cache_read * factor,
            cache_write_5m: self.cache_write_5m * factor,
            cache_write_1h: self.cache_write_1h * factor,
        }
    }

    fn are_valid(self) -> bool {
        let all = [
            self.input,
            self.output,
            self.cache_read,
            self.cache_write_5m,
            self.cache_write_1h,
        ];
        all.iter().all(|rate| rate.is_finite() && *rate >= 0.0)
    }
}

/// The sum of what is known, and unknown if nothing is.
pub fn add_known<T: std::ops::Add<Output = T>>(sum: Option<T>, part: Option<T>) -> Option<T> {
    sum.into_iter().chain(part).reduce(T::add)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(overrides: &str) -> Result<PriceList> {
        PriceList::new(&toml::from_str(overrides)?)
    }

    #[test]
    fn spellings_map_to_exact_models() {
        let prices = with("").unwrap();
        let id = |model| prices.find(model).map(|price| price.id.as_str());
        for spelling in [
            "claude-sonnet-4-5-20250929",
            "claude-sonnet-4-5[1m]",
            "claude-sonnet-4-5@20250929",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-5-20250929-v1:0[1m]",
            "anthropic/Claude-Sonnet-4-5",
        ] {
            assert_eq!(id(spelling), Some("claude-sonnet-4-5"), "{spelling}");
        }
        assert_eq!(id("claude-opus-5-5"), Some("claude-opus-5-5"));
        assert_eq!(id("claude-opus-5-9"), None);
    }

    #[test]
    fn the_user_overrides_and_adds() {
        let prices =
            with("claude-opus-4 = { input = 1, output = 2 }\nmine = { same_as = 'claude-opus-4' }")
                .unwrap();
        let price = prices.find("mine").unwrap();
        assert_eq!(price.tiers[0].rates.cache_write_1h, 2.0);
        assert!(price.chars_per_token.is_some());
        for wrong in [
            "m = { input = 1 }",
            "m = { input = -1, output = 1 }",
            "m = { same_as = 'x' }",
        ] {
            assert!(with(wrong).is_err(), "{wrong}");
        }
    }
}
