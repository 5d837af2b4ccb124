//! What a sync records besides transcripts: the machine, its config, and when it ran.

use crate::{
    clients::Config,
    db::{self, meta},
    model::ConfigEntry,
    settings::Settings,
    time::{MINUTE_MS, Time},
};
use rusqlite::{Connection, Result};

/// Stores the machine's configured servers. Returns warnings about config files.
pub fn record_config(
    conn: &Connection,
    settings: &Settings,
    machine: &str,
    config: Config,
) -> Result<Vec<String>> {
    if let Some(days) = config.retention_days {
        meta::set(conn, meta::RETENTION_DAYS, days)?;
    }
    let was_not_read = |entry: &ConfigEntry| {
        let was_not_listed =
            config.projects_unread.contains(&entry.client) && !entry.project.is_empty();
        config.unread.contains(&entry.file) || was_not_listed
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
