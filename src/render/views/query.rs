//! The rows of `query`, all at once or a batch at a time.

use crate::{
    render::{
        Format, Rows, View, escape, markdown,
        page::{Cell, Column, Page, Table},
        text, units,
    },
    time::Time,
    usage::query::{Cursor, QueryResult},
};
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::io::Write;
use unicode_width::UnicodeWidthStr;

/// A longer value in the first batch does not widen the later ones.
const MAX_CARRIED_WIDTH: usize = 200;

impl View for QueryResult {
    fn page(&self, _: Time) -> Page {
        let mut page = page_of(
            self,
            self.columns.iter().map(|name| column(self, name, name)),
        );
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

/// Writes `first` and the rest of `cursor` as one answer, holding one batch at a time.
pub fn write_all(
    out: &mut impl Write,
    first: QueryResult,
    mut cursor: Cursor,
    format: Format,
    warnings: &[String],
) -> Result<()> {
    if format == Format::Json {
        return write_json(out, first, cursor, warnings);
    }
    // Later batches get blank titles of the first one's widths, which keep them in line with it.
    let blank_title = |name: &String| {
        let widths = first
            .rows
            .iter()
            .map(|row| escape::plain(&cell(&row[name]).to_string()).width());
        " ".repeat(
            widths
                .fold(escape::plain(name).width(), usize::max)
                .min(MAX_CARRIED_WIDTH),
        )
    };
    let blank_titles: Vec<_> = first.columns.iter().map(blank_title).collect();
    let render = |batch: &QueryResult, titles: &[String]| {
        let columns =
            (first.columns.iter().zip(titles)).map(|(name, title)| column(&first, name, title));
        match format {
            Format::Csv => batch.rows()?.render(),
            Format::Markdown => Ok(markdown::render(&page_of(batch, columns))),
            _ => Ok(text::render(&page_of(batch, columns), None)),
        }
    };
    out.write_all(render(&first, &first.columns)?.as_bytes())?;
    let header_lines = if format == Format::Markdown { 2 } else { 1 };
    loop {
        let batch = cursor.next_batch()?;
        let rendered = render(&batch, &blank_titles)?;
        let rows = rendered.splitn(header_lines + 1, '\n').last();
        out.write_all(rows.unwrap_or_default().as_bytes())?;
        if !batch.truncated {
            return Ok(());
        }
    }
}

/// If the query fails part way, the JSON is still whole, and says that it is truncated.
fn write_json(
    out: &mut impl Write,
    mut batch: QueryResult,
    mut cursor: Cursor,
    warnings: &[String],
) -> Result<()> {
    let indented = |value: Value| escape::json(&format!("{value:#}")).replace('\n', "\n  ");
    write!(
        out,
        "{{\n  \"columns\": {},\n  \"rows\": [",
        indented(json!(batch.columns))
    )?;
    let mut separator = "";
    let outcome = loop {
        let array = indented(batch.rows.into());
        let rows = array[1..array.len() - 1].trim_end();
        write!(out, "{}{rows}", std::mem::replace(&mut separator, ","))?;
        if !batch.truncated {
            break Ok(());
        }
        match cursor.next_batch() {
            Ok(next) => batch = next,
            Err(error) => break Err(error),
        }
    };
    let (truncated, warnings) = (outcome.is_err(), indented(json!(warnings)));
    writeln!(
        out,
        "\n  ],\n  \"truncated\": {truncated},\n  \"warnings\": {warnings}\n}}"
    )?;
    outcome
}

fn column(sample: &QueryResult, name: &str, title: &str) -> Column {
    match sample.rows.iter().any(|row| row[name].is_string()) {
        true => Column::text(title),
        false => Column::number(title),
    }
}

fn page_of(batch: &QueryResult, columns: impl Iterator<Item = Column>) -> Page {
    let mut table = Table::new(columns);
    for row in &batch.rows {
        table.row(row.values().map(cell));
    }
    let mut page = Page::new("");
    page.table(table);
    page
}

fn cell(value: &Value) -> Cell {
    match value {
        Value::String(text) => text.as_str().into(),
        other => units::text(other.as_number()),
    }
}
