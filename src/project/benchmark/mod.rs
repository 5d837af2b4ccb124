//! What reading files costs against asking an index, counted on a project's own code.

mod corpus;
mod scenarios;
mod texts;

use crate::{
    model::size::{chars, estimate_tokens},
    project::outline::{ReferenceKind, Symbol, SymbolKind},
    usage::stats::six_places,
};
use corpus::{Corpus, File};
use rayon::prelude::*;
use scenarios::{SCENARIOS, Scenario};
use serde::Serialize;
use std::{collections::HashSet, path::Path};
use texts::Place;

pub use corpus::MAX_FILES_PER_NAME;

/// Most symbols do not suit a given scenario, so there must be many more of them than queries.
const FILES_PER_QUERY: usize = 10;
const MIN_SAMPLED_FILES: usize = 100;

#[derive(Debug, Serialize)]
pub struct Benchmark {
    pub project: String,
    pub seed: u64,
    pub queries: usize,
    pub source_files: usize,
    /// Minified, too large or unreadable.
    pub skipped_files: usize,
    pub sampled_files: usize,
    pub sampled_symbols: usize,
    pub scenarios: Vec<Outcome>,
    pub total: Counts,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub name: &'static str,
    pub compares: &'static str,
    #[serde(flatten)]
    pub counts: Counts,
}

/// Estimated from the texts; null where the project offered no query.
#[derive(Debug, Serialize)]
pub struct Counts {
    pub queries: usize,
    pub baseline_tokens: Option<u64>,
    pub compact_tokens: Option<u64>,
    /// The share of the baseline that the compact text saves; negative when it is longer.
    pub reduction: Option<f64>,
}

impl Counts {
    /// From the (baseline, compact) tokens of each query.
    fn of(queries: &[(u64, u64)]) -> Self {
        let sums = queries
            .iter()
            .copied()
            .reduce(|sum, query| (sum.0 + query.0, sum.1 + query.1));
        Self {
            queries: queries.len(),
            baseline_tokens: sums.map(|(baseline, _)| baseline),
            compact_tokens: sums.map(|(_, compact)| compact),
            reduction: sums
                .map(|(baseline, compact)| six_places(1.0 - compact as f64 / baseline as f64)),
        }
    }
}

#[derive(Clone, Copy)]
struct Target<'a> {
    file: &'a File,
    symbol: &'a Symbol,
}

impl<'a> Target<'a> {
    fn place(&self) -> Place<'a> {
        Place::of(self.file, self.symbol)
    }
}

/// The symbols of some files drawn at random.
struct Sample<'a> {
    corpus: &'a Corpus,
    files: usize,
    /// A symbol of each file, then another of each, so that large files weigh no more than small.
    targets: Vec<Target<'a>>,
    /// The types that these files extend or implement.
    implemented: HashSet<&'a str>,
}

impl<'a> Sample<'a> {
    fn draw(corpus: &'a Corpus, size: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut files: Vec<&File> = corpus.files.iter().collect();
        random.shuffle(&mut files);
        files.truncate(size);
        let files = corpus::parsed(files);

        let mut ranked = Vec::new();
        let mut implemented = HashSet::new();
        for &file in &files {
            let mut symbols: Vec<&Symbol> = file.outline().symbols.iter().collect();
            symbols.retain(|symbol| !matches!(symbol.kind, SymbolKind::Group | SymbolKind::Test));
            random.shuffle(&mut symbols);
            ranked.extend(
                symbols
                    .into_iter()
                    .map(|symbol| Target { file, symbol })
                    .enumerate(),
            );
            let bases = file
                .outline()
                .references
                .iter()
                .filter(|it| it.kind == ReferenceKind::Implementation);
            implemented.extend(bases.map(|base| file.name_of(base)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let targets = ranked.into_iter().map(|(_, target)| target).collect();
        Self {
            corpus,
            files: files.len(),
            targets,
            implemented,
        }
    }

    /// The (baseline, compact) tokens of the first distinct queries that the scenario accepts.
    fn run(&self, scenario: &Scenario, queries: usize) -> Vec<(u64, u64)> {
        let tokens = |text: &str| estimate_tokens(chars(text));
        let mut distinct = HashSet::new();
        for targets in self.targets.chunks_exact(scenario.symbols_per_query) {
            distinct.extend((scenario.produce)(self, targets));
            if distinct.len() >= queries {
                break;
            }
        }
        distinct
            .iter()
            .map(|texts| (tokens(&texts.baseline), tokens(&texts.compact)))
            .collect()
    }
}

pub fn benchmark(project: &Path, queries: usize, seed: u64) -> Benchmark {
    let corpus = Corpus::read(project);
    let sample = Sample::draw(
        &corpus,
        MIN_SAMPLED_FILES.max(queries * FILES_PER_QUERY),
        seed,
    );
    let results: Vec<_> = SCENARIOS
        .par_iter()
        .map(|scenario| sample.run(scenario, queries))
        .collect();

    let outcomes = SCENARIOS.iter().zip(&results);
    Benchmark {
        project: project.display().to_string(),
        seed,
        queries,
        source_files: corpus.files.len(),
        skipped_files: corpus.skipped,
        sampled_files: sample.files,
        sampled_symbols: sample.targets.len(),
        scenarios: outcomes
            .map(|(scenario, result)| Outcome {
                name: scenario.name,
                compares: scenario.compares,
                counts: Counts::of(result),
            })
            .collect(),
        total: Counts::of(&results.concat()),
    }
}
