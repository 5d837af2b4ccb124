//! The rows of threads, and the days on which each has records.

use crate::{
    cost::{Entries, ThreadBlock},
    model::{Place, Thread},
    time::{DAY_MS, Time},
};
use foldhash::HashMap;
use rusqlite::{Connection, Error, OptionalExtension, Result};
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
    /// Set only for a new thread.
    pub totals: Option<Totals>,
    span: Span,
    /// What its row was given, if this batch added that.
    stored_span: Option<Span>,
    days: Days,
}

/// Bounds on a thread's records.
#[derive(Clone, Copy, PartialEq)]
struct Span {
    first_at: Time,
    last_at: Time,
    oldest_parser: u32,
}

impl Threads {
    /// Widens each place's thread to hold it, and gives a new one its row. Its session must be
    /// stored already.
    pub fn touch<'a>(
        &mut self,
        conn: &Connection,
        places: impl IntoIterator<Item = &'a Place>,
    ) -> Result<()> {
        let known = self.touched.len();
        for place in places {
            let index = self.index_of(&place.thread).unwrap_or_else(|| {
                self.index.insert(place.thread.clone(), self.touched.len());
                self.touched.push(Touched::at(place));
                self.touched.len() - 1
            });
            self.touched[index].widen(place);
        }
        (self.touched[known..].iter_mut()).try_for_each(|touched| touched.find_or_add(conn))
    }

    /// A thread that has been touched.
    pub fn get(&mut self, thread: &Arc<Thread>) -> Result<&Touched> {
        let index = self.index_of(thread).ok_or(Error::QueryReturnedNoRows)?;
        Ok(&self.touched[index])
    }

    fn index_of(&mut self, thread: &Arc<Thread>) -> Option<usize> {
        if self.touched.get(self.latest)?.thread != *thread {
            self.latest = *self.index.get(thread)?;
        }
        Some(self.latest)
    }

    pub fn find(&self, thread: &Thread) -> Option<&Touched> {
        self.index.get(thread).map(|&index| &self.touched[index])
    }

    pub fn touched(&mut self) -> &mut [Touched] {
        &mut self.touched
    }

    pub fn store(self, conn: &Connection) -> Result<()> {
        for touched in self.touched {
            if touched.stored_span != Some(touched.span) {
                let widen = "UPDATE threads SET first_at = min(first_at, ?2), last_at = max(last_at, ?3), oldest_parser = min(oldest_parser, ?4)
                    WHERE id = ?1 AND (first_at > ?2 OR last_at < ?3 OR oldest_parser > ?4)";
                let span = touched.span;
                let values = (touched.id, span.first_at, span.last_at, span.oldest_parser);
                conn.prepare_cached(widen)?.execute(values)?;
            }
            touched.days.store(conn, touched.id)?;
            if let Some(totals) = touched.totals {
                totals.store(conn, touched.id)?;
            }
        }
        Ok(())
    }
}

impl Touched {
    /// Whether it had no row before this batch.
    pub fn is_new(&self) -> bool {
        self.stored_span.is_some()
    }

    /// Without its id yet.
    fn at(place: &Place) -> Self {
        Self {
            thread: place.thread.clone(),
            id: 0,
            totals: None,
            span: Span {
                first_at: place.at,
                last_at: place.at,
                oldest_parser: place.parser_version,
            },
            stored_span: None,
            days: Days::default(),
        }
    }

    fn widen(&mut self, place: &Place) {
        let span = &mut self.span;
        span.first_at = span.first_at.min(place.at);
        span.last_at = span.last_at.max(place.at);
        span.oldest_parser = span.oldest_parser.min(place.parser_version);
        self.days.add(place.at, place.position);
    }

    fn find_or_add(&mut self, conn: &Connection) -> Result<()> {
        let (thread, span) = (&self.thread, self.span);
        let (session, stored) = ids(conn, thread)?;
        if let Some(id) = stored {
            self.id = id;
            return Ok(());
        }
        let insert = "INSERT INTO threads (session, agent, is_ordered, first_at, last_at, oldest_parser) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        self.id = conn.prepare_cached(insert)?.insert((
            session,
            &thread.agent,
            thread.is_ordered,
            span.first_at,
            span.last_at,
            span.oldest_parser,
        ))?;
        self.stored_span = Some(span);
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
    Ok(ids(conn, thread).optional()?.and_then(|(_, id)| id))
}

/// The row numbers of a thread's session and, if it is stored, of itself.
fn ids(conn: &Connection, thread: &Thread) -> Result<(i64, Option<i64>)> {
    let select = "SELECT s.id, t.id FROM session_rows s
        LEFT JOIN threads t ON t.session = s.id AND agent = ?3 AND is_ordered = ?4
        WHERE session_id = ?1 AND client = ?2";
    let names = (
        &thread.session,
        &thread.client,
        &thread.agent,
        thread.is_ordered,
    );
    conn.prepare_cached(select)?
        .query_row(names, |row| row.try_into())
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
