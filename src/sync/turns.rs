//! Lets the parsing threads take turns as the one writer.
//!
//! No core then idles or is fought over, as with a writer thread of its own. A thread that finds
//! the writer busy leaves its items and parses on.

use anyhow::Result;
use std::sync::{Mutex, MutexGuard};

/// Parsing pushes SQLite out of the processor's cache, so a turn must be long enough to pay for that.
const ROWS_WORTH_A_TURN: usize = 2_000;
/// With this many rows waiting, a thread waits for the writer instead of parsing more.
const MOST_ROWS_WAITING: usize = 10_000;

/// The writer has failed, and `finish` will say how.
pub struct Stopped;

pub struct Turns<T, W> {
    /// With the rows that they hold.
    waiting: Mutex<(Vec<T>, usize)>,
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
    pub fn hand_in(&self, item: T, rows: usize) -> Result<(), Stopped> {
        let waiting = {
            let mut waiting = lock(&self.waiting);
            waiting.0.push(item);
            waiting.1 += rows;
            waiting.1
        };
        let turn = match waiting {
            ..ROWS_WORTH_A_TURN => None,
            ROWS_WORTH_A_TURN..MOST_ROWS_WAITING => self.writer.try_lock().ok(),
            _ => Some(lock(&self.writer)),
        };
        turn.map_or(Ok(()), |mut writer| self.write_waiting(&mut writer))
    }

    pub fn finish(self) -> Result<()> {
        let mut writer = lock(&self.writer);
        _ = self.write_waiting(&mut writer);
        std::mem::replace(&mut writer.1, Ok(()))
    }

    fn write_waiting(&self, (write, outcome): &mut (W, Result<()>)) -> Result<(), Stopped> {
        let (items, _) = std::mem::take(&mut *lock(&self.waiting));
        if outcome.is_ok() {
            *outcome = items.into_iter().try_for_each(write);
        }
        outcome.as_ref().map(|&()| ()).map_err(|_| Stopped)
    }
}

/// A thread that panicked while writing may have left half a batch, so no other may go on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("another thread has panicked")
}
