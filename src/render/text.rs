//! A page for the terminal, fitted to its width.

use super::{
    escape::{self, plain},
    page::{Block, Cell, Page},
    style::{BAR, BOLD, DIM, GAP, styled, wrap},
    table,
};
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

/// Prose is hard to read on longer lines.
const PROSE_WIDTH: usize = 100;

/// Without a `width`, as in a pipe, no column is dropped and no name is cut.
pub fn render(page: &Page, width: Option<usize>) -> String {
    let prose_width = width.unwrap_or(PROSE_WIDTH).min(PROSE_WIDTH);
    let prose = |text: &str, style| -> Vec<String> {
        wrap(&plain(text), prose_width)
            .iter()
            .map(|line| styled(line, style))
            .collect()
    };
    let mut lines = if page.title.is_empty() {
        Vec::new()
    } else {
        prose(&page.title, BOLD)
    };
    let mut previous = None;
    for block in &page.blocks {
        let is_joined = matches!(
            (previous, block),
            (Some(&Block::Heading(_)), _)
                | (Some(&Block::Note(_)), Block::Note(_) | Block::Steps(_))
                | (Some(&Block::Paragraph(_)), Block::Code(_))
        );
        if !is_joined && !lines.is_empty() {
            lines.push(String::new());
        }
        lines.extend(match block {
            Block::Heading(text) => prose(text, BOLD),
            Block::Paragraph(text) => prose(text, Style::new()),
            Block::Note(text) => prose(text, DIM),
            Block::Facts(list) => facts(list, width.unwrap_or(usize::MAX)),
            Block::List(items) => {
                let bulleted = items.iter().map(|item| ("-", item.as_str().into()));
                facts(&bulleted.collect::<Vec<_>>(), prose_width)
            }
            Block::Rankings(list) => rankings(list, width.unwrap_or(usize::MAX)),
            Block::Table(content) => table::render(content, width.unwrap_or(usize::MAX)),
            Block::Chart(chart) => chart.lines(width.unwrap_or(PROSE_WIDTH), (DIM, BAR)),
            Block::Steps(steps) => {
                let labels = std::iter::once("Next").chain(std::iter::repeat(""));
                let steps = labels.zip(steps.iter().map(|step| step.as_str().into()));
                facts(&Vec::from_iter(steps), width.unwrap_or(usize::MAX))
            }
            Block::Code(text) => escape::lines(text)
                .lines()
                .map(|line| format!("{GAP}{line}"))
                .collect(),
        });
        previous = Some(block);
    }
    lines
        .iter()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect()
}

fn facts(facts: &[(&str, Cell)], width: usize) -> Vec<String> {
    let indent = facts
        .iter()
        .map(|(label, _)| label.width())
        .max()
        .unwrap_or(0);
    let mut lines = Vec::new();
    for (label, value) in facts {
        let labels = std::iter::once(*label).chain(std::iter::repeat(""));
        let parts = wrap(
            &plain(&value.short),
            width.saturating_sub(indent + GAP.len()),
        );
        lines.extend(labels.zip(parts).map(|(label, part)| {
            format!("{}{GAP}{part}", styled(&format!("{label:indent$}"), DIM))
        }));
    }
    lines
}

fn rankings(rankings: &[(&'static str, Vec<String>)], width: usize) -> Vec<String> {
    let indent = rankings
        .iter()
        .map(|(label, _)| label.width())
        .max()
        .unwrap_or(0);
    let room = width.saturating_sub(indent + GAP.len());
    let line = |items: &[String]| {
        let first = |count: usize| match items.len() - count {
            0 => items.join(", "),
            more => format!("{}, {more} more", items[..count].join(", ")),
        };
        let fitting = (1..=items.len())
            .rev()
            .map(first)
            .find(|line| line.width() <= room);
        fitting.unwrap_or_else(|| first(1))
    };
    let lines = rankings
        .iter()
        .map(|(label, items)| (*label, line(items).into()));
    facts(&Vec::from_iter(lines), width)
}
