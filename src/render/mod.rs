//! Answers as text, JSON, CSV and Markdown. Names are escaped here, once, for each format.

mod chart;
mod csv;
pub mod dashboard;
pub mod escape;
mod markdown;
pub mod page;
mod screen;
mod style;
mod table;
mod text;
pub mod units;
pub mod views;

pub use self::csv::Rows;
pub use escape::plain;
pub use screen::{Room, Screen, Shown};

use crate::time::Time;
use anyhow::Result;
use page::Page;
use serde::Serialize;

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

    /// For a terminal: what matters most, within `room`. By default a terminal gets the whole page.
    fn brief_page(&self, _now: Time, _room: Room) -> Option<Page> {
        None
    }

    /// For spreadsheets: the answer's main list, with every field.
    fn rows(&self) -> Result<Rows>;

    /// What this answer adds to the warnings about the data.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Text carries colour codes, for the caller to strip where there is no terminal.
pub fn render(
    view: &impl View,
    warnings: &[String],
    format: Format,
    now: Time,
    screen: Screen,
) -> Result<String> {
    Ok(match format {
        Format::Text => screen.render(view, now),
        Format::Markdown => markdown::render(&view.page(now)),
        Format::Csv => view.rows()?.render()?,
        Format::Json => {
            let mut object = serde_json::to_value(view)?;
            object["warnings"] = warnings.into();
            escape::json(&serde_json::to_string_pretty(&object)?) + "\n"
        }
    })
}
