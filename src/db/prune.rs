//! The only way that history leaves the database.
//!
//! Pruning stores a marker and then enforces all markers. Every later commit enforces them again,
//! so no sync or merge brings the rows back.

use super::{Tariffs, costs::Costs, counts::Counts, keys, records::Stored};
use crate::{
    model::{Call, Note, Response},
    time::Time,
};
use anyhow::Result;
use rusqlite::Connection;
use serde::Serialize;

/// What a prune removes.
#[derive(Default, Serialize)]
pub struct Pruned {
    pub project: Option<String>,
    pub before: Time,
    pub written: bool,
    pub sessions: u64,
    pub calls: u64,
    pub responses: u64,
}

/// Removes what is earlier than `before`, in one project or all. Without `write`, only counts it.
pub fn prune(
    conn: &mut Connection,
    project: Option<String>,
    before: Time,
    write: bool,
) -> Result<Pruned> {
    let tx = conn.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    let had = Counts::of(&tx)?;
    add_marker(&tx, project.as_deref().unwrap_or_default(), before)?;
    enforce_markers(&tx)?;
    let has = Counts::of(&tx)?;
    if write {
        super::meta::raise_revision(&tx)?;
        tx.commit()?;
        // Gives the space back, and leaves no trace of the rows in the file.
        conn.execute_batch("VACUUM; PRAGMA wal_checkpoint(PASSIVE)")?;
    }
    Ok(Pruned {
        project,
        before,
        written: write,
        sessions: had.sessions - has.sessions,
        calls: had.calls - has.calls,
        responses: had.responses - has.responses,
    })
}

fn add_marker(conn: &Connection, project: &str, before: Time) -> rusqlite::Result<()> {
    let sql = "INSERT INTO prune_markers VALUES (?1, ?2) ON CONFLICT DO UPDATE SET before = max(before, ?2)";
    conn.execute(sql, (project, before)).map(drop)
}

/// SQL for "the marker `m` applies to `project`".
fn covers(project: &str) -> String {
    format!(
        "(m.project = '' OR {})",
        super::is_within(project, "m.project")
    )
}

/// The time before which nothing of this project is kept.
pub(super) fn kept_since(conn: &Connection, project: Option<&str>) -> rusqlite::Result<Time> {
    let sql = format!(
        "SELECT max(before) FROM prune_markers m WHERE {}",
        covers("?1")
    );
    let before: Option<Time> = conn
        .prepare_cached(&sql)?
        .query_row([project], |row| row.get(0))?;
    Ok(before.unwrap_or(Time::MIN))
}

pub(super) fn enforce_markers(conn: &Connection) -> rusqlite::Result<()> {
    let mut select = conn.prepare_cached(&format!(
        "SELECT s.id, max(m.before) FROM prune_markers m CROSS JOIN session_rows s
         WHERE {} AND s.started_at < m.before GROUP BY s.id",
        covers("s.project")
    ))?;
    let marked: Vec<(i64, Time)> = select
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    if marked.is_empty() {
        return Ok(());
    }
    remove::<Call>(conn, &marked)?;
    remove::<Response>(conn, &marked)?;
    remove::<Note>(conn, &marked)?;
    let tidying = [
        "DELETE FROM threads WHERE session = ?1 AND last_at < ?2",
        "DELETE FROM session_rows WHERE id = ?1 AND ended_at < ?2",
        "UPDATE session_rows SET started_at = ?2 WHERE id = ?1",
    ];
    let mut shorten = conn.prepare_cached(
        "UPDATE threads SET first_at = ?2 WHERE session = ?1 AND first_at < ?2 RETURNING id",
    )?;
    // Costs follow from the rows that are left, or they would shift with the next change to them.
    let mut costs = Costs::default();
    costs.tariffs = Tariffs::load(conn)?;
    for session_before in marked {
        for sql in tidying {
            conn.prepare_cached(sql)?.execute(session_before)?;
        }
        for thread in shorten.query_map(session_before, |row| row.get(0))? {
            costs.unsettle(thread?, i64::MIN);
        }
    }
    costs.settle(conn)?;
    remove_leftovers(conn)
}

/// Removes the records that each session has before its time.
fn remove<R: Stored>(conn: &Connection, marked: &[(i64, Time)]) -> rusqlite::Result<()> {
    let mut delete = conn.prepare_cached(&format!(
        "DELETE FROM {} WHERE thread IN (SELECT id FROM threads WHERE session = ?1) AND at < ?2 RETURNING key",
        R::TABLE
    ))?;
    let mut removed = Vec::new();
    for &session_before in marked {
        for key in delete.query_map(session_before, |row| row.get(0))? {
            removed.push(key?);
        }
    }
    keys::forget(conn, R::KEYS, removed)
}

/// Removes the lists and file paths that no record needs any more.
fn remove_leftovers(conn: &Connection) -> rusqlite::Result<()> {
    conn.execute_batch(
        "DELETE FROM listing_items WHERE listing NOT IN (SELECT listing FROM note_rows);
         DELETE FROM names WHERE kind = 'label'
             AND id NOT IN (SELECT target FROM call_rows WHERE target IS NOT NULL UNION SELECT name FROM listing_items);",
    )
}
