//! Single facts about the database.

use crate::time::{DAY_MS, Time};
use rusqlite::{Connection, OptionalExtension, Result, ToSql, types::FromSql};

/// This database's machine, in `machines`.
pub const MACHINE_ID: &str = "machine_id";
/// The ids that this database had before it was copied to another computer, separated by spaces.
pub const FORMER_MACHINE_IDS: &str = "former_machine_ids";
/// Hashes of the file's identity and of the computer's, as of the last sync.
pub const FILE_IDENTITY: &str = "file_identity";
pub const HOST_IDENTITY: &str = "host_identity";
/// The key of content hashes.
pub const HASH_KEY: &str = "hash_key";
/// Rises with each commit that changes anything, so that two readers can tell they see the same.
pub const REVISION: &str = "revision";
pub const LAST_SYNC: &str = "last_sync";
/// The starts of the last two days on which `sync` ran without a terminal, as a scheduler runs it.
pub const LAST_SCRIPTED_SYNC: &str = "last_scripted_sync";
pub const EARLIER_SCRIPTED_SYNC: &str = "earlier_scripted_sync";
/// Hashes of what the names were resolved by, the rows costed by, and the views made from.
pub const NAMING: &str = "naming";
pub const PRICING: &str = "pricing";
pub const VIEWS: &str = "views";
/// Present while the file may still hold what a prune or an upgrade removed.
pub const NEEDS_VACUUM: &str = "needs_vacuum";
/// Present while costs and totals are not those of the rows. The triggers in `views.sql` set it too.
pub const NEEDS_REBUILD: &str = "needs_rebuild";
/// The client that is the soonest to delete its transcripts, by its label, and after how many days.
pub const RETENTION_CLIENT: &str = "retention_client";
pub const RETENTION_DAYS: &str = "retention_days";
/// The start and end of the latest gap between syncs that came near `RETENTION_DAYS`.
pub const GAP_START: &str = "gap_start";
pub const GAP_END: &str = "gap_end";

pub fn get<T: FromSql>(conn: &Connection, key: &str) -> Result<Option<T>> {
    let mut select = conn.prepare_cached("SELECT value FROM meta WHERE key = ?1")?;
    select.query_row([key], |row| row.get(0)).optional()
}

/// Writes only a value that differs, so that an idle sync leaves the file alone.
pub fn set(conn: &Connection, key: &str, value: impl ToSql) -> Result<()> {
    let sql = "INSERT INTO meta (key, value) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value IS NOT ?2";
    conn.prepare_cached(sql)?.execute((key, value)).map(drop)
}

pub fn remove(conn: &Connection, key: &str) -> Result<()> {
    conn.prepare_cached("DELETE FROM meta WHERE key = ?1")?
        .execute([key])
        .map(drop)
}

pub(super) fn raise_revision(conn: &Connection) -> Result<()> {
    set(conn, REVISION, get::<i64>(conn, REVISION)?.unwrap_or(0) + 1)
}

/// The last sync, if by `now` four fifths of the time that transcripts are kept have passed since.
pub fn overdue_since(conn: &Connection, now: Time) -> Result<Option<Time>> {
    let last_and_days = get::<Time>(conn, LAST_SYNC)?.zip(get::<i64>(conn, RETENTION_DAYS)?);
    let overdue =
        last_and_days.filter(|&(last, days)| now - last >= days.saturating_mul(DAY_MS / 5 * 4));
    Ok(overdue.map(|(last, _)| last))
}

pub fn machine_id(conn: &Connection) -> anyhow::Result<String> {
    let id = get(conn, MACHINE_ID)?;
    anyhow::Context::context(id, "the database has no machine id; restore a backup")
}

/// Generates a random machine id and key of content hashes, where they are missing.
pub(super) fn draw_identity(conn: &Connection) -> anyhow::Result<()> {
    let random = || getrandom::u64().map_err(anyhow::Error::msg);
    let insert = "INSERT OR IGNORE INTO meta (key, value) VALUES (?1, ?2), (?3, ?4)";
    let id = format!("{:016x}", random()?);
    conn.execute(insert, (MACHINE_ID, id, HASH_KEY, random()? as i64))?;
    Ok(())
}
