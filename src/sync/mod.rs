//! Brings the database up to date: find what changed, parse it in parallel, write from one thread.

mod bookkeeping;
mod chunks;
mod discover;
mod edges;
mod read;

use crate::{
    db::{Catalog, Origin, Writable, Writer, file_state, meta},
    settings::Settings,
    source::{self, ContentHasher},
};
use anyhow::Result;
use discover::Found;
use rayon::prelude::*;
use read::{Job, Message};
use rusqlite::Connection;
use serde::Serialize;
use std::{cmp::Reverse, path::Path, sync::mpsc};

/// Batches that may wait for the writer, so that parsing goes on while it commits.
const QUEUED_BATCHES: usize = 512;
/// Files named in warnings. `status` lists them all.
const MAX_FILE_WARNINGS: usize = 10;

#[derive(Default, Serialize)]
pub struct Synced {
    pub files_seen: usize,
    pub files_read: usize,
    pub files_unreadable: usize,
    pub bytes_read: u64,
    pub lines_skipped: u64,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// Told the bytes done and the bytes in all.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

/// With `full`, every file is read again from its start. Either way no history is removed.
pub fn sync(db: &Writable, settings: &Settings, full: bool, progress: Progress) -> Result<Synced> {
    let conn = &db.conn;
    let roots = source::roots(settings);
    let (mut writer, walk, machine, mut known, mut synced) =
        std::thread::scope(|scope| -> Result<_> {
            let walk = scope.spawn(|| discover::walk(&roots));
            let writer = Writer::begin(conn, Catalog::new(&settings.config)?)?;
            let machine = meta::machine_id(conn)?;
            let warnings = bookkeeping::record_setup(conn, settings, &machine)?;
            let known = file_state::stamps(conn)?;
            let walk = walk
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok((
                writer,
                walk,
                machine,
                known,
                Synced {
                    warnings,
                    ..Synced::default()
                },
            ))
        })?;
    synced.files_seen = walk.files.len();
    synced.files_unreadable = walk.problems.len();
    let mut problems = walk.problems;

    let mut jobs = Vec::new();
    for file in walk.files {
        let stored = known.remove(&*file.path.to_string_lossy());
        if full || stored != Some(Some(file.stamp)) {
            jobs.push(plan(conn, file, stored.is_some() && !full)?);
        }
    }
    for path in known.keys().filter(|path| !Path::new(path).exists()) {
        file_state::forget(conn, path)?;
    }

    let hasher = ContentHasher(meta::get::<i64>(conn, meta::HASH_KEY)?.unwrap_or_default() as u64);
    let origin = Origin {
        machine: &machine,
        is_local: true,
    };
    let total = jobs.iter().map(Job::expected_bytes).sum();
    read_in_parallel(jobs, hasher, |message| {
        match message {
            Message::Batch(batch) => {
                writer.write(&batch.events, origin)?;
                file_state::store(conn, &batch.path, &batch.state)?;
                writer.commit_if_due()?;
                synced.bytes_read += batch.bytes_read;
                progress(synced.bytes_read, total);
                if let Some(skipped) = batch.finished {
                    synced.files_read += 1;
                    synced.lines_skipped += skipped.lines;
                    problems.extend(skipped.warning(&batch.path));
                }
            }
            Message::Unreadable(warning) => {
                synced.files_unreadable += 1;
                problems.push(warning);
            }
        }
        Ok(())
    })?;
    bookkeeping::record_sync(conn, settings.now(), synced.files_read > 0)?;
    writer.commit()?;
    synced.warnings.extend(first_few(problems));
    Ok(synced)
}

fn plan(conn: &Connection, file: Found, may_resume: bool) -> Result<Job> {
    let stored = may_resume.then(|| file_state::load(conn, &file.path.to_string_lossy()));
    // Only growth can be an append. Any other change is a rewrite, whatever the file's edges say.
    let resume = stored
        .transpose()?
        .flatten()
        .filter(|state| file.size > state.size);
    Ok(Job { file, resume })
}

/// Hands each file's batches to `write` in order, on this thread.
fn read_in_parallel(
    mut jobs: Vec<Job>,
    hasher: ContentHasher,
    write: impl FnMut(Message) -> Result<()>,
) -> Result<()> {
    if jobs.is_empty() {
        return Ok(());
    }
    // Largest first, so that no long file is left to run alone at the end.
    jobs.sort_by_key(|job| Reverse(job.expected_bytes()));
    let (sender, receiver) = mpsc::sync_channel(QUEUED_BATCHES);
    rayon::in_place_scope(|scope| {
        scope.spawn(move |_| {
            // Sending fails only when the writer has failed, and that error is the one to report.
            _ = jobs
                .into_iter()
                .par_bridge()
                .try_for_each_init(Vec::new, |buffer, job| job.run(hasher, buffer, &sender));
        });
        receiver.into_iter().try_for_each(write)
    })
}

fn first_few(mut problems: Vec<String>) -> Vec<String> {
    problems.sort();
    let more = problems.len().saturating_sub(MAX_FILE_WARNINGS);
    problems.truncate(MAX_FILE_WARNINGS);
    problems.extend(
        (more > 0).then(|| format!("{more} more files had problems; see `mcp-usage status`")),
    );
    problems
}
