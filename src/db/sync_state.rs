//! How far each store has been read.

use super::row::{self, Row, row, sql};
use crate::{
    clients::Cursor,
    model::{ClientId, Key},
    time::Time,
};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result};

pub struct SyncState {
    /// Unknown for a file of no client's format.
    pub client: Option<ClientId>,
    pub mtime: Time,
    /// `None` while the store is only partly read.
    pub stamp: Option<Key>,
    pub cursor: Cursor,
}

row! {
    struct StateRow {
        path: String,
        mtime: Time,
        size: u64,
        byte_offset: u64,
        stamp: Option<Key>,
        thread: Option<i64>,
        lines: u64,
        lines_skipped: u64,
        first_skipped: Option<String>,
        unparsed_responses: u64,
    }
}

row! {
    struct CursorRow {
        file: i64,
        client: ClientId,
        fingerprint: Key,
        state: Vec<u8>,
    }
}

/// All that a sync needs of a store to tell that nothing is new in it.
#[derive(Clone, Copy)]
pub struct Known {
    id: i64,
    pub stamp: Option<Key>,
}

/// By the hash of each one's path.
pub fn known(conn: &Connection) -> Result<HashMap<Key, Known>> {
    let mut select = conn.prepare("SELECT path, id, stamp FROM sync_state")?;
    let known = select.query_map([], |row| {
        let (id, stamp) = (row.get(1)?, row.get(2)?);
        Ok((Key::of(row.get_ref(0)?.as_bytes()?), Known { id, stamp }))
    })?;
    known.collect()
}

/// `None` if it has been forgotten since.
pub fn path_of(conn: &Connection, store: Known) -> Result<Option<String>> {
    conn.prepare_cached("SELECT path FROM sync_state WHERE id = ?1")?
        .query_row([store.id], |row| row.get(0))
        .optional()
}

pub fn load(conn: &Connection, path: &str) -> Result<Option<SyncState>> {
    let select = sql!(format!(
        "SELECT {} FROM sync_state WHERE path = ?1",
        StateRow::columns()
    ));
    let file = row::select::<StateRow>(conn, select, [path])?.pop();
    let select = sql!(format!(
        "SELECT {} FROM cursors JOIN sync_state ON id = file WHERE path = ?1",
        CursorRow::columns()
    ));
    let cursor = row::select::<CursorRow>(conn, select, [path])?.pop();
    Ok(file.zip(cursor).map(|(file, cursor)| SyncState {
        client: Some(cursor.client),
        mtime: file.mtime,
        stamp: file.stamp,
        cursor: Cursor {
            size: file.size,
            byte_offset: file.byte_offset,
            lines: file.lines,
            lines_skipped: file.lines_skipped,
            first_skipped: file.first_skipped,
            unparsed_responses: file.unparsed_responses,
            fingerprint: cursor.fingerprint,
            state: cursor.state,
        },
    }))
}

/// `thread` is the first ordered thread in what was just read.
pub fn store(conn: &Connection, path: String, state: SyncState, thread: Option<i64>) -> Result<()> {
    let upsert = sql!(StateRow::insert("INSERT", "sync_state", 1)
        + " ON CONFLICT (path) DO UPDATE SET mtime = excluded.mtime, size = excluded.size,
            byte_offset = excluded.byte_offset, stamp = excluded.stamp, thread = ifnull(excluded.thread, thread),
            lines = excluded.lines, lines_skipped = excluded.lines_skipped, first_skipped = excluded.first_skipped,
            unparsed_responses = excluded.unparsed_responses");
    let Cursor {
        size,
        byte_offset,
        lines,
        lines_skipped,
        first_skipped,
        unparsed_responses,
        fingerprint,
        state: parser_state,
    } = state.cursor;
    let (mtime, stamp) = (state.mtime, state.stamp);
    let row = StateRow {
        path: path.clone(),
        mtime,
        size,
        byte_offset,
        stamp,
        thread,
        lines,
        lines_skipped,
        first_skipped,
        unparsed_responses,
    };
    row::execute(conn, upsert, [row])?;
    let file = conn
        .prepare_cached("SELECT id FROM sync_state WHERE path = ?1")?
        .query_row([path], |row| row.get(0))?;
    match state.client {
        Some(client) => {
            let row = CursorRow {
                file,
                client,
                fingerprint,
                state: parser_state,
            };
            row::execute(
                conn,
                sql!(CursorRow::insert("REPLACE", "cursors", 1)),
                [row],
            )
        }
        None => conn
            .execute("DELETE FROM cursors WHERE file = ?1", [file])
            .map(drop),
    }
}

/// Forgets how far a store was read. Its history stays.
pub fn forget(conn: &Connection, path: &str) -> Result<()> {
    conn.prepare_cached(
        "DELETE FROM cursors WHERE file = (SELECT id FROM sync_state WHERE path = ?1)",
    )?
    .execute([path])?;
    conn.prepare_cached("DELETE FROM sync_state WHERE path = ?1")?
        .execute([path])
        .map(drop)
}

/// Stands for the path of a store that holds only pruned history, since the path names its project.
pub fn hidden(path: &str) -> String {
    format!("pruned:{:016x}", Key::of(path).0)
}
