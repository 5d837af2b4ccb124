//! Markers that keep pruned history from being stored again. They are hashes, so they name nothing
//! that was pruned.

use crate::{
    db::{
        costs::Dirty,
        keys,
        records::{RowId, for_each_kind},
        sessions::SessionRow,
        threads,
    },
    model::{ClientId, Events, Key, Record, Session, Unique, paths},
    time::Time,
};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result};

pub struct Markers {
    /// By the hash of a project's path, or of `""` for all.
    projects: HashMap<Key, Time>,
    has_pruned_rows: bool,
    /// The keys of the originals that have been kept out since the last flush.
    withheld: Vec<Key>,
}

/// `project` is empty for all projects.
pub fn add_marker(conn: &Connection, project: &str, before: Time) -> Result<()> {
    let sql = "INSERT INTO prune_markers (project_key, before) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET before = max(before, ?2)";
    conn.execute(sql, (Key::of(project), before)).map(drop)
}

pub fn session_key(client: &ClientId, id: &str) -> Key {
    Key::of(&*client.0).with(id)
}

pub fn mark_session(conn: &Connection, key: Key, before: Time) -> Result<()> {
    let sql = "INSERT INTO pruned_sessions (key, before) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET before = ?2 WHERE before < ?2";
    conn.prepare_cached(sql)?.execute((key, before)).map(drop)
}

pub fn mark_keys(conn: &Connection, keys: &[Key]) -> Result<()> {
    let mut insert = conn.prepare_cached("INSERT OR IGNORE INTO pruned_keys (key) VALUES (?1)")?;
    keys.iter()
        .try_for_each(|key| insert.execute([key]).map(drop))
}

impl Markers {
    pub(super) fn load(conn: &Connection) -> Result<Self> {
        let mut select = conn.prepare_cached("SELECT project_key, before FROM prune_markers")?;
        let markers = Self {
            projects: select
                .query_map([], |row| row.try_into())?
                .collect::<Result<_>>()?,
            has_pruned_rows: conn
                .prepare_cached("SELECT 1 FROM pruned_sessions")?
                .exists([])?,
            withheld: Vec::new(),
        };
        if markers.is_any() {
            // Rows that are found to be pruned only after they were written must leave no trace either.
            conn.execute_batch("PRAGMA secure_delete = ON")?;
        }
        Ok(markers)
    }

    pub fn is_any(&self) -> bool {
        self.has_pruned_rows || !self.projects.is_empty()
    }

    /// Whether a prune has named this project, or one above it.
    pub fn names(&self, project: &str) -> bool {
        !project.is_empty()
            && paths::ancestors(project).any(|folder| self.projects.contains_key(&Key::of(folder)))
    }

    /// The time before which nothing of this project is kept.
    fn project_kept_since(&self, project: Option<&str>) -> Time {
        let folders = project.into_iter().flat_map(paths::ancestors).chain([""]);
        let times = folders.filter_map(|folder| self.projects.get(&Key::of(folder)));
        times.max().copied().unwrap_or(Time::MIN)
    }

    /// The time before which nothing of this session is kept.
    pub fn kept_since(&self, conn: &Connection, session: &Session) -> Result<Time> {
        let mut known = session.clone();
        if let Some(stored) = SessionRow::find(conn, &session.client, &session.id)? {
            known.merge(stored.to_session());
        }
        let marked = marked_before(conn, session_key(&session.client, &session.id))?;
        let project = known.project.as_ref().map(|project| &*project.path);
        Ok(self
            .project_kept_since(project)
            .max(marked.unwrap_or(Time::MIN)))
    }

    /// Whether a prune covers a record that the database does not have.
    #[cfg(feature = "parquet")]
    pub(super) fn covers(
        &self,
        conn: &Connection,
        key: Key,
        at: Time,
        session: &Session,
    ) -> Result<bool> {
        Ok(self.is_any() && (at < self.kept_since(conn, session)? || is_pruned_key(conn, key)?))
    }

    /// Takes out all that is pruned, before any of it touches the disk.
    pub(super) fn filter(&mut self, conn: &Connection, events: &mut Events) -> Result<()> {
        if !self.is_any() {
            return Ok(());
        }
        let mut kept_since = HashMap::default();
        for session in &events.sessions {
            let since = kept_since
                .entry(session_key(&session.client, &session.id))
                .or_insert(Time::MIN);
            *since = self.kept_since(conn, session)?.max(*since);
        }
        for session in &mut events.sessions {
            let key = session_key(&session.client, &session.id);
            if session.started_at < kept_since[&key] {
                session.started_at = kept_since[&key];
                mark_session(conn, key, session.started_at)?;
            }
            // A client's total counts the pruned part too.
            if !session.client_totals.is_empty() && marked_before(conn, key)?.is_some() {
                session.client_totals.clear();
            }
        }
        events
            .sessions
            .retain(|session| session.started_at <= session.ended_at);
        self.filter_records(conn, &mut events.calls, &kept_since)?;
        self.filter_records(conn, &mut events.responses, &kept_since)?;
        self.filter_records(conn, &mut events.attachments, &kept_since)
    }

    fn filter_records<R: Record>(
        &mut self,
        conn: &Connection,
        records: &mut Unique<R>,
        kept_since: &HashMap<Key, Time>,
    ) -> Result<()> {
        let mut is_kept = Vec::new();
        for record in records.as_slice() {
            let place = record.place();
            let since = kept_since.get(&session_key(&place.thread.client, &place.thread.session));
            let is_early = since.is_some_and(|since| place.at < *since);
            let is_marked = is_pruned_key(conn, record.key())?;
            if is_early && !is_marked && !place.inherited {
                self.withheld.push(record.key());
            }
            is_kept.push(!is_early && !is_marked);
        }
        let mut is_kept = is_kept.into_iter();
        records.retain(|_| is_kept.next() == Some(true));
        Ok(())
    }

    /// A record that was pruned unread, or under another key, must not come in through a fork
    /// either. Says whether one had.
    fn mark_withheld(&mut self, conn: &Connection, dirty: &mut Dirty) -> Result<bool> {
        let (mut withheld, mut has_removed) = (std::mem::take(&mut self.withheld), false);
        withheld.sort_unstable();
        let is_copy = format!("{} AND inherited", RowId::MATCHES);
        for_each_kind!(R => {
            for row in keys::locate::<R>(conn, &withheld)? {
                if !keys::delete_rows::<R>(conn, &is_copy, row.params())?.is_empty() {
                    dirty.mark_whole(row.thread);
                    has_removed = true;
                }
            }
        });
        mark_keys(conn, &keys::absent(conn, withheld)?)?;
        Ok(has_removed)
    }

    /// Removes the stored rows that the projects' markers cover. Says whether there were any.
    pub(super) fn enforce(&mut self, conn: &Connection, dirty: &mut Dirty) -> Result<bool> {
        let mut has_removed = !self.withheld.is_empty() && self.mark_withheld(conn, dirty)?;
        let Some(&latest) = self.projects.values().max() else {
            return Ok(has_removed);
        };
        for session in SessionRow::all(conn, latest)? {
            let before = self.project_kept_since(session.project.as_deref());
            if session.started_at < before {
                remove(conn, &session, before, dirty)?;
                has_removed = true;
            }
        }
        Ok(has_removed)
    }
}

fn marked_before(conn: &Connection, session: Key) -> Result<Option<Time>> {
    let mut select = conn.prepare_cached("SELECT before FROM pruned_sessions WHERE key = ?1")?;
    select.query_row([session], |row| row.get(0)).optional()
}

fn is_pruned_key(conn: &Connection, key: Key) -> Result<bool> {
    conn.prepare_cached("SELECT 1 FROM pruned_keys WHERE key = ?1")?
        .exists([key])
}

fn remove(conn: &Connection, session: &SessionRow, before: Time, dirty: &mut Dirty) -> Result<()> {
    let values = (session.id, before);
    mark_session(
        conn,
        session_key(&session.client, &session.session_id),
        before,
    )?;
    for_each_kind!(R => {
        let earlier = "thread IN (SELECT id FROM threads WHERE session = ?1) AND at < ?2";
        mark_keys(conn, &keys::delete_rows::<R>(conn, earlier, values)?)?;
    });
    let mut select = conn.prepare_cached(
        "SELECT id, last_at < ?2 FROM threads WHERE session = ?1 AND first_at < ?2",
    )?;
    for (thread, is_gone) in select
        .query_map(values, |row| row.try_into())?
        .collect::<Result<Vec<(i64, bool)>>>()?
    {
        match is_gone {
            true => threads::remove(conn, thread)?,
            // Costs follow from the rows that are left, or they would shift with the next change to them.
            false => dirty.mark_whole(thread),
        }
    }
    conn.prepare_cached("DELETE FROM client_totals WHERE session = ?1")?
        .execute([session.id])?;
    for sql in [
        "UPDATE threads SET first_at = ?2 WHERE session = ?1 AND first_at < ?2",
        "DELETE FROM session_rows WHERE id = ?1 AND ended_at < ?2",
        "UPDATE session_rows SET started_at = ?2 WHERE id = ?1",
    ] {
        conn.prepare_cached(sql)?.execute(values)?;
    }
    Ok(())
}
