//! History as Parquet files, partitioned by day and machine.
//!
//! The same rows always give the same bytes, so a partition has changed exactly if its file differs.

mod anonymize;
mod encode;
mod files;
mod tables;

pub use anonymize::Anonymizer;

use super::{machines, meta};
use crate::time::Time;
use anyhow::{Result, ensure};
use encode::Encoder;
use files::{Files, Partition};
use rusqlite::Connection;
use serde::Serialize;
use std::path::Path;
use tables::{TABLES, Table};

#[derive(Serialize)]
pub struct Exported {
    pub folder: String,
    pub anonymized: bool,
    pub tables: Vec<ExportedTable>,
}

#[derive(Default, Serialize)]
pub struct ExportedTable {
    pub table: &'static str,
    pub rows: u64,
    pub files_written: u64,
    pub files_unchanged: u64,
    pub files_removed: u64,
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

fn export_table(
    conn: &Connection,
    table: &Table,
    folder: &Path,
    anonymizer: Option<&Anonymizer>,
) -> Result<ExportedTable> {
    let exporter = meta::machine_id(conn)?;
    let mut files = Files::new(folder.join(table.name), &exporter)?;
    let mut exported = ExportedTable {
        table: table.name,
        ..ExportedTable::default()
    };
    let mut put = |partition: &Partition, encoder: Encoder| -> Result<()> {
        match files.put(partition, encoder.finish()?)? {
            true => exported.files_written += 1,
            false => exported.files_unchanged += 1,
        }
        Ok(())
    };

    let columns = table.columns();
    let mut encoder = Encoder::new(&columns, anonymizer)?;
    let mut current: Option<Partition> = None;
    let mut select = conn.prepare(&table.select())?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let partition = Partition {
            day: row.get::<_, Time>(0)?.utc_date(),
            machine: row.get(1)?,
        };
        if let Some(finished) = current.filter(|current| *current != partition) {
            put(&finished, encoder)?;
            encoder = Encoder::new(&columns, anonymizer)?;
        }
        current = Some(partition);
        encoder.add(row)?;
        exported.rows += 1;
    }
    // A table without rows gets one empty file, since warehouses refuse a pattern that matches none.
    let last = current.unwrap_or_else(|| Partition {
        day: Time::default().utc_date(),
        machine: exporter,
    });
    put(&last, encoder)?;
    exported.files_removed = files.remove_stale()?;
    Ok(exported)
}
