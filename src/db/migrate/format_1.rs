//! What SQL alone cannot do for a database of format 1.

use crate::{
    db::{self, markers, repair},
    model::{Action, ClientId, names, paths},
    time::Time,
};
use anyhow::Result;
use rusqlite::Connection;

/// Format 1 stored a target as the model wrote it, which may be a URL with its password, or words
/// after a skill's name. Says whether there was any such.
pub fn scrub(conn: &Connection) -> Result<bool> {
    let mut select = conn.prepare(
        "SELECT n.id, n.kind, n.name, c.action FROM (SELECT DISTINCT target, action FROM call_rows WHERE target IS NOT NULL AND action IS NOT NULL) c
         JOIN names n ON n.id = c.target",
    )?;
    let targets: Vec<(i64, String, String, String)> = select
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    conn.execute_batch("CREATE TEMP TABLE scrubbed (target INTEGER, action TEXT, kept INTEGER, PRIMARY KEY (target, action))")?;
    for (id, kind, name, action) in targets {
        let kept = action
            .parse()
            .ok()
            .and_then(|action| kept_target(action, &name));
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
    let changed = conn.execute(
        "UPDATE call_rows AS c SET target = s.kept FROM scrubbed s WHERE s.target = c.target AND s.action = c.action", [],
    )?;
    // A prune, or a copy that replaced a call, may have left such a name that nothing refers to.
    let removed = conn.execute(
        "DELETE FROM names WHERE (kind = 'label' OR id IN (SELECT target FROM scrubbed)) AND id NOT IN (
             SELECT target FROM call_rows WHERE target IS NOT NULL UNION SELECT name FROM listing_items UNION SELECT server FROM config_rows)", [],
    )?;
    conn.execute_batch("DROP TABLE scrubbed")?;
    Ok(changed + removed > 0)
}

/// What may be stored of a target.
pub fn kept_target(action: Action, target: &str) -> Option<&str> {
    match action {
        Action::Skill => names::leading_name(target),
        Action::Subagent | Action::Resource => names::is_name(target).then_some(target),
        _ => paths::is_path(target).then_some(target),
    }
}

/// Turns the prunes into hashes, after the migration's SQL has run.
pub fn finish(conn: &Connection) -> Result<()> {
    let prunes: Vec<(String, Time)> = conn
        .prepare("SELECT project, before FROM old_prune_markers")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    for (project, before) in prunes {
        markers::add_marker(conn, &project, before)?;
        for (client, session) in pruned_sessions(conn, &project, before)? {
            markers::mark_session(conn, markers::session_key(&client, &session), before)?;
        }
    }
    conn.execute_batch("DROP TABLE old_prune_markers; DROP TABLE old_resume_points")?;
    // Format 1 took any time.
    Ok(repair::clamp_times(conn)?)
}

/// Format 1 did not list the sessions that it pruned, but its parsers' saved states name those
/// whose transcripts still exist. A merge needs them, to keep them away on a new computer.
fn pruned_sessions(
    conn: &Connection,
    project: &str,
    before: Time,
) -> rusqlite::Result<Vec<(ClientId, String)>> {
    let sql = format!(
        "WITH states (client, session, project, at) AS (
             SELECT parser_state ->> '$[0]',
                 coalesce(parser_state ->> '$[1].thread.session', parser_state ->> '$[1].lineage.thread.session'),
                 parser_state ->> '$[1].first_directory.project', parser_state ->> '$[1].first_directory.at'
             FROM old_resume_points WHERE json_valid(parser_state))
         SELECT client, session FROM states s
         WHERE session IS NOT NULL AND at < ?2 AND (?1 = '' OR {}) AND NOT EXISTS (
             SELECT 1 FROM session_rows WHERE session_id = s.session AND client = s.client AND started_at < ?2)",
        db::is_within("project", "?1")
    );
    conn.prepare(&sql)?
        .query_map((project, before), |row| row.try_into())?
        .collect()
}
