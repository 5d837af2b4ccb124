//! What each server cost in each fresh session, remembered so that the report need not read
//! every response. It is derived data: any change to its inputs marks a thread as stale.

use rusqlite::{Connection, Result};

pub struct StartupCost {
    pub thread: i64,
    pub server: String,
    pub tokens: f64,
    pub cost_usd: Option<f64>,
}

pub(super) fn mark_stale(conn: &Connection, thread: i64) -> Result<()> {
    let mut insert = conn.prepare_cached("INSERT OR IGNORE INTO stale_startups VALUES (?1)")?;
    insert.execute([thread]).map(drop)
}

pub(super) fn mark_all_stale(conn: &Connection) -> Result<()> {
    conn.execute_batch(
        "INSERT OR IGNORE INTO stale_startups SELECT id FROM threads WHERE agent = ''",
    )
}

pub fn any_stale(conn: &Connection) -> Result<bool> {
    conn.prepare("SELECT 1 FROM stale_startups")?.exists([])
}

/// `costs` are those of all the stale threads, worked out while `conn` had the turn to write.
pub fn replace_stale(conn: &Connection, costs: &[StartupCost]) -> Result<()> {
    let tx = conn.unchecked_transaction()?;
    for cost in costs {
        let mut insert = tx.prepare_cached("INSERT INTO startup_costs VALUES (?1, ?2, ?3, ?4)")?;
        insert.execute((cost.thread, &cost.server, cost.tokens, cost.cost_usd))?;
    }
    tx.execute("DELETE FROM stale_startups", [])?;
    tx.commit()
}
