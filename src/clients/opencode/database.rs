//! Reads the sessions that have changed, each from the last response before its change. That
//! restores all that came before, so the cursor holds nothing about any one session.

use super::{
    connection::Snapshot,
    conversation::{Conversation, Origin},
    message::Message,
    progress::Progress,
};
use crate::{
    clients::{Cursor, ReadError, Sink, Store, parse::json},
    model::Events,
};
use rusqlite::{Connection, OptionalExtension, Row};
use std::io;

/// A client that starts while its database is read without locks spoils one attempt.
const ATTEMPTS: usize = 3;
/// Subagents nest a few levels deep. A loop of parents must end.
const MAX_DEPTH: usize = 32;

pub fn read(store: &Store, cursor: Option<Cursor>, sink: &mut Sink) -> Result<Cursor, ReadError> {
    let resumed = cursor
        .filter(|cursor| cursor.fingerprint == store.identity)
        .and_then(|cursor| Some((postcard::from_bytes(&cursor.state).ok()?, cursor)));
    let is_resumed = resumed.is_some();
    let (progress, start): (Progress, Cursor) = resumed.unwrap_or_default();
    for _ in 0..ATTEMPTS {
        (sink.events, sink.skipped, sink.continues) = (Events::default(), (0, None), is_resumed);
        let snapshot = Snapshot::open(store.path)?;
        let mut reader = Reader {
            snapshot: &snapshot,
            store,
            start: &start,
            cursor: start.clone(),
            progress: progress.clone(),
            sink,
        };
        match reader.read() {
            Err(ReadError::Stopped) => return Err(ReadError::Stopped),
            _ if !snapshot.is_intact() => {}
            outcome => return outcome,
        }
    }
    Err(changed())
}

fn changed() -> ReadError {
    io::Error::other("it changed while it was read").into()
}

struct Reader<'a, 'sink> {
    snapshot: &'a Snapshot<'a>,
    store: &'a Store<'a>,
    /// Batches before the last go with this, so that an interrupted sync is done again.
    start: &'a Cursor,
    cursor: Cursor,
    progress: Progress,
    sink: &'a mut Sink<'sink>,
}

impl Reader<'_, '_> {
    fn read(&mut self) -> Result<Cursor, ReadError> {
        let conn = &self.snapshot.conn;
        for (session, changed_at) in self.progress.take_changes(conn)? {
            self.read_session(&session, changed_at)?;
        }
        self.progress.reach_end(conn)?;
        Ok(Cursor {
            size: self.store.size,
            byte_offset: self.store.size,
            fingerprint: self.store.identity,
            unparsed_responses: (self.cursor.unparsed_responses).max(in_later_format(conn)),
            state: postcard::to_stdvec(&self.progress).unwrap_or_default(),
            ..self.cursor.clone()
        })
    }

    fn read_session(&mut self, session: &str, changed_at: i64) -> Result<(), ReadError> {
        let conn = &self.snapshot.conn;
        let Some(origin) = origin(conn, session)? else {
            return Ok(());
        };
        let from = last_turn_before(conn, session, changed_at)?;
        let mut conversation = Conversation::new(origin, from.is_some(), self.store.hasher);
        let mut messages = conn.prepare_cached(
            "SELECT data, rowid, id, time_created FROM message
             WHERE session_id = ?1 AND time_created >= ?2 ORDER BY time_created, id",
        )?;
        let mut parts =
            conn.prepare_cached("SELECT data FROM part WHERE message_id = ?1 ORDER BY id")?;
        let mut messages = messages.query((session, from.unwrap_or(i64::MIN)))?;
        while let Some(row) = messages.next()? {
            let (number, id, at): (i64, String, i64) = (row.get(1)?, row.get(2)?, row.get(3)?);
            // What is stored already only sets the scene.
            let (is_new, mut known) = (at >= changed_at, Events::default());
            let message = json::read_mending(data(row), Message::read);
            if is_new {
                self.count(row, message.as_ref().map(drop).map_err(|&cause| cause));
            }
            let Ok(mut message) = message else { continue };
            let mut parts = parts.query([id])?;
            while let Some(part) = parts.next()? {
                let parsed = conversation.add_part(&mut message, data(part));
                if is_new {
                    self.count(part, parsed);
                }
            }
            if !is_new {
                conversation.add(message, &mut known);
                continue;
            }
            self.progress.watch(conn, number, message.is_unfinished())?;
            message.count_drift(&mut self.cursor.unparsed_responses);
            conversation.add(message, &mut self.sink.events);
            if self.sink.is_full() {
                if !self.snapshot.is_intact() {
                    return Err(changed());
                }
                self.sink.flush(self.start.clone())?;
            }
        }
        Ok(())
    }

    fn count(&mut self, row: &Row, parsed: json::Parsed<()>) {
        self.sink.bytes_read += data(row).len() as u64;
        self.sink.count(&mut self.cursor, parsed);
    }
}

fn data<'r>(row: &'r Row) -> &'r [u8] {
    let value = row.get_ref(0).ok();
    value.and_then(|it| it.as_bytes().ok()).unwrap_or_default()
}

/// `None` for messages whose session is gone.
fn origin(conn: &Connection, session: &str) -> rusqlite::Result<Option<Origin>> {
    let sql = "SELECT parent_id, directory, time_created FROM session WHERE id = ?1";
    let mut select = conn.prepare_cached(sql)?;
    let mut load = |id: &str| {
        let row = select.query_row([id], |row| row.try_into());
        row.optional() as rusqlite::Result<Option<(Option<String>, Option<String>, i64)>>
    };
    let Some((mut parent, directory, created_at)) = load(session)? else {
        return Ok(None);
    };
    let mut root = None;
    for _ in 0..MAX_DEPTH {
        let Some(id) = parent else { break };
        parent = load(&id)?.and_then(|(parent, ..)| parent);
        root = Some(id);
    }
    Ok(Some(Origin {
        id: session.to_owned(),
        root,
        directory,
        created_at,
    }))
}

fn last_turn_before(conn: &Connection, session: &str, at: i64) -> rusqlite::Result<Option<i64>> {
    let mut select = conn.prepare_cached(
        "SELECT data, time_created FROM message
         WHERE session_id = ?1 AND time_created < ?2 ORDER BY time_created DESC",
    )?;
    let mut rows = select.query((session, at))?;
    while let Some(row) = rows.next()? {
        if json::read_mending(data(row), Message::read).is_ok_and(|it| it.is_billed_turn()) {
            return row.get(1).map(Some);
        }
    }
    Ok(None)
}

/// The responses since the last message that stand only in `session_message`, the table that is
/// to replace it. Earlier releases lack that table.
fn in_later_format(conn: &Connection) -> u64 {
    let sql = "SELECT count(*) FROM (SELECT 1 FROM session_message WHERE type = 'assistant' AND time_created >
        ifnull((SELECT time_updated FROM message ORDER BY rowid DESC LIMIT 1), 0) LIMIT 1000)";
    conn.query_row(sql, [], |row| row.get(0)).unwrap_or(0)
}
