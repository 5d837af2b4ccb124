//! Row numbers for models, with their prices.

use super::meta;
use crate::{
    cost::{
        self, LEDGER_VERSION,
        prices::{ModelPrice, PriceList, Rates},
    },
    model::{Key, Money, Usage},
    time::Time,
};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result};
use std::collections::hash_map::Entry;

pub struct Model {
    pub name: String,
    pub price: Option<ModelPrice>,
}

impl Model {
    pub fn rates(&self, at: Time, usage: &Usage) -> Option<Rates> {
        self.price
            .as_ref()?
            .rates(at, usage.tier, usage.prompt(), usage.is_us_only)
    }

    /// At list prices.
    pub fn bill(&self, at: Time, usage: &Usage) -> Option<Money> {
        Some(cost::bill(usage, &self.rates(at, usage)?))
    }

    pub fn chars_per_token(&self) -> Option<f64> {
        self.price.as_ref()?.chars_per_token
    }

    fn store_price(&self, conn: &Connection, id: i64) -> Result<()> {
        let priced_as = self.price.as_ref().map(|price| &price.id);
        conn.prepare_cached("UPDATE models SET priced_as = ?2, price_hash = ?3 WHERE id = ?1")?
            .execute((id, priced_as, self.price_hash()))
            .map(drop)
    }

    fn price_hash(&self) -> Key {
        Key(LEDGER_VERSION).with(
            self.price
                .as_ref()
                .map_or(0, ModelPrice::fingerprint)
                .to_le_bytes(),
        )
    }
}

/// Looks a price up only when its model is first needed.
pub struct Models<'a> {
    prices: &'a PriceList,
    ids: HashMap<String, i64>,
    by_id: HashMap<i64, Model>,
}

impl<'a> Models<'a> {
    pub fn new(prices: &'a PriceList) -> Self {
        Self {
            prices,
            ids: HashMap::default(),
            by_id: HashMap::default(),
        }
    }

    /// The model's id. Its row is inserted on first use.
    pub(super) fn id(&mut self, conn: &Connection, name: &str) -> Result<i64> {
        if let Some(&id) = self.ids.get(name) {
            return Ok(id);
        }
        let mut select = conn.prepare_cached("SELECT id FROM models WHERE name = ?1")?;
        let id = match select.query_row([name], |row| row.get(0)).optional()? {
            Some(id) => id,
            None => {
                let id = conn
                    .prepare_cached("INSERT INTO models (name) VALUES (?1)")?
                    .insert([name])?;
                self.get(conn, id)?.store_price(conn, id)?;
                id
            }
        };
        self.ids.insert(name.to_owned(), id);
        Ok(id)
    }

    pub fn get(&mut self, conn: &Connection, id: i64) -> Result<&Model> {
        Ok(match self.by_id.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let mut select = conn.prepare_cached("SELECT name FROM models WHERE id = ?1")?;
                let name: String = select.query_row([id], |row| row.get(0))?;
                unknown.insert(Model {
                    price: self.prices.find(&name),
                    name,
                })
            }
        })
    }

    pub(super) fn chars_per_token(
        &mut self,
        conn: &Connection,
        id: Option<i64>,
    ) -> Result<Option<f64>> {
        id.map_or(Ok(None), |id| Ok(self.get(conn, id)?.chars_per_token()))
    }

    /// Forgets row numbers, which a prune may have removed.
    pub(super) fn clear(&mut self) {
        *self = Self::new(self.prices);
    }

    /// Records the current prices, and returns the models whose rows were costed by others.
    pub(super) fn reprice(&mut self, conn: &Connection) -> Result<Vec<i64>> {
        let pricing = Key(LEDGER_VERSION).with(self.prices.fingerprint().to_le_bytes());
        let mut repriced = Vec::new();
        if meta::get(conn, meta::PRICING)? == Some(pricing) {
            return Ok(repriced);
        }
        let mut select = conn.prepare("SELECT id, price_hash FROM models")?;
        let stored: Vec<(i64, Option<Key>)> = select
            .query_map([], |row| row.try_into())?
            .collect::<Result<_>>()?;
        for (id, hash) in stored {
            let model = self.get(conn, id)?;
            if model.price.is_none() && hash != Some(model.price_hash()) {
                conn.execute(
                    "UPDATE response_rows SET cost = logged_cost WHERE model = ?1",
                    [id],
                )?;
            }
            model.store_price(conn, id)?;
            repriced.extend((hash != Some(model.price_hash())).then_some(id));
        }
        meta::set(conn, meta::PRICING, pricing)?;
        Ok(repriced)
    }
}
