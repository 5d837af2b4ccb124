//! Answers as text, JSON, CSV and Markdown. Names are escaped here, once, for each format.

mod csv;
pub mod dashboard;
pub mod escape;
mod markdown;
pub mod page;
mod text;
pub mod units;
pub mod views;

pub use self::csv::Rows;
pub use escape::plain;

use crate::time::Time;
use anyhow::Result;
use page::Page;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Markdown,
}

/// An answer that can be shown in every format. JSON is its serialised form.
pub trait View: Serialize {
    /// For people: text and Markdown.
    fn page(&self, now: Time) -> Page;

    /// For spreadsheets: the answer's main list, with every field.
    fn rows(&self) -> Result<Rows>;

    /// What this answer adds to the warnings about the data.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The answer as a JSON object, with `warnings` under that key.
pub fn json(answer: &impl Serialize, warnings: &[String]) -> Result<Value> {
    let mut object = serde_json::to_value(answer)?;
    object["warnings"] = warnings.into();
    Ok(object)
}

/// Text carries colour codes, for the caller to strip where there is no terminal.
pub fn render(
    view: &impl View,
    warnings: &[String],
    format: Format,
    now: Time,
    width: Option<usize>,
) -> Result<String> {
    Ok(match format {
        Format::Text => text::render(&view.page(now), width),
        Format::Markdown => markdown::render(&view.page(now)),
        Format::Csv => view.rows()?.render()?,
        Format::Json => escape::json(&serde_json::to_string_pretty(&json(view, warnings)?)?) + "\n",
    })
}
