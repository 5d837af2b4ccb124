//! The stored prices and tokenizers, and requests priced by them.

use crate::{
    cost::{
        Rates, Tier,
        carry::{self, Request},
    },
    model::Usage,
};
use foldhash::HashMap;
use rusqlite::{Connection, Result, Row};

/// What `usage_from_row` expects at the start of a row of `response_rows`.
pub(super) const USAGE: &str =
    "input, output, cache_read, cache_write_5m, cache_write_1h, web_searches, is_fast, is_us_only";

pub(super) fn usage_from_row(row: &Row) -> Result<Usage> {
    Ok(Usage {
        input: row.get(0)?,
        output: row.get(1)?,
        cache_read: row.get(2)?,
        cache_write_5m: row.get(3)?,
        cache_write_1h: row.get(4)?,
        web_searches: row.get(5)?,
        is_fast: row.get(6)?,
        is_us_only: row.get(7)?,
    })
}

/// By row number in `models`.
#[derive(Default)]
pub struct Tariffs(HashMap<i64, Tariff>);

#[derive(Default)]
struct Tariff {
    chars_per_token: Option<f64>,
    us_factor: f64,
    web_search: f64,
    tiers: Vec<Tier>,
}

impl Tariffs {
    pub fn load(conn: &Connection) -> Result<Self> {
        let mut select = conn.prepare_cached("SELECT id, chars_per_token FROM models")?;
        let models = select.query_map([], |row| {
            Ok((
                row.get(0)?,
                Tariff {
                    chars_per_token: row.get(1)?,
                    ..Tariff::default()
                },
            ))
        })?;
        let mut tariffs: HashMap<i64, Tariff> = models.collect::<Result<_>>()?;
        let mut select = conn.prepare_cached(
            "SELECT model, is_fast, min_prompt, max_prompt, input, output, cache_read, cache_write_5m, cache_write_1h, us_factor, web_search
             FROM prices",
        )?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let tariff = tariffs.entry(row.get(0)?).or_default();
            (tariff.us_factor, tariff.web_search) = (row.get(9)?, row.get(10)?);
            tariff.tiers.push(Tier {
                is_fast: row.get(1)?,
                min_prompt: row.get(2)?,
                max_prompt: row.get(3)?,
                rates: Rates {
                    input: row.get(4)?,
                    output: row.get(5)?,
                    cache_read: row.get(6)?,
                    cache_write_5m: row.get(7)?,
                    cache_write_1h: row.get(8)?,
                },
            });
        }
        Ok(Self(tariffs))
    }

    pub(super) fn knows(&self, model: i64) -> bool {
        self.0.contains_key(&model)
    }

    pub(super) fn chars_per_token(&self, model: Option<i64>) -> Option<f64> {
        self.0.get(&model?)?.chars_per_token
    }

    pub(super) fn rates(&self, model: i64, usage: &Usage) -> Option<Rates> {
        let (tariff, prompt) = (self.0.get(&model)?, usage.prompt() as i64);
        let fits = |tier: &&Tier| {
            tier.is_fast == usage.is_fast && (tier.min_prompt..=tier.max_prompt).contains(&prompt)
        };
        let rates = tariff.tiers.iter().find(fits)?.rates;
        Some(if usage.is_us_only {
            rates.times(tariff.us_factor)
        } else {
            rates
        })
    }

    /// What a response cost, in nanodollars.
    pub(super) fn bill(&self, model: i64, usage: &Usage) -> Option<i64> {
        let rates = self.rates(model, usage)?;
        let searches = usage.web_searches as f64 * self.0.get(&model)?.web_search;
        let output = usage.output as f64 * rates.output / 1e6;
        Some(carry::nanodollars(
            carry::prompt_cost(usage, rates, 0..u64::MAX) + output + searches,
        ))
    }

    /// A thread's requests, in order.
    pub fn requests(&self, conn: &Connection, thread: i64) -> Result<Vec<Request>> {
        self.latest_requests(conn, thread, |_, _| false)
    }

    /// A thread's requests in order, going back only until `is_enough` says so of a request and
    /// the one before it.
    pub(super) fn latest_requests(
        &self,
        conn: &Connection,
        thread: i64,
        mut is_enough: impl FnMut(&Request, &Request) -> bool,
    ) -> Result<Vec<Request>> {
        let mut select = conn.prepare_cached(&format!("SELECT {USAGE}, position, at, model, changes, opening_chars
             FROM response_rows WHERE thread = ?1 AND NOT is_advisor ORDER BY position DESC, key DESC"))?;
        let (mut rows, mut requests) = (select.query([thread])?, Vec::new());
        while let Some(row) = rows.next()? {
            let usage = usage_from_row(row)?;
            let model = row.get(10)?;
            let request = Request {
                position: row.get(8)?,
                at: row.get(9)?,
                model,
                usage,
                rates: self.rates(model, &usage),
                changes: row.get(11)?,
                opening_chars: row.get(12)?,
            };
            let is_last = requests
                .last()
                .is_some_and(|later| is_enough(later, &request));
            requests.push(request);
            if is_last {
                break;
            }
        }
        requests.reverse();
        Ok(carry::reported(requests))
    }
}
