//! Folds other databases in, by reading their rows back into events for the one writer.

mod facts;
mod history;

use super::{
    Progress, SILENT, Writable, Writer,
    connection::{self, check_integrity, schema_version},
    counts::Counts,
    errors::explain_other,
    machines::State,
    meta, migrate, names, prune, repair, salvage,
    snapshot::{Snapshot, scratch_folder},
};
use crate::settings::Settings;
use anyhow::{Result, anyhow, bail, ensure};
use facts::{merge_clients, merge_machines, merge_prunes, merge_server_names};
use rusqlite::Connection;
use serde::Serialize;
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
    /// The sessions that it has pruned, and that were here before.
    pub sessions_pruned_there: u64,
    /// After a salvage: the tables of which some could not be read.
    pub damaged_tables: Vec<String>,
    /// After a salvage of the database itself: where the damaged file is kept.
    pub kept_as: Option<String>,
}

/// Each database is merged whole or not at all. One that is refused does not hold up the others.
/// With `salvages`, one that is corrupt gives what can still be read.
pub fn merge(
    settings: &Settings,
    others: &[PathBuf],
    salvages: bool,
    progress: Progress,
) -> Result<Merged> {
    // Checked before the database is open: closing a second handle on it would drop SQLite's locks.
    let is_itself = |other: &PathBuf| {
        other.is_file()
            && settings.db.is_file()
            && same_file::is_same_file(other, &settings.db).unwrap_or(false)
    };
    let others: Vec<_> = others
        .iter()
        .map(|other| (other, is_itself(other)))
        .collect();
    let mut salvaged = match salvages && others.iter().any(|&(_, is_itself)| is_itself) {
        true => Some(salvage::in_place(&settings.db, &settings.config, progress)?),
        false => None,
    };
    let mut db = Writable::open(&settings.db, &settings.config, Writable::PATIENCE, progress)?;

    let (mut databases, mut refusals) = (Vec::new(), Vec::new());
    for (path, is_itself) in others {
        if is_itself {
            let mut described = describe(&db.conn, &db.conn, path)?;
            if let Some((kept_as, damaged_tables)) = salvaged.take() {
                described = MergedDatabase {
                    damaged_tables,
                    kept_as: Some(kept_as.display().to_string()),
                    ..described.with_growth(Counts::default(), Counts::of(&db.conn)?)
                };
            }
            databases.push(described);
            continue;
        }
        let (other, damaged_tables) = match open_other(path, &settings.db, salvages) {
            Ok(other) => other,
            Err(refusal) => {
                refusals.push(format!("{:#}", explain_other(refusal, path)));
                continue;
            }
        };
        match merge_one(&mut db, &other.conn, path, settings, progress) {
            Ok(merged) => databases.push(MergedDatabase {
                damaged_tables,
                ..merged
            }),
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

/// A migrated copy, and the tables that were damaged in the original.
fn open_other(path: &Path, own: &Path, salvages: bool) -> Result<(Snapshot, Vec<String>)> {
    let mut other = Snapshot::take(path, scratch_folder(own))?;
    if salvages {
        let mut salvaged = connection::temporary()?;
        let damaged = salvage::copy(&other.conn, path, &mut salvaged)?;
        other.conn = salvaged;
        return Ok((other, damaged));
    }
    let version = schema_version(&other.conn, path)?;
    ensure!(
        version > 0,
        "{} is empty; make it again with `mcp-usage backup`",
        path.display()
    );
    check_integrity(&other.conn)?;
    migrate::migrate(&mut other.conn, version, None, SILENT)?;
    if meta::get::<bool>(&other.conn, meta::NEEDS_REBUILD)?.is_some() {
        repair::mend_references(&other.conn)?;
    }
    Ok((other, Vec::new()))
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
    let sessions_pruned_there = merge_prunes(writer.conn(), other)?;
    writer.reload_markers()?;
    let pruned_sessions = history::copy(
        other,
        &mut writer,
        &settings.config,
        described.is_own,
        progress,
    )?;
    merge_server_names(writer.conn(), other)?;
    writer.check_all_forks()?;
    if writer.markers().is_any() {
        prune::forget_config(&writer)?;
        writer.flush(SILENT)?;
        names::remove_unused(writer.conn())?;
    }
    writer.commit()?;
    Ok(MergedDatabase {
        pruned_sessions,
        sessions_pruned_there,
        ..described.with_growth(had, Counts::of(&db.conn)?)
    })
}

impl MergedDatabase {
    /// A count can also fall, where the merge corrects rows or shows them to be pruned.
    fn with_growth(self, had: Counts, has: Counts) -> Self {
        Self {
            new_sessions: has.sessions.saturating_sub(had.sessions),
            new_calls: has.calls.saturating_sub(had.calls),
            new_responses: has.responses.saturating_sub(had.responses),
            ..self
        }
    }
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
