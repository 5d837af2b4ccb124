//! Makes the tables agree with each other again, after a `DELETE` by hand or a salvage.

use super::{
    records::{Stored, for_each_kind},
    threads,
};
use crate::time::PLAUSIBLE_MS;
use rusqlite::{Connection, Result};

/// What has lost its session or thread goes. What has lost only a name gets a stand-in, and parser
/// version 0, so that any other copy replaces it.
pub fn mend_references(conn: &Connection) -> Result<()> {
    conn.execute_batch(
        "DELETE FROM threads WHERE session NOT IN (SELECT id FROM session_rows);
         DELETE FROM client_totals WHERE session NOT IN (SELECT id FROM session_rows) OR model NOT IN (SELECT id FROM models)",
    )?;
    for table in
        threads::OTHER_TABLES
            .iter()
            .chain(&["call_rows", "response_rows", "attachment_rows"])
    {
        conn.execute_batch(&format!(
            "DELETE FROM {table} WHERE thread NOT IN (SELECT id FROM threads)"
        ))?;
    }
    conn.execute_batch(
        "UPDATE call_rows SET target = NULL WHERE target NOT IN (SELECT id FROM names);
         UPDATE call_rows SET model = NULL, parser_version = 0 WHERE model NOT IN (SELECT id FROM models);
         DELETE FROM listing_items WHERE name NOT IN (SELECT id FROM names);
         DELETE FROM config_rows WHERE server NOT IN (SELECT id FROM names) OR machine NOT IN (SELECT id FROM machines);

         UPDATE call_rows SET parser_version = 0 WHERE tool IS NOT NULL AND tool NOT IN (SELECT id FROM names);
         INSERT OR IGNORE INTO names (id, kind, client, name)
         SELECT tool, 'tool', t.client, iif(is_mcp, 'mcp__unknown__', '') || 'unknown-' || tool
         FROM call_rows c JOIN thread_facts t USING (thread) WHERE parser_version = 0 AND tool IS NOT NULL;
         DELETE FROM meta WHERE key = 'naming';

         UPDATE response_rows SET parser_version = 0 WHERE model NOT IN (SELECT id FROM models);
         INSERT OR IGNORE INTO models (id, name) SELECT model, 'unknown-' || model FROM response_rows WHERE parser_version = 0;

         INSERT OR IGNORE INTO machines (id, name, changed_at) SELECT machine, machine, ended_at FROM session_rows;",
    )
}

/// A record keeps its figures, at the nearest time that can be true.
pub fn clamp_times(conn: &Connection) -> Result<()> {
    let (earliest, latest) = (PLAUSIBLE_MS.start, PLAUSIBLE_MS.end);
    let clamp = |column: &str| format!("{column} = min(max({column}, {earliest}), {latest})");
    for_each_kind!(R => {
        conn.execute_batch(&format!(
            "UPDATE OR REPLACE {} SET {}, position = min(max(position, 0), {latest})
             WHERE at NOT BETWEEN {earliest} AND {latest} OR position NOT BETWEEN 0 AND {latest}",
            R::TABLE,
            clamp("at")
        ))?;
    });
    conn.execute_batch(&format!(
        "UPDATE threads SET {}, {}; UPDATE session_rows SET {}, {}",
        clamp("first_at"),
        clamp("last_at"),
        clamp("started_at"),
        clamp("ended_at"),
    ))
}
