//! Folds other databases in, by reading their rows back into events for the one writer.

mod history;
mod snapshot;

use super::{
    Catalog, Progress, Writable, Writer,
    counts::Counts,
    ids::Ids,
    machines::{self, State},
    meta,
};
use crate::{model::names::NameKind, settings::Settings};
use anyhow::{Result, anyhow, bail};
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
/// `progress` counts sessions, of one database after another.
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
    let mut db = Writable::open(&settings.db)?;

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
        match merge_one(&mut db.conn, &other.conn, path, settings, progress) {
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

/// A later release may know a client or a kind of item that this one does not, in the same schema.
fn is_unreadable_row(error: &anyhow::Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType};
    matches!(
        error.downcast_ref(),
        Some(FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..))
    )
}

fn merge_one(
    conn: &mut Connection,
    other: &Connection,
    path: &Path,
    settings: &Settings,
    progress: Progress,
) -> Result<MergedDatabase> {
    let described = describe(conn, other, path)?;
    let mut writer = Writer::begin(conn, Catalog::new(&settings.config)?)?;
    let had = Counts::of(writer.conn())?;
    merge_machines(writer.conn(), other)?;
    merge_server_names(writer.conn(), other)?;
    let pruned_sessions = history::copy(other, &mut writer, described.is_own, progress)?;
    writer.commit()?;
    // A count can fall, where the merge shows a session to be of a pruned project.
    let has = Counts::of(conn)?;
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
    let mut ids = Ids::default();
    let mut select = other.prepare("SELECT name FROM names WHERE kind = ?1")?;
    for name in select.query_map([NameKind::Server], |row| row.get::<_, String>(0))? {
        ids.name(conn, NameKind::Server, &name?)?;
    }
    Ok(())
}
