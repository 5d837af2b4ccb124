//! The two ways in which a stored figure is replaced rather than merged: by a newer parser's
//! reading, and by a full sync of a transcript that was rewritten.

use super::Store;
use crate::{
    db::{keys, readings, records::Stored, threads},
    model::{Events, Key},
};
use foldhash::HashSet;
use rusqlite::{Connection, Result};
use std::cell::LazyCell;

impl Store<'_> {
    pub(super) fn add_readings(&mut self, conn: &Connection, events: &Events) -> Result<()> {
        let times = LazyCell::new(|| {
            let of_records = events.places().map(|place| place.at);
            HashSet::from_iter(of_records.chain(events.line_times.iter().copied()))
        });
        for reading in &events.readings {
            let touched = self.threads.find(&reading.thread);
            let (thread, is_new) = match touched.map(|touched| (touched.id, touched.is_new())) {
                Some(touched) => touched,
                None => match threads::find(conn, &reading.thread)? {
                    Some(thread) => (thread, false),
                    None => continue,
                },
            };
            // Another database's readings come without their lines.
            match is_new || events.line_times.is_empty() {
                true => readings::store(conn, thread, reading)?,
                false => readings::store_around_lost_lines(conn, thread, reading, |at| {
                    times.contains(&at)
                })?,
            }
            // A merge brings rows of several parsers, so even a new thread can have void ones.
            if !is_new || events.line_times.is_empty() {
                self.unchecked.insert(thread);
            }
        }
        Ok(())
    }

    /// Removes the rows that the readings so far have replaced. The keys must be flushed.
    pub(super) fn remove_replaced(&mut self, conn: &Connection) -> Result<()> {
        self.unchecked.extend(self.dirty.threads());
        for thread in self.unchecked.drain() {
            if readings::remove_void(conn, thread)? {
                self.dirty.mark_whole(thread);
            }
        }
        for thread in readings::remove_rekeyed_copies(conn, &Vec::from_iter(self.forks.drain()))? {
            self.dirty.mark_whole(thread);
        }
        Ok(())
    }

    pub fn check_all_forks(&mut self, conn: &Connection) -> Result<()> {
        let mut select = conn.prepare(
            "SELECT thread FROM call_rows WHERE inherited UNION SELECT thread FROM response_rows WHERE inherited",
        )?;
        for thread in select.query_map([], |row| row.get(0))? {
            self.forks.insert(thread?);
        }
        Ok(())
    }

    pub fn note_disputes(&mut self) {
        self.disputes = Some(HashSet::default());
    }

    pub fn take_disputes(&mut self, conn: &Connection) -> Result<HashSet<Key>> {
        self.flush_keys(conn)?;
        Ok(self.disputes.take().unwrap_or_default())
    }

    /// The keys must be flushed.
    pub fn correct(&mut self, conn: &Connection, events: &Events) -> Result<()> {
        self.correct_all(conn, events.calls.as_slice())?;
        self.correct_all(conn, events.responses.as_slice())?;
        std::mem::take(&mut self.threads).store(conn)
    }

    fn correct_all<R: Stored>(&mut self, conn: &Connection, records: &[R]) -> Result<()> {
        for record in records {
            for id in keys::locate::<R>(conn, &[record.key()])? {
                let select = &mut self.select_by_id::<R>(conn)?;
                if let Some(stored) = self.load::<R>(conn, select, id)?
                    && let Some(corrected) = record.correct(&stored)
                {
                    self.replace(conn, &[stored], &corrected)?;
                }
            }
        }
        Ok(())
    }
}
