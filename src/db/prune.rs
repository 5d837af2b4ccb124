//! The only way that history leaves the database.

use super::{
    Counts, SILENT, Writable, Writer, is_unwritable, markers::add_marker, meta, migrate::LATEST,
    names, salvage, snapshot,
};
use crate::{
    files::{self, Draft, with_suffix},
    model::paths,
    settings::Settings,
    time::Time,
};
use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::Connection;
use serde::Serialize;
use std::{collections::BTreeSet, fs, path::PathBuf};

/// What a prune removes.
#[derive(Default, Serialize)]
pub struct Pruned {
    pub project: Option<String>,
    pub before: Time,
    pub written: bool,
    pub sessions: u64,
    pub calls: u64,
    pub responses: u64,
    /// This program's own copies that held the same history, and are deleted with it.
    pub files: Vec<String>,
    /// Whether another program's read keeps the removed rows in the file for now.
    #[serde(skip)]
    pub has_traces: bool,
}

/// Removes what is earlier than `before`, in one project or all. Without `write`, only counts it.
pub fn prune(
    db: &mut Writable,
    settings: &Settings,
    project: Option<String>,
    before: Time,
    write: bool,
) -> Result<Pruned> {
    let mut pruned = remove_rows(db, settings, project, before, write).map_err(explain_not_done)?;
    let copies = own_copies(settings);
    pruned.files = Vec::from_iter(copies.iter().map(|copy| copy.display().to_string()));
    if write {
        for copy in &copies {
            let removed = if copy.is_dir() {
                fs::remove_dir_all(copy)
            } else {
                files::remove(copy)
            };
            removed.with_context(|| {
                format!(
                    "the rows are gone, but not {}; delete it yourself",
                    copy.display()
                )
            })?;
        }
        pruned.has_traces = !db.vacuum_if_needed()?;
    }
    Ok(pruned)
}

/// A write that fails before the rows are gone is not one that the next sync will finish.
pub fn explain_not_done(error: anyhow::Error) -> anyhow::Error {
    match is_unwritable(&error) {
        true => anyhow!(
            "nothing was pruned, since the database cannot be written ({}); free some space or fix its permissions, and prune again",
            error.root_cause()
        ),
        false => error,
    }
}

fn remove_rows(
    db: &mut Writable,
    settings: &Settings,
    project: Option<String>,
    before: Time,
    write: bool,
) -> Result<Pruned> {
    let mut writer = Writer::begin(db, &settings.config)?;
    let had = Counts::of(writer.conn())?;
    let projects = match &project {
        Some(project) => spellings(&writer, project)?,
        None => BTreeSet::from([String::new()]),
    };
    for project in &projects {
        add_marker(writer.conn(), project, before)?;
    }
    writer.reload_markers()?;
    writer.flush(SILENT)?;
    let has = Counts::of(writer.conn())?;
    if write {
        forget_config(&writer)?;
        // Cursors and paths name projects and sessions too. The next sync keeps only those still needed.
        writer
            .conn()
            .execute_batch("DELETE FROM cursors; DELETE FROM sync_state")?;
        names::remove_unused(writer.conn())?;
        meta::set(writer.conn(), meta::NEEDS_VACUUM, true)?;
        writer.commit()?;
    }
    Ok(Pruned {
        project,
        before,
        written: write,
        sessions: had.sessions - has.sessions,
        calls: had.calls - has.calls,
        responses: had.responses - has.responses,
        ..Pruned::default()
    })
}

/// The typed path, and the stored projects that links lead into it. Fails if none has any session.
fn spellings(writer: &Writer, typed: &str) -> Result<BTreeSet<String>> {
    let real = |path: &str| {
        dunce::canonicalize(path).map_or(path.to_owned(), |real| {
            paths::normalise(&real.to_string_lossy())
        })
    };
    let mut spellings = BTreeSet::from([typed.to_owned(), real(typed)]);
    let stored = projects(writer.conn())?;
    let target = real(typed);
    spellings.extend(
        stored
            .iter()
            .filter(|project| {
                !paths::is_within(project, typed) && paths::is_within(&real(project), &target)
            })
            .cloned(),
    );
    ensure!(
        spellings
            .iter()
            .any(|spelling| writer.markers().names(spelling)
                || stored
                    .iter()
                    .any(|project| paths::is_within(project, spelling))),
        "no session has run in or below {typed}; `mcp-usage summary --period all` lists the projects"
    );
    Ok(spellings)
}

fn projects(conn: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut select =
        conn.prepare_cached("SELECT DISTINCT project FROM session_rows WHERE project IS NOT NULL")?;
    select.query_map([], |row| row.get(0))?.collect()
}

/// Tells the projects that a prune has named, and in which no session has run since.
pub fn forgotten_projects<'a>(writer: &'a Writer) -> rusqlite::Result<impl Fn(&str) -> bool + 'a> {
    let markers = writer.markers();
    let in_use = if markers.is_any() {
        projects(writer.conn())?
    } else {
        Vec::new()
    };
    Ok(move |project: &str| {
        markers.names(project) && !in_use.iter().any(|used| paths::is_within(used, project))
    })
}

pub(super) fn forget_config(writer: &Writer) -> rusqlite::Result<()> {
    let (conn, is_forgotten) = (writer.conn(), forgotten_projects(writer)?);
    let mut select = conn.prepare("SELECT DISTINCT project FROM config_rows")?;
    let projects: Vec<String> = select
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for project in projects.iter().filter(|project| is_forgotten(project)) {
        conn.execute("DELETE FROM config_rows WHERE project = ?1", [project])?;
    }
    Ok(())
}

fn own_copies(settings: &Settings) -> Vec<PathBuf> {
    let db = dunce::canonicalize(&settings.db).unwrap_or_else(|_| settings.db.clone());
    let before_upgrades = (1..LATEST).map(|version| Writable::backup_path(&db, version));
    let damaged = snapshot::SUFFIXES.map(|suffix| with_suffix(&salvage::damaged_path(&db), suffix));
    let others = [
        snapshot::scratch_folder(&db),
        settings.default_dashboard(),
        settings.status_line_dir(),
    ];
    let copies = before_upgrades.chain(damaged).chain(others);
    let with_drafts = copies.flat_map(|copy| Draft::leftovers(&copy).into_iter().chain([copy]));
    with_drafts
        .chain(Draft::leftovers(&db))
        .filter(|copy| copy.exists())
        .collect()
}
