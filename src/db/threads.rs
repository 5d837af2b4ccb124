//! The rows of threads, and the days on which each has records.

use crate::{
    cost::{Entries, ThreadBlock},
    model::{Place, Thread},
    time::{DAY_MS, Time},
};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result};
use std::{collections::BTreeMap, sync::Arc};

/// The tables, besides those of records, that have rows for each thread.
pub const OTHER_TABLES: [&str; 7] = [
    "thread_days",
    "contexts",
    "tool_totals",
    "spend",
    "rebuilds",
    "checkpoints",
    "readings",
];

/// The threads that the current batch writes to, with what it adds to each.
#[derive(Default)]
pub struct Threads {
    touched: Vec<Touched>,
    index: HashMap<Arc<Thread>, usize>,
    /// Most records are of the thread of the one before, which spares hashing its names.
    latest: usize,
}

pub struct Touched {
    pub thread: Arc<Thread>,
    pub id: i64,
    /// Whether it had no row before this batch.
    pub is_new: bool,
    /// Set only for a new thread.
    pub totals: Option<Totals>,
    first_at: Time,
    last_at: Time,
    oldest_parser: u32,
    days: Days,
}

impl Threads {
    /// The thread at `place`, widened to hold it. Its session must be stored already.
    pub fn touch(&mut self, conn: &Connection, place: &Place) -> Result<&mut Touched> {
        if self
            .touched
            .get(self.latest)
            .is_none_or(|latest| latest.thread != place.thread)
        {
            self.latest = *self
                .index
                .entry(place.thread.clone())
                .or_insert(self.touched.len());
            if self.latest == self.touched.len() {
                self.touched.push(find_or_add(conn, place)?);
            }
        }
        let touched = &mut self.touched[self.latest];
        touched.first_at = touched.first_at.min(place.at);
        touched.last_at = touched.last_at.max(place.at);
        touched.oldest_parser = touched.oldest_parser.min(place.parser_version);
        touched.days.add(place.at, place.position);
        Ok(touched)
    }

    pub fn find(&self, thread: &Thread) -> Option<&Touched> {
        self.index.get(thread).map(|&index| &self.touched[index])
    }

    pub fn touched(&mut self) -> &mut [Touched] {
        &mut self.touched
    }

    pub fn store(self, conn: &Connection) -> Result<()> {
        for touched in self.touched {
            let widen = "UPDATE threads SET first_at = min(first_at, ?2), last_at = max(last_at, ?3), oldest_parser = min(oldest_parser, ?4)
                WHERE id = ?1 AND (first_at > ?2 OR last_at < ?3 OR oldest_parser > ?4)";
            conn.prepare_cached(widen)?.execute((
                touched.id,
                touched.first_at,
                touched.last_at,
                touched.oldest_parser,
            ))?;
            touched.days.store(conn, touched.id)?;
            if let Some(totals) = touched.totals {
                totals.store(conn, touched.id)?;
            }
        }
        Ok(())
    }
}

/// By day since the epoch, the lowest and the highest position.
#[derive(Default)]
pub struct Days(BTreeMap<i64, (i64, i64)>);

impl Days {
    pub fn add(&mut self, at: Time, position: i64) {
        let (first, last) = self
            .0
            .entry(at.0.div_euclid(DAY_MS))
            .or_insert((position, position));
        (*first, *last) = (position.min(*first), position.max(*last));
    }

    pub fn store(self, conn: &Connection, thread: i64) -> Result<()> {
        let mut widen = conn.prepare_cached(
            "INSERT INTO thread_days (thread, day, starts_at, first_position, last_position) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET first_position = min(first_position, ?4), last_position = max(last_position, ?5)
             WHERE first_position > ?4 OR last_position < ?5",
        )?;
        for (day, (first, last)) in self.0 {
            let start = Time(day * DAY_MS);
            widen.execute((thread, start.utc_date(), start, first, last))?;
        }
        Ok(())
    }
}

/// What the ledger has worked out for a thread's own row.
pub struct Totals {
    block: Option<ThreadBlock>,
    calls: u64,
    tokens_est: u64,
}

impl Totals {
    pub fn of(entries: &Entries) -> Self {
        let tools = || entries.tools.iter().map(|(_, total)| total);
        Self {
            block: entries.block,
            calls: tools().map(|total| total.calls).sum(),
            tokens_est: tools()
                .map(|total| total.input_tokens_est + total.result_tokens_est)
                .sum(),
        }
    }

    pub fn store(self, conn: &Connection, thread: i64) -> Result<()> {
        let Self {
            block,
            calls,
            tokens_est,
        } = self;
        let (tokens, at, position) = (
            block.map(|it| it.tokens),
            block.map(|it| it.at),
            block.map(|it| it.position),
        );
        conn.prepare_cached(
            "UPDATE threads SET block_tokens = ?2, block_at = ?3, block_position = ?4, calls = ?5, tokens_est = ?6 WHERE id = ?1",
        )?
        .execute((thread, tokens, at, position, calls, tokens_est))
        .map(drop)
    }
}

pub fn find(conn: &Connection, thread: &Thread) -> Result<Option<i64>> {
    let select = "SELECT thread FROM thread_facts WHERE session = (SELECT id FROM session_rows WHERE session_id = ?1 AND client = ?2)
        AND agent = ?3 AND is_ordered = ?4";
    let names = (
        &thread.session,
        &thread.client,
        &thread.agent,
        thread.is_ordered,
    );
    conn.prepare_cached(select)?
        .query_row(names, |row| row.get(0))
        .optional()
}

pub fn load(conn: &Connection, id: i64) -> Result<Arc<Thread>> {
    let mut select = conn.prepare_cached(
        "SELECT client, session_id, agent, is_ordered FROM thread_facts WHERE thread = ?1",
    )?;
    let (client, session, agent, is_ordered) = select.query_row([id], |row| row.try_into())?;
    Ok(Arc::new(Thread {
        client,
        session,
        agent,
        is_ordered,
    }))
}

fn find_or_add(conn: &Connection, place: &Place) -> Result<Touched> {
    let thread = &place.thread;
    let session: i64 = conn
        .prepare_cached("SELECT id FROM session_rows WHERE session_id = ?1 AND client = ?2")?
        .query_row((&thread.session, &thread.client), |row| row.get(0))?;
    let stored = conn
        .prepare_cached(
            "SELECT id FROM threads WHERE session = ?1 AND agent = ?2 AND is_ordered = ?3",
        )?
        .query_row((session, &thread.agent, thread.is_ordered), |row| {
            row.get(0)
        })
        .optional()?;
    let insert = "INSERT INTO threads (session, agent, is_ordered, first_at, last_at, oldest_parser) VALUES (?1, ?2, ?3, ?4, ?4, ?5)";
    let id = match stored {
        Some(id) => id,
        None => conn.prepare_cached(insert)?.insert((
            session,
            &thread.agent,
            thread.is_ordered,
            place.at,
            place.parser_version,
        ))?,
    };
    Ok(Touched {
        thread: thread.clone(),
        id,
        is_new: stored.is_none(),
        totals: None,
        first_at: place.at,
        last_at: place.at,
        oldest_parser: place.parser_version,
        days: Days::default(),
    })
}

/// Removes a thread's row and all that was worked out for it. Its records must be gone already.
pub fn remove(conn: &Connection, thread: i64) -> Result<()> {
    for table in OTHER_TABLES {
        conn.prepare_cached(&format!("DELETE FROM {table} WHERE thread = ?1"))?
            .execute([thread])?;
    }
    conn.prepare_cached("DELETE FROM threads WHERE id = ?1")?
        .execute([thread])
        .map(drop)
}
