//! Brings the database up to date: finds what changed, parses it in parallel, and writes it.

mod bookkeeping;
mod discover;
mod read;
mod shared_writer;

use crate::{
    clients::{self, Config, ContentHasher, ReadError},
    db::{self, Origin, Progress, Task, Writable, Writer, meta, sync_state},
    model::Key,
    settings::Settings,
};
use anyhow::Result;
use discover::{Found, Owner, Walk};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use read::{Job, Message, Read};
use serde::Serialize;
use shared_writer::SharedWriter;
use std::{
    path::{Path, PathBuf},
    sync::Mutex,
};

/// Writing is a quarter of the work and cannot be shared, so more would only wait and take memory.
const MAX_READERS: usize = 4;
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

/// With `full`, every file is read again from its start, and all totals are worked out again.
/// Either way no history is removed.
pub fn sync(
    db: &mut Writable,
    settings: &Settings,
    full: bool,
    progress: Progress,
) -> Result<Synced> {
    let projects = db::local_projects(&db.conn)?;
    let find = || {
        rayon::join(
            || discover::walk(roots(settings)),
            || clients::read_config(&settings.env, &projects),
        )
    };
    let (run, (walk, mut config)) = rayon::join(|| Run::begin(db, settings, full, progress), find);
    let mut run = run?;
    run.read(walk)?;
    // The transcripts just read may have named new projects, with config and stores of their own.
    if run.synced.files_read > 0 {
        let now = db::local_projects(run.writer.conn())?;
        if now != projects {
            config = clients::read_config(&settings.env, &now);
        }
    }
    if settings.only_roots.is_empty() && !config.project_roots.is_empty() {
        let roots = config
            .project_roots
            .drain(..)
            .map(|(client, root)| (clients::find(&client), root));
        run.read(discover::walk(roots.collect()))?;
    }
    run.finish(config, settings)
}

/// The folders that a sync looks in, but for those inside projects.
pub fn roots(settings: &Settings) -> Vec<(Owner, PathBuf)> {
    let named = |roots: &[PathBuf]| Vec::from_iter(roots.iter().map(|root| (None, root.clone())));
    if !settings.only_roots.is_empty() {
        return named(&settings.only_roots);
    }
    let of_clients = clients::ALL.into_iter().flat_map(|client| {
        client
            .roots(&settings.env)
            .into_iter()
            .map(move |root| (Some(client), root))
    });
    of_clients.chain(named(&settings.config.roots)).collect()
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
    /// The files of which this run has so far read only what is pruned.
    pruned: HashSet<String>,
    problems: Vec<String>,
    synced: Synced,
}

impl<'a> Run<'a> {
    fn new(
        db: &'a mut Writable,
        settings: &'a Settings,
        full: bool,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let writer = Writer::begin(db, &settings.config)?;
        let machine = meta::machine_id(writer.conn())?;
        // Its sessions may be committed long before its config is.
        db::machines::record_own(
            writer.conn(),
            &machine,
            &settings.machine_name(),
            false,
            settings.now(),
        )?;
        let (unseen, seen, pruned, problems, synced) = Default::default();
        Ok(Self {
            writer,
            machine,
            full,
            progress,
            unseen,
            seen,
            pruned,
            problems,
            synced,
        })
    }

    fn begin(
        db: &'a mut Writable,
        settings: &'a Settings,
        full: bool,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let mut run = Self::new(db, settings, full, progress)?;
        run.unseen = sync_state::stamps(run.writer.conn())?;
        if full {
            run.writer.rebuild()?;
        }
        Ok(run)
    }

    /// A job for each file that has changed, once however many roots lead to it.
    fn jobs(&mut self, files: Vec<Found>) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        self.seen.reserve(files.len());
        for file in files.into_iter().filter(|file| {
            self.seen
                .insert(Key::of(file.path.as_os_str().as_encoded_bytes()))
        }) {
            let path = file.path.to_string_lossy();
            let stamp = self
                .unseen
                .remove(&*path)
                .or_else(|| self.unseen.remove(&sync_state::hidden(&path)));
            if self.full || stamp != Some(Some(file.stamp)) {
                let stored = (stamp.is_some() && !self.full)
                    .then(|| sync_state::load(self.writer.conn(), &path));
                jobs.push(Job {
                    stored: stored.transpose()?.flatten().map(Box::new),
                    file,
                });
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
        let total = self.synced.bytes_read + jobs.iter().map(Job::expected_bytes).sum::<u64>();
        read_in_parallel(jobs, hasher, |message| {
            match message {
                Message::Read(read) => self.write(*read)?,
                Message::Unreadable(warning) => {
                    self.synced.files_unreadable += 1;
                    self.problems.push(warning);
                }
            }
            (self.progress)(Task::Sync, self.synced.bytes_read, total);
            Ok(())
        })
    }

    fn write(
        &mut self,
        Read {
            path,
            events,
            mut state,
            bytes,
            continues,
            skipped,
        }: Read,
    ) -> Result<()> {
        self.synced.bytes_read += bytes;
        if let Some((lines, first)) = skipped {
            self.synced.files_read += 1;
            self.synced.lines_skipped += lines;
            self.problems.extend(first.map(|first| match lines {
                1 => format!("skipped a line of {path} ({first})"),
                _ => format!("skipped {lines} lines of {path} (the first is {first})"),
            }));
        }
        let is_empty = events.sessions.is_empty() && state.cursor.lines_skipped == 0;
        let added = self.writer.write(
            events,
            Origin {
                machine: &self.machine,
                is_local: true,
            },
        )?;
        let conn = self.writer.conn();
        let mut stored_path = path;
        if self.writer.markers().is_any() {
            let mut other_path = sync_state::hidden(&stored_path);
            if (self.pruned.remove(&stored_path) || !continues) && (added.is_pruned || is_empty) {
                self.pruned.insert(stored_path.clone());
                (state.client, state.cursor) = Default::default();
                std::mem::swap(&mut stored_path, &mut other_path);
            }
            sync_state::forget(conn, &other_path)?;
        }
        sync_state::store(conn, stored_path, state, added.thread)?;
        self.writer.commit_if_due()
    }

    fn finish(self, config: Config, settings: &Settings) -> Result<Synced> {
        for path in self.unseen.keys().filter(|path| !Path::new(path).exists()) {
            sync_state::forget(self.writer.conn(), path)?;
        }
        let mut warnings =
            bookkeeping::record_config(&self.writer, settings, &self.machine, config)?;
        bookkeeping::record_sync(
            self.writer.conn(),
            settings.now(),
            self.synced.files_read > 0,
        )?;
        self.writer.commit()?;
        let missing = settings
            .config
            .roots
            .iter()
            .filter(|root| settings.only_roots.is_empty() && !root.exists());
        warnings.extend(missing.map(|root| {
            format!(
                "{} does not exist; correct `roots` in {}",
                root.display(),
                settings.config_file().display()
            )
        }));
        warnings.extend(first_few(self.problems));
        Ok(Synced {
            files_seen: self.seen.len(),
            warnings,
            ..self.synced
        })
    }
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
        .min(MAX_READERS)
        .min(rayon::current_num_threads());
    let (jobs, writer) = (Mutex::new(jobs), SharedWriter::new(readers, write));
    let next_job = || jobs.lock().ok()?.pop();
    _ = (0..readers).into_par_iter().try_for_each(|_| {
        let (mut buffer, mut queue) = (Vec::new(), writer.queue());
        while let Some(job) = next_job() {
            job.run(hasher, &mut buffer, &mut |message| {
                let rows = message.rows();
                queue.push(message, rows).map_err(|_| ReadError::Stopped)
            })
            .ok()?;
        }
        queue.flush().ok()
    });
    writer.finish()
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
