//! Costs a thread again from its rows, and writes only what has changed.

use super::{entries, run_to_end};
use crate::{
    cost::{
        AttachmentCost, AttachmentSize, CallCost, CallSize, Entries, Ledger, ListingSize, Request,
        Stretch,
    },
    db::{
        models::Models,
        records::{AttachmentRow, ResponseRow, Stored},
        row::{self, Row, row, sql},
        threads::{Days, Totals},
    },
    model::{Attachment, Key, Money, Outcome, Response},
    time::Time,
};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result, params};
use std::collections::hash_map::Entry;

/// Keeps memory flat however long a thread is.
const RESPONSES_AT_ONCE: i64 = 4096;

row! {
    struct SizedCall {
        position: i64,
        key: Key,
        at: Time,
        tool: i64,
        is_mcp: bool,
        outcome: Option<Outcome>,
        input_tokens: u64,
        result_tokens: Option<u64>,
        write_cost: Option<Money>,
        context: Option<i64>,
        requests_before: Option<u64>,
        rate_offset: Option<i64>,
        input_chars: u64,
        result_chars: Option<u64>,
        result_images: Option<u64>,
        measured_tokens: Option<u64>,
        oversized: Option<bool>,
        model: Option<i64>,
    }
}

/// A thread's requests, in order.
pub fn requests(conn: &Connection, models: &mut Models, thread: i64) -> Result<Vec<Request>> {
    let rows = responses(conn, thread, i64::MIN, i64::MAX)?;
    rows.iter()
        .map(|row| Ok(row.to_request(models.get(conn, row.model)?)))
        .collect()
}

fn responses(conn: &Connection, thread: i64, after: i64, until: i64) -> Result<Vec<ResponseRow>> {
    let select = sql!(Response::select(
        "thread = ?1 AND position > ?2 AND position <= ?3 ORDER BY position, key"
    ));
    row::select(conn, select, (thread, after, until))
}

/// `changed` is the earliest position that has changed.
pub fn recompute(
    conn: &Connection,
    models: &mut Models,
    listings: &mut HashMap<Key, ListingSize>,
    thread: i64,
    changed: i64,
) -> Result<()> {
    let mut select = conn.prepare_cached("SELECT is_ordered FROM threads WHERE id = ?1")?;
    let Some(is_ordered) = select.query_row([thread], |row| row.get(0)).optional()? else {
        return Ok(());
    };
    let checkpoint = entries::load_checkpoint(conn, thread, changed)?;
    let (mut from, mut ledger) = checkpoint.unwrap_or_else(|| (i64::MIN, Ledger::new(is_ordered)));
    entries::clear(conn, thread, from, &ledger)?;
    if changed == i64::MIN {
        conn.prepare_cached("DELETE FROM thread_days WHERE thread = ?1")?
            .execute([thread])?;
    }
    loop {
        let mut select = conn.prepare_cached(
            "SELECT position FROM response_facts WHERE thread = ?1 AND position > ?2 AND kind IS NULL AND prompt > 0
             ORDER BY position LIMIT 1 OFFSET ?3",
        )?;
        let turn = select
            .query_row((thread, from, RESPONSES_AT_ONCE), |row| row.get(0))
            .optional()?;
        let until: Option<i64> = turn.filter(|_| is_ordered);
        let rows = Rows::load(conn, thread, from, until.unwrap_or(i64::MAX))?;
        let (requests, calls, attachments) = rows.sizes(conn, models, listings)?;
        let (mut entries, stretch) = (
            Entries::default(),
            Stretch {
                requests: &requests,
                calls: &calls,
                attachments: &attachments,
            },
        );
        let checkpoint = match until {
            Some(until) => {
                ledger.advance(stretch, &mut entries);
                Some((until, ledger.clone()))
            }
            None => run_to_end(
                std::mem::take(&mut ledger),
                stretch,
                from > i64::MIN,
                &mut entries,
            ),
        };
        rows.update(conn, thread, &requests, &entries)?;
        entries::store(conn, thread, &entries)?;
        entries::store_checkpoint(conn, thread, checkpoint)?;
        match until {
            Some(until) => from = until,
            None => return Totals::of(&entries).store(conn, thread),
        }
    }
}

/// The responses after one position and up to another, with the calls and attachments before each.
struct Rows {
    responses: Vec<ResponseRow>,
    calls: Vec<SizedCall>,
    attachments: Vec<AttachmentRow>,
}

impl Rows {
    fn load(conn: &Connection, thread: i64, from: i64, until: i64) -> Result<Self> {
        let calls = sql!(format!(
            "SELECT {} FROM call_rows WHERE thread = ?1 AND position >= ?2 AND position < ?3 AND tool IS NOT NULL ORDER BY position, key",
            SizedCall::columns()
        ));
        let attachments = sql!(Attachment::select(
            "thread = ?1 AND position >= ?2 AND position < ?3 ORDER BY position, at, key"
        ));
        Ok(Self {
            responses: responses(conn, thread, from, until)?,
            calls: row::select(conn, calls, (thread, from, until))?,
            attachments: row::select(conn, attachments, (thread, from, until))?,
        })
    }

    fn sizes(
        &self,
        conn: &Connection,
        models: &mut Models,
        listings: &mut HashMap<Key, ListingSize>,
    ) -> Result<(Vec<Request>, Vec<CallSize>, Vec<AttachmentSize>)> {
        let requests = self
            .responses
            .iter()
            .map(|row| Ok(row.to_request(models.get(conn, row.model)?)));
        let requests = requests.collect::<Result<_>>()?;
        let calls = self.calls.iter().map(|row| {
            Ok(CallSize {
                position: row.position,
                at: row.at,
                tool: row.tool,
                is_mcp: row.is_mcp,
                input_chars: row.input_chars,
                result: row.result_chars.zip(row.result_images),
                measured_tokens: row.measured_tokens,
                chars_per_token: models.chars_per_token(conn, row.model)?,
                outcome: row.outcome,
                oversized: row.oversized == Some(true),
            })
        });
        let attachments = self.attachments.iter().map(
            |&AttachmentRow {
                 position,
                 key,
                 listing,
                 ..
             }| {
                let size = match listings.entry(listing) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(unknown) => *unknown.insert(listing_size(conn, listing)?),
                };
                Ok(AttachmentSize {
                    position,
                    key,
                    listing,
                    size,
                })
            },
        );
        Ok((
            requests,
            calls.collect::<Result<_>>()?,
            attachments.collect::<Result<_>>()?,
        ))
    }

    fn update(
        &self,
        conn: &Connection,
        thread: i64,
        requests: &[Request],
        entries: &Entries,
    ) -> Result<()> {
        let mut days = Days::default();
        let mut update = conn.prepare_cached(
            "UPDATE response_rows SET cost = ?4 WHERE thread = ?1 AND position = ?2 AND key = ?3",
        )?;
        for (row, request) in self.responses.iter().zip(requests) {
            days.add(row.at, row.position);
            if row.cost != request.cost {
                update.execute((thread, row.position, row.key, request.cost))?;
            }
        }
        let mut update = conn.prepare_cached(
            "UPDATE call_rows SET input_tokens = ?4, result_tokens = ?5, write_cost = ?6, context = ?7, requests_before = ?8, rate_offset = ?9
             WHERE thread = ?1 AND position = ?2 AND key = ?3",
        )?;
        for (row, cost) in self.calls.iter().zip(&entries.calls) {
            days.add(row.at, row.position);
            let SizedCall {
                input_tokens,
                result_tokens,
                write_cost,
                context,
                requests_before,
                rate_offset,
                ..
            } = *row;
            if *cost
                != (CallCost {
                    input_tokens,
                    result_tokens,
                    write_cost,
                    context,
                    requests_before,
                    rate_offset,
                })
            {
                update.execute(params![
                    thread,
                    row.position,
                    row.key,
                    cost.input_tokens,
                    cost.result_tokens,
                    cost.write_cost,
                    cost.context,
                    cost.requests_before,
                    cost.rate_offset
                ])?;
            }
        }
        // The ledger gives only the attachments that some request held, which may come before these
        // rows.
        let mut costs: HashMap<_, _> = (self.attachments.iter())
            .inspect(|row| days.add(row.at, row.position))
            .map(|row| ((row.position, row.key), AttachmentCost::default()))
            .collect();
        costs.extend(
            entries
                .attachments
                .iter()
                .map(|(one, cost)| ((one.position, one.key), *cost)),
        );
        let mut update = conn.prepare_cached(
            "UPDATE attachment_rows SET tokens = ?4, cost = ?5
             WHERE thread = ?1 AND position = ?2 AND key = ?3 AND (tokens IS NOT ?4 OR cost IS NOT ?5)",
        )?;
        for ((position, key), cost) in costs {
            update.execute((thread, position, key, cost.tokens, cost.cost))?;
        }
        days.store(conn, thread)
    }
}

fn listing_size(conn: &Connection, listing: Key) -> Result<ListingSize> {
    let mut select =
        conn.prepare_cached("SELECT kind, chars FROM listing_items WHERE listing = ?1")?;
    let items = select.query_map([listing], |row| row.try_into())?;
    Ok(ListingSize::of(items.collect::<Result<Vec<_>>>()?))
}
