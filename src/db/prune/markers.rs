//! What keeps pruned history away. Markers are hashes, so they name nothing that was pruned.

use crate::{
    db::{costs::Dirty, keys, records::for_each_kind, sessions::SessionRow, threads},
    model::{ClientId, Events, Key, Record, Session, Unique, paths},
    time::Time,
};
use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Result};

pub struct Markers {
    /// By the hash of a project's path, or of `""` for all.
    projects: HashMap<Key, Time>,
    has_pruned_rows: bool,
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
    pub(in crate::db) fn load(conn: &Connection) -> Result<Self> {
        let mut select = conn.prepare_cached("SELECT project_key, before FROM prune_markers")?;
        let markers = Self {
            projects: select
                .query_map([], |row| row.try_into())?
                .collect::<Result<_>>()?,
            has_pruned_rows: conn
                .prepare_cached("SELECT 1 FROM pruned_sessions")?
                .exists([])?,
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
        let mut select =
            conn.prepare_cached("SELECT before FROM pruned_sessions WHERE key = ?1")?;
        let marked = select
            .query_row([session_key(&session.client, &session.id)], |row| {
                row.get(0)
            })
            .optional()?;
        let project = known.project.as_ref().map(|project| &*project.path);
        Ok(self
            .project_kept_since(project)
            .max(marked.unwrap_or(Time::MIN)))
    }

    /// Takes out all that is pruned, before any of it touches the disk.
    pub(in crate::db) fn filter(&self, conn: &Connection, events: &mut Events) -> Result<()> {
        if !self.is_any() {
            return Ok(());
        }
        let mut kept_since = HashMap::default();
        for session in &mut events.sessions {
            let (key, since) = (
                session_key(&session.client, &session.id),
                self.kept_since(conn, session)?,
            );
            if session.started_at < since {
                mark_session(conn, key, since)?;
                session.started_at = since;
                session.client_totals.clear();
            }
            kept_since
                .entry(key)
                .and_modify(|known: &mut Time| *known = since.max(*known))
                .or_insert(since);
        }
        events
            .sessions
            .retain(|session| session.started_at <= session.ended_at);
        filter_records(conn, &mut events.calls, &kept_since)?;
        filter_records(conn, &mut events.responses, &kept_since)?;
        filter_records(conn, &mut events.attachments, &kept_since)
    }

    /// Removes the stored rows that the projects' markers cover. Says whether there were any.
    pub(in crate::db) fn enforce(&self, conn: &Connection, dirty: &mut Dirty) -> Result<bool> {
        let Some(&latest) = self.projects.values().max() else {
            return Ok(false);
        };
        let mut has_removed = false;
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

fn filter_records<R: Record>(
    conn: &Connection,
    records: &mut Unique<R>,
    kept_since: &HashMap<Key, Time>,
) -> Result<()> {
    let mut select = conn.prepare_cached("SELECT 1 FROM pruned_keys WHERE key = ?1")?;
    let mut is_kept = Vec::new();
    for record in records.as_slice() {
        let place = record.place();
        let since = kept_since.get(&session_key(&place.thread.client, &place.thread.session));
        is_kept
            .push(since.is_none_or(|since| place.at >= *since) && !select.exists([record.key()])?);
    }
    let mut is_kept = is_kept.into_iter();
    records.retain(|_| is_kept.next() == Some(true));
    Ok(())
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
