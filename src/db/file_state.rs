//! How far each transcript has been read.

use crate::{model::Key, time::Time};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result, params};

#[derive(Clone, Default)]
pub struct FileState {
    pub mtime: Time,
    pub size: u64,
    pub byte_offset: u64,
    /// `None` while the file is only partly read.
    pub stamp: Option<Key>,
    pub lines: u64,
    pub lines_skipped: u64,
    pub first_skipped: Option<String>,
    pub unread_replies: u64,
    pub fingerprint: Key,
    pub parser_state: String,
}

/// Every known file's stamp: all that a sync needs to tell that nothing is new.
pub fn stamps(conn: &Connection) -> Result<HashMap<String, Option<Key>>> {
    let mut select = conn.prepare("SELECT path, stamp FROM sync_state")?;
    select.query_map([], |row| row.try_into())?.collect()
}

pub fn load(conn: &Connection, path: &str) -> Result<Option<FileState>> {
    let mut select = conn.prepare_cached(
        "SELECT mtime, size, byte_offset, stamp, lines, lines_skipped, first_skipped, unread_replies, fingerprint, parser_state
         FROM sync_state JOIN resume_points ON file = id WHERE path = ?1",
    )?;
    let state = select.query_row([path], |row| {
        Ok(FileState {
            mtime: row.get(0)?,
            size: row.get(1)?,
            byte_offset: row.get(2)?,
            stamp: row.get(3)?,
            lines: row.get(4)?,
            lines_skipped: row.get(5)?,
            first_skipped: row.get(6)?,
            unread_replies: row.get(7)?,
            fingerprint: row.get(8)?,
            parser_state: row.get(9)?,
        })
    });
    state.optional()
}

pub fn store(conn: &Connection, path: &str, state: &FileState) -> Result<()> {
    let mut replace = conn.prepare_cached(
        "REPLACE INTO sync_state VALUES ((SELECT id FROM sync_state WHERE path = ?1), ?1, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    let file = replace.insert(params![
        path,
        state.mtime,
        state.size,
        state.byte_offset,
        state.stamp,
        state.lines,
        state.lines_skipped,
        state.first_skipped,
        state.unread_replies,
    ])?;
    let mut replace = conn.prepare_cached("REPLACE INTO resume_points VALUES (?, ?, ?)")?;
    replace
        .execute((file, state.fingerprint, &state.parser_state))
        .map(drop)
}

/// Forgets how far a file was read. Its history stays.
pub fn forget(conn: &Connection, path: &str) -> Result<()> {
    conn.prepare_cached(
        "DELETE FROM resume_points WHERE file = (SELECT id FROM sync_state WHERE path = ?1)",
    )?
    .execute([path])?;
    conn.prepare_cached("DELETE FROM sync_state WHERE path = ?1")?
        .execute([path])
        .map(drop)
}
