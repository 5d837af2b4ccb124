//! Finds the lines of an instruction file that only repeat what another source delivers.

mod diff;
mod document;
mod evidence;
#[cfg(test)]
mod tests;
mod words;

use std::ops::Range;

use serde::Serialize;

use crate::model::size::{chars, estimate_tokens};
use document::{Document, Sentence};
pub use evidence::{Citation, Evidence};
pub use words::is_negated;

pub const INVARIANT: &str = "A line is proposed for removal only when every sentence on it is still \
    delivered by another source in the same startup block; each sentence cites that source. A \
    heading goes only once its whole body has. Nothing is reworded and nothing is written.";

/// The deletions that one file allows. Token counts are estimates.
#[derive(Debug, Clone, Serialize)]
pub struct Proposal {
    pub tokens_before: u64,
    pub tokens_after: u64,
    pub removals: Vec<Removal>,
    /// Sentences that resemble another source's without being delivered by it. They stay.
    pub similar: Vec<Similar>,
    pub diff: String,
    pub diff_truncated: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Removal {
    pub line: usize,
    pub text: String,
    /// One for each sentence on the line; none for a heading or a blank line.
    pub citations: Vec<Citation>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Similar {
    pub line: usize,
    #[serde(flatten)]
    pub citation: Citation,
}

impl Proposal {
    pub fn tokens_saved(&self) -> u64 {
        self.tokens_before - self.tokens_after
    }
}

/// Proposes deletions from `text`. A sentence must be delivered by each of `blocks`, the startup
/// blocks that the file is loaded into; the first one is cited.
pub fn propose(name: &str, text: &str, blocks: &[&Evidence]) -> Proposal {
    let lines: Vec<&str> = text.lines().collect();
    let document = Document::parse(text);
    let mut citations = vec![Vec::new(); lines.len()];
    let mut needed = vec![false; lines.len()];

    let mut similar = Vec::new();
    for sentence in &document.sentences {
        if let Some(citation) = delivered(sentence, blocks) {
            citations[sentence.lines.clone()]
                .iter_mut()
                .for_each(|cited| cited.push(citation.clone()));
        } else {
            needed[sentence.lines.clone()].fill(true);
            let citation = blocks.first().and_then(|block| block.resembling(sentence));
            similar.extend(citation.map(|citation| Similar {
                line: sentence.lines.start + 1,
                citation,
            }));
        }
    }
    let mut deleted: Vec<bool> = citations
        .iter()
        .zip(needed)
        .map(|(cited, needed)| !cited.is_empty() && !needed)
        .collect();
    keep_structure(&document, &lines, &mut deleted);
    delete_stranded_blanks(&lines, &mut deleted);

    let kept = lines.iter().zip(&deleted).filter(|(_, deleted)| !**deleted);
    let removals = citations
        .into_iter()
        .enumerate()
        .filter(|&(index, _)| deleted[index]);
    let (diff, diff_truncated) = diff::deletions(name, &lines, &deleted);
    Proposal {
        tokens_before: tokens_of(text.lines()),
        tokens_after: tokens_of(kept.map(|(line, _)| *line)),
        removals: removals
            .map(|(index, citations)| Removal {
                line: index + 1,
                text: lines[index].to_owned(),
                citations,
            })
            .collect(),
        similar,
        diff,
        diff_truncated,
    }
}

/// The estimated size of some lines, whichever way they end.
pub fn tokens_of<'a>(lines: impl Iterator<Item = &'a str>) -> u64 {
    estimate_tokens(lines.map(|line| chars(line) + 1).sum())
}

/// The line indexes of each section of a Markdown text, its heading included.
pub fn sections(text: &str) -> impl Iterator<Item = Range<usize>> {
    let headings = Document::parse(text).headings.into_iter();
    headings.map(|heading| heading.lines.start..heading.needs.end)
}

fn delivered(sentence: &Sentence, blocks: &[&Evidence]) -> Option<Citation> {
    let imports = sentence.text.split(' ').any(|token| token.starts_with('@'));
    if imports || sentence.words.0.is_empty() {
        return None;
    }
    let citations: Option<Vec<_>> = blocks
        .iter()
        .map(|block| block.delivering(sentence))
        .collect();
    citations?.into_iter().next()
}

/// Keeps whatever a surviving line depends on, then drops the headings left with no body.
fn keep_structure(document: &Document, lines: &[&str], deleted: &mut [bool]) {
    let all_gone = |range: &Range<usize>, deleted: &[bool]| {
        range
            .clone()
            .all(|index| deleted[index] || is_blank(lines[index]))
    };
    let mut changed = true;
    while changed {
        changed = false;
        for tie in document.ties.iter().rev() {
            if deleted[tie.lines.clone()].contains(&true) && !all_gone(&tie.needs, deleted) {
                deleted[tie.lines.clone()].fill(false);
                changed = true;
            }
        }
    }
    for heading in document.headings.iter().rev() {
        if all_gone(&heading.needs, deleted) && deleted[heading.needs.clone()].contains(&true) {
            deleted[heading.lines.clone()].fill(true);
        }
    }
}

/// Where a deletion leaves blank lines side by side, or at an end of the file, they go too.
fn delete_stranded_blanks(lines: &[&str], deleted: &mut [bool]) {
    let indexes: Vec<usize> = (0..lines.len()).collect();
    let in_gap: Vec<bool> = indexes
        .iter()
        .map(|&index| deleted[index] || is_blank(lines[index]))
        .collect();
    for gap in indexes.chunk_by(|&a, &b| in_gap[a] == in_gap[b]) {
        if gap.iter().any(|&index| deleted[index]) {
            let is_inner = gap[0] > 0 && gap[gap.len() - 1] + 1 < lines.len();
            let blanks = gap.iter().filter(|&&index| is_blank(lines[index]));
            blanks
                .skip(usize::from(is_inner))
                .for_each(|&index| deleted[index] = true);
        }
    }
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}
