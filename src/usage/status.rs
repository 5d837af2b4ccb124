//! What is indexed, from where, and what was skipped.

use super::{
    Filter, History,
    machines::{Machine, machines},
};
use crate::{
    clients,
    db::{self, meta},
    model::ClientId,
    settings::{Program, Settings},
    sync,
    time::Time,
};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Status {
    pub database: String,
    pub database_bytes: Option<u64>,
    pub config_file: String,
    pub machine: String,
    pub machine_id: Option<String>,
    /// The clients with a folder of transcripts here, or with sessions in the database.
    pub clients: Vec<ClientStatus>,
    pub machines: Vec<Machine>,
    pub roots: Vec<RootStatus>,
    /// The day as of which the built-in prices hold.
    pub prices_date: &'static str,
    pub last_sync: Option<Time>,
    pub history_start: Option<Time>,
    pub history_end: Option<Time>,
    pub files: u64,
    pub sessions: u64,
    /// Sessions without a call or a response, which no analysis counts.
    pub empty_sessions: u64,
    pub calls: u64,
    pub responses: u64,
    pub lines_skipped: u64,
    /// The files with skipped lines or unparsed responses, the worst first.
    pub skipped: Vec<Skipped>,
    /// Absent for a database that gathers other machines' history, which a sync would add this one's to.
    pub crontab: Option<String>,
    /// Whether that line names a copy of this program which `setup` has yet to make.
    #[serde(skip)]
    pub needs_setup: bool,
    /// False if rows were changed by hand, or lost, since the index of their keys was written.
    pub is_key_index_complete: bool,
}

#[derive(Serialize)]
pub struct ClientStatus {
    pub client: ClientId,
    pub label: String,
    pub sessions: u64,
}

#[derive(Serialize)]
pub struct RootStatus {
    /// Absent for a folder that the user named, which may hold any client's files.
    pub client: Option<ClientId>,
    pub path: String,
    pub exists: bool,
}

#[derive(Serialize)]
pub struct Skipped {
    pub path: String,
    pub lines_skipped: u64,
    pub first_skipped: Option<String>,
    pub unread_replies: u64,
}

/// `is_db_named` says whether `--db` was given.
pub fn status(history: &History, settings: &Settings, is_db_named: bool) -> Result<Status> {
    let (conn, program) = (history.conn(), Program::find(settings)?);
    db::check_integrity(conn)?;
    let sql = "SELECT min(started_at), max(ended_at), (SELECT count(*) FROM sync_state) FROM session_rows";
    let (history_start, history_end, files) = conn.query_row(sql, [], |row| row.try_into())?;
    let stored = db::Counts::of(conn)?;
    let active = history.active_sessions(&Filter::default())?;
    let (sessions, skipped) = (active.len() as u64, skipped(history)?);
    let mut roots = Vec::from_iter(
        sync::roots(settings)
            .into_iter()
            .map(|(owner, path)| (owner.map(|client| client.info().id.clone()), path)),
    );
    if settings.only_roots.is_empty() {
        let in_projects =
            clients::read_config(&settings.env, &db::local_projects(conn)?).project_roots;
        roots.extend(
            in_projects
                .into_iter()
                .map(|(client, path)| (Some(client), path)),
        );
    }
    let roots = Vec::from_iter(roots.into_iter().map(|(client, path)| RootStatus {
        client,
        exists: path.exists(),
        path: path.display().to_string(),
    }));
    let mut found: BTreeMap<_, u64> = roots
        .iter()
        .filter(|root| root.exists)
        .filter_map(|root| Some((root.client.clone()?, 0)))
        .collect();
    active
        .into_iter()
        .for_each(|session| *found.entry(session.client).or_default() += 1);
    let found = found.into_iter().map(|(client, sessions)| ClientStatus {
        label: clients::label(&client).to_owned(),
        client,
        sessions,
    });
    let last_sync = meta::get(conn, meta::LAST_SYNC)?;
    Ok(Status {
        database: settings.db.display().to_string(),
        database_bytes: settings.db.metadata().ok().map(|status| status.len()),
        config_file: settings.config_file().display().to_string(),
        machine: settings.machine_name(),
        machine_id: meta::get(conn, meta::MACHINE_ID)?.filter(|_| last_sync.is_some()),
        clients: found.collect(),
        machines: machines(history, &Filter::default())?,
        roots,
        prices_date: crate::cost::prices::PriceList::date(),
        last_sync,
        history_start,
        history_end,
        files,
        sessions,
        empty_sessions: stored.sessions - sessions,
        calls: stored.calls,
        responses: stored.responses,
        lines_skipped: skipped.iter().map(|file| file.lines_skipped).sum(),
        skipped,
        crontab: (!is_shared(history, is_db_named)?).then(|| program.crontab(settings)),
        needs_setup: !program.path.exists(),
        is_key_index_complete: db::keys::is_complete(conn)?,
    })
}

/// Someone who merges a second laptop into their usual database still wants that one synced.
fn is_shared(history: &History, is_db_named: bool) -> Result<bool> {
    let sql = "SELECT total(is_local) > 0, total(NOT is_local) > 0 FROM session_rows";
    let (has_own, has_others): (bool, bool) =
        history.conn().query_row(sql, [], |row| row.try_into())?;
    Ok(has_others && (is_db_named || !has_own))
}

fn skipped(history: &History) -> Result<Vec<Skipped>> {
    let mut select = history.conn().prepare(
        "SELECT path, lines_skipped, first_skipped, unparsed_responses FROM sync_state
         WHERE lines_skipped > 0 OR unparsed_responses > 0 ORDER BY lines_skipped + unparsed_responses DESC, path",
    )?;
    let files = select.query_map([], |row| {
        let (path, lines_skipped, first_skipped, unread_replies) = row.try_into()?;
        Ok(Skipped {
            path,
            lines_skipped,
            first_skipped,
            unread_replies,
        })
    })?;
    Ok(files.collect::<Result<_, _>>()?)
}
