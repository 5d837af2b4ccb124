//! Finds what is new in the database. No index leads to updated rows, but messages get rising row
//! numbers, and only an unfinished one and its parts still change.

use crate::model::Key;
use rusqlite::{Connection, OptionalExtension, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A crash leaves a message unfinished for ever, so only the latest are watched.
const MAX_WATCHED: usize = 64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// Row numbers with their messages' ids: the last row read, and ever further before it. Numbers
    /// are used again after a delete, but none below a row that is still there.
    anchors: Vec<(i64, Key)>,
    /// The row numbers of messages that may yet change, with what they were like.
    watched: BTreeMap<i64, Key>,
}

impl Progress {
    /// By session, the time of its earliest message that is new or has changed.
    pub fn take_changes(&mut self, conn: &Connection) -> Result<Vec<(String, i64)>> {
        let mut read_until = i64::MIN;
        for &(row, id) in &self.anchors {
            if id_at_or_before(conn, row)? == Some((row, id)) {
                read_until = row;
                break;
            }
        }
        self.watched.retain(|&row, _| row <= read_until);
        let mut changed = Vec::new();
        for (&row, &before) in &self.watched {
            if stamp(conn, row)? != Some(before) {
                changed.push(row);
            }
        }
        self.watched.retain(|row, _| !changed.contains(row));
        let spans = changed.iter().map(|&row| (row, row));
        let mut by_session = BTreeMap::new();
        let sql =
            "SELECT rowid, session_id, time_created FROM message WHERE rowid BETWEEN ?1 AND ?2";
        let mut select = conn.prepare(sql)?;
        for span in spans.chain([(read_until.saturating_add(1), i64::MAX)]) {
            let mut rows = select.query(span)?;
            while let Some(found) = rows.next()? {
                let (row, session, at): (i64, String, i64) = found.try_into()?;
                let (_, earliest) = by_session.entry(session).or_insert((row, at));
                *earliest = at.min(*earliest);
            }
        }
        // In the order of the file, which is quickest to read.
        let mut changes = Vec::from_iter(by_session);
        changes.sort_unstable_by_key(|&(_, (row, _))| row);
        Ok(Vec::from_iter(
            changes.into_iter().map(|(id, (_, at))| (id, at)),
        ))
    }

    /// Notes whether a message that has been read may yet change.
    pub fn watch(&mut self, conn: &Connection, row: i64, is_unfinished: bool) -> Result<()> {
        self.watched.remove(&row);
        if is_unfinished {
            self.watched.extend(stamp(conn, row)?.map(|it| (row, it)));
            if self.watched.len() > MAX_WATCHED {
                self.watched.pop_first();
            }
        }
        Ok(())
    }

    /// Notes that every message has been read.
    pub fn reach_end(&mut self, conn: &Connection) -> Result<()> {
        self.anchors.clear();
        let (mut row, mut step) = (i64::MAX, 1i64);
        while let Some(anchor) = id_at_or_before(conn, row)? {
            self.anchors.push(anchor);
            let Some(earlier) = anchor.0.checked_sub(step) else {
                break;
            };
            (row, step) = (earlier, step.saturating_mul(2));
        }
        // A fork or an import writes a finished message first, and then its parts.
        match self.anchors.first() {
            Some(&(last, _)) => self.watch(conn, last, true),
            None => Ok(()),
        }
    }
}

fn id_at_or_before(conn: &Connection, row: i64) -> Result<Option<(i64, Key)>> {
    let sql = "SELECT rowid, id FROM message WHERE rowid <= ?1 ORDER BY rowid DESC LIMIT 1";
    let anchor = |found: &rusqlite::Row| Ok((found.get(0)?, Key::of(found.get::<_, String>(1)?)));
    let mut select = conn.prepare_cached(sql)?;
    select.query_row([row], anchor).optional()
}

/// Changes with the message and with any of its parts, also within one millisecond.
fn stamp(conn: &Connection, row: i64) -> Result<Option<Key>> {
    let sql = "SELECT concat_ws(' ', m.id, m.time_updated, octet_length(m.data),
            (SELECT group_concat(p.time_updated || ' ' || octet_length(p.data)) FROM part p WHERE p.message_id = m.id))
        FROM message m WHERE m.rowid = ?1";
    let mut select = conn.prepare_cached(sql)?;
    let stamp = select.query_row([row], |found| found.get::<_, String>(0));
    Ok(stamp.optional()?.map(Key::of))
}
