//! Signs that history is incomplete.

use super::History;
use crate::{
    db::meta,
    model::Client,
    settings::Settings,
    source,
    time::{DAY_MS, Time},
};
use anyhow::Result;

/// For how long a sign of trouble is worth a warning.
const RECENT_MS: i64 = 30 * DAY_MS;
/// Fewer odd lines than this are a crash or a gateway, not a new format.
const DRIFT_LINES: u64 = 10;
/// How a warning starts when there is no history at all, as opposed to none in a window.
pub const NO_TRANSCRIPTS: &str = "no transcripts";

pub fn warnings(history: &History, settings: &Settings) -> Result<Vec<String>> {
    let now = settings.now();
    let mut warnings = drift(history, now)?;
    warnings.extend(unreadable_files(history, now)?);
    warnings.extend(sync_gap(history, now)?);
    if history.is_empty()? {
        let roots: Vec<_> = source::roots(settings)
            .iter()
            // Naming every folder of every client that is not installed would bury the remedy.
            .filter(|root| {
                matches!(root.client, None | Some(Client::ClaudeCode)) || root.path.exists()
            })
            .map(|root| root.path.display().to_string())
            .collect();
        let roots = roots.join(", ");
        let has_files = history
            .conn()
            .prepare("SELECT 1 FROM sync_state")?
            .exists([])?;
        warnings.push(match meta::get::<Time>(history.conn(), meta::LAST_SYNC)? {
            Some(_) if has_files => format!(
                "{NO_TRANSCRIPTS} in {roots} hold any history: they are empty, unreadable or pruned; see `mcp-usage status`"
            ),
            Some(_) => {
                format!("{NO_TRANSCRIPTS} found in {roots}; name another folder with --root")
            }
            None => {
                format!("{NO_TRANSCRIPTS} have been read from {roots} yet; run `mcp-usage sync`")
            }
        });
    }
    Ok(warnings)
}

fn drift(history: &History, now: Time) -> Result<Vec<String>> {
    // A few bad lines in a long file are a crash; a twentieth of it is not.
    let sql =
        "SELECT total(unread_replies), total(iif(lines_skipped * 20 >= lines AND lines_skipped < lines, lines_skipped, 0))
               FROM sync_state WHERE (lines_skipped > 0 OR unread_replies > 0) AND mtime >= ?1";
    let (replies, lines): (f64, f64) =
        history
            .conn()
            .query_row(sql, [now.plus_ms(-RECENT_MS)], |row| row.try_into())?;
    let signs = [
        (replies, "assistant lines gave no response or call"),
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
               WHERE (lines_skipped > 0 OR unread_replies > 0) AND mtime >= ?1 AND lines_skipped = lines";
    let (count, first): (u64, Option<String>) =
        (history.conn()).query_row(sql, [now.plus_ms(-RECENT_MS)], |row| row.try_into())?;
    let others = match count {
        0 | 1 => String::new(),
        _ => format!(" and {} more in `mcp-usage status`", count - 1),
    };
    Ok(first.map(|first| {
        format!("nothing could be read from {first}{others}; a transcript is UTF-8, with a JSON object and an LF on each line")
    }))
}

fn sync_gap(history: &History, now: Time) -> Result<Option<String>> {
    let conn = history.conn();
    let past =
        meta::get::<Time>(conn, meta::GAP_START)?.zip(meta::get::<Time>(conn, meta::GAP_END)?);
    let ongoing = meta::overdue_since(conn, now)?.map(|start| (start, now));
    let gap = ongoing.or(past.filter(|&(_, end)| now - end < RECENT_MS));
    Ok(gap.map(|(start, end)| {
        format!(
            "no sync ran from {} to {}, near or past Claude Code's cleanupPeriodDays, so some history may have \
             expired unread; `mcp-usage status` gives a crontab line",
            start.local_day(),
            end.local_day()
        )
    }))
}
