//! What each call really cost: writing it, then carrying it and its result in later requests.

mod carry;

pub(super) use carry::{Request, cost_of};

use super::{Filter, History};
use crate::{
    model::{Changes, Key, Outcome, Usage},
    pricing::{Rates, Tier},
    time::Time,
};
use anyhow::Result;
use carry::Load;
use foldhash::HashMap;
use rusqlite::{Connection, Row};

pub struct CallCost {
    pub key: Key,
    pub thread: i64,
    pub session: i64,
    /// In `History::tools`.
    pub tool: i64,
    pub at: Time,
    pub outcome: Option<Outcome>,
    pub oversized: bool,
    pub duration_ms: Option<u64>,
    pub input_tokens: u64,
    pub result_tokens: u64,
    pub is_measured: bool,
    /// How often the thread had been compacted or cleared. Unknown where `carried_tokens` is.
    pub context: Option<usize>,
    /// Unknown in a thread whose requests were not all logged.
    pub carried_tokens: Option<u64>,
    /// Also unknown where no request that held the call has a price.
    pub cost_usd: Option<f64>,
    /// What each token of the result cost, over all the requests that held it.
    pub usd_per_carried_token: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    All,
    Mcp,
}

/// Shows `visit` each call in the filter's window, thread by thread and in order within each.
/// A call is dated by itself, so requests after the window count towards it too.
pub fn each_call(
    history: &History,
    filter: &Filter,
    which: Calls,
    mut visit: impl FnMut(CallCost),
) -> Result<()> {
    let conn = history.conn();
    let tariffs = Tariffs::load(conn)?;
    let threads = match which {
        Calls::All => "SELECT thread, session, is_ordered FROM scope",
        Calls::Mcp => "SELECT thread, session, is_ordered FROM scope
                       WHERE EXISTS (SELECT 1 FROM call_rows WHERE thread = scope.thread AND is_mcp)",
    };
    let mut select_calls = conn.prepare_cached(
        "SELECT position, input_tokens, ifnull(result_tokens, 0), is_mcp, at, key, tool, outcome, oversized, duration_ms,
                measured_tokens IS NOT NULL
         FROM sized_calls WHERE thread = ?1 ORDER BY position, key",
    )?;
    for (thread, session, is_ordered) in
        history.select(filter, threads, |row| <(i64, i64, bool)>::try_from(row))?
    {
        let (mut loads, mut wanted) = (Vec::new(), Vec::new());
        let mut rows = select_calls.query([thread])?;
        while let Some(row) = rows.next()? {
            let load = Load {
                position: row.get(0)?,
                input_tokens: row.get(1)?,
                result_tokens: row.get(2)?,
            };
            if (which == Calls::All || row.get(3)?) && filter.window.contains(row.get(4)?) {
                wanted.push((load, unpriced_call(row, thread, session, load)?));
            }
            loads.push(load);
        }
        let is_needed = is_ordered && !wanted.is_empty();
        let requests = if is_needed {
            requests(conn, thread, &tariffs)?
        } else {
            Vec::new()
        };
        let account = carry::Account::new(&requests, &loads);
        for (load, mut call) in wanted {
            if let Some(charge) = account.charge(load) {
                call.context = Some(charge.context);
                call.carried_tokens = Some(charge.carried_tokens);
                (call.cost_usd, call.usd_per_carried_token) =
                    (charge.cost_usd, charge.usd_per_carried_token);
            }
            visit(call);
        }
    }
    Ok(())
}

fn unpriced_call(row: &Row, thread: i64, session: i64, load: Load) -> rusqlite::Result<CallCost> {
    Ok(CallCost {
        thread,
        session,
        at: row.get(4)?,
        key: row.get(5)?,
        tool: row.get(6)?,
        outcome: row.get(7)?,
        oversized: row.get::<_, Option<bool>>(8)? == Some(true),
        duration_ms: row.get(9)?,
        is_measured: row.get(10)?,
        input_tokens: load.input_tokens,
        result_tokens: load.result_tokens,
        context: None,
        carried_tokens: None,
        cost_usd: None,
        usd_per_carried_token: None,
    })
}

/// A thread's requests, in order.
pub(super) fn requests(conn: &Connection, thread: i64, tariffs: &Tariffs) -> Result<Vec<Request>> {
    let mut select = conn.prepare_cached(
        "SELECT position, input, output, cache_read, cache_write_5m, cache_write_1h, changes, model, is_fast, is_us_only, at
         FROM response_rows WHERE thread = ?1 AND NOT is_advisor ORDER BY position, key",
    )?;
    let (mut requests, mut changes) = (Vec::new(), Changes::default());
    let mut rows = select.query([thread])?;
    while let Some(row) = rows.next()? {
        let usage = Usage {
            input: row.get(1)?,
            output: row.get(2)?,
            cache_read: row.get(3)?,
            cache_write_5m: row.get(4)?,
            cache_write_1h: row.get(5)?,
            web_searches: 0,
            is_fast: row.get(8)?,
            is_us_only: row.get(9)?,
        };
        changes.add(row.get(6)?);
        // An empty prompt means that the usage was not reported.
        if usage.prompt() > 0 {
            let model = row.get(7)?;
            requests.push(Request {
                position: row.get(0)?,
                usage,
                rates: tariffs.rates(model, &usage),
                at: row.get(10)?,
                model,
                changes: std::mem::take(&mut changes),
            });
        }
    }
    Ok(requests)
}

/// The `prices` table, for pricing parts of a request.
pub struct Tariffs(HashMap<i64, Vec<(Tier, f64)>>);

impl Tariffs {
    pub fn load(conn: &Connection) -> Result<Self> {
        let mut select = conn.prepare_cached(
            "SELECT model, is_fast, min_prompt, max_prompt, input, output, cache_read, cache_write_5m, cache_write_1h, us_factor
             FROM prices",
        )?;
        let mut tiers: HashMap<i64, Vec<_>> = HashMap::default();
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let (
                model,
                is_fast,
                min_prompt,
                max_prompt,
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
                us_factor,
            ) = row.try_into()?;
            let rates = Rates {
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
            };
            tiers.entry(model).or_default().push((
                Tier {
                    is_fast,
                    min_prompt,
                    max_prompt,
                    rates,
                },
                us_factor,
            ));
        }
        Ok(Self(tiers))
    }

    /// What a request to `model`, a row number, paid for each kind of token.
    pub fn rates(&self, model: i64, usage: &Usage) -> Option<Rates> {
        let prompt = usage.prompt() as i64;
        let fits = |tier: &Tier| {
            tier.is_fast == usage.is_fast && (tier.min_prompt..=tier.max_prompt).contains(&prompt)
        };
        let &(tier, us_factor) = self.0.get(&model)?.iter().find(|(tier, _)| fits(tier))?;
        Some(if usage.is_us_only {
            tier.rates.times(us_factor)
        } else {
            tier.rates
        })
    }
}
