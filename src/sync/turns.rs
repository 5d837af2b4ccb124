//! Lets the parsing threads take turns as the one writer.
//!
//! A thread that writes what it has just parsed still has it in its cache, which a separate
//! writer thread would not. One that finds the writer busy leaves its items and parses on.

use anyhow::Result;
use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard},
};

/// With this many items waiting, a thread waits for the writer instead of parsing more.
const MAX_WAITING: usize = 128;

/// The writer has failed, and `finish` will say how.
pub struct Stopped;

pub struct Turns<T, W> {
    waiting: Mutex<VecDeque<T>>,
    writer: Mutex<(W, Result<()>)>,
}

impl<T, W: FnMut(T) -> Result<()>> Turns<T, W> {
    pub fn new(write: W) -> Self {
        Self {
            waiting: Mutex::default(),
            writer: Mutex::new((write, Ok(()))),
        }
    }

    /// Items are written in the order in which they are handed in.
    pub fn hand_in(&self, item: T) -> Result<(), Stopped> {
        let waiting = {
            let mut waiting = lock(&self.waiting);
            waiting.push_back(item);
            waiting.len()
        };
        let turn = if waiting < MAX_WAITING {
            self.writer.try_lock().ok()
        } else {
            Some(lock(&self.writer))
        };
        turn.map_or(Ok(()), |mut writer| self.write_waiting(&mut writer))
    }

    pub fn finish(self) -> Result<()> {
        let mut writer = lock(&self.writer);
        _ = self.write_waiting(&mut writer);
        std::mem::replace(&mut writer.1, Ok(()))
    }

    fn write_waiting(&self, (write, outcome): &mut (W, Result<()>)) -> Result<(), Stopped> {
        let next = || lock(&self.waiting).pop_front();
        while outcome.is_ok() {
            let Some(item) = next() else { return Ok(()) };
            *outcome = write(item);
        }
        Err(Stopped)
    }
}

/// A thread that panicked while writing may have left half a batch, so no other may go on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("another thread has panicked")
}
