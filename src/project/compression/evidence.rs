//! The text that other sources deliver, indexed to answer "who else says this?".

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::document::{Document, Sentence};

/// The share of their words that two sentences have in common to be worth a look.
const SIMILAR: f64 = 0.5;

/// A sentence of the user's file, and the sentence of another source set against it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Citation {
    pub sentence: String,
    pub source: String,
    pub wording: String,
}

#[derive(Default)]
pub struct Evidence {
    sentences: Vec<(String, Sentence)>,
    /// From the context and key of a sentence to the first sentence that delivers it.
    delivered: HashMap<(String, String), usize>,
    by_word: HashMap<String, Vec<usize>>,
}

impl Evidence {
    pub fn add(&mut self, source: &str, text: &str) {
        for sentence in Document::parse(text).sentences {
            let index = self.sentences.len();
            for key in sentence.words.delivered_keys() {
                self.delivered
                    .entry((sentence.context.clone(), key))
                    .or_insert(index);
            }
            for word in distinct_words(&sentence) {
                self.by_word.entry(word.to_owned()).or_default().push(index);
            }
            self.sentences.push((source.to_owned(), sentence));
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
        let mut shared = HashMap::<usize, usize>::new();
        for &index in words
            .iter()
            .filter_map(|&word| self.by_word.get(word))
            .flatten()
        {
            *shared.entry(index).or_default() += 1;
        }
        let likely = shared
            .into_iter()
            .filter(|&(_, shared)| shared > 1 && shared * 2 >= words.len());
        let (index, overlap) = likely
            .map(|(index, shared)| {
                let union = words.len() + distinct_words(&self.sentences[index].1).len() - shared;
                (index, shared as f64 / union as f64)
            })
            .max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))?;
        (overlap >= SIMILAR).then(|| self.cite(sentence, index))
    }

    fn cite(&self, sentence: &Sentence, index: usize) -> Citation {
        let (source, theirs) = &self.sentences[index];
        Citation {
            sentence: sentence.text.clone(),
            source: source.clone(),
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
