//! API list prices: the built-in table with the user's own prices on top. See docs/prices.md.

mod entry;
mod model_price;
mod spelling;
mod table;
#[cfg(test)]
mod tests;

pub use entry::PriceEntry;
pub use model_price::{ModelPrice, Rates};

use anyhow::{Context, Result, bail};
use spelling::{Spelling, key};
use std::collections::BTreeMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub struct PriceList {
    /// The prices from config.toml, by name in lower case.
    own: BTreeMap<String, ModelPrice>,
}

/// Where a model's price comes from.
enum Found<'a> {
    Own(&'a str),
    BuiltIn(ModelPrice),
}

impl PriceList {
    pub fn new(overrides: &BTreeMap<String, PriceEntry>) -> Result<Self> {
        let entries: BTreeMap<_, _> = overrides
            .iter()
            .map(|(name, entry)| (name.to_lowercase(), entry))
            .collect();
        let own = entries.keys().map(|name| {
            let price = resolve(name, &entries)
                .with_context(|| format!("correct the price of `{name}` in config.toml"))?;
            Ok((name.clone(), price))
        });
        Ok(Self {
            own: own.collect::<Result<_>>()?,
        })
    }

    /// The price of exactly this model, under any provider's spelling of it.
    pub fn find(&self, logged_model: &str) -> Option<ModelPrice> {
        let names: Vec<_> = self.own.keys().map(String::as_str).collect();
        match look_up(logged_model, &names)? {
            Found::Own(name) => self.own.get(name).cloned(),
            Found::BuiltIn(price) => Some(price),
        }
    }

    /// Changes with the table and with the user's prices.
    pub fn fingerprint(&self) -> u64 {
        let table = xxh3_64(table::TEXT.as_bytes());
        self.own.iter().fold(table, |seed, (name, price)| {
            let fingerprint = price.fingerprint().to_le_bytes();
            [name.as_bytes(), price.id.as_bytes(), &fingerprint]
                .into_iter()
                .fold(seed, |seed, part| xxh3_64_with_seed(part, seed))
        })
    }

    /// The day on which the table was generated, as `YYYY-MM-DD`.
    pub fn date() -> &'static str {
        table::date()
    }
}

/// Tries ever shorter forms of the id, each among the user's names and then in the table.
fn look_up<'a>(model: &str, own_names: &[&'a str]) -> Option<Found<'a>> {
    let lowered = model.to_lowercase();
    if let Some(name) = own_names.iter().find(|name| **name == lowered) {
        return Some(Found::Own(name));
    }
    let own = |wanted: &str| {
        let name = own_names.iter().find(|name| key(name) == wanted)?;
        Some(Found::Own(name))
    };
    let spelling = Spelling::new(model);
    spelling.keys().into_iter().find_map(|wanted| {
        own(wanted).or_else(|| {
            let price = table::find(wanted, spelling.is_regional)?;
            // The user may have priced the model under its main name.
            own(&key(&price.id)).or(Some(Found::BuiltIn(price)))
        })
    })
}

/// Follows `same_as` from the user's entry `name` to a price.
fn resolve<'a>(
    mut name: &'a str,
    entries: &'a BTreeMap<String, &PriceEntry>,
) -> Result<ModelPrice> {
    let mut chain = Vec::new();
    loop {
        let entry = entries[name];
        let Some(other) = &entry.same_as else {
            let replaced = match look_up(name, &[]) {
                Some(Found::BuiltIn(price)) => Some(price),
                _ => None,
            };
            return entry.price(name, replaced.as_ref());
        };
        chain.push(name);
        if chain.contains(&other.to_lowercase().as_str()) {
            bail!(
                "`same_as` goes in a circle: {} -> {other}",
                chain.join(" -> ")
            );
        }
        // Without the chain's own names, one spelling of a model can point at another.
        let names = entries.keys().map(String::as_str);
        let names: Vec<_> = names.filter(|name| !chain.contains(name)).collect();
        match look_up(other, &names) {
            Some(Found::Own(next)) => name = next,
            Some(Found::BuiltIn(price)) => return Ok(price),
            None => bail!("it is priced as `{other}`, which has no price; give it one"),
        }
    }
}
