//! The texts that the scenarios compare: what reading and grep return, and what an index would.

use super::corpus::File;
use crate::project::outline::Symbol;
use std::collections::{BTreeMap, BTreeSet};

/// As `grep -C 2`.
const CONTEXT_LINES: usize = 2;

/// A line of a file, and through it the symbol that covers the line.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a File,
    pub line: usize,
    pub symbol: Option<&'a Symbol>,
}

impl<'a> Place<'a> {
    pub fn at(file: &'a File, line: usize) -> Self {
        Self {
            file,
            line,
            symbol: file.outline().symbol_at(line),
        }
    }

    pub fn of(file: &'a File, symbol: &'a Symbol) -> Self {
        Self {
            file,
            line: *symbol.lines.start(),
            symbol: Some(symbol),
        }
    }

    pub fn line_text(&self) -> String {
        self.file.source.numbered(self.line..=self.line)
    }

    pub fn signature(&self) -> String {
        self.symbol
            .map_or_else(|| self.line_text(), Symbol::outline_line)
    }

    pub fn body(&self) -> String {
        self.symbol.map_or_else(
            || self.line_text(),
            |symbol| self.file.source.numbered(symbol.lines.clone()),
        )
    }
}

/// Each place's text once, under the name of its file.
pub fn listing<'a>(places: &[Place<'a>], text: impl Fn(&Place<'a>) -> String) -> String {
    let mut by_file: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for place in places {
        by_file
            .entry(&place.file.name)
            .or_default()
            .insert(text(place));
    }
    by_file
        .into_iter()
        .map(|(name, texts)| format!("{name}\n{}", String::from_iter(texts)))
        .collect()
}

/// The file of each place, once and in full.
pub fn whole_files(places: &[Place]) -> String {
    let files: BTreeMap<&str, &File> = places
        .iter()
        .map(|place| (place.file.name.as_str(), place.file))
        .collect();
    files
        .values()
        .map(|file| file.source.numbered(1..=file.source.line_count()))
        .collect()
}

/// The matching lines and their context, under the name of each file.
pub fn grep(files: &[&File], matches: impl Fn(&str) -> bool) -> String {
    let mut text = String::new();
    for file in files {
        text += &file.name;
        text.push('\n');
        let mut shown = 0;
        for line in (1..=file.source.line_count()).filter(|line| matches(file.source.line(*line))) {
            let first = line.saturating_sub(CONTEXT_LINES).max(shown + 1);
            shown = line + CONTEXT_LINES;
            text += &file.source.numbered(first..=shown);
        }
    }
    text
}
