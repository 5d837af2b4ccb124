//! Signs that history is incomplete.

use super::History;
use crate::{
    clients,
    db::meta,
    settings::Settings,
    sync,
    time::{DAY_MS, Time},
};
use anyhow::Result;

/// For how long a sign of trouble is worth a warning.
const RECENT_MS: i64 = 30 * DAY_MS;
/// Fewer odd lines than this are a crash or a gateway, not a new format.
const DRIFT_LINES: u64 = 10;

pub fn warnings(history: &History, settings: &Settings) -> Result<Vec<String>> {
    let now = settings.now();
    let mut warnings = drift(history, now)?;
    warnings.extend(unreadable_files(history, now)?);
    warnings.extend(sync_gap(history, now)?);
    if history.is_empty()? {
        // Naming every folder of every client that is not installed would bury the remedy.
        let roots = sync::roots(settings).into_iter().enumerate();
        let roots =
            roots.filter(|(index, (owner, root))| *index == 0 || owner.is_none() || root.exists());
        let roots =
            Vec::from_iter(roots.map(|(_, (_, root))| root.display().to_string())).join(", ");
        let agents = clients::ALL.map(|client| client.info().label).join(", ");
        let has_files = history
            .conn()
            .prepare("SELECT 1 FROM sync_state")?
            .exists([])?;
        warnings.push(match meta::get::<Time>(history.conn(), meta::LAST_SYNC)? {
            Some(_) if has_files => format!(
                "no transcripts in {roots} hold any history: they are empty, unreadable or pruned; see `mcp-usage status`"
            ),
            Some(_) => {
                format!("no transcripts found in {roots}; mcp-usage reads those of {agents}, and another folder with --root")
            }
            None => {
                format!("no transcripts have been read from {roots} yet; run `mcp-usage sync`")
            }
        });
    }
    Ok(warnings)
}

fn drift(history: &History, now: Time) -> Result<Vec<String>> {
    // A few bad lines in a long file are a crash; a twentieth of it is not.
    let sql =
        "SELECT total(unparsed_responses), total(iif(lines_skipped * 20 >= lines AND lines_skipped < lines, lines_skipped, 0))
               FROM sync_state WHERE (lines_skipped > 0 OR unparsed_responses > 0) AND mtime >= ?1";
    let (responses, lines): (f64, f64) =
        history
            .conn()
            .query_row(sql, [now.plus_ms(-RECENT_MS)], |row| row.try_into())?;
    let signs = [
        (responses, "assistant lines gave no response or call"),
        (lines, "lines could not be parsed"),
    ];
    let warning = |(count, sign)| {
        format!(
            "{count} recent {sign}: the transcript format may have changed, and figures may be too low; \
             see `mcp-usage status`, and upgrade mcp-usage before those transcripts expire"
        )
    };
    Ok(signs
        .into_iter()
        .filter(|(count, _)| *count >= DRIFT_LINES as f64)
        .map(warning)
        .collect())
}

/// Files of which no line could be read. The sync that met them said so only once.
fn unreadable_files(history: &History, now: Time) -> Result<Option<String>> {
    let sql = "SELECT count(*), min(path || ' (' || first_skipped || ')') FROM sync_state
               WHERE (lines_skipped > 0 OR unparsed_responses > 0) AND mtime >= ?1 AND lines_skipped = lines";
    let (count, first): (u64, Option<String>) =
        (history.conn()).query_row(sql, [now.plus_ms(-RECENT_MS)], |row| row.try_into())?;
    let others = match count {
        0 | 1 => String::new(),
        _ => format!(" and {} more in `mcp-usage status`", count - 1),
    };
    Ok(first.map(|first| format!("nothing could be read from {first}{others}")))
}

fn sync_gap(history: &History, now: Time) -> Result<Option<String>> {
    let conn = history.conn();
    let past =
        meta::get::<Time>(conn, meta::GAP_START)?.zip(meta::get::<Time>(conn, meta::GAP_END)?);
    let ongoing = meta::overdue_since(conn, now)?.map(|start| (start, now));
    let gap = ongoing.or(past.filter(|&(_, end)| now - end < RECENT_MS));
    let client: String =
        meta::get(conn, meta::RETENTION_CLIENT)?.unwrap_or_else(|| "the client".to_owned());
    Ok(gap.map(|(start, end)| {
        format!(
            "no sync ran from {} to {}, near or past the time for which {client} keeps transcripts, so some history may \
             have expired unread; `mcp-usage setup` keeps it by itself",
            start.local_day(),
            end.local_day()
        )
    }))
}
