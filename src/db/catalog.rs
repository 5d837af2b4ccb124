//! What names and models mean. It is worked out again at every sync, so that a server name learnt
//! later, a new alias or a corrected price also corrects the past.

use super::{meta, startup_costs};
use crate::{
    model::{
        Key,
        names::{self, Aliases, NameKind},
    },
    pricing::{ModelPrice, PriceList},
    settings::UserConfig,
};
use anyhow::Result;
use rusqlite::{Connection, params};
use std::collections::BTreeSet;

/// A hash of the prices last copied into the database.
const PRICES_HASH: &str = "prices_hash";

pub struct Catalog<'a> {
    aliases: &'a Aliases,
    prices: PriceList,
}

impl<'a> Catalog<'a> {
    pub fn new(config: &'a UserConfig) -> Result<Self> {
        let prices = PriceList::new(&config.prices)?;
        Ok(Self {
            aliases: &config.aliases,
            prices,
        })
    }

    /// Writes only what has changed.
    pub(super) fn refresh(&self, conn: &Connection) -> rusqlite::Result<()> {
        self.resolve_names(conn)?;
        self.copy_prices(conn)
    }

    fn resolve_names(&self, conn: &Connection) -> rusqlite::Result<()> {
        type Name = (i64, NameKind, String, Option<String>, Option<String>);
        let mut select = conn.prepare(
            "SELECT id, kind, name, server, tool FROM names WHERE kind IN ('server', 'tool')",
        )?;
        let all: Vec<Name> = select
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let servers = all.iter().filter(|name| name.1 == NameKind::Server);
        let known: BTreeSet<_> = servers
            .map(|name| names::normalise_server(&name.2))
            .collect();
        let mut has_moved = false;
        for (id, kind, name, old_server, old_tool) in &all {
            let (server, tool) = match (kind, names::split_tool(name, &known)) {
                (NameKind::Server, _) => (Some(self.aliases.canonical(name)), None),
                (_, Some((server, tool))) => {
                    (Some(self.aliases.resolve(server).to_owned()), Some(tool))
                }
                (_, None) => (None, Some(name.as_str())),
            };
            if (&server, tool) != (old_server, old_tool.as_deref()) {
                has_moved |= old_server.is_some();
                conn.prepare_cached("UPDATE names SET server = ?2, tool = ?3 WHERE id = ?1")?
                    .execute((id, server, tool))?;
            }
        }
        if has_moved {
            startup_costs::mark_all_stale(conn)?;
        }
        Ok(())
    }

    fn copy_prices(&self, conn: &Connection) -> rusqlite::Result<()> {
        let mut select = conn.prepare("SELECT id, name FROM models")?;
        let priced = select.query_map([], |row| {
            Ok((row.get(0)?, self.prices.find(row.get_ref(1)?.as_str()?)))
        })?;
        let priced: Vec<(i64, Option<&ModelPrice>)> = priced.collect::<Result<_, _>>()?;
        let hash = Key::of(format!("{priced:?}"));
        if meta::get(conn, PRICES_HASH)? == Some(hash) {
            return Ok(());
        }
        conn.execute_batch(
            "DELETE FROM prices; UPDATE models SET priced_as = NULL, chars_per_token = NULL",
        )?;
        for (model, price) in priced {
            if let Some(price) = price {
                store_price(conn, model, price)?;
            }
        }
        startup_costs::mark_all_stale(conn)?;
        meta::set(conn, PRICES_HASH, hash)
    }
}

fn store_price(conn: &Connection, model: i64, price: &ModelPrice) -> rusqlite::Result<()> {
    conn.prepare_cached("UPDATE models SET priced_as = ?2, chars_per_token = ?3 WHERE id = ?1")?
        .execute((model, &price.id, price.chars_per_token))?;
    let mut insert =
        conn.prepare_cached("INSERT INTO prices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for tier in &price.tiers {
        insert.execute(params![
            model,
            tier.is_fast,
            tier.min_prompt,
            tier.max_prompt,
            tier.rates.input,
            tier.rates.output,
            tier.rates.cache_read,
            tier.rates.cache_write_5m,
            tier.rates.cache_write_1h,
            price.us_factor,
            price.web_search,
            price.source,
        ])?;
    }
    Ok(())
}
