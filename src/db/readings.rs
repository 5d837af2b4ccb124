//! Lets a newer parser's reading replace an older one's, also where a record's key has changed.

use super::{keys, records::for_each_kind, threads};
use crate::model::Reading;
use rusqlite::{Connection, Result};

pub fn store(conn: &Connection, thread: i64, reading: &Reading) -> Result<()> {
    let values = (
        thread,
        reading.parser_version,
        reading.first_at,
        reading.last_at,
    );
    let extend = "UPDATE readings SET last_at = max(last_at, ?4) WHERE thread = ?1 AND parser_version = ?2
        AND first_at = (SELECT max(first_at) FROM readings WHERE thread = ?1 AND parser_version = ?2 AND first_at <= ?3)";
    if reading.continues && conn.prepare_cached(extend)?.execute(values)? > 0 {
        return Ok(());
    }
    let insert =
        "INSERT INTO readings (thread, parser_version, first_at, last_at) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET last_at = ?4 WHERE last_at < ?4";
    conn.prepare_cached(insert)?.execute(values).map(drop)
}

/// Those of a session's threads.
pub fn load(conn: &Connection, session: i64) -> Result<Vec<Reading>> {
    let mut select = conn.prepare_cached(
        "SELECT thread, parser_version, first_at, last_at FROM readings WHERE thread IN (SELECT id FROM threads WHERE session = ?1)",
    )?;
    let readings = select.query_map([session], |row| {
        let (thread, parser_version, first_at, last_at) = row.try_into()?;
        Ok(Reading {
            thread: threads::load(conn, thread)?,
            parser_version,
            continues: false,
            first_at,
            last_at,
        })
    })?;
    readings.collect()
}

/// Removes the thread's rows that a newer parser has read past without finding them again.
/// Says whether there were any.
pub fn remove_void(conn: &Connection, thread: i64) -> Result<bool> {
    let has_newer = "SELECT 1 FROM readings r JOIN threads t ON t.id = r.thread WHERE thread = ?1 AND parser_version > oldest_parser";
    if !conn.prepare_cached(has_newer)?.exists([thread])? {
        return Ok(false);
    }
    let mut removed = 0;
    for_each_kind!(R => {
        let void = "thread = ?1 AND EXISTS (
            SELECT 1 FROM readings WHERE thread = ?1 AND parser_version > r.parser_version AND r.at BETWEEN first_at AND last_at)";
        removed += keys::delete_rows::<R>(conn, void, [thread])?.len();
    });
    let oldest = "UPDATE threads SET oldest_parser = (SELECT min(parser_version) FROM (
            SELECT parser_version FROM call_rows WHERE thread = ?1 UNION SELECT parser_version FROM response_rows WHERE thread = ?1
            UNION SELECT parser_version FROM attachment_rows WHERE thread = ?1 UNION SELECT parser_version FROM readings WHERE thread = ?1))
        WHERE id = ?1";
    conn.prepare_cached(oldest)?.execute([thread])?;
    Ok(removed > 0)
}
