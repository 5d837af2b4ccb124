use crate::{
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
    usage::query::QueryResult,
};
use anyhow::Result;
use serde_json::{Map, Value};

impl View for QueryResult {
    fn page(&self, _: Time) -> Page {
        let column = |name: &String| match self.rows.iter().any(|row| row[name].is_string()) {
            true => Column::text(name),
            false => Column::number(name),
        };
        let mut table = Table::new(self.columns.iter().map(column));
        for row in &self.rows {
            table.row(row.values().map(cell));
        }
        let mut page = Page::new("");
        page.table(table);
        if self.rows.is_empty() {
            page.paragraph("No rows.");
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        let header: Map<_, _> = self
            .columns
            .iter()
            .map(|column| (column.clone(), Value::Null))
            .collect();
        Rows::of(&self.rows)?.or_header_of(header)
    }
}

fn cell(value: &Value) -> Cell {
    match value {
        Value::String(text) => text.as_str().into(),
        other => units::text(other.as_number()),
    }
}
