//! Keeps the stored costs and totals in step with each thread's rows and with the prices.
//!
//! A thread that arrives whole is costed before its rows are written. Any other change marks its
//! thread as dirty, and before the commit it is costed again from its last checkpoint.

mod batch;
mod entries;
mod recompute;

pub use batch::of_new_threads;
pub use recompute::requests;

use recompute::recompute;

use super::models::Models;
use crate::cost::{Entries, Ledger, Stretch};
use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, Result};

/// Clients restate only their last few responses, so a checkpoint stays this far from the end.
const TURNS_AFTER_CHECKPOINT: usize = 16;
/// A shorter thread is costed again from its start.
const MIN_TURNS_FOR_CHECKPOINT: usize = 96;

#[derive(Default)]
pub struct Dirty {
    /// By thread, the earliest position that has changed.
    threads: HashMap<i64, i64>,
    /// Sessions with a model that has no list price.
    unpriced_sessions: HashSet<i64>,
}

impl Dirty {
    pub fn mark(&mut self, thread: i64, position: i64) {
        let earliest = self.threads.entry(thread).or_insert(position);
        *earliest = position.min(*earliest);
    }

    pub fn mark_whole(&mut self, thread: i64) {
        self.mark(thread, i64::MIN);
    }

    pub fn mark_unpriced(&mut self, session: i64) {
        self.unpriced_sessions.insert(session);
    }

    /// Marks every thread that the model has a part in.
    pub fn mark_model(&mut self, conn: &Connection, model: i64) -> Result<()> {
        let mut select = conn.prepare(
            "SELECT id, session FROM threads WHERE id IN (
                SELECT thread FROM spend WHERE model = ?1 UNION SELECT thread FROM call_rows WHERE model = ?1)",
        )?;
        for row in select.query_map([model], |row| row.try_into())? {
            let (thread, session) = row?;
            self.mark_whole(thread);
            self.mark_unpriced(session);
        }
        Ok(())
    }

    pub fn threads(&self) -> Vec<i64> {
        self.threads.keys().copied().collect()
    }

    /// Costs all that is marked again. `progress` counts threads.
    pub fn flush(
        &mut self,
        conn: &Connection,
        models: &mut Models,
        progress: impl Fn(u64, u64),
    ) -> Result<()> {
        for session in std::mem::take(&mut self.unpriced_sessions) {
            self.share_client_totals(conn, session)?;
        }
        let mut dirty = Vec::from_iter(self.threads.drain());
        dirty.sort_unstable();
        let mut listings = HashMap::default();
        for (done, &(thread, position)) in (0..).zip(&dirty) {
            progress(done, dirty.len() as u64);
            recompute(conn, models, &mut listings, thread, position)?;
        }
        Ok(())
    }

    /// A model without a list price takes the client's own total, shared out by tokens.
    fn share_client_totals(&mut self, conn: &Connection, session: i64) -> Result<()> {
        let mut update = conn.prepare_cached(
            "UPDATE response_rows AS r
             SET cost = CAST(1.0 * c.cost * (input + output + cache_read + cache_write_5m + cache_write_1h) / c.tokens AS INTEGER)
             FROM client_totals c JOIN models m ON m.id = c.model
             WHERE c.session = ?1 AND m.priced_as IS NULL AND c.cost > 0 AND c.tokens > 0 AND r.model = c.model
               AND r.logged_cost IS NULL AND r.thread IN (SELECT id FROM threads WHERE session = ?1)
             RETURNING thread",
        )?;
        for thread in update.query_map([session], |row| row.get(0))? {
            self.mark_whole(thread?);
        }
        Ok(())
    }
}

/// Takes the ledger to the thread's end. Returns a checkpoint near it, if the thread needs a new one.
fn run_to_end(
    mut ledger: Ledger,
    mut rest: Stretch,
    is_long: bool,
    entries: &mut Entries,
) -> Option<(i64, Ledger)> {
    let is_ordered = ledger.is_ordered();
    let turns = rest
        .requests
        .iter()
        .rev()
        .filter(|request| is_ordered && request.is_turn());
    let is_long = is_long || turns.clone().nth(MIN_TURNS_FOR_CHECKPOINT).is_some();
    let checkpoint = turns
        .filter(|_| is_long)
        .nth(TURNS_AFTER_CHECKPOINT)
        .map(|turn| {
            let head;
            (head, rest) = rest.split_after(turn.position);
            ledger.advance(head, entries);
            (turn.position, ledger.clone())
        });
    ledger.advance(rest, entries);
    ledger.finish(entries);
    checkpoint
}
