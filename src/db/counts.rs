//! How much history the database holds.

use rusqlite::{Connection, Result};

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub sessions: u64,
    pub calls: u64,
    pub responses: u64,
}

impl Counts {
    pub fn of(conn: &Connection) -> Result<Self> {
        let sql = "SELECT (SELECT count(*) FROM session_rows), (SELECT count(*) FROM call_rows WHERE tool IS NOT NULL),
                          (SELECT count(*) FROM response_facts WHERE is_whole)";
        let (sessions, calls, responses) = conn.query_row(sql, [], |row| row.try_into())?;
        Ok(Self {
            sessions,
            calls,
            responses,
        })
    }
}
