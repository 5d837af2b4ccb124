//! Brings one table's files up to date.

use super::{
    Anonymizer,
    earlier::Earlier,
    encode::{Encoder, decode, is_exported},
    files::{self, Partition},
    tables::{Column, Table},
};
use crate::{
    db::{machines, meta},
    time::Time,
};
use anyhow::{Context, Result, anyhow};
use foldhash::HashSet;
use rusqlite::{Connection, types::Value};
use serde::Serialize;
use std::{
    fs::File,
    path::{Path, PathBuf},
};
use tempfile::SpooledTempFile;

#[derive(Default, Serialize)]
pub struct ExportedTable {
    pub table: &'static str,
    pub rows: u64,
    /// Rows that an earlier export wrote and the database lacks, though they were not pruned.
    pub rows_kept: u64,
    pub files_written: u64,
    pub files_unchanged: u64,
    pub files_removed: u64,
}

struct Export<'a> {
    columns: &'a [Column],
    anonymizer: Option<&'a Anonymizer>,
    earlier: Earlier<'a>,
    current: HashSet<PathBuf>,
    done: ExportedTable,
}

pub fn export_table(
    conn: &Connection,
    table: &Table,
    folder: &Path,
    anonymizer: Option<&Anonymizer>,
) -> Result<ExportedTable> {
    let (exporter, folder, columns) = (
        meta::machine_id(conn)?,
        folder.join(table.name),
        table.columns(),
    );
    let mut export = Export {
        columns: &columns,
        anonymizer,
        earlier: Earlier::new(conn, &columns)?,
        current: HashSet::default(),
        done: ExportedTable {
            table: table.name,
            ..ExportedTable::default()
        },
    };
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
            export.put(files::path(&folder, &finished, &exporter)?, encoder)?;
            encoder = Encoder::new(&columns, anonymizer)?;
        }
        current = Some(partition);
        encoder.add(row)?;
        export.done.rows += 1;
    }
    // A table without rows gets one empty file, since warehouses refuse a pattern that matches none.
    let last = current.unwrap_or_else(|| Partition {
        day: Time::default().utc_date(),
        machine: exporter.clone(),
    });
    export.put(files::path(&folder, &last, &exporter)?, encoder)?;

    for path in files::all_of(&folder, &exporter)? {
        if !export.current.contains(&path) && is_exported(&path) {
            let kept = export.rows_to_keep(&path)?;
            export.replace(&path, &kept)?;
        }
    }
    if export.earlier.has_prunes() {
        for former in machines::former_ids(conn)? {
            files::all_of(&folder, &former)?
                .iter()
                .filter(|path| is_exported(path))
                .try_for_each(|path| export.prune(path))?;
        }
    }
    Ok(export.done)
}

impl Export<'_> {
    /// Writes a partition's rows, united with those of its file that must stay.
    fn put(&mut self, path: PathBuf, encoder: Encoder) -> Result<()> {
        let mut bytes = encoder.finish()?;
        self.current.insert(path.clone());
        if files::holds(&path, &mut bytes)? {
            self.done.files_unchanged += 1;
            return Ok(());
        }
        let kept = if path.exists() {
            self.rows_to_keep(&path)?
        } else {
            Vec::new()
        };
        if !kept.is_empty() {
            bytes = self.encode(&[decode(bytes.into_file()?, self.columns)?, kept].concat())?;
        }
        self.write(&path, bytes)
    }

    /// Takes only the pruned rows out of a file that was written before the database was copied.
    fn prune(&mut self, path: &Path) -> Result<()> {
        let (rows, mut kept) = (self.read(path)?, Vec::new());
        for row in &rows {
            kept.extend((!self.earlier.is_pruned(row)?).then(|| row.clone()));
        }
        match kept.len() < rows.len() {
            true => self.replace(path, &kept),
            false => Ok(()),
        }
    }

    fn rows_to_keep(&mut self, path: &Path) -> Result<Vec<Vec<Value>>> {
        let kept = self.earlier.rows_to_keep(self.read(path)?)?;
        self.done.rows_kept += kept.len() as u64;
        Ok(kept)
    }

    fn read(&self, path: &Path) -> Result<Vec<Vec<Value>>> {
        let file = is_exported(path).then(|| File::open(path).ok()).flatten();
        file.context("no export")
            .and_then(|file| decode(file, self.columns))
            .map_err(|_| {
                anyhow!(
                    "{} is damaged or not from an export, and was left untouched; move it away",
                    path.display()
                )
            })
    }

    fn replace(&mut self, path: &Path, rows: &[Vec<Value>]) -> Result<()> {
        if rows.is_empty() {
            self.done.files_removed += 1;
            return files::remove(path);
        }
        self.write(path, self.encode(rows)?)
    }

    fn encode(&self, rows: &[Vec<Value>]) -> Result<SpooledTempFile> {
        let mut encoder = Encoder::new(self.columns, self.anonymizer)?;
        rows.iter().try_for_each(|row| encoder.add_exported(row))?;
        encoder.finish()
    }

    fn write(&mut self, path: &Path, mut bytes: SpooledTempFile) -> Result<()> {
        if files::holds(path, &mut bytes)? {
            self.done.files_unchanged += 1;
            return Ok(());
        }
        self.done.files_written += 1;
        files::write(path, bytes)
    }
}
