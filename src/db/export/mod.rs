//! History as Parquet files, partitioned by day and machine.
//!
//! The same rows always give the same bytes, so a partition has changed exactly if its file differs.

mod anonymize;
mod earlier;
mod encode;
mod files;
mod table_export;
mod tables;

pub use anonymize::Anonymizer;

use super::machines;
use anyhow::{Result, ensure};
use rusqlite::Connection;
use serde::Serialize;
use std::path::Path;
use table_export::{ExportedTable, export_table};
use tables::TABLES;

#[derive(Serialize)]
pub struct Exported {
    pub folder: String,
    pub anonymized: bool,
    pub tables: Vec<ExportedTable>,
}

/// `conn` should be in a transaction, so that all tables show one moment.
pub fn export(
    conn: &Connection,
    folder: &Path,
    anonymizer: Option<&Anonymizer>,
) -> Result<Exported> {
    ensure!(
        !machines::all(conn)?.is_empty(),
        "there is nothing to export yet; run `mcp-usage sync`"
    );
    // Each table is sorted whole, which must not take memory in proportion.
    conn.pragma_update(None, "temp_store", "FILE")?;
    let tables = TABLES
        .iter()
        .map(|table| export_table(conn, table, folder, anonymizer));
    Ok(Exported {
        folder: folder.display().to_string(),
        anonymized: anonymizer.is_some(),
        tables: tables.collect::<Result<_>>()?,
    })
}
