//! What a sync records besides transcripts: the machine, its config, and when it ran.

use crate::{
    clients::{self, Config},
    db::{self, Writer, meta, prune},
    files,
    model::{ConfigEntry, ConfigScope, Key},
    settings::Settings,
    time::{MINUTE_MS, Time},
};
use rusqlite::{Connection, Result};

/// Differs between computers that have different names, or different installations of Linux.
pub fn host_identity(settings: &Settings) -> Key {
    Key::of(gethostname::gethostname().as_encoded_bytes())
        .with(settings.machine_name())
        .with(files::read("/etc/machine-id".as_ref()).unwrap_or_default())
}

/// Stores the machine's configured servers. Returns warnings about config files.
pub fn record_config(
    writer: &Writer,
    settings: &Settings,
    machine: &str,
    mut config: Config,
) -> Result<Vec<String>> {
    let conn = writer.conn();
    let has_history = |client| {
        conn.prepare_cached("SELECT 1 FROM session_rows WHERE client = ?1 AND is_local")?
            .exists([client])
    };
    config.retention_days.sort();
    for (days, client) in &config.retention_days {
        if config.retention_days.len() == 1 || has_history(client)? {
            meta::set(conn, meta::RETENTION_DAYS, days)?;
            meta::set(conn, meta::RETENTION_CLIENT, clients::label(client))?;
            break;
        }
    }
    let is_forgotten = prune::forgotten_projects(writer)?;
    config.entries.retain(|entry| !is_forgotten(&entry.project));
    let was_not_read = |entry: &ConfigEntry| {
        let was_not_listed =
            config.projects_unread.contains(&entry.client) && !entry.project.is_empty();
        let was_not_found =
            config.plugins_unread.contains(&entry.client) && entry.scope == ConfigScope::Plugin;
        config.unread.contains_key(&entry.file)
            || was_not_listed
            || clients::find(&entry.client).is_none()
            || was_not_found
    };
    let is_new_config = db::store_config(conn, machine, config.entries, was_not_read)?;
    let name = settings.machine_name();
    db::machines::record_own(conn, machine, &name, is_new_config, settings.now())?;
    Ok(config.warnings)
}

pub fn record_sync(conn: &Connection, now: Time, has_read: bool) -> Result<()> {
    let last: Option<Time> = meta::get(conn, meta::LAST_SYNC)?;
    if let Some(start) = meta::overdue_since(conn, now)? {
        meta::set(conn, meta::GAP_START, start)?;
        meta::set(conn, meta::GAP_END, now)?;
    }
    // To the minute is enough, and spares a run of reports any write to disk.
    if has_read || last.is_none_or(|last| (now - last).abs() >= MINUTE_MS) {
        meta::set(conn, meta::LAST_SYNC, now)?;
    }
    Ok(())
}

pub fn record_scripted_sync(conn: &Connection, now: Time) -> Result<()> {
    let (today, last) = (
        now.local_day().start(),
        meta::get::<Time>(conn, meta::LAST_SCRIPTED_SYNC)?,
    );
    if let Some(last) = last.filter(|&last| last < today) {
        meta::set(conn, meta::EARLIER_SCRIPTED_SYNC, last)?;
    }
    meta::set(conn, meta::LAST_SCRIPTED_SYNC, today)
}
