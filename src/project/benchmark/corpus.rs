//! A project's source in memory. A file is parsed only once a query needs it.

use crate::project::{
    outline::{Language, Outline, Reference, Source},
    walk,
};
use foldhash::HashSet;
use rayon::prelude::*;
use std::{path::Path, sync::OnceLock};
use xxhash_rust::xxh3::xxh3_64;

/// A name in more files than this (`get`, `name`) means many things, so it is never looked up.
pub const MAX_FILES_PER_NAME: usize = 20;

pub struct Corpus {
    /// Sorted by name.
    pub files: Vec<File>,
    /// Files in a supported language that are minified, too large or unreadable.
    pub skipped: usize,
}

pub struct File {
    pub name: String,
    pub source: Source,
    word_hashes: HashSet<u64>,
    outline: OnceLock<Outline>,
}

impl Corpus {
    pub fn read(root: &Path) -> Self {
        let mut paths = walk::files(root);
        paths.retain(|path| Language::of(path).is_some());
        let files: Vec<File> = paths
            .par_iter()
            .filter_map(|path| {
                Some(File::new(
                    walk::relative_name(root, path),
                    Source::read(path).ok()??,
                ))
            })
            .collect();
        Self {
            skipped: paths.len() - files.len(),
            files,
        }
    }

    /// The files that pass a test, unless they are too many for one name.
    pub fn few_files(&self, test: impl Fn(&File) -> bool) -> Option<Vec<&File>> {
        let files: Vec<&File> = self
            .files
            .iter()
            .filter(|file| test(file))
            .take(MAX_FILES_PER_NAME + 1)
            .collect();
        (files.len() <= MAX_FILES_PER_NAME).then_some(files)
    }

    pub fn files_with_word(&self, word: &str) -> Option<Vec<&File>> {
        let hash = xxh3_64(word.as_bytes());
        self.few_files(|file| file.word_hashes.contains(&hash))
    }
}

/// Parses the files in parallel, ahead of their use.
pub fn parsed(files: Vec<&File>) -> Vec<&File> {
    files.par_iter().for_each(|file| {
        file.outline();
    });
    files
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$')
        .filter(|word| !word.is_empty())
}

impl File {
    fn new(name: String, source: Source) -> Self {
        let word_hashes = words(&source.text)
            .map(|word| xxh3_64(word.as_bytes()))
            .collect();
        Self {
            name,
            source,
            word_hashes,
            outline: OnceLock::new(),
        }
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(&self.source))
    }

    pub fn name_of(&self, reference: &Reference) -> &str {
        &self.source.text[reference.bytes.clone()]
    }

    /// The line where tests begin: the first of a test file, or a Rust file's test module.
    pub fn tests_start(&self) -> Option<usize> {
        let is_marker = |word| matches!(word, "test" | "tests" | "spec" | "specs");
        if self.name.split(['/', '.', '_', '-']).any(is_marker) {
            return Some(1);
        }
        self.source
            .text
            .find("#[cfg(test)]\nmod ")
            .map(|byte| self.source.line_at(byte))
    }
}
