//! Merges what a database holds besides history: machines, names, clients and prunes.

use crate::{
    db::{
        keys,
        machines::{self, State},
        markers, meta,
        names::Names,
        sessions::SessionRow,
    },
    model::{ClientId, Key, names::NameKind},
    time::Time,
};
use anyhow::Result;
use foldhash::HashMap;
use rusqlite::Connection;

/// Takes each machine's latest name and config. This machine's are for its own syncs to tell.
pub fn merge_machines(conn: &Connection, other: &Connection) -> Result<()> {
    let own = meta::machine_id(conn)?;
    for (id, _) in machines::all(other)? {
        let stands = |theirs: &State, ours: State| id != own && *theirs > ours;
        if let Some(theirs) = State::load(other, &id)?
            && State::load(conn, &id)?.is_none_or(|ours| stands(&theirs, ours))
        {
            theirs.store(conn, &id)?;
        }
    }
    Ok(())
}

/// A server's name decides where its tools' names split, even when nothing else mentions it now.
pub fn merge_server_names(conn: &Connection, other: &Connection) -> Result<()> {
    let mut names = Names::default();
    let mut select = other.prepare("SELECT client, name FROM names WHERE kind = 'server'")?;
    for row in select.query_map([], |row| <(ClientId, String)>::try_from(row))? {
        let (client, name) = row?;
        names.id(conn, NameKind::Server, &client, &name)?;
    }
    Ok(())
}

/// Copies the table `clients`, so that a client that only a later release can read is still shown.
pub fn merge_clients(conn: &Connection, other: &Connection) -> Result<()> {
    let mut select = other.prepare("SELECT id, label, is_time_approximate FROM clients")?;
    for client in select.query_map([], |row| <(String, String, bool)>::try_from(row))? {
        conn.execute(
            "INSERT OR IGNORE INTO clients (id, label, is_time_approximate) VALUES (?1, ?2, ?3)",
            client?,
        )?;
    }
    Ok(())
}

/// What the other has pruned may not arrive here later. What is here already stays: returns how many
/// sessions that is.
pub fn merge_prunes(conn: &Connection, other: &Connection) -> Result<u64> {
    // With no time, a project's marker removes no history, but keeps its config from being stored.
    let mut select = other.prepare("SELECT project_key FROM prune_markers")?;
    for project in select.query_map([], |row| row.get::<_, Key>(0))? {
        conn.execute(
            "INSERT OR IGNORE INTO prune_markers (project_key, before) VALUES (?1, 0)",
            [project?],
        )?;
    }
    let mut select = other.prepare("SELECT key, before FROM pruned_sessions")?;
    let mut sessions: HashMap<Key, Time> = select
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    if sessions.is_empty() {
        return Ok(0);
    }
    let mut staying = 0;
    for session in SessionRow::all(conn, Time::MAX)? {
        let key = markers::session_key(&session.client, &session.session_id);
        if sessions
            .get(&key)
            .is_some_and(|before| session.started_at < *before)
        {
            sessions.remove(&key);
            staying += 1;
        }
    }
    for (key, before) in sessions {
        markers::mark_session(conn, key, before)?;
    }
    let mut select = other.prepare("SELECT key FROM pruned_keys ORDER BY key")?;
    let pruned = select
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    markers::mark_keys(conn, &keys::absent(conn, pruned)?)?;
    Ok(staying)
}
