//! What names and models mean. It is worked out again at every sync, so that a server name learnt
//! later, a new alias or a corrected price also corrects the past.

use crate::{
    cost::{ModelPrice, PriceList},
    model::{
        Client, Key,
        names::{self, Aliases, NameKind},
    },
    settings::UserConfig,
};
use anyhow::Result;
use rusqlite::{Connection, params};
use std::collections::BTreeSet;

/// Raise this when calls are costed differently: all of history is then costed again.
const COSTING_VERSION: i64 = 1;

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
    pub(super) fn resolve_names(&self, conn: &Connection) -> rusqlite::Result<()> {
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
        for (id, kind, name, old_server, old_tool) in &all {
            let (server, tool) = match (kind, names::split_tool(name, &known)) {
                (NameKind::Server, _) => (Some(self.aliases.canonical(name)), None),
                (_, Some((server, tool))) => {
                    let respelt = names::known_spelling(server, &known);
                    let server = if respelt != server && has_codex(conn)? {
                        respelt
                    } else {
                        server
                    };
                    (Some(self.aliases.resolve(server).to_owned()), Some(tool))
                }
                (_, None) => (None, Some(name.as_str())),
            };
            if (&server, tool) != (old_server, old_tool.as_deref()) {
                conn.prepare_cached("UPDATE names SET server = ?2, tool = ?3 WHERE id = ?1")?
                    .execute((id, server, tool))?;
            }
        }
        Ok(())
    }

    /// Returns the models that had another price before.
    pub(super) fn copy_prices(&self, conn: &Connection) -> rusqlite::Result<Vec<i64>> {
        let mut select = conn.prepare_cached("SELECT id, name, price_hash FROM models")?;
        let models: Vec<(i64, String, Option<Key>)> = select
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let mut repriced = Vec::new();
        for (model, name, old_hash) in models {
            let price = self.prices.find(&name);
            let hash = Key(COSTING_VERSION).with(format!("{price:?}"));
            if old_hash == Some(hash) {
                continue;
            }
            conn.prepare_cached("UPDATE models SET priced_as = ?2, chars_per_token = ?3, price_hash = ?4 WHERE id = ?1")?
                .execute((model, price.map(|price| &price.id), price.and_then(|price| price.chars_per_token), hash))?;
            conn.prepare_cached("DELETE FROM prices WHERE model = ?1")?
                .execute([model])?;
            if let Some(price) = price {
                store_price(conn, model, price)?;
            }
            repriced.extend(old_hash.map(|_| model));
        }
        Ok(repriced)
    }
}

/// Other clients keep a name's hyphens, so among them `my_db` is not `my-db`.
fn has_codex(conn: &Connection) -> rusqlite::Result<bool> {
    conn.prepare_cached("SELECT 1 FROM session_rows WHERE client = ?1")?
        .exists([Client::Codex])
}

fn store_price(conn: &Connection, model: i64, price: &ModelPrice) -> rusqlite::Result<()> {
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
