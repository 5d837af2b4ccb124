//! Lets the parsing threads share the one writer.
//!
//! Unlike with a dedicated writer thread, no core idles or is contended, and rows stay with the
//! core that made them. A thread that finds the writer busy keeps its items and parses on.

use anyhow::Result;
use std::sync::Mutex;

/// Parsing pushes SQLite out of the processor's cache, so a write must be long enough to pay for that.
const MIN_ROWS_PER_WRITE: usize = 1_000;
/// With its share of this many rows in hand, a thread waits for the writer instead of parsing more.
const MAX_ROWS_WAITING: usize = 20_000;
/// A thread that panicked while writing may have left half a batch, so no other may go on.
const POISONED: &str = "another thread has panicked";

/// The writer has failed, and `finish` will say how.
pub struct Stopped;

pub struct SharedWriter<W> {
    writer: Mutex<(W, Result<()>)>,
    threads: usize,
}

/// What one thread has yet to write, in order.
pub struct Queue<'a, T, W> {
    shared: &'a SharedWriter<W>,
    items: Vec<T>,
    rows: usize,
}

impl<W> SharedWriter<W> {
    pub fn new(threads: usize, write: W) -> Self {
        Self {
            writer: Mutex::new((write, Ok(()))),
            threads,
        }
    }

    pub fn queue<T>(&self) -> Queue<'_, T, W> {
        Queue {
            shared: self,
            items: Vec::new(),
            rows: 0,
        }
    }

    pub fn finish(self) -> Result<()> {
        self.writer.into_inner().expect(POISONED).1
    }
}

impl<T, W: FnMut(T) -> Result<()>> Queue<'_, T, W> {
    pub fn push(&mut self, item: T, rows: usize) -> Result<(), Stopped> {
        self.items.push(item);
        self.rows += rows;
        if self.rows * self.shared.threads >= MAX_ROWS_WAITING {
            self.flush()
        } else if self.rows >= MIN_ROWS_PER_WRITE
            && let Ok(mut writer) = self.shared.writer.try_lock()
        {
            self.write(&mut writer)
        } else {
            Ok(())
        }
    }

    /// Waits for the writer.
    pub fn flush(&mut self) -> Result<(), Stopped> {
        self.write(&mut self.shared.writer.lock().expect(POISONED))
    }

    fn write(&mut self, (write, outcome): &mut (W, Result<()>)) -> Result<(), Stopped> {
        self.rows = 0;
        if outcome.is_ok() {
            *outcome = self.items.drain(..).try_for_each(write);
        }
        outcome.as_ref().map(|&()| ()).map_err(|_| Stopped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_finds_the_writer_busy_keeps_its_items_in_order() {
        let mut written = Vec::new();
        let shared = SharedWriter::new(2, |item: u8| {
            written.push(item);
            Ok(())
        });
        let mut queue = shared.queue();
        let busy = shared.writer.lock();
        assert!(queue.push(1, MIN_ROWS_PER_WRITE).is_ok());
        drop(busy);
        assert!(queue.push(2, 1).is_ok());
        shared.finish().unwrap();
        assert_eq!(written, [1, 2]);
    }

    #[test]
    fn nothing_is_written_after_a_failure() {
        let mut tried = Vec::new();
        let shared = SharedWriter::new(2, |item: u8| {
            tried.push(item);
            anyhow::bail!("the disk is full")
        });
        for mut queue in [shared.queue(), shared.queue()] {
            assert!(queue.push(1, 1).is_ok());
            assert!(queue.push(2, MAX_ROWS_WAITING).is_err());
        }
        assert_eq!(shared.finish().unwrap_err().to_string(), "the disk is full");
        assert_eq!(tried, [1]);
    }
}
