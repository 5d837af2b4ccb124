//! Copies the rows of one table, around the pages that cannot be read.

use anyhow::Result;
use rusqlite::{
    Connection, ErrorCode, params_from_iter,
    types::{ToSqlOutput, ValueRef},
};

/// A range of keys is halved at most this often without any row coming to light.
const MAX_IDLE_SPLITS: u32 = 12;
/// Row numbers start small, so this many are searched where a table's last page is lost.
const ROW_NUMBERS: i64 = 1 << 16;
const ROW_NUMBER_COLUMNS: [&str; 4] = ["id", "thread", "session", "rowid"];

struct Scan<'a> {
    from: &'a Connection,
    to: &'a Connection,
    table: &'a str,
    columns: Vec<String>,
    /// The columns of its primary key.
    key: Vec<String>,
}

/// The table must exist in `to`. False if some of it could not be read.
pub fn copy_table(from: &Connection, to: &Connection, table: &str) -> Result<bool> {
    let names = |condition| -> rusqlite::Result<Vec<String>> {
        let sql = format!("SELECT format('\"%w\"', name) FROM pragma_table_info(?1) {condition}");
        to.prepare(&sql)?
            .query_map([table], |row| row.get(0))?
            .collect()
    };
    let mut key = names("WHERE pk ORDER BY pk")?;
    key.extend(key.is_empty().then(|| "rowid".to_owned()));
    let scan = Scan {
        from,
        to,
        table,
        columns: names("")?,
        key,
    };
    let Err(first) = scan.run("", "ASC")? else {
        return Ok(true);
    };
    let last = scan.run("", "DESC")?.err().flatten();
    let (low, high) = match ROW_NUMBER_COLUMNS.contains(&scan.key[0].trim_matches('"')) {
        true => {
            let low = first.unwrap_or(0);
            (low, last.unwrap_or(low.saturating_add(ROW_NUMBERS)))
        }
        false => (first.unwrap_or(i64::MIN), last.unwrap_or(i64::MAX)),
    };
    scan.bisect(low, high, 0)?;
    Ok(false)
}

impl Scan<'_> {
    /// Reads each half of a range of first keys from both its ends, and then what lies between.
    fn bisect(&self, low: i64, high: i64, idle_splits: u32) -> Result<()> {
        if low >= high || idle_splits == MAX_IDLE_SPLITS {
            return Ok(());
        }
        let middle = low.midpoint(high - 1).max(low);
        for (low, high) in [(low, middle), (middle + 1, high)] {
            let range = format!("WHERE {} BETWEEN {low} AND {high}", self.key[0]);
            let before = self.to.total_changes();
            if let Err(first) = self.run(&range, "ASC")? {
                let last = self.run(&range, "DESC")?.err().flatten();
                let idle_splits = if self.to.total_changes() == before {
                    idle_splits + 1
                } else {
                    0
                };
                self.bisect(
                    first.unwrap_or(low).max(low),
                    last.unwrap_or(high).min(high),
                    idle_splits,
                )?;
            }
        }
        Ok(())
    }

    /// Copies rows until the end, or until damage: then gives the first key of the last row read.
    fn run(&self, range: &str, direction: &str) -> Result<Result<(), Option<i64>>> {
        let (table, columns) = (self.table.replace('"', "\"\""), self.columns.join(", "));
        let order = Vec::from_iter(
            self.key
                .iter()
                .map(|column| format!("{column} {direction}")),
        );
        let select = format!(
            "SELECT {columns}, {} FROM \"{table}\" {range} ORDER BY {}",
            self.key[0],
            order.join(", ")
        );
        let Ok(mut select) = self.from.prepare(&select) else {
            return Ok(Err(None));
        };
        let marks = vec!["?"; self.columns.len()].join(", ");
        let mut insert = self.to.prepare_cached(&format!(
            "INSERT OR IGNORE INTO \"{table}\" ({columns}) VALUES ({marks})"
        ))?;
        let (mut rows, mut reached) = (select.raw_query(), None);
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(Ok(())),
                Err(_) => return Ok(Err(reached)),
            };
            reached = row.get(self.columns.len()).ok();
            let values = (0..self.columns.len()).map(|index| row.get_ref_unwrap(index));
            if values
                .clone()
                .any(|value| matches!(value, ValueRef::Text(text) if str::from_utf8(text).is_err()))
            {
                continue;
            }
            match insert.execute(params_from_iter(values.map(ToSqlOutput::Borrowed))) {
                Err(error) if !is_wrong_value(&error) => return Err(error.into()),
                _ => {}
            }
        }
    }
}

fn is_wrong_value(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch)
    )
}
