//! The caches that reading and writing rows go through.

use crate::{
    cost::prices::PriceList,
    db::{models::Models, names::Names, threads},
    model::{Key, Place, Thread},
    time::Time,
};
use foldhash::HashSet;
use rusqlite::{Connection, Result};
use std::sync::Arc;

/// Turns names into row numbers, and back.
pub struct Lookups<'a> {
    pub names: Names,
    pub models: Models<'a>,
    /// Those that are known to be stored.
    pub(super) listings: HashSet<Key>,
    /// The thread of the row that was read last.
    thread: Option<(i64, Arc<Thread>)>,
}

impl<'a> Lookups<'a> {
    pub fn new(prices: &'a PriceList) -> Self {
        Self {
            names: Names::default(),
            models: Models::new(prices),
            listings: HashSet::default(),
            thread: None,
        }
    }

    /// Forgets row numbers, which a prune may have removed.
    pub fn clear(&mut self) {
        (self.names, self.listings, self.thread) = Default::default();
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
        let thread = match self
            .thread
            .take()
            .filter(|(thread, _)| *thread == thread_id)
        {
            Some((_, thread)) => thread,
            None => threads::load(conn, thread_id)?,
        };
        self.thread = Some((thread_id, thread.clone()));
        Ok(Place {
            thread,
            position,
            at,
            inherited,
            parser_version,
        })
    }
}
