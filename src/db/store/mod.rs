//! Turns events into rows.

mod copies;
#[cfg(test)]
mod tests;

use super::{
    Catalog, Origin, Tariffs,
    costs::Costs,
    ids::Ids,
    keys::Slot,
    records::{Lookups, Stored},
    sessions::{Threads, store_session},
};
use crate::{cost::carry::Cost, model::Events};
use copies::Backlog;
use foldhash::HashMap;
use rusqlite::{Connection, Result, Statement, ToSql, params};

/// Starting a statement costs about as much as a row does.
const ROWS_PER_INSERT: usize = 8;

pub struct Store<'a> {
    catalog: Catalog<'a>,
    ids: Ids,
    threads: Threads,
    costs: Costs,
    /// By table of keys.
    backlogs: HashMap<&'static str, Backlog>,
}

impl<'a> Store<'a> {
    pub fn new(conn: &Connection, catalog: Catalog<'a>) -> Result<Self> {
        let mut store = Self {
            catalog,
            ids: Ids::default(),
            threads: Threads::default(),
            costs: Costs::default(),
            backlogs: HashMap::default(),
        };
        store.update_prices(conn)?;
        Ok(store)
    }

    pub fn add(&mut self, conn: &Connection, events: &Events, origin: Origin) -> Result<()> {
        for session in &events.sessions {
            store_session(conn, session, origin)?;
        }
        self.price_new_models(conn, events)?;
        let costs = self
            .costs
            .of_batch(conn, events, &mut self.ids, &mut self.threads)?;
        self.add_records(conn, events.calls.as_slice(), &costs, origin)?;
        self.add_records(conn, events.responses.as_slice(), &[], origin)?;
        self.add_records(conn, events.notes.as_slice(), &[], origin)?;
        std::mem::take(&mut self.threads).store(conn)?;
        self.file_keys_if_many(conn)
    }

    /// Brings everything that is derived from the rows up to date.
    pub fn settle(&mut self, conn: &Connection) -> Result<()> {
        self.file_keys(conn)?;
        // Pruning may remove names next, and the cache must not grow without end.
        self.ids = Ids::default();
        self.costs.settle(conn)?;
        self.catalog.resolve_names(conn)
    }

    /// Copies the price list's entries for the database's models, where they have changed.
    fn update_prices(&mut self, conn: &Connection) -> Result<()> {
        let repriced = self.catalog.copy_prices(conn)?;
        self.costs.tariffs = Tariffs::load(conn)?;
        repriced
            .into_iter()
            .try_for_each(|model| self.costs.reprice(conn, model))
    }

    fn price_new_models(&mut self, conn: &Connection, events: &Events) -> Result<()> {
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
            if !self.costs.tariffs.knows(self.ids.model(conn, model)?) {
                self.update_prices(conn)?;
            }
        }
        Ok(())
    }

    /// For calls, `costs` has one each. They hold if the call's thread is new and nothing is a copy.
    fn add_records<R: Stored>(
        &mut self,
        conn: &Connection,
        records: &[R],
        costs: &[Cost],
        origin: Origin,
    ) -> Result<()> {
        let grouped = records.len() - records.len() % ROWS_PER_INSERT;
        for (span, size) in [(0..grouped, ROWS_PER_INSERT), (grouped..records.len(), 1)] {
            if span.is_empty() {
                continue;
            }
            let mut insert = conn.prepare_cached(&R::insert(size))?;
            for start in span.step_by(size) {
                let (group, costs) = (
                    &records[start..start + size],
                    costs.get(start..).unwrap_or_default(),
                );
                let inserted = self.insert(conn, &mut insert, group, costs)?;
                for record in group {
                    let is_new = self.threads.is_new(conn, record.place())?;
                    let is_as_costed = inserted == if is_new { size } else { 0 };
                    if !is_as_costed {
                        self.unsettle(conn, record)?;
                    }
                    // SQLite does not say which of a group were copies. The others merge with themselves.
                    if inserted < size {
                        self.merge_in_place(conn, record, origin)?;
                    }
                    self.file_key_later(conn, record, origin)?;
                }
            }
        }
        Ok(())
    }

    fn slot(&mut self, conn: &Connection, record: &impl Stored) -> Result<Slot> {
        let place = record.place();
        Ok(Slot {
            thread: self.threads.id(conn, place)?,
            position: place.position,
            key: record.key(),
        })
    }

    /// Returns how many of the records had no row yet.
    fn insert<R: Stored>(
        &mut self,
        conn: &Connection,
        insert: &mut Statement,
        records: &[R],
        costs: &[Cost],
    ) -> Result<usize> {
        let mut bound = 0;
        let mut bind = |values: &[&dyn ToSql]| {
            values.iter().try_for_each(|value| {
                bound += 1;
                insert.raw_bind_parameter(bound, value)
            })
        };
        for (index, record) in records.iter().enumerate() {
            let place = record.place();
            let slot = self.slot(conn, record)?;
            bind(params![
                slot.thread,
                slot.position,
                slot.key,
                place.at,
                place.inherited
            ])?;
            let lookups = Lookups {
                conn,
                ids: &mut self.ids,
                tariffs: &self.costs.tariffs,
            };
            record.with_values(lookups, &mut bind)?;
            if R::HAS_COST {
                bind(&super::costs::columns(
                    costs.get(index).unwrap_or(&Cost::default()),
                ))?;
            }
        }
        insert.raw_execute()
    }

    fn unsettle<R: Stored>(&mut self, conn: &Connection, record: &R) -> Result<()> {
        if R::BEARS_ON_COST {
            let place = record.place();
            self.costs
                .unsettle(self.threads.id(conn, place)?, place.position);
        }
        Ok(())
    }
}
