//! Brings a database of any released format to the current one.

use super::{Progress, meta, prune, store::Store};
use crate::{
    clients,
    model::{Action, Key, names, paths},
    settings::UserConfig,
    time::PLAUSIBLE_MS,
};
use anyhow::Result;
use rusqlite::Connection;

pub const APPLICATION_ID: i32 = i32::from_be_bytes(*b"mcpu");
/// A released one is never edited.
pub const MIGRATIONS: [&str; 2] = [
    include_str!("../../migrations/01-initial.sql"),
    include_str!("../../migrations/02-corrections-and-totals.sql"),
];
pub const LATEST: usize = MIGRATIONS.len();
const VIEWS: &str = include_str!("../../migrations/views.sql");

/// Whether `migrate` has nothing to do.
pub fn is_current(conn: &Connection, version: usize) -> Result<bool> {
    Ok(version == LATEST && meta::get(conn, meta::VIEWS)? == Some(views_fingerprint()))
}

/// The views read `clients`, so a new client counts as a change to them.
fn views_fingerprint() -> Key {
    clients::ALL
        .iter()
        .fold(Key::of(VIEWS), |key, client| key.with(&*client.info().id.0))
}

/// All in one transaction. Without `config`, keys, costs and totals are not worked out: only the
/// records can be read then.
pub fn migrate(
    conn: &mut Connection,
    version: usize,
    config: Option<&UserConfig>,
    progress: Progress,
) -> Result<()> {
    let tx = conn.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    for (done, sql) in (1..).zip(MIGRATIONS).skip(version) {
        drop_views(&tx)?;
        if done == 2 {
            scrub_format_1(&tx)?;
        }
        tx.execute_batch(sql)?;
        match done {
            1 => draw_identity(&tx)?,
            2 => finish_format_2(&tx)?,
            _ => {}
        }
    }
    tx.pragma_update(None, "application_id", APPLICATION_ID)?;
    tx.pragma_update(None, "user_version", LATEST)?;
    drop_views(&tx)?;
    tx.execute_batch(VIEWS)?;
    for info in clients::ALL.iter().map(|client| client.info()) {
        let replace = "REPLACE INTO clients (id, label, is_time_approximate) VALUES (?1, ?2, ?3)";
        tx.execute(replace, (&info.id, info.label, info.is_time_approximate))?;
    }
    meta::set(&tx, meta::VIEWS, views_fingerprint())?;
    if let Some(config) = config.filter(|_| (1..LATEST).contains(&version)) {
        let mut store = Store::new(&tx, config)?;
        store.rebuild(&tx)?;
        store.flush(&tx, progress)?;
        meta::set(&tx, meta::NEEDS_VACUUM, true)?;
    }
    Ok(tx.commit()?)
}

/// Ours only: people may have added their own.
fn drop_views(conn: &Connection) -> Result<()> {
    for definition in [MIGRATIONS[0], VIEWS]
        .iter()
        .flat_map(|sql| sql.split("CREATE VIEW ").skip(1))
    {
        let name = definition.split(' ').next().unwrap_or_default();
        conn.execute_batch(&format!("DROP VIEW IF EXISTS {name}"))?;
    }
    Ok(())
}

fn draw_identity(conn: &Connection) -> Result<()> {
    let random = || getrandom::u64().map_err(anyhow::Error::msg);
    meta::set(conn, meta::MACHINE_ID, format!("{:016x}", random()?))?;
    Ok(meta::set(conn, meta::HASH_KEY, random()? as i64)?)
}

/// Format 1 stored a target as the model wrote it, which may be a URL with its password, or words
/// after a skill's name. Says whether there was any such.
pub fn scrub_format_1(conn: &Connection) -> Result<bool> {
    let mut select = conn.prepare(
        "SELECT n.id, n.kind, n.name, c.action FROM (SELECT DISTINCT target, action FROM call_rows WHERE target IS NOT NULL) c
         JOIN names n ON n.id = c.target",
    )?;
    let targets: Vec<(i64, String, String, Action)> = select
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    conn.execute_batch("CREATE TEMP TABLE scrubbed (target INTEGER, action TEXT, kept INTEGER, PRIMARY KEY (target, action))")?;
    for (id, kind, name, action) in targets {
        let kept = match action {
            Action::Skill => names::leading_name(&name),
            Action::Subagent | Action::Resource => names::is_name(&name).then_some(&*name),
            _ => paths::is_path(&name).then_some(&*name),
        };
        if kept != Some(&name) {
            conn.execute(
                "INSERT OR IGNORE INTO names (kind, name) SELECT ?1, ?2 WHERE ?2 IS NOT NULL",
                (&kind, kept),
            )?;
            conn.execute(
                "INSERT INTO scrubbed (target, action, kept) VALUES (?1, ?2, (SELECT id FROM names WHERE kind = ?3 AND name = ?4))",
                (id, action, &kind, kept),
            )?;
        }
    }
    let has_any = conn.prepare("SELECT 1 FROM scrubbed")?.exists([])?;
    if has_any {
        conn.execute_batch(
            "UPDATE call_rows AS c SET target = s.kept FROM scrubbed s WHERE s.target = c.target AND s.action = c.action;
             DELETE FROM names WHERE id IN (SELECT target FROM scrubbed) AND id NOT IN (
                 SELECT target FROM call_rows WHERE target IS NOT NULL UNION SELECT name FROM listing_items UNION SELECT server FROM config_rows)",
        )?;
    }
    conn.execute_batch("DROP TABLE scrubbed")?;
    Ok(has_any)
}

fn finish_format_2(conn: &Connection) -> Result<()> {
    let mut select = conn.prepare("SELECT project, before FROM old_prune_markers")?;
    for marker in select.query_map([], |row| <(String, _)>::try_from(row))? {
        let (project, before) = marker?;
        prune::add_marker(conn, &project, before)?;
    }
    drop(select);
    // Format 1 took any time. Such a record keeps its figures, at the nearest time that can be true.
    let (earliest, latest) = (PLAUSIBLE_MS.start, PLAUSIBLE_MS.end);
    let clamp = |column: &str| format!("{column} = min(max({column}, {earliest}), {latest})");
    let odd = format!("first_at < {earliest} OR last_at > {latest}");
    for table in ["call_rows", "response_rows", "attachment_rows"] {
        conn.execute_batch(&format!(
            "UPDATE {table} SET {}, position = min(position, {latest}) WHERE thread IN (SELECT id FROM threads WHERE {odd})",
            clamp("at")
        ))?;
    }
    Ok(conn.execute_batch(&format!(
        "UPDATE threads SET {}, {} WHERE {odd}; UPDATE session_rows SET {}, {}; DROP TABLE old_prune_markers",
        clamp("first_at"),
        clamp("last_at"),
        clamp("started_at"),
        clamp("ended_at"),
    ))?)
}
