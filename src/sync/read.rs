//! Reads what is new in each store with its client's parser, and sends that to the writer in
//! batches.

use super::{
    discover::{self, Found},
    shared_writer::SharedWriter,
};
use crate::{
    clients::{self, Batch, Client, ContentHasher, Cursor, ReadError, Sink, Store, Unreadable},
    db::sync_state::SyncState,
    files,
    model::Events,
};
use rayon::prelude::*;
use std::{
    cmp::Reverse,
    panic::{self, AssertUnwindSafe},
    sync::{Mutex, mpsc},
    thread,
};

/// Writing is a quarter of the work and cannot be shared, so more would only wait and take memory.
const MAX_READERS: usize = 4;
/// A file is large if fewer than this many like it would make up all that is to be read.
const LARGE_FILES_IN_ALL: u64 = 50;
/// A smaller store is only a batch or two, so there is nothing to overlap.
const MIN_BYTES_BESIDE_WRITER: u64 = 8 << 20;

pub struct Job {
    pub file: Found,
    /// Where the last sync stopped.
    pub stored: Option<Box<SyncState>>,
}

pub enum Message {
    Read(Box<Read>),
    /// A warning.
    Unreadable(String),
}

/// Events, with the state that is committed together with them.
pub struct Read {
    pub path: String,
    pub events: Events,
    pub state: SyncState,
    pub bytes: u64,
    /// Whether earlier events of this store have been written, by this sync or another.
    pub continues: bool,
    /// In a store's last batch: the lines that this sync skipped, and the first one's number and cause.
    pub skipped: Option<(u64, Option<String>)>,
}

type Outlet<'a> = &'a mut dyn FnMut(Message) -> Result<(), ReadError>;

impl Message {
    pub fn rows(&self) -> usize {
        match self {
            Self::Read(read) => 1 + read.events.rows(),
            Self::Unreadable(_) => 1,
        }
    }
}

impl Job {
    pub fn expected_bytes(&self) -> u64 {
        let read = self
            .stored
            .as_ref()
            .map_or(0, |stored| stored.cursor.byte_offset);
        self.file.size.checked_sub(read).unwrap_or(self.file.size)
    }

    /// Fails only if the writer has. Whatever else goes wrong costs this store alone.
    pub fn run(
        self,
        hasher: ContentHasher,
        buffer: &mut Vec<u8>,
        send: Outlet,
    ) -> Result<(), ReadError> {
        let Self { file, stored } = self;
        match panic::catch_unwind(AssertUnwindSafe(|| {
            read(&file, stored, hasher, buffer, send)
        })) {
            Ok(Err(ReadError::Io(error))) => discover::problem(&file.path, &error)
                .map_or(Ok(()), |warning| send(Message::Unreadable(warning))),
            Ok(done) => done,
            Err(_) => send(skipped_whole(&file, Some(Unreadable::Fault))),
        }
    }

    /// For a store that is most of the work, and would leave the other cores idle.
    fn run_beside_writer(
        self,
        hasher: ContentHasher,
        buffer: &mut Vec<u8>,
        send: Outlet,
    ) -> Result<(), ReadError> {
        let (sender, messages) = mpsc::sync_channel(1);
        thread::scope(|scope| {
            scope.spawn(move || {
                self.run(hasher, buffer, &mut |message| {
                    sender.send(message).map_err(|_| ReadError::Stopped)
                })
            });
            messages.into_iter().try_for_each(send)
        })
    }
}

/// Hands each file's batches to `write` in order, one at a time.
pub fn read_in_parallel(
    mut jobs: Vec<Job>,
    hasher: ContentHasher,
    write: impl FnMut(Message) -> anyhow::Result<()> + Send,
) -> anyhow::Result<()> {
    // Jobs are taken from the end. Large files go first, so that none is left to run alone. The others
    // go by age, which puts the rows of any one window side by side.
    let total: u64 = jobs.iter().map(Job::expected_bytes).sum();
    let large = total / LARGE_FILES_IN_ALL;
    jobs.sort_unstable_by_key(|job| (job.expected_bytes().max(large), Reverse(job.file.mtime)));
    let readers = jobs
        .len()
        .min(MAX_READERS)
        .min(rayon::current_num_threads());
    let (jobs, writer) = (Mutex::new(jobs), SharedWriter::new(readers, write));
    let next_job = || jobs.lock().ok()?.pop();
    _ = (0..readers).into_par_iter().try_for_each(|_| {
        let (mut buffer, mut queue) = (Vec::new(), writer.queue());
        while let Some(job) = next_job() {
            let run = match job.expected_bytes() > (total / 2).max(MIN_BYTES_BESIDE_WRITER) {
                true => Job::run_beside_writer,
                false => Job::run,
            };
            run(job, hasher, &mut buffer, &mut |message| {
                let rows = message.rows();
                queue.push(message, rows).map_err(|_| ReadError::Stopped)
            })
            .ok()?;
        }
        queue.flush().ok()
    });
    writer.finish()
}

fn read(
    file: &Found,
    stored: Option<Box<SyncState>>,
    hasher: ContentHasher,
    buffer: &mut Vec<u8>,
    send: Outlet,
) -> Result<(), ReadError> {
    let was_read_by = |client: &&dyn Client| {
        stored
            .as_ref()
            .is_some_and(|stored| stored.client.as_ref() == Some(&client.info().id))
    };
    let open = files::open(&file.path)?;
    let detected = match file.owner.filter(was_read_by) {
        Some(owner) => Ok(owner),
        None => clients::detect(&file.path, &open, file.owner)?,
    };
    let client = match detected {
        Ok(client) => client,
        Err(cause) => return send(skipped_whole(file, cause)),
    };
    let cursor = Some(was_read_by(&client))
        .filter(|&was| was)
        .and(stored)
        .map(|stored| stored.cursor);
    let store = Store {
        path: &file.path,
        file: &open,
        size: file.size,
        identity: file.identity.with(hasher.0.to_le_bytes()),
        hasher,
    };
    let mut send_part = |batch| send(message(file, Some(client), batch, None));
    let mut sink = Sink {
        events: Events::default(),
        bytes_read: 0,
        continues: false,
        skipped: (0, None),
        buffer,
        send: &mut send_part,
    };
    let cursor = client.read(&store, cursor, &mut sink)?;
    let (last, skipped) = (sink.take(cursor), sink.skipped);
    send(message(file, Some(client), last, Some(skipped)))
}

/// Records a file as skipped, so that it is not opened again until it changes.
fn skipped_whole(file: &Found, cause: Option<Unreadable>) -> Message {
    let skipped = (
        u64::from(cause.is_some()),
        cause.map(|cause| format!("line 1: {cause}")),
    );
    let cursor = Cursor {
        size: file.size,
        lines: skipped.0,
        lines_skipped: skipped.0,
        first_skipped: skipped.1.clone(),
        ..Cursor::default()
    };
    message(
        file,
        None,
        Batch {
            events: Events::default(),
            cursor,
            bytes_read: file.size,
            continues: false,
        },
        Some(skipped),
    )
}

fn message(
    file: &Found,
    client: Option<&dyn Client>,
    batch: Batch,
    skipped: Option<(u64, Option<String>)>,
) -> Message {
    let Batch {
        mut events,
        cursor,
        bytes_read,
        continues,
    } = batch;
    let info = client.map(|client| client.info());
    if let Some(info) = info {
        events.stamp(info.parser_version);
        // Approximate times cannot tell which span of a thread has been read.
        if !info.is_time_approximate {
            events.add_readings(continues);
        }
    }
    let state = SyncState {
        client: info.map(|info| info.id.clone()),
        mtime: file.mtime,
        stamp: skipped.is_some().then_some(file.stamp),
        cursor,
    };
    Message::Read(Box::new(Read {
        path: file.path.to_string_lossy().into_owned(),
        events,
        state,
        bytes: bytes_read,
        continues,
        skipped,
    }))
}
