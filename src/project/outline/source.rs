//! A source file's text, by line.

use super::Language;
use crate::project::walk::MAX_SOURCE_BYTES;
use std::{fmt::Write, io, ops::RangeInclusive, path::Path};

/// Files with longer lines than this, on average, are minified.
const MAX_MEAN_LINE_BYTES: usize = 200;

#[derive(Debug)]
pub struct Source {
    pub language: Language,
    /// With LF line ends, however the file was saved.
    pub text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// `None` for a file that cannot be outlined, being in another language, huge or minified.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let metadata = path.metadata()?;
        match Language::of(path) {
            Some(language) if metadata.is_file() && metadata.len() <= MAX_SOURCE_BYTES => {
                let source = Self::new(language, &crate::text::read(path)?);
                let minified = source.text.len() > source.line_count() * MAX_MEAN_LINE_BYTES;
                Ok((!minified).then_some(source))
            }
            _ => Ok(None),
        }
    }

    pub fn new(language: Language, text: &str) -> Self {
        let text = crate::text::with_lf(text);
        let after_breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let line_starts = [0]
            .into_iter()
            .chain(after_breaks)
            .filter(|at| *at < text.len())
            .collect();
        Self {
            language,
            text,
            line_starts,
        }
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len()
    }

    /// The line that holds a byte. Lines count from 1.
    pub fn line_at(&self, byte: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= byte)
    }

    pub fn line(&self, number: usize) -> &str {
        self.text[self.line_starts[number - 1]..]
            .lines()
            .next()
            .unwrap_or_default()
    }

    /// The lines as an agent's read tool shows them, each after its number.
    pub fn numbered(&self, lines: RangeInclusive<usize>) -> String {
        let mut text = String::new();
        for number in *lines.start().max(&1)..=*lines.end().min(&self.line_count()) {
            let _ = writeln!(text, "{number}\t{}", self.line(number));
        }
        text
    }
}
