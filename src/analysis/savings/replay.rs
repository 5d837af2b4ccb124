//! Replays each read against the file as it is now: an outline, then the symbols needed.

use crate::{
    analysis::{
        activity::{Activity, Step},
        stats::percentile,
    },
    code::{
        ignored::ignored,
        outline::{Outline, Source, Symbol},
    },
    time::Time,
};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;
use std::{collections::BTreeSet, path::Path};

pub struct FileReplay<'a> {
    pub path: &'a str,
    pub status: Status,
    pub modified: Option<Time>,
    pub reads: Vec<Read<'a>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Outlined,
    /// Not on this machine, or not readable.
    #[default]
    Missing,
    /// In another language, minified, huge, or without definitions.
    Unsupported,
    /// Ignored by its repository, so no index would hold it.
    Ignored,
}

pub struct Read<'a> {
    pub step: &'a Step,
    /// The lines that the thread went on to edit, before it read the file again.
    edited_lines: Vec<u64>,
    pub alternative: Option<Alternative>,
}

/// The tokens that would have been spent instead.
#[derive(Clone, Copy)]
pub struct Alternative {
    /// With the edited symbols, or else the median one.
    pub least: u64,
    /// With the edited symbols and the largest other one.
    pub most: u64,
}

/// Every read of each file that has a `wanted` read.
pub fn replay<'a>(activity: &'a Activity, wanted: impl Fn(&Step) -> bool) -> Vec<FileReplay<'a>> {
    let mut by_file: HashMap<i64, Vec<Read>> = HashMap::default();
    for step in activity.steps() {
        if let Some(file) = step.file_read() {
            by_file.entry(file).or_default().push(Read {
                step,
                edited_lines: Vec::new(),
                alternative: None,
            });
        } else if let Some(read) = step
            .file_edited()
            .and_then(|file| by_file.get_mut(&file)?.last_mut())
            && read.step.call.thread == step.call.thread
        {
            read.edited_lines.extend(step.did.edited_line);
        }
    }
    let chosen = by_file
        .into_values()
        .filter(|reads| reads.iter().any(|read| wanted(read.step)));
    let mut files: Vec<FileReplay> = chosen
        .filter_map(|reads| {
            let path = activity.target(reads[0].step)?;
            Some(FileReplay {
                path,
                status: Status::Missing,
                modified: modified(Path::new(path)),
                reads,
            })
        })
        .collect();
    let existing = files.iter().filter(|file| file.modified.is_some());
    let ignored = ignored(existing.map(|file| Path::new(file.path)));
    files
        .par_iter_mut()
        .filter(|file| file.modified.is_some())
        .for_each(|file| {
            file.status = match Source::read(Path::new(file.path)) {
                Err(_) => Status::Missing,
                Ok(None) => Status::Unsupported,
                Ok(Some(_)) if ignored.contains(Path::new(file.path)) => Status::Ignored,
                Ok(Some(source)) => price_reads(&source, &mut file.reads),
            };
        });
    files
}

/// Only a full, local path is looked up: a transcript must not send us to a network share.
fn modified(path: &Path) -> Option<Time> {
    let is_local = path.is_absolute() && !path.to_string_lossy().starts_with("//");
    is_local
        .then(|| path.metadata().ok()?.modified().ok())?
        .map(Time::from)
}

fn price_reads(source: &Source, reads: &mut [Read]) -> Status {
    let outline = Outline::of(source);
    if outline.symbols.is_empty() {
        return Status::Unsupported;
    }
    // Both sides must be counted alike, so the texts get the rate that this file's reads had.
    let total =
        |size: fn(&Step) -> u64| reads.iter().map(|read| size(read.step)).sum::<u64>() as f64;
    let tokens_per_char =
        total(|step| step.call.result_tokens) / total(|step| step.did.result_chars).max(1.0);
    let tokens = |text: String| (text.chars().count() as f64 * tokens_per_char).ceil() as u64;
    let outline_tokens = tokens(outline.render());
    let symbol_tokens = |symbol: &Symbol| tokens(source.numbered(symbol.lines.clone()));
    // Symbols with none inside: nobody asks for a whole class to see one method.
    let is_leaf = |at: &usize| {
        outline
            .symbols
            .get(at + 1)
            .is_none_or(|next| next.depth <= outline.symbols[*at].depth)
    };
    let mut leaves: Vec<(u64, &Symbol)> = (0..outline.symbols.len())
        .filter(is_leaf)
        .map(|at| (symbol_tokens(&outline.symbols[at]), &outline.symbols[at]))
        .collect();
    leaves.sort_by_key(|(tokens, _)| *tokens);

    let mut outlined_in = HashSet::default();
    for read in reads {
        let (step, call) = (read.step, read.step.call.input_tokens);
        let edited = edited_spans(&outline, &read.edited_lines);
        let was_shown = |symbol: &Symbol| {
            let (first, last) = (*symbol.lines.start() as u64, *symbol.lines.end() as u64);
            step.lines()
                .is_none_or(|lines| first < lines.end && last >= lines.start)
        };
        let others: Vec<u64> = (leaves.iter())
            .filter(|(_, symbol)| {
                was_shown(symbol) && !edited.contains(&(*symbol.lines.start(), *symbol.lines.end()))
            })
            .map(|(tokens, _)| call + tokens)
            .collect();
        let is_first = outlined_in.insert((step.call.thread, step.call.context));
        let certain = if is_first { call + outline_tokens } else { 0 }
            + edited
                .iter()
                .map(|&(first, last)| call + tokens(source.numbered(first..=last)))
                .sum::<u64>();
        // A read of lines outside every symbol would have been made all the same.
        let unavoidable = if edited.is_empty() { step.tokens() } else { 0 };
        let typical = percentile(&others, 50).filter(|_| edited.is_empty());
        read.alternative = Some(Alternative {
            least: certain + typical.unwrap_or(unavoidable),
            most: certain + others.last().copied().unwrap_or(unavoidable),
        });
    }
    Status::Outlined
}

/// The first and last line of each edited symbol, or the line itself outside any symbol.
fn edited_spans(outline: &Outline, lines: &[u64]) -> BTreeSet<(usize, usize)> {
    let span = |line| {
        outline
            .symbol_at(line)
            .map_or((line, line), |symbol| symbol.lines.clone().into_inner())
    };
    lines.iter().map(|&line| span(line as usize)).collect()
}
