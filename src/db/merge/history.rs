//! Streams another database's sessions and their records to the writer.

use crate::{
    db::{
        Origin, Progress, Task, Writer, readings,
        records::{Lookups, Stored},
        row::{self, Row},
        sessions::SessionRow,
    },
    model::{Events, Session, Unique},
    settings::UserConfig,
    time::Time,
};
use anyhow::Result;
use rusqlite::Connection;

/// Records held at once. An attachment can list hundreds of tools.
const BATCH_ROWS: usize = 2048;

/// Returns how many sessions lost something to this database's prune markers.
pub fn copy(
    other: &Connection,
    writer: &mut Writer,
    config: &UserConfig,
    is_own_copy: bool,
    progress: Progress,
) -> Result<u64> {
    let sessions = SessionRow::all(other, Time::MAX)?;
    let (mut lookups, mut pruned) = (Lookups::new(&config.prices), 0);
    for (done, row) in (0..).zip(&sessions) {
        progress(Task::Merge, done, sessions.len() as u64);
        let session = Session {
            client_totals: row.client_totals(other)?,
            ..row.to_session()
        };
        pruned +=
            u64::from(session.started_at < writer.markers().kept_since(writer.conn(), &session)?);
        let mut feed = Feed {
            other,
            lookups: &mut lookups,
            writer,
            origin: Origin {
                machine: &row.machine,
                is_local: is_own_copy && row.is_local,
            },
            row: row.id.unwrap_or_default(),
            session,
            events: Events::default(),
        };
        feed.read(|events| &mut events.calls)?;
        feed.read(|events| &mut events.responses)?;
        feed.read(|events| &mut events.attachments)?;
        feed.events.readings = readings::load(other, feed.row)?;
        feed.flush()?;
    }
    Ok(pruned)
}

/// One session on its way to the writer.
struct Feed<'a, 'prices, 'db> {
    other: &'a Connection,
    lookups: &'a mut Lookups<'prices>,
    writer: &'a mut Writer<'db>,
    origin: Origin<'a>,
    /// Its row number in `other`.
    row: i64,
    session: Session,
    events: Events,
}

impl Feed<'_, '_, '_> {
    fn read<R: Stored>(&mut self, list: fn(&mut Events) -> &mut Unique<R>) -> Result<()> {
        let mut select = self.other.prepare_cached(&R::select(
            "thread IN (SELECT id FROM threads WHERE session = ?1)",
        ))?;
        let indexes = row::indexes(&select, R::Row::COLUMNS)?;
        let mut rows = select.query([self.row])?;
        while let Some(row) = rows.next()? {
            list(&mut self.events).add(R::from_row(
                self.other,
                self.lookups,
                R::Row::read(row, &indexes)?,
            )?);
            if self.events.rows() >= BATCH_ROWS {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.events.sessions.push(self.session.clone());
        self.writer
            .write(std::mem::take(&mut self.events), self.origin)
            .map(drop)
    }
}
