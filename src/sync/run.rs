//! One sync: which files need reading, and what becomes of each batch.

use super::{
    bookkeeping,
    discover::{Found, Walk},
    read::{Job, Message, Read, read_in_parallel},
};
use crate::{
    clients::{Config, ContentHasher},
    db::{self, Origin, Progress, Task, Writable, Writer, meta, sync_state},
    model::{Events, Key},
    settings::Settings,
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rusqlite::Connection;
use serde::Serialize;
use std::path::Path;

/// Files named in warnings. `status` lists them all.
const MAX_FILE_WARNINGS: usize = 10;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Reads every file again from its start, takes its figures, and works out all totals again.
    pub full: bool,
    /// Whether it seems to have been started by a scheduler or a hook.
    pub is_scripted: bool,
}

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

/// One sync, with its transaction open.
pub struct Run<'a> {
    writer: Writer<'a>,
    machine: String,
    full: bool,
    /// In a full sync, all the files so far.
    files: Vec<Found>,
    progress: Progress<'a>,
    /// The known files that this run has not come across.
    unseen: HashMap<Key, sync_state::Known>,
    seen: HashSet<Key>,
    /// The files of which this run has so far read only what is pruned.
    pruned: HashSet<String>,
    problems: Vec<String>,
    synced: Synced,
}

impl<'a> Run<'a> {
    pub fn begin(
        db: &'a mut Writable,
        settings: &'a Settings,
        Options { full, is_scripted }: Options,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let file = db.file_identity()?;
        let mut writer = Writer::begin(db, &settings.config)?;
        let machine =
            db::machines::own_id(writer.conn(), file, bookkeeping::host_identity(settings))?;
        // Its sessions may be committed long before its config is.
        db::machines::record_own(
            writer.conn(),
            &machine,
            &settings.machine_name(),
            false,
            settings.now(),
        )?;
        if is_scripted {
            bookkeeping::record_scripted_sync(writer.conn(), settings.now())?;
        }
        if full {
            writer.rebuild()?;
            writer.note_disputes();
        }
        let (files, seen, pruned, problems, synced) = Default::default();
        let unseen = sync_state::known(writer.conn())?;
        Ok(Self {
            writer,
            machine,
            full,
            files,
            progress,
            unseen,
            seen,
            pruned,
            problems,
            synced,
        })
    }

    pub fn conn(&self) -> &Connection {
        self.writer.conn()
    }

    pub fn has_read(&self) -> bool {
        self.synced.files_read > 0
    }

    /// A job for each file that has changed, once however many roots lead to it.
    fn jobs(&mut self, files: Vec<Found>) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        self.seen.reserve(files.len());
        for file in files {
            let key = Key::of(file.path.as_os_str().as_encoded_bytes());
            if !self.seen.insert(key) {
                continue;
            }
            let path = || file.path.to_string_lossy();
            // A path that is not Unicode is stored mended, and a pruned one as a hash.
            let known = (self.unseen.remove(&key))
                .or_else(|| self.unseen.remove(&Key::of(&*path())))
                .or_else(|| self.unseen.remove(&Key::of(sync_state::hidden(&path()))));
            let stamp = known.map(|known| known.stamp);
            self.files.extend(self.full.then(|| file.clone()));
            if self.full || stamp != Some(Some(file.stamp)) {
                let stored = (stamp.is_some() && !self.full)
                    .then(|| sync_state::load(self.writer.conn(), &path()));
                jobs.push(Job {
                    stored: stored.transpose()?.flatten().map(Box::new),
                    file,
                });
            }
        }
        Ok(jobs)
    }

    pub fn read(&mut self, walk: Walk) -> Result<()> {
        self.synced.files_unreadable += walk.problems.len();
        self.problems.extend(walk.problems);
        let jobs = self.jobs(walk.files)?;
        let total = self.synced.bytes_read + jobs.iter().map(Job::expected_bytes).sum::<u64>();
        read_in_parallel(jobs, self.hasher()?, |message| {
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

    fn hasher(&self) -> Result<ContentHasher> {
        let key: Option<i64> = meta::get(self.conn(), meta::HASH_KEY)?;
        Ok(ContentHasher(key.unwrap_or_default() as u64))
    }

    /// A reading that falls short of the stored figures may be only a part of its record, or a stale
    /// copy. So all files are read once more, and such records are put together from all their lines.
    fn correct(&mut self) -> Result<()> {
        let disputes = self.writer.take_disputes()?;
        if disputes.is_empty() {
            return Ok(());
        }
        let mut whole = Events::default();
        let jobs = self
            .files
            .drain(..)
            .map(|file| Job { file, stored: None })
            .collect();
        read_in_parallel(jobs, self.hasher()?, |message| {
            if let Message::Read(read) = message {
                whole.calls.add_some(&read.events.calls, &disputes);
                whole.responses.add_some(&read.events.responses, &disputes);
            }
            Ok(())
        })?;
        self.writer.correct(&whole)
    }

    pub fn finish(mut self, config: Config, settings: &Settings) -> Result<Synced> {
        if self.full {
            self.correct()?;
        }
        for &store in self.unseen.values() {
            let path = sync_state::path_of(self.conn(), store)?;
            if let Some(path) = path.filter(|path| !Path::new(path).exists()) {
                sync_state::forget(self.conn(), &path)?;
            }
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

fn first_few(mut problems: Vec<String>) -> Vec<String> {
    problems.sort();
    let more = problems.len().saturating_sub(MAX_FILE_WARNINGS);
    problems.truncate(MAX_FILE_WARNINGS);
    problems.extend(
        (more > 0).then(|| format!("{more} more files had problems; see `mcp-usage status`")),
    );
    problems
}
