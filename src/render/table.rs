//! A table for the terminal: columns dropped, names cut and remarks wrapped until it fits.

use super::{
    escape::plain,
    page::{Content, Table, Weight},
    style::{BAR, BOLD, DIM, GAP, styled, wrap},
};
use anstyle::Style;
use std::collections::VecDeque;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Names are cut to this before a column is dropped, and to the second beside a remark.
const NAME_WIDTHS: (usize, usize) = (34, 25);
/// Remarks are wrapped to this before a column is dropped, and to twice this for the least needed.
const REMARK_WIDTH: usize = 22;
const LUXURY_RANK: u8 = 5;
/// For names and remarks, once no column is left to drop.
const LEAST_WIDTH: usize = 12;

/// A column's index and its width.
type Sized = (usize, usize);

pub fn render(table: &Table, width: usize) -> Vec<String> {
    let titles = table
        .columns
        .iter()
        .map(|column| plain(&column.title).into_owned());
    let mut grid = vec![(DIM, false, Vec::from_iter(titles))];
    for (weight, cells) in &table.rows {
        let mut texts = Vec::from_iter(cells.iter().map(|cell| plain(&cell.short).into_owned()));
        if let (Weight::Nested, Some(first)) = (weight, texts.first_mut()) {
            first.insert_str(0, GAP);
        }
        let style = if *weight == Weight::Strong {
            BOLD
        } else {
            Style::new()
        };
        grid.push((style, *weight == Weight::Nested, texts));
    }
    let natural = |column: usize| {
        grid.iter()
            .map(|(.., texts)| texts[column].width())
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
    let remark = shown
        .last()
        .filter(|(column, _)| table.columns[*column].content == Content::Remark);
    let Some(&(column, room)) = remark else {
        return with_cells_beneath(table, &shown, &grid);
    };
    // The rest of a remark runs on beside the rows nested under it, then on lines of its own.
    let (mut lines, mut rest) = (Vec::new(), VecDeque::<String>::new());
    let mut rows = grid.into_iter().peekable();
    while let Some((style, _, mut texts)) = rows.next() {
        rest.extend(wrap_hanging(&texts[column], room));
        texts[column] = rest.pop_front().unwrap_or_default();
        lines.push(line(table, &shown, &texts, style));
        if !rows
            .peek()
            .is_some_and(|(_, is_nested, next)| *is_nested && next[column].is_empty())
        {
            for part in rest.drain(..) {
                texts.fill(String::new());
                texts[column] = part;
                lines.push(line(table, &shown, &texts, Style::new()));
            }
        }
    }
    lines
}

fn with_cells_beneath(
    table: &Table,
    shown: &[Sized],
    grid: &[(Style, bool, Vec<String>)],
) -> Vec<String> {
    let moved = (0..table.columns.len()).find(|&column| {
        table.columns[column].moves_beneath && shown.iter().all(|&(own, _)| own != column)
    });
    let indent: usize = shown
        .iter()
        .rev()
        .skip(1)
        .map(|(_, width)| width + GAP.len())
        .sum();
    let mut lines = Vec::new();
    for (index, (style, _, texts)) in grid.iter().enumerate() {
        lines.push(line(table, shown, texts, *style));
        let beneath = moved
            .map(|column| &texts[column])
            .filter(|text| index > 0 && !text.is_empty());
        lines.extend(beneath.map(|text| format!("{:indent$}{GAP}{}", "", styled(text, DIM))));
    }
    lines
}

fn wrap_hanging(text: &str, width: usize) -> Vec<String> {
    let Some(first) = wrap(text, width)
        .into_iter()
        .next()
        .filter(|first| !first.is_empty())
    else {
        return Vec::new();
    };
    let rest = wrap(
        text[first.len()..].trim_start(),
        width.saturating_sub(1).max(1),
    );
    let rest = rest
        .into_iter()
        .filter(|part| !part.is_empty())
        .map(|part| format!(" {part}"));
    std::iter::once(first).chain(rest).collect()
}

fn line(table: &Table, shown: &[Sized], texts: &[String], style: Style) -> String {
    let cell = |&(column, width): &Sized| {
        let text = cut(&texts[column], width);
        let padding = " ".repeat(width.saturating_sub(text.width()));
        match table.columns[column].content {
            Content::Number => padding + &styled(&text, style),
            Content::Bar => styled(&text, BAR) + &padding,
            Content::Text | Content::Name | Content::Remark => styled(&text, style) + &padding,
        }
    };
    Vec::from_iter(shown.iter().map(cell)).join(GAP)
}

/// From each column's natural width, those that are shown and how wide.
fn fit(table: &Table, mut shown: Vec<Sized>, width: usize) -> Vec<Sized> {
    let capped = |shown: &[Sized], names: usize, remarks: usize| -> Vec<_> {
        let cap = |column: usize| match table.columns[column].content {
            Content::Name => names,
            Content::Remark => remarks,
            _ => usize::MAX,
        };
        shown
            .iter()
            .map(|&(column, width)| (column, width.min(cap(column))))
            .collect()
    };
    let fits = |shown: &[Sized], names, remarks| {
        let total: usize = capped(shown, names, remarks)
            .iter()
            .map(|(_, width)| width + GAP.len())
            .sum();
        total <= width.saturating_add(GAP.len())
    };
    let has_remark = table
        .columns
        .iter()
        .any(|column| column.content == Content::Remark);
    let names = if has_remark {
        NAME_WIDTHS.1
    } else {
        NAME_WIDTHS.0
    };
    let rank = |&(column, _): &Sized| table.columns[column].dispensability;
    while let Some(at) = (0..shown.len()).max_by_key(|&at| rank(&shown[at])) {
        let remarks = if rank(&shown[at]) >= LUXURY_RANK {
            REMARK_WIDTH * 2
        } else {
            REMARK_WIDTH
        };
        if rank(&shown[at]) == 0 || fits(&shown, names, remarks) {
            break;
        }
        shown.remove(at);
    }
    let widest = shown.iter().map(|&(_, width)| width).max().unwrap_or(0);
    let most = |fits: &dyn Fn(usize) -> bool| {
        (LEAST_WIDTH..=widest)
            .rev()
            .find(|&cap| fits(cap))
            .unwrap_or(LEAST_WIDTH)
    };
    // What is to spare goes to the remark first, since wrapping it takes lines.
    let names = names.min(most(&|cap| fits(&shown, cap, REMARK_WIDTH)));
    let remarks = most(&|cap| fits(&shown, names, cap));
    capped(&shown, most(&|cap| fits(&shown, cap, remarks)), remarks)
}

/// Cuts a path at its start, which most paths share, and any other name in the middle.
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
    let head = match text.trim_start().as_bytes() {
        [b'/', ..] | [_, b':', b'/', ..] => text.len() - text.trim_start().len(),
        _ => width / 3,
    };
    let tail: Vec<_> = within(text.chars().rev(), width.saturating_sub(head + 1)).collect();
    within(text.chars(), head)
        .chain(['…'])
        .chain(tail.into_iter().rev())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::page::Column;

    #[test]
    fn a_path_keeps_its_end() {
        assert_eq!(cut("/home/someone/code/shop", 12), "…e/code/shop");
        assert_eq!(cut("  C:/Users/someone/shop", 12), "  …eone/shop");
        assert_eq!(cut("browser_take_screenshot", 12), "brow…eenshot");
    }

    #[test]
    fn a_command_moves_beneath_its_row_instead_of_being_cut() {
        let columns = [
            Column::number("N"),
            Column::text("WHAT"),
            Column::text("HOW").or_beneath(),
        ];
        let mut table = Table::new(columns);
        table.row(["1".into(), "this".into(), "apply that".into()]);
        assert_eq!(render(&table, 19)[1..], ["1  this  apply that"]);
        let beneath = format!("     {}", styled("apply that", DIM));
        assert_eq!(render(&table, 18)[1..], ["1  this", &beneath]);
    }

    #[test]
    fn a_remark_runs_on_beside_nested_rows_and_loses_no_word() {
        let mut table = Table::new([Column::name("NAME"), Column::remark("WHY")]);
        table.row([
            "a".into(),
            "one two three four five six seven eight nine ten eleven".into(),
        ]);
        table.nested_row(["b".into()]);
        table.row(["c".into(), "short".into()]);
        let lines = Vec::from_iter(
            render(&table, 28)
                .iter()
                .map(|line| line.trim_end().to_owned()),
        );
        let expected = [
            "a     one two three four",
            "  b    five six seven eight",
            "       nine ten eleven",
            "c     short",
        ];
        assert_eq!(lines[1..], expected);
    }
}
