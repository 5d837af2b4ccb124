//! Keeps each call's stored size and cost in step with its thread and with the prices.
//!
//! A thread that arrives whole is costed before its rows are written. Any other change marks its
//! thread, and before the commit the marked stretch is costed again from the rows.

use super::{
    Tariffs,
    ids::Ids,
    sessions::{Threads, Totals},
    tariffs::{USAGE, usage_from_row},
};
use crate::{
    cost::carry::{self, Cost, Load, Request},
    model::{Events, Key},
};
use foldhash::HashMap;
use rusqlite::{Connection, Result, params};

#[derive(Default)]
pub struct Costs {
    pub tariffs: Tariffs,
    /// By thread, the earliest position that has changed.
    unsettled: HashMap<i64, i64>,
}

/// What a batch holds of one thread.
#[derive(Default)]
struct Arrivals {
    requests: Vec<Request>,
    loads: Vec<Load>,
    /// Where each load's call stands in the batch.
    indexes: Vec<usize>,
}

/// A stored call's key and cost.
type Settled = (Key, Cost);

impl Costs {
    /// The costs of the calls in `events`, taking those to be all that there is of their threads.
    pub fn of_batch(
        &self,
        conn: &Connection,
        events: &Events,
        ids: &mut Ids,
        threads: &mut Threads,
    ) -> Result<Vec<Cost>> {
        let mut by_thread: HashMap<i64, Arrivals> = HashMap::default();
        for response in events.responses.as_slice() {
            let place = &response.place;
            if place.thread.is_ordered && !response.is_advisor {
                let model = ids.model(conn, &response.model)?;
                let request = Request {
                    position: place.position,
                    at: place.at,
                    model,
                    usage: response.usage,
                    rates: self.tariffs.rates(model, &response.usage),
                    changes: response.changes,
                    opening_chars: response.opening_chars,
                };
                by_thread
                    .entry(threads.id(conn, place)?)
                    .or_default()
                    .requests
                    .push(request);
            }
        }
        let calls = events.calls.as_slice();
        for (index, call) in calls.iter().enumerate() {
            let Some(request) = &call.request else {
                continue;
            };
            let model = request
                .model
                .as_ref()
                .map(|model| ids.model(conn, model))
                .transpose()?;
            let Arrivals { indexes, loads, .. } =
                by_thread.entry(threads.id(conn, &call.place)?).or_default();
            indexes.push(index);
            loads.push(Load::new(
                call.place.position,
                request.chars,
                call.result.map(|result| (result.chars, result.images)),
                call.measured_tokens,
                self.tariffs.chars_per_token(model),
            ));
        }
        let mut costs = vec![Cost::default(); calls.len()];
        for (
            thread,
            Arrivals {
                mut requests,
                indexes,
                loads,
            },
        ) in by_thread
        {
            requests.sort_by_key(|request| request.position);
            let requests = carry::reported(requests);
            threads.set_totals(thread, Totals::of(&requests, &loads));
            for (index, cost) in indexes.into_iter().zip(carry::costs(&requests, &loads)) {
                costs[index] = cost;
            }
        }
        Ok(costs)
    }

    pub fn unsettle(&mut self, thread: i64, position: i64) {
        let earliest = self.unsettled.entry(thread).or_insert(position);
        *earliest = position.min(*earliest);
    }

    /// Bills the model's responses again, and marks every thread that it has a part in.
    pub fn reprice(&mut self, conn: &Connection, model: i64) -> Result<()> {
        let mut select = conn.prepare("SELECT thread FROM response_rows WHERE model = ?1 UNION SELECT thread FROM call_rows WHERE model = ?1")?;
        let threads: Vec<i64> = select
            .query_map([model], |row| row.get(0))?
            .collect::<Result<_>>()?;
        let mut select = conn.prepare(&format!(
            "SELECT {USAGE}, position, key FROM response_rows WHERE thread = ?1 AND model = ?2"
        ))?;
        let mut update = conn.prepare(
            "UPDATE response_rows SET cost = ?1 WHERE thread = ?2 AND position = ?3 AND key = ?4",
        )?;
        for thread in threads {
            let bills = select.query_map((thread, model), |row| {
                let bill = self.tariffs.bill(model, &usage_from_row(row)?);
                Ok((bill, thread, row.get(8)?, row.get(9)?))
            })?;
            for bill in bills.collect::<Result<Vec<(_, _, i64, Key)>>>()? {
                update.execute(bill)?;
            }
            self.unsettle(thread, i64::MIN);
        }
        Ok(())
    }

    pub fn settle(&mut self, conn: &Connection) -> Result<()> {
        let mut unsettled: Vec<_> = self.unsettled.drain().collect();
        unsettled.sort_unstable();
        unsettled
            .into_iter()
            .try_for_each(|(thread, position)| self.settle_thread(conn, thread, position))
    }

    fn settle_thread(&self, conn: &Connection, thread: i64, changed: i64) -> Result<()> {
        let is_ordered = conn
            .prepare_cached("SELECT 1 FROM threads WHERE id = ?1 AND is_ordered")?
            .exists([thread])?;
        // No call is carried past a restart, so those before the last one are as they were.
        let mut from = i64::MIN;
        let is_enough = |request: &Request, before: &Request| {
            let is_restart = request.position < changed
                && before.position < request.position
                && before.usage.prompt() > 0
                && request.restarts_after(before);
            from = if is_restart { request.position } else { from };
            is_restart
        };
        let requests = if is_ordered {
            self.tariffs.latest_requests(conn, thread, is_enough)?
        } else {
            Vec::new()
        };
        if requests.is_empty() && !has_carried_calls(conn, thread)? {
            from = changed;
        }

        let (loads, stored) = self.stored_calls(conn, thread, from)?;
        // Reading the whole thread for its totals would make an append cost what the thread does.
        let totals = (from == i64::MIN).then(|| Totals::of(&requests, &loads));
        Totals::store(totals, conn, thread)?;
        let mut update = conn.prepare_cached(
            "UPDATE call_rows SET input_tokens = ?, result_tokens = ?, context = ?, carried_tokens = ?, write_cost = ?, carry_cost = ?
             WHERE thread = ? AND position = ? AND key = ?",
        )?;
        for ((cost, load), (key, old)) in carry::costs(&requests, &loads).zip(&loads).zip(stored) {
            if cost != old {
                let row = params![thread, load.position, key];
                update.execute(rusqlite::params_from_iter(columns(&cost).iter().chain(row)))?;
            }
        }
        Ok(())
    }

    fn stored_calls(
        &self,
        conn: &Connection,
        thread: i64,
        from: i64,
    ) -> Result<(Vec<Load>, Vec<Settled>)> {
        let mut select = conn.prepare_cached(
            "SELECT position, input_chars, result_chars, result_images, measured_tokens, model, key,
                    input_tokens, result_tokens, context, carried_tokens, write_cost, carry_cost
             FROM call_rows WHERE thread = ?1 AND position >= ?2 AND tool IS NOT NULL",
        )?;
        let calls = select.query_map((thread, from), |row| {
            let result = row.get::<_, Option<u64>>(2)?.zip(row.get(3)?);
            let load = Load::new(
                row.get(0)?,
                row.get(1)?,
                result,
                row.get(4)?,
                self.tariffs.chars_per_token(row.get(5)?),
            );
            let cost = Cost {
                input_tokens: row.get(7)?,
                result_tokens: row.get(8)?,
                context: row.get(9)?,
                carried_tokens: row.get(10)?,
                write_cost: row.get(11)?,
                carry_cost: row.get(12)?,
            };
            Ok((load, (row.get(6)?, cost)))
        })?;
        calls.collect()
    }
}

/// Whether the thread had requests when it was last settled. Its first call tells.
fn has_carried_calls(conn: &Connection, thread: i64) -> Result<bool> {
    let sql = "SELECT 1 FROM (SELECT carried_tokens FROM call_rows WHERE thread = ?1 AND tool IS NOT NULL LIMIT 1)
               WHERE carried_tokens IS NOT NULL";
    conn.prepare_cached(sql)?.exists([thread])
}

/// In the order of `call_rows`.
pub fn columns(cost: &Cost) -> [&dyn rusqlite::ToSql; 6] {
    [
        &cost.input_tokens,
        &cost.result_tokens,
        &cost.context,
        &cost.carried_tokens,
        &cost.write_cost,
        &cost.carry_cost,
    ]
}
