//! Turns events into rows.

mod corrections;
mod dedupe;
#[cfg(test)]
mod tests;

use super::{
    Origin, Progress, Task,
    costs::{self, Dirty},
    markers::Markers,
    names,
    records::{Lookups, RowId, Stored, for_each_kind},
    repair,
    row::Row,
    sessions,
    threads::Threads,
};
use crate::{
    model::{Events, Key},
    settings::UserConfig,
};
use dedupe::PendingKeys;
use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, Result, Statement};

/// Starting a statement costs about as much as a row does.
const ROWS_PER_INSERT: usize = 8;

pub struct Store<'a> {
    config: &'a UserConfig,
    markers: Markers,
    lookups: Lookups<'a>,
    threads: Threads,
    dirty: Dirty,
    /// By table of keys.
    pending_keys: HashMap<&'static str, PendingKeys>,
    /// By table, and the number of rows that it inserts.
    inserts: HashMap<(&'static str, usize), String>,
    /// By table: the statement that reads one row.
    selects: HashMap<&'static str, String>,
    has_added: bool,
    /// The threads whose rows have yet to be checked against new readings.
    unchecked: HashSet<i64>,
    /// The threads that have been given a fork's copies since the last flush.
    forks: HashSet<i64>,
    /// The records whose stored figures disagree with their transcript. `None` until
    /// `note_disputes` is called.
    disputes: Option<HashSet<Key>>,
}

/// What became of a batch.
pub struct Added {
    /// Whether a prune kept all of it out.
    pub is_pruned: bool,
    /// The id of the batch's first ordered thread.
    pub thread: Option<i64>,
}

impl<'a> Store<'a> {
    pub fn new(conn: &Connection, config: &'a UserConfig) -> Result<Self> {
        let mut store = Self {
            config,
            markers: Markers::load(conn)?,
            lookups: Lookups::new(&config.prices),
            threads: Threads::default(),
            dirty: Dirty::default(),
            pending_keys: HashMap::default(),
            inserts: HashMap::default(),
            selects: HashMap::default(),
            has_added: false,
            unchecked: HashSet::default(),
            forks: HashSet::default(),
            disputes: None,
        };
        for model in store.lookups.models.reprice(conn)? {
            store.dirty.mark_model(conn, model)?;
        }
        Ok(store)
    }

    pub fn markers(&self) -> &Markers {
        &self.markers
    }

    /// Takes in new markers, and removes at the next flush what they cover.
    pub fn reload_markers(&mut self, conn: &Connection) -> Result<()> {
        (self.markers, self.has_added) = (Markers::load(conn)?, true);
        Ok(())
    }

    pub fn add(&mut self, conn: &Connection, events: &mut Events, origin: Origin) -> Result<Added> {
        let had_sessions = !events.sessions.is_empty();
        self.markers.filter(conn, events)?;
        self.has_added = true;
        let mut session_ids = Vec::new();
        for session in &events.sessions {
            session_ids.push(sessions::store(
                conn,
                &mut self.lookups.models,
                session,
                origin,
            )?);
        }
        if self.has_unpriced_model(conn, events)? {
            session_ids
                .into_iter()
                .for_each(|session| self.dirty.mark_unpriced(session));
        }
        self.threads.touch(conn, events.places())?;
        let (call_costs, attachment_costs) =
            costs::of_new_threads(conn, events, &mut self.lookups, &mut self.threads)?;
        self.add_records(conn, events.calls.as_slice(), &call_costs, origin)?;
        self.add_records(conn, events.responses.as_slice(), &[], origin)?;
        self.add_records(
            conn,
            events.attachments.as_slice(),
            &attachment_costs,
            origin,
        )?;
        self.add_readings(conn, events)?;
        let ordered = self
            .threads
            .touched()
            .iter()
            .find(|touched| touched.thread.is_ordered);
        let added = Added {
            is_pruned: had_sessions && events.sessions.is_empty(),
            thread: ordered.map(|touched| touched.id),
        };
        std::mem::take(&mut self.threads).store(conn)?;
        if self.pending_keys.values().any(PendingKeys::is_due) {
            self.flush_keys(conn)?;
        }
        Ok(added)
    }

    /// Brings everything that is derived from the rows up to date.
    pub fn flush(&mut self, conn: &Connection, progress: Progress) -> Result<()> {
        self.flush_keys(conn)?;
        self.remove_replaced(conn)?;
        // A session's project may have become known only after some of its rows were written.
        let has_pruned =
            std::mem::take(&mut self.has_added) && self.markers.enforce(conn, &mut self.dirty)?;
        self.dirty
            .flush(conn, &mut self.lookups.models, |done, total| {
                progress(Task::Upgrade, done, total)
            })?;
        names::resolve(conn, &self.config.aliases)?;
        if has_pruned {
            names::remove_unused(conn)?;
            self.lookups.clear();
        }
        Ok(())
    }

    /// Has the next flush work out the key index, the costs and the totals again from the rows.
    pub fn rebuild(&mut self, conn: &Connection) -> Result<()> {
        repair::mend_references(conn)?;
        self.check_all_forks(conn)?;
        for_each_kind!(R => { self.rebuild_keys::<R>(conn)? });
        let mut select = conn.prepare("SELECT id FROM threads")?;
        for thread in select.query_map([], |row| row.get(0))? {
            self.dirty.mark_whole(thread?);
        }
        Ok(())
    }

    fn has_unpriced_model(&mut self, conn: &Connection, events: &Events) -> Result<bool> {
        let totals = events
            .sessions
            .iter()
            .flat_map(|session| &session.client_totals);
        let of_responses = events
            .responses
            .as_slice()
            .iter()
            .map(|response| &*response.model);
        let mut names: Vec<_> = of_responses
            .chain(totals.map(|total| &*total.model))
            .collect();
        names.dedup();
        for name in names {
            let model = self.lookups.models.id(conn, name)?;
            if self.lookups.models.get(conn, model)?.price.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `costs` has one for each record, or none. They hold if the record's thread is new.
    fn add_records<R: Stored>(
        &mut self,
        conn: &Connection,
        records: &[R],
        costs: &[R::Cost],
        origin: Origin,
    ) -> Result<()> {
        let grouped = records.len() - records.len() % ROWS_PER_INSERT;
        for (span, size) in [(0..grouped, ROWS_PER_INSERT), (grouped..records.len(), 1)] {
            if span.is_empty() {
                continue;
            }
            let mut insert = conn.prepare_cached(self.insert_sql::<R>(size))?;
            for start in span.step_by(size) {
                let group = &records[start..start + size];
                let inserted = self.insert(
                    conn,
                    &mut insert,
                    group,
                    costs.get(start..).unwrap_or_default(),
                )?;
                for record in group {
                    let (id, is_new_thread) = self.row_id(record)?;
                    if record.place().inherited {
                        self.forks.insert(id.thread);
                    }
                    if !is_new_thread && inserted > 0 {
                        self.dirty.mark(id.thread, id.position);
                    }
                    // SQLite does not say which of a group were copies. The others merge with themselves.
                    if inserted < size {
                        self.merge_in_place(conn, record, id, origin)?;
                    }
                    self.pending_keys.entry(R::KEYS).or_default().add(
                        id,
                        record.place().inherited,
                        origin,
                    );
                }
            }
        }
        Ok(())
    }

    fn insert_sql<R: Stored>(&mut self, rows: usize) -> &str {
        self.inserts
            .entry((R::TABLE, rows))
            .or_insert_with(|| R::Row::insert("INSERT OR IGNORE", R::TABLE, rows))
    }

    /// Also says whether the record's thread is new. That must have been touched.
    fn row_id(&mut self, record: &impl Stored) -> Result<(RowId, bool)> {
        let place = record.place();
        let touched = self.threads.get(&place.thread)?;
        Ok((
            RowId {
                thread: touched.id,
                position: place.position,
                key: record.key(),
            },
            touched.is_new(),
        ))
    }

    /// Returns how many of the records had no row yet.
    fn insert<R: Stored>(
        &mut self,
        conn: &Connection,
        insert: &mut Statement,
        records: &[R],
        costs: &[R::Cost],
    ) -> Result<usize> {
        for (index, record) in records.iter().enumerate() {
            let thread = self.threads.get(&record.place().thread)?.id;
            let row = record.to_row(
                conn,
                &mut self.lookups,
                thread,
                costs.get(index).copied().unwrap_or_default(),
            )?;
            row.bind(insert, index * R::Row::COLUMNS.len())?;
        }
        insert.raw_execute()
    }
}
