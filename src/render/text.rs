//! A page for the terminal, fitted to its width.

use super::{
    escape::{self, plain},
    page::{Block, Cell, Content, Page, Table, Weight},
};
use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const BAR: Style = AnsiColor::Cyan.on_default();
const GAP: &str = "  ";
/// Prose is hard to read on longer lines.
const PROSE_WIDTH: usize = 100;
/// Names are cut to the first of these before a column is dropped, and to the second after.
const NAME_WIDTHS: (usize, usize) = (34, 12);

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
                | (Some(&Block::Note(_)), Block::Note(_))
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
            Block::Table(content) => table(content, width.unwrap_or(usize::MAX)),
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

/// Breaks only at spaces, so that paths and flags can be copied.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width)
        .break_words(false)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options)
        .into_iter()
        .map(Into::into)
        .collect()
}

/// An empty cell gets no codes, which would keep the spaces before it from being trimmed.
fn styled(text: &str, style: Style) -> String {
    if text.is_empty() {
        return String::new();
    }
    format!("{style}{text}{style:#}")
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

fn table(table: &Table, width: usize) -> Vec<String> {
    let titles = table
        .columns
        .iter()
        .map(|column| plain(&column.title).into_owned())
        .collect();
    let mut grid: Vec<(Style, Vec<String>)> = vec![(DIM, titles)];
    for (weight, cells) in &table.rows {
        let mut texts: Vec<_> = cells
            .iter()
            .map(|cell| plain(&cell.short).into_owned())
            .collect();
        if let (Weight::Nested, Some(first)) = (weight, texts.first_mut()) {
            first.insert_str(0, GAP);
        }
        grid.push((
            if *weight == Weight::Strong {
                BOLD
            } else {
                Style::new()
            },
            texts,
        ));
    }
    let natural = |column: usize| {
        grid.iter()
            .map(|(_, texts)| texts[column].width())
            .max()
            .unwrap_or(0)
    };
    let shown = fit(
        table,
        (0..table.columns.len())
            .map(|column| (column, natural(column)))
            .collect(),
        width,
    );
    let line = |(style, texts): &(Style, Vec<String>)| {
        let cell = |&(column, width): &(usize, usize)| {
            let text = cut(&texts[column], width);
            let padding = " ".repeat(width.saturating_sub(text.width()));
            match table.columns[column].content {
                Content::Number => padding + &styled(&text, *style),
                Content::Bar => styled(&text, BAR) + &padding,
                Content::Text | Content::Name => styled(&text, *style) + &padding,
            }
        };
        shown.iter().map(cell).collect::<Vec<_>>().join(GAP)
    };
    grid.iter().map(line).collect()
}

/// From each column's index and natural width, those that are shown and how wide.
fn fit(table: &Table, mut shown: Vec<(usize, usize)>, width: usize) -> Vec<(usize, usize)> {
    let capped = |shown: &[(usize, usize)], cap: usize| -> Vec<_> {
        let is_name = |column: usize| table.columns[column].content == Content::Name;
        shown
            .iter()
            .map(|&(column, width)| {
                (
                    column,
                    if is_name(column) {
                        width.min(cap)
                    } else {
                        width
                    },
                )
            })
            .collect()
    };
    let fits = |shown: &[(usize, usize)], cap| {
        let total: usize = capped(shown, cap)
            .iter()
            .map(|(_, width)| width + GAP.len())
            .sum();
        total <= width.saturating_add(GAP.len())
    };
    while !fits(&shown, NAME_WIDTHS.0) {
        let rank = |at: &usize| table.columns[shown[*at].0].dispensability;
        let Some(least_needed) = (0..shown.len()).max_by_key(rank).filter(|at| rank(at) > 0) else {
            break;
        };
        shown.remove(least_needed);
    }
    let widest = shown.iter().map(|&(_, width)| width).max().unwrap_or(0);
    let cap = (NAME_WIDTHS.1..=widest)
        .rev()
        .find(|&cap| fits(&shown, cap));
    capped(&shown, cap.unwrap_or(NAME_WIDTHS.1))
}

/// Cuts in the middle: names and paths tend to differ at their ends.
fn cut(text: &str, width: usize) -> String {
    fn within(chars: impl Iterator<Item = char>, mut room: usize) -> impl Iterator<Item = char> {
        chars.map_while(move |c| {
            room = room.checked_sub(c.width().unwrap_or(0))?;
            Some(c)
        })
    }
    if text.width() <= width {
        return text.to_owned();
    }
    let head = width / 3;
    let tail: Vec<_> = within(text.chars().rev(), width - head - 1).collect();
    within(text.chars(), head)
        .chain(['…'])
        .chain(tail.into_iter().rev())
        .collect()
}
