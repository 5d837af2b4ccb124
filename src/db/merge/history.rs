//! Streams another database's sessions and their records to the writer.

use crate::{
    db::{
        Origin, Progress, Writer, prune,
        records::Stored,
        sessions::{SESSION_COLUMNS, session_from_row},
    },
    model::{Events, Unique},
    time::Time,
};
use anyhow::Result;
use rusqlite::Connection;

/// Records held at once. A note can list hundreds of tools.
const BATCH_ROWS: usize = 512;

/// Returns how many sessions lost something to this database's prune markers.
pub fn copy(
    other: &Connection,
    writer: &mut Writer,
    is_own_copy: bool,
    progress: Progress,
) -> Result<u64> {
    let total = other.query_row("SELECT count(*) FROM session_rows", [], |row| row.get(0))?;
    let mut select = other.prepare(&format!(
        "SELECT {SESSION_COLUMNS}, id, machine, is_local FROM session_rows ORDER BY id"
    ))?;
    let mut rows = select.query([])?;
    let (mut done, mut pruned) = (0, 0);
    while let Some(row) = rows.next()? {
        progress(done, total);
        done += 1;
        let mut session = session_from_row(row)?;
        // The commit would remove pruned rows too, but only after they had touched the disk.
        let project = session.project.as_ref().map(|project| &*project.path);
        let since = prune::kept_since(writer.conn(), project)?;
        pruned += u64::from(session.started_at < since);
        if session.ended_at < since {
            continue;
        }
        session.started_at = session.started_at.max(since);

        let machine: String = row.get("machine")?;
        let mut feed = Feed {
            other,
            writer,
            origin: Origin {
                machine: &machine,
                is_local: is_own_copy && row.get("is_local")?,
            },
            session: row.get("id")?,
            since,
            events: Events::default(),
        };
        feed.events.sessions.push(session);
        feed.read(|events| &mut events.calls)?;
        feed.read(|events| &mut events.responses)?;
        feed.read(|events| &mut events.notes)?;
        feed.flush()?;
    }
    Ok(pruned)
}

/// One session on its way to the writer.
struct Feed<'a, 'db> {
    other: &'a Connection,
    writer: &'a mut Writer<'db>,
    origin: Origin<'a>,
    /// Its row number in `other`.
    session: i64,
    since: Time,
    events: Events,
}

impl Feed<'_, '_> {
    fn read<R: Stored>(&mut self, list: fn(&mut Events) -> &mut Unique<R>) -> Result<()> {
        let mut select = self
            .other
            .prepare_cached(&R::select("t.session = ?1 AND r.at >= ?2"))?;
        let mut rows = select.query((self.session, self.since))?;
        while let Some(row) = rows.next()? {
            list(&mut self.events).add(R::read(self.other, row)?);
            if self.events.rows() >= BATCH_ROWS {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.writer
            .write(&std::mem::take(&mut self.events), self.origin)
    }
}
