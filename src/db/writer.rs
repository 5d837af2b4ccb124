//! Adds events to the database, merging each with the copy that is there already.

use super::{
    Catalog, Tariffs,
    costs::{self, Costs},
    ids::Ids,
    meta, prune,
    records::Stored,
    sessions::{Threads, store_session},
};
use crate::{model::Events, pricing::carry::Cost};
use anyhow::Result;
use rusqlite::{Connection, Statement, ToSql, params};
use std::time::{Duration, Instant};

/// A commit rewrites most pages of the key indexes, so commits grow rarer as a run goes on.
const FIRST_COMMIT_AFTER: Duration = Duration::from_millis(250);
const LONGEST_BETWEEN_COMMITS: Duration = Duration::from_secs(2);

/// Whose history the events are.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub machine: &'a str,
    /// Whether they come from this machine's own transcripts.
    pub is_local: bool,
}

/// Writes within a transaction, which rolls back unless it is committed.
pub struct Writer<'a> {
    conn: &'a Connection,
    catalog: Catalog<'a>,
    ids: Ids,
    threads: Threads,
    costs: Costs,
    has_written: bool,
    started: Instant,
    commit_at: Instant,
}

impl<'a> Writer<'a> {
    pub fn begin(conn: &'a Connection, catalog: Catalog<'a>) -> Result<Self> {
        conn.execute_batch("BEGIN IMMEDIATE")?;
        let started = Instant::now();
        let mut writer = Self {
            conn,
            costs: Costs::default(),
            catalog,
            ids: Ids::default(),
            threads: Threads::default(),
            has_written: false,
            started,
            commit_at: started + FIRST_COMMIT_AFTER,
        };
        writer.update_prices()?;
        Ok(writer)
    }

    pub fn write(&mut self, events: &Events, origin: Origin) -> Result<()> {
        self.has_written = true;
        for session in &events.sessions {
            store_session(self.conn, session, origin)?;
        }
        self.price_new_models(events)?;
        let costs = self
            .costs
            .of_batch(self.conn, events, &mut self.ids, &mut self.threads)?;
        self.store(events.calls.as_slice(), &costs, origin)?;
        self.store(events.responses.as_slice(), &[], origin)?;
        self.store(events.notes.as_slice(), &[], origin)?;
        Ok(std::mem::take(&mut self.threads).store_spans(self.conn)?)
    }

    /// Commits now and then, so that a long run that is cut short keeps most of its work.
    pub fn commit_if_due(&mut self) -> Result<()> {
        if Instant::now() >= self.commit_at {
            self.commit_so_far()?;
            self.conn.execute_batch("BEGIN IMMEDIATE")?;
            self.commit_at =
                Instant::now() + (2 * self.started.elapsed()).min(LONGEST_BETWEEN_COMMITS);
        }
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.commit_so_far()
    }

    fn commit_so_far(&mut self) -> Result<()> {
        self.costs.settle(self.conn)?;
        if self.has_written {
            prune::enforce_markers(self.conn)?;
        }
        // Pruning may have removed names, and the cache must not grow without end.
        self.ids = Ids::default();
        self.catalog.resolve_names(self.conn)?;
        if self.conn.total_changes() > 0 {
            meta::raise_revision(self.conn)?;
        }
        Ok(self.conn.execute_batch("COMMIT")?)
    }

    /// Copies the price list's entries for the database's models, where they have changed.
    fn update_prices(&mut self) -> rusqlite::Result<()> {
        for model in self.catalog.copy_prices(self.conn)? {
            self.costs.unsettle_model(self.conn, model)?;
        }
        self.costs.tariffs = Tariffs::load(self.conn)?;
        Ok(())
    }

    fn price_new_models(&mut self, events: &Events) -> rusqlite::Result<()> {
        let of_calls = events
            .calls
            .as_slice()
            .iter()
            .filter_map(|call| call.request.as_ref()?.model.as_ref());
        let of_responses = events
            .responses
            .as_slice()
            .iter()
            .map(|response| &response.model);
        let mut models: Vec<_> = of_calls.chain(of_responses).collect();
        models.dedup();
        for model in models {
            if !self.costs.tariffs.knows(self.ids.model(self.conn, model)?) {
                self.update_prices()?;
            }
        }
        Ok(())
    }

    /// For calls, `costs` has one each. They hold if the call's thread is new and nothing is a copy.
    fn store<R: Stored>(
        &mut self,
        records: &[R],
        costs: &[Cost],
        origin: Origin,
    ) -> rusqlite::Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let conn = self.conn;
        let mut insert = conn.prepare_cached(R::INSERT)?;
        for (index, record) in records.iter().enumerate() {
            let (place, cost) = (record.place(), costs.get(index));
            let is_inserted = self.insert(&mut insert, record, cost)?;
            if is_inserted != self.threads.is_new(conn, place)? {
                self.unsettle(record)?;
            }
            if is_inserted {
                continue;
            }
            let mut select = conn.prepare_cached(&R::select("r.key = ?1"))?;
            let stored = select.query_row([record.key()], |row| R::read(conn, row))?;
            // Of equal copies the first stands. It must be a local one, for its content hashes.
            let (mut merged, other) = match origin.is_local {
                true => (record.clone(), stored.clone()),
                false => (stored.clone(), record.clone()),
            };
            merged.merge(other);
            if merged != stored {
                let delete = format!("DELETE FROM {} WHERE key = ?1", R::TABLE);
                conn.prepare_cached(&delete)?.execute([record.key()])?;
                self.insert(&mut insert, &merged, cost)?;
                self.unsettle(&stored)?;
                self.unsettle(&merged)?;
            }
        }
        Ok(())
    }

    /// False if a record with this key is there already.
    fn insert<R: Stored>(
        &mut self,
        insert: &mut Statement,
        record: &R,
        cost: Option<&Cost>,
    ) -> rusqlite::Result<bool> {
        let place = record.place();
        let thread = self.threads.id(self.conn, place)?;
        record.with_values(self.conn, &mut self.ids, |values| {
            let first: &[&dyn ToSql] = params![
                thread,
                place.position,
                record.key(),
                place.at,
                place.inherited
            ];
            let cost = cost.map(costs::columns);
            let all = first.iter().chain(cost.iter().flatten()).chain(values);
            Ok(insert.execute(rusqlite::params_from_iter(all))? > 0)
        })
    }

    fn unsettle<R: Stored>(&mut self, record: &R) -> rusqlite::Result<()> {
        if R::BEARS_ON_COST {
            let place = record.place();
            self.costs
                .unsettle(self.threads.id(self.conn, place)?, place.position);
        }
        Ok(())
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        if !self.conn.is_autocommit() {
            // If this fails too, closing the connection rolls back.
            _ = self.conn.execute_batch("ROLLBACK");
        }
    }
}
