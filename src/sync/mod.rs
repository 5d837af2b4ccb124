//! Brings the database up to date: find what changed, parse it in parallel, and write in turns.

mod bookkeeping;
mod chunks;
mod discover;
mod edges;
mod message;
mod read;
mod turns;

use crate::{
    clients::{self, Config, ContentHasher},
    db::{self, Catalog, Origin, Progress, Writable, Writer, file_state, meta},
    model::Key,
    settings::Settings,
};
use anyhow::Result;
use discover::{Found, Walk};
use foldhash::{HashMap, HashSet};
use message::Message;
use rayon::prelude::*;
use read::Job;
use rusqlite::Connection;
use serde::Serialize;
use std::{
    path::Path,
    sync::Mutex,
    thread::{self, ScopedJoinHandle},
};
use turns::Turns;

/// Writing is a quarter of the work and cannot be shared, so more would only wait and take memory.
const MOST_READERS: usize = 6;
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

/// With `full`, every file is read again from its start. Either way no history is removed.
/// `progress` counts bytes.
pub fn sync(
    db: &mut Writable,
    settings: &Settings,
    full: bool,
    progress: Progress,
) -> Result<Synced> {
    let (mut run, mut projects, mut config) = thread::scope(|scope| -> Result<_> {
        let walk = scope.spawn(|| discover::walk(&clients::roots(settings)));
        let config = scope.spawn(|| clients::config(settings));
        let mut run = Run::begin(&mut db.conn, settings, full, progress)?;
        run.read(joined(walk))?;
        // Claw Code writes inside projects, and the transcripts just read may have named new ones.
        let projects = db::local_projects(run.writer.conn())?;
        Ok((run, projects, joined(config)))
    })?;
    projects.append(&mut config.projects);
    let projects = clients::claw_projects(settings, projects);
    if !projects.is_empty() {
        clients::add_claw_projects(settings, &projects, &mut config);
        run.read(discover::walk(&clients::project_roots(settings, &projects)))?;
    }
    run.finish(config, settings)
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// One sync, with its transaction open.
struct Run<'a> {
    writer: Writer<'a>,
    machine: String,
    full: bool,
    progress: Progress<'a>,
    /// The stored stamps of the files that this run has not come across.
    unseen: HashMap<String, Option<Key>>,
    seen: HashSet<Key>,
    problems: Vec<String>,
    synced: Synced,
}

impl<'a> Run<'a> {
    fn begin(
        conn: &'a mut Connection,
        settings: &'a Settings,
        full: bool,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let writer = Writer::begin(conn, Catalog::new(&settings.config)?)?;
        let conn = writer.conn();
        let machine = meta::machine_id(conn)?;
        // Its sessions may be committed long before its config is.
        db::machines::record_own(
            conn,
            &machine,
            &settings.machine_name(),
            false,
            settings.now(),
        )?;
        Ok(Self {
            unseen: file_state::stamps(conn)?,
            writer,
            machine,
            full,
            progress,
            seen: HashSet::default(),
            problems: Vec::new(),
            synced: Synced::default(),
        })
    }

    /// A job for each file that has changed, once however many roots lead to it.
    fn jobs(&mut self, files: Vec<Found>) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        self.seen.reserve(files.len());
        for file in files {
            if !self
                .seen
                .insert(Key::of(file.path.as_os_str().as_encoded_bytes()))
            {
                continue;
            }
            let stored = self.unseen.remove(&*file.path.to_string_lossy());
            if self.full || stored != Some(Some(file.stamp)) {
                jobs.push(plan(
                    self.writer.conn(),
                    file,
                    stored.is_some() && !self.full,
                )?);
            }
        }
        Ok(jobs)
    }

    fn read(&mut self, walk: Walk) -> Result<()> {
        self.synced.files_unreadable += walk.problems.len();
        self.problems.extend(walk.problems);
        let jobs = self.jobs(walk.files)?;
        let hasher = ContentHasher(
            meta::get::<i64>(self.writer.conn(), meta::HASH_KEY)?.unwrap_or_default() as u64,
        );
        let origin = Origin {
            machine: &self.machine,
            is_local: true,
        };
        let synced = &mut self.synced;
        let total = synced.bytes_read + jobs.iter().map(Job::expected_bytes).sum::<u64>();
        read_in_parallel(jobs, hasher, |message| {
            match message {
                Message::Batch(batch) => {
                    self.writer.write(&batch.events, origin)?;
                    file_state::store(self.writer.conn(), &batch.path, &batch.state)?;
                    self.writer.commit_if_due()?;
                    synced.bytes_read += batch.bytes_read;
                    (self.progress)(synced.bytes_read, total);
                    if let Some(skipped) = batch.finished {
                        synced.files_read += 1;
                        synced.lines_skipped += skipped.lines;
                        self.problems.extend(skipped.warning(&batch.path));
                    }
                }
                Message::Unreadable(warning) => {
                    synced.files_unreadable += 1;
                    self.problems.push(warning);
                }
            }
            Ok(())
        })
    }

    fn finish(self, config: Config, settings: &Settings) -> Result<Synced> {
        for path in self.unseen.keys().filter(|path| !Path::new(path).exists()) {
            file_state::forget(self.writer.conn(), path)?;
        }
        let mut warnings =
            bookkeeping::record_config(self.writer.conn(), settings, &self.machine, config)?;
        bookkeeping::record_sync(
            self.writer.conn(),
            settings.now(),
            self.synced.files_read > 0,
        )?;
        self.writer.commit()?;
        warnings.extend(first_few(self.problems));
        Ok(Synced {
            files_seen: self.seen.len(),
            warnings,
            ..self.synced
        })
    }
}

fn plan(conn: &Connection, file: Found, may_resume: bool) -> Result<Job> {
    let stored = may_resume.then(|| file_state::load(conn, &file.path.to_string_lossy()));
    // Only growth can be an append. Any other change is a rewrite, whatever the file's edges say.
    let resume = stored
        .transpose()?
        .flatten()
        .filter(|state| file.size > state.size);
    Ok(Job {
        file,
        resume: resume.map(Box::new),
    })
}

/// Hands each file's batches to `write` in order, one at a time.
fn read_in_parallel(
    mut jobs: Vec<Job>,
    hasher: ContentHasher,
    write: impl FnMut(Message) -> Result<()> + Send,
) -> Result<()> {
    // The largest are taken first, so that no long file is left to run alone at the end.
    jobs.sort_unstable_by_key(Job::expected_bytes);
    let readers = jobs
        .len()
        .min(MOST_READERS)
        .min(rayon::current_num_threads());
    let (jobs, turns) = (Mutex::new(jobs), Turns::new(readers, write));
    let next_job = || jobs.lock().ok()?.pop();
    _ = (0..readers).into_par_iter().try_for_each(|_| {
        let (mut buffer, mut queue) = (Vec::new(), turns.queue());
        while let Some(job) = next_job() {
            job.run(hasher, &mut buffer, &mut |message| {
                let rows = message.rows();
                queue.push(message, rows)
            })?;
        }
        queue.flush()
    });
    turns.finish()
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
