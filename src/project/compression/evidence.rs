//! The text that other sources deliver, indexed to answer "who else says this?".

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::document::{Document, Fingerprint, Sentence};

/// The share of their words that two sentences have in common to be worth a look.
const SIMILAR: f64 = 0.5;
/// How many uses of a sentence's words are looked at, rarest words first, to find its like. With
/// more, every sentence of two long files would be set against every other.
const MAX_USES: usize = 500;
/// How many of the sentences found that way are compared in full.
const MAX_CANDIDATES: usize = 8;
/// Longer text without a full stop is no evidence: each of its lines would cite all of it.
const MAX_SENTENCE_BYTES: usize = 2000;

/// A sentence of the user's file, and the sentence of another source set against it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Citation {
    pub sentence: String,
    pub source: String,
    pub wording: String,
}

#[derive(Default)]
pub struct Evidence {
    sentences: Vec<Delivered>,
    /// From the context and key of a sentence to the first sentence that delivers it.
    delivered: HashMap<(Vec<Fingerprint>, String), usize>,
    /// The sentences that have each word, in order.
    by_word: HashMap<String, Vec<usize>>,
}

struct Delivered {
    source: String,
    text: String,
    distinct_words: usize,
}

impl Evidence {
    pub fn add(&mut self, source: &str, text: &str) {
        for sentence in Document::parse(text).sentences {
            if sentence.text.len() > MAX_SENTENCE_BYTES {
                continue;
            }
            let index = self.sentences.len();
            for key in sentence.words.delivered_keys() {
                self.delivered
                    .entry((sentence.context.clone(), key))
                    .or_insert(index);
            }
            let words = distinct_words(&sentence);
            for &word in &words {
                self.by_word.entry(word.to_owned()).or_default().push(index);
            }
            self.sentences.push(Delivered {
                source: source.to_owned(),
                distinct_words: words.len(),
                text: sentence.text,
            });
        }
    }

    pub(super) fn delivering(&self, sentence: &Sentence) -> Option<Citation> {
        let index = self
            .delivered
            .get(&(sentence.context.clone(), sentence.words.key()))?;
        Some(self.cite(sentence, *index))
    }

    /// The sentence with the most words in common, if that is enough. It may say the opposite.
    pub(super) fn resembling(&self, sentence: &Sentence) -> Option<Citation> {
        let words = distinct_words(sentence);
        let mut uses: Vec<_> = words
            .iter()
            .filter_map(|&word| self.by_word.get(word))
            .collect();
        uses.sort_by_key(|sentences| sentences.len());
        let mut seen: Vec<_> = uses
            .iter()
            .copied()
            .flatten()
            .copied()
            .take(MAX_USES)
            .collect();
        seen.sort_unstable();
        let overlap = |index: usize, shared: usize| {
            shared as f64 / (words.len() + self.sentences[index].distinct_words - shared) as f64
        };
        let best_first =
            |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let runs = seen.chunk_by(|a, b| a == b);
        let mut candidates: Vec<_> = runs
            .map(|run| (run[0], overlap(run[0], run.len())))
            .collect();
        candidates.sort_unstable_by(best_first);
        let compared = candidates
            .iter()
            .take(MAX_CANDIDATES)
            .filter_map(|&(index, _)| {
                let shared = uses
                    .iter()
                    .filter(|sentences| sentences.binary_search(&index).is_ok())
                    .count();
                (shared > 1).then(|| (index, overlap(index, shared)))
            });
        let (index, overlap) = compared.min_by(best_first)?;
        (overlap >= SIMILAR).then(|| self.cite(sentence, index))
    }

    fn cite(&self, sentence: &Sentence, index: usize) -> Citation {
        let theirs = &self.sentences[index];
        Citation {
            sentence: sentence.text.clone(),
            source: theirs.source.clone(),
            wording: theirs.text.clone(),
        }
    }
}

fn distinct_words(sentence: &Sentence) -> BTreeSet<&str> {
    sentence
        .words
        .0
        .iter()
        .map(|word| word.text.as_str())
        .collect()
}
