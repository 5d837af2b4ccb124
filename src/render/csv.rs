//! A list as CSV, with the keys of its JSON as columns.

use super::escape;
use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Default)]
pub struct Rows {
    columns: Vec<String>,
    rows: Vec<Map<String, Value>>,
}

impl Rows {
    /// Nested objects become dotted columns, and lists JSON text.
    pub fn of<T: Serialize>(list: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut sheet = Self::default();
        for item in list {
            let mut row = Map::new();
            flatten("", serde_json::to_value(item)?, &mut row);
            sheet.add_columns(row.keys());
            sheet.rows.push(row);
        }
        Ok(sheet)
    }

    /// One sheet below the other, with the columns of both.
    pub fn followed_by(mut self, other: Self) -> Self {
        self.add_columns(&other.columns);
        self.rows.extend(other.rows);
        self
    }

    fn add_columns<'a>(&mut self, columns: impl IntoIterator<Item = &'a String>) {
        for column in columns {
            if !self.columns.contains(column) {
                self.columns.push(column.clone());
            }
        }
    }

    /// Gives an empty list the columns of `example`, so that it still has its header.
    pub fn or_header_of(self, example: impl Serialize) -> Result<Self> {
        match self.rows.is_empty() {
            true => Ok(Self {
                rows: Vec::new(),
                ..Self::of([example])?
            }),
            false => Ok(self),
        }
    }

    pub(super) fn render(self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        if !self.columns.is_empty() {
            writer.write_record(
                self.columns
                    .iter()
                    .map(|column| escape::spreadsheet(column)),
            )?;
        }
        for row in &self.rows {
            writer.write_record(self.columns.iter().map(|column| match row.get(column) {
                None | Some(Value::Null) => String::new(),
                Some(Value::String(text)) => escape::spreadsheet(text),
                Some(other) => escape::json(&other.to_string()),
            }))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

fn flatten(path: &str, value: Value, row: &mut Map<String, Value>) {
    match value {
        Value::Object(fields) => {
            let prefix = if path.is_empty() {
                String::new()
            } else {
                format!("{path}.")
            };
            for (key, value) in fields {
                flatten(&format!("{prefix}{key}"), value, row);
            }
        }
        other => _ = row.insert(path.to_owned(), other),
    }
}
