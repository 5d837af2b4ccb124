//! What it takes to store a kind of record.

use super::Lookups;
use crate::{
    db::row::Row,
    model::{Key, Record},
};
use rusqlite::{Connection, Result};

/// A row's primary key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    pub thread: i64,
    pub position: i64,
    pub key: Key,
}

impl RowId {
    /// The condition that takes `params`.
    pub const MATCHES: &str = "thread = ?1 AND position = ?2 AND key = ?3";

    pub fn params(self) -> (i64, i64, Key) {
        (self.thread, self.position, self.key)
    }
}

pub trait Stored: Record + 'static {
    const TABLE: &str;
    /// The table that holds its key index.
    const KEYS: &str;
    type Row<'r>: Row;
    /// What the ledger works out for it.
    type Cost: Copy + Default;

    fn to_row(
        &self,
        conn: &Connection,
        lookups: &mut Lookups,
        thread: i64,
        cost: Self::Cost,
    ) -> Result<Self::Row<'_>>;
    fn from_row(conn: &Connection, lookups: &mut Lookups, row: Self::Row<'_>) -> Result<Self>;

    fn select(condition: &str) -> String {
        format!(
            "SELECT {} FROM {} WHERE {condition}",
            Self::Row::columns(),
            Self::TABLE
        )
    }
}
