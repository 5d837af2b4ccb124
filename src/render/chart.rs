//! A series drawn in block characters, with marks below it.

use super::{style::styled, units};
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A short series is stretched to at most this many columns a value.
const WIDEST_STEP: usize = 4;

pub struct Chart {
    /// Tokens. Never empty.
    pub values: Vec<u64>,
    pub height: usize,
    /// What the first value and the last stand for.
    pub ends: (String, String),
    /// Each is a line below the chart: its label, and a sign under some values, by their index.
    pub lanes: Vec<(&'static str, Vec<(usize, char)>)>,
}

impl Chart {
    pub(super) fn lines(&self, width: usize, (of_labels, of_bars): (Style, Style)) -> Vec<String> {
        let peak = self.values.iter().copied().max().unwrap_or(0);
        let top = units::tokens(peak).to_string();
        let lanes = || self.lanes.iter().filter(|(_, marks)| !marks.is_empty());
        let gutter = lanes()
            .map(|(label, _)| label.width())
            .fold(top.width(), usize::max);
        let count = self.values.len();
        let columns = width
            .saturating_sub(gutter + 2)
            .clamp(1, count * WIDEST_STEP);
        // Where values share a column, it shows the highest.
        let mut heights = vec![0; columns];
        let column_of = |index: usize| index * columns / count;
        for (index, &value) in self.values.iter().enumerate() {
            let eighths = (value * self.height as u64 * 8).div_ceil(peak.max(1)) as usize;
            let (from, to) = (column_of(index), column_of(index + 1));
            heights[from..to.max(from + 1)]
                .iter_mut()
                .for_each(|height| *height = eighths.max(*height));
        }
        let line = |label: &str, axis: char, rest: String| {
            styled(&format!("{label:>gutter$} {axis}"), of_labels) + &rest
        };
        let bars = (0..self.height).rev().map(|row| {
            let blocks = String::from_iter(
                heights
                    .iter()
                    .map(|height| EIGHTHS[height.saturating_sub(row * 8).min(8)]),
            );
            let label = if row + 1 == self.height { &top } else { "" };
            line(label, '│', styled(blocks.trim_end(), of_bars))
        });
        let marks = lanes().map(|(label, marks)| {
            let mut signs = vec![' '; columns];
            // Where marks share a column, the first in the list shows.
            marks
                .iter()
                .rev()
                .for_each(|&(index, sign)| signs[column_of(index)] = sign);
            line(label, ' ', String::from_iter(signs))
        });
        let (first, last) = &self.ends;
        let rule = "─".repeat(
            columns
                .saturating_sub(first.width() + last.width() + 2)
                .max(1),
        );
        let axis = line(
            "0",
            '└',
            styled(&format!("{first} {rule} {last}"), of_labels),
        );
        bars.chain([axis])
            .chain(marks)
            .map(|line| line.trim_end().to_owned())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_squeezed_chart_keeps_its_peak_and_its_marks() {
        let mut values = vec![100; 1000];
        values[500] = 800;
        let chart = Chart {
            values,
            height: 2,
            ends: ("a".into(), "z".into()),
            lanes: vec![("hit", vec![(500, '!'), (999, '!')]), ("none", Vec::new())],
        };
        let expected = [
            "800 │     █",
            "    │▂▂▂▂▂█▂▂▂▂",
            "  0 └a ────── z",
            "hit       !   !",
        ];
        assert_eq!(chart.lines(15, Default::default()), expected);
    }
}
