//! Lets a newer parser's reading replace an older one's, also where a record's key has changed.

use super::{
    keys,
    records::{RowId, Stored, for_each_kind},
    threads,
};
use crate::{
    clients,
    model::{Call, Key, Reading, Response},
    time::Time,
};
use rusqlite::{Connection, OptionalExtension, Result};

/// Where an older parser's row has the time of no line that was read, its line is gone from the
/// transcript. The reading is stored in pieces around such rows, so that they stay.
pub fn store_around_lost_lines(
    conn: &Connection,
    thread: i64,
    reading: &Reading,
    was_read: impl Fn(Time) -> bool,
) -> Result<()> {
    let has_older = "SELECT 1 FROM threads WHERE id = ?1 AND oldest_parser < ?2";
    let mut rest = reading.clone();
    if !conn
        .prepare_cached(has_older)?
        .exists((thread, rest.parser_version))?
    {
        return store(conn, thread, reading);
    }
    if rest.continues {
        let end = "SELECT last_at FROM readings WHERE thread = ?1 AND parser_version = ?2 AND first_at <= ?3 ORDER BY first_at DESC";
        let end = conn
            .prepare_cached(end)?
            .query_row((thread, rest.parser_version, rest.first_at), |row| {
                row.get(0)
            })
            .optional()?;
        rest.first_at = rest.first_at.min(end.unwrap_or(Time::MAX));
    }
    let mut older = conn.prepare_cached(
        "SELECT at FROM call_rows WHERE thread = ?1 AND parser_version < ?2 AND at BETWEEN ?3 AND ?4
         UNION SELECT at FROM response_rows WHERE thread = ?1 AND parser_version < ?2 AND at BETWEEN ?3 AND ?4
         UNION SELECT at FROM attachment_rows WHERE thread = ?1 AND parser_version < ?2 AND at BETWEEN ?3 AND ?4 ORDER BY at",
    )?;
    let span = (thread, rest.parser_version, rest.first_at, rest.last_at);
    let older: Vec<Time> = older
        .query_map(span, |row| row.get(0))?
        .collect::<Result<_>>()?;
    for lost in older.into_iter().filter(|&at| !was_read(at)) {
        store(
            conn,
            thread,
            &Reading {
                last_at: lost.plus_ms(-1),
                ..rest.clone()
            },
        )?;
        (rest.first_at, rest.continues) = (lost.plus_ms(1), false);
    }
    store(conn, thread, &rest)
}

pub fn store(conn: &Connection, thread: i64, reading: &Reading) -> Result<()> {
    if reading.first_at > reading.last_at {
        return Ok(());
    }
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

/// The readings of all of a session's threads.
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
        // Version 0 is no parser's: it marks a row that has lost a name.
        let void = "thread = ?1 AND r.parser_version > 0 AND EXISTS (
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

/// Removes the copies in `forks` whose original another parser stored under another key. That
/// happens where the parent's transcript is gone, so they can be told only by their figures.
/// Returns the threads that lost some.
pub fn remove_rekeyed_copies(conn: &Connection, forks: &[i64]) -> Result<Vec<i64>> {
    if forks.is_empty() || !has_older_rows(conn)? {
        return Ok(Vec::new());
    }
    let forks = format!("{forks:?}");
    let mut changed =
        remove_alike::<Call>(conn, &forks, "call_id, tool, input_chars, result_chars")?;
    changed.extend(remove_alike::<Response>(
        conn,
        &forks,
        "input, output, cache_read, cache_write_5m, cache_write_1h",
    )?);
    Ok(changed)
}

fn has_older_rows(conn: &Connection) -> Result<bool> {
    let mut select = conn.prepare_cached(
        "SELECT 1 FROM threads t CROSS JOIN session_rows s ON s.id = t.session WHERE client = ?1 AND oldest_parser < ?2",
    )?;
    for info in clients::ALL.map(|client| client.info()) {
        if select.exists((&info.id, info.parser_version))? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn remove_alike<R: Stored>(conn: &Connection, forks: &str, figures: &str) -> Result<Vec<i64>> {
    let (table, copies) = (
        R::TABLE,
        "inherited AND thread IN (SELECT value FROM json_each(?1))",
    );
    // Most copies have been merged with their originals, which spares the scan below.
    if !conn
        .prepare(&format!("SELECT 1 FROM {table} WHERE {copies}"))?
        .exists([forks])?
    {
        return Ok(Vec::new());
    }
    let mut select = conn.prepare(&format!(
        "WITH c AS MATERIALIZED (SELECT * FROM {table} WHERE {copies})
         SELECT DISTINCT c.thread, c.position, c.key FROM {table} o CROSS JOIN c USING ({figures})
         WHERE o.thread <> c.thread
           AND (o.parser_version < c.parser_version OR o.parser_version > c.parser_version AND NOT o.inherited)
           AND (SELECT count(DISTINCT client) FROM thread_facts WHERE thread IN (o.thread, c.thread)) = 1"
    ))?;
    let rows: Vec<(i64, i64, Key)> = select
        .query_map([forks], |row| row.try_into())?
        .collect::<Result<_>>()?;
    for &row in &rows {
        keys::delete_rows::<R>(conn, RowId::MATCHES, row)?;
    }
    Ok(rows.into_iter().map(|(thread, ..)| thread).collect())
}

/// Whether a reading has replaced a row that the database no longer has, such as an exported one.
#[cfg(feature = "parquet")]
pub fn is_void(conn: &Connection, place: &crate::model::Place) -> Result<bool> {
    let thread = &place.thread;
    conn.prepare_cached(
        "SELECT 1 FROM session_rows s CROSS JOIN threads t ON t.session = s.id CROSS JOIN readings r ON r.thread = t.id
         WHERE session_id = ?1 AND client = ?2 AND agent = ?3 AND ?4 BETWEEN r.first_at AND r.last_at AND parser_version > ?5 - ?6",
    )?
    .exists((&thread.session, &thread.client, &thread.agent, place.at, place.parser_version, place.inherited))
}
