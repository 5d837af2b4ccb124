//! The caches that reading and writing rows go through.

use crate::{
    cost::prices::PriceList,
    db::{models::Models, names::Names, threads},
    model::{Key, Place, Thread},
    time::Time,
};
use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, Result};
use std::{collections::hash_map::Entry, sync::Arc};

const MAX_THREADS: usize = 256;

/// Turns names into row numbers, and back.
pub struct Lookups<'a> {
    pub names: Names,
    pub models: Models<'a>,
    /// The listings that are known to be stored.
    pub(super) listings: HashSet<Key>,
    /// The threads of recently read rows.
    threads: HashMap<i64, Arc<Thread>>,
}

impl<'a> Lookups<'a> {
    pub fn new(prices: &'a PriceList) -> Self {
        Self {
            names: Names::default(),
            models: Models::new(prices),
            listings: HashSet::default(),
            threads: HashMap::default(),
        }
    }

    /// Forgets row numbers, which a prune may have removed.
    pub fn clear(&mut self) {
        (self.names, self.listings, self.threads) = Default::default();
        self.models.clear();
    }

    pub(super) fn place(
        &mut self,
        conn: &Connection,
        (thread_id, position): (i64, i64),
        at: Time,
        inherited: bool,
        parser_version: u32,
    ) -> Result<Place> {
        if self.threads.len() > MAX_THREADS {
            self.threads.clear();
        }
        let thread = match self.threads.entry(thread_id) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) => unknown.insert(threads::load(conn, thread_id)?).clone(),
        };
        Ok(Place {
            thread,
            position,
            at,
            inherited,
            parser_version,
        })
    }
}
