//! Folds other databases in, by reading their rows back into events for the one writer.

mod history;
mod snapshot;

pub(super) use snapshot::scratch_folder;

use super::{
    Progress, Writable, Writer,
    counts::Counts,
    keys,
    machines::{self, State},
    meta,
    names::{self, Names},
    prune,
    sessions::SessionRow,
};
use crate::{
    model::{ClientId, Key, names::NameKind},
    settings::Settings,
    time::Time,
};
use anyhow::{Result, anyhow, bail};
use foldhash::HashMap;
use rusqlite::Connection;
use serde::Serialize;
use snapshot::Snapshot;
use std::path::{Path, PathBuf};

#[derive(Serialize)]
pub struct Merged {
    pub databases: Vec<MergedDatabase>,
}

#[derive(Default, Serialize)]
pub struct MergedDatabase {
    pub path: String,
    /// The machine whose database it is; unknown if it was only ever merged into.
    pub machine: Option<String>,
    /// Whether it is the database merged into, or a copy of it.
    pub is_own: bool,
    pub new_sessions: u64,
    pub new_calls: u64,
    pub new_responses: u64,
    /// Its sessions that were left out, wholly or in part, because of a prune here.
    pub pruned_sessions: u64,
}

/// Each database is merged whole or not at all. One that is refused does not hold up the others.

pub fn merge(settings: &Settings, others: &[PathBuf], progress: Progress) -> Result<Merged> {
    // Found out before the database is open: closing a second handle on it would drop SQLite's locks.
    let is_itself = |other: &PathBuf| {
        other.is_file()
            && settings.db.is_file()
            && same_file::is_same_file(other, &settings.db).unwrap_or(false)
    };
    let others: Vec<_> = others
        .iter()
        .map(|other| (other, is_itself(other)))
        .collect();
    let mut db = Writable::open(&settings.db, &settings.config, Writable::PATIENCE, progress)?;

    let (mut databases, mut refusals) = (Vec::new(), Vec::new());
    for (path, is_itself) in others {
        if is_itself {
            databases.push(describe(&db.conn, &db.conn, path)?);
            continue;
        }
        let other = match Snapshot::take(path, &settings.db) {
            Ok(other) => other,
            Err(refusal) => {
                refusals.push(format!("{refusal:#}"));
                continue;
            }
        };
        match merge_one(&mut db, &other.conn, path, settings, progress) {
            Ok(merged) => databases.push(merged),
            Err(error) if is_unreadable_row(&error) => refusals.push(format!(
                "{} holds rows that this release cannot read, and was left out; upgrade mcp-usage",
                path.display()
            )),
            Err(error) => return Err(error.context(format!("cannot merge {}", path.display()))),
        }
    }
    match (refusals.join(". "), databases.len()) {
        (refusals, _) if refusals.is_empty() => Ok(Merged { databases }),
        (refusals, 0) => Err(anyhow!(refusals)),
        (refusals, _) => bail!("{refusals}. The other databases were merged"),
    }
}

/// A later release may know a kind of item that this one does not, in the same schema.
fn is_unreadable_row(error: &anyhow::Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
    matches!(
        error.downcast_ref(),
        Some(FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..))
    )
}

fn merge_one(
    db: &mut Writable,
    other: &Connection,
    path: &Path,
    settings: &Settings,
    progress: Progress,
) -> Result<MergedDatabase> {
    let described = describe(&db.conn, other, path)?;
    let mut writer = Writer::begin(db, &settings.config)?;
    let had = Counts::of(writer.conn())?;
    merge_clients(writer.conn(), other)?;
    merge_machines(writer.conn(), other)?;
    merge_prunes(writer.conn(), other)?;
    writer.reload_markers()?;
    let pruned_sessions = history::copy(
        other,
        &mut writer,
        &settings.config,
        described.is_own,
        progress,
    )?;
    merge_server_names(writer.conn(), other)?;
    if writer.markers().is_any() {
        prune::forget_config(&writer)?;
        writer.flush(super::SILENT)?;
        names::remove_unused(writer.conn())?;
    }
    writer.commit()?;
    // A count can fall, where the merge shows a session to be of a pruned project.
    let has = Counts::of(&db.conn)?;
    Ok(MergedDatabase {
        new_sessions: has.sessions.saturating_sub(had.sessions),
        new_calls: has.calls.saturating_sub(had.calls),
        new_responses: has.responses.saturating_sub(had.responses),
        pruned_sessions,
        ..described
    })
}

fn describe(conn: &Connection, other: &Connection, path: &Path) -> Result<MergedDatabase> {
    let id = meta::machine_id(other)?;
    Ok(MergedDatabase {
        path: path.display().to_string(),
        machine: State::load(other, &id)?.map(|state| state.name),
        is_own: id == meta::machine_id(conn)?,
        ..MergedDatabase::default()
    })
}

/// Takes each machine's latest name and config. This machine's are for its own syncs to tell.
fn merge_machines(conn: &Connection, other: &Connection) -> Result<()> {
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
fn merge_server_names(conn: &Connection, other: &Connection) -> Result<()> {
    let mut names = Names::default();
    let mut select = other.prepare("SELECT client, name FROM names WHERE kind = 'server'")?;
    for row in select.query_map([], |row| <(ClientId, String)>::try_from(row))? {
        let (client, name) = row?;
        names.id(conn, NameKind::Server, &client, &name)?;
    }
    Ok(())
}

/// Those that only a later release can read are kept and shown too.
fn merge_clients(conn: &Connection, other: &Connection) -> Result<()> {
    let mut select = other.prepare("SELECT id, label, is_time_approximate FROM clients")?;
    for client in select.query_map([], |row| <(String, String, bool)>::try_from(row))? {
        conn.execute(
            "INSERT OR IGNORE INTO clients (id, label, is_time_approximate) VALUES (?1, ?2, ?3)",
            client?,
        )?;
    }
    Ok(())
}

/// What the other has pruned may not arrive here later. What is here already stays.
fn merge_prunes(conn: &Connection, other: &Connection) -> Result<()> {
    let mut select = other.prepare("SELECT key, before FROM pruned_sessions")?;
    let mut sessions: HashMap<Key, Time> = select
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    if sessions.is_empty() {
        return Ok(());
    }
    for session in SessionRow::all(conn, Time::MAX)? {
        let key = prune::session_key(&session.client, &session.session_id);
        if sessions
            .get(&key)
            .is_some_and(|before| session.started_at < *before)
        {
            sessions.remove(&key);
        }
    }
    for (key, before) in sessions {
        prune::mark_session(conn, key, before)?;
    }
    let mut select = other.prepare("SELECT key FROM pruned_keys ORDER BY key")?;
    let pruned = select
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    Ok(prune::mark_keys(conn, &keys::absent(conn, pruned)?)?)
}
