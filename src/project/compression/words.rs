//! A sentence as the words that carry its meaning.

/// Words that reverse, narrow or weaken the statement they stand in.
const NEGATIONS: &str = "not never no none nor avoid forbid forbidden without except stop refuse \
    skip unless instead bad wrong don'ts anti-patterns pitfalls mistakes deprecated ❌";
const CONDITIONS: &str = "if when whenever while where only until before after once but however \
    otherwise provided or example examples";
const MODALS: &str = "must should may might can could always prefer optional optionally sometimes";
/// At the start of a heading or lead-in these set a scope: "On Windows:".
const SCOPES: &str = "on in for with under during inside within";
const FILLERS: &str = "a an the please";
const LABELS: &str = "important: note: remember: critical: warning: rule:";

/// Below this many words, a sentence is only ever delivered by an identical one.
const SHORT_SENTENCE: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Word {
    pub text: String,
    after_comma: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Words(pub Vec<Word>);

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Whether a line forbids something, or sets one thing against another.
pub fn is_negated(line: &str) -> bool {
    let words = Words::of(line.split([' ', '*']));
    words.0.iter().any(|word| among(NEGATIONS, &word.text))
}

impl Word {
    fn qualifies(&self) -> bool {
        among(NEGATIONS, &self.text) || among(CONDITIONS, &self.text)
    }

    fn is_value(&self) -> bool {
        self.text.contains(|c: char| c.is_numeric() || c == '`')
    }
}

impl Words {
    /// From the whitespace-separated tokens of a sentence.
    pub fn of<'a>(tokens: impl IntoIterator<Item = &'a str>) -> Self {
        let mut words = Vec::new();
        let mut after_comma = false;
        for (index, token) in tokens.into_iter().enumerate() {
            let is_label = index == 0 && among(LABELS, &token.to_lowercase());
            let text = normalise(token);
            // The "A" of "plan A" is a name.
            let is_filler = among(FILLERS, &text) && (index == 0 || !token.starts_with('A'));
            if !is_label && !is_filler && !text.is_empty() {
                words.extend(expand(&text).map(|text| Word { text, after_comma }));
            }
            after_comma = token.ends_with(',');
        }
        Self(words)
    }

    pub fn key(&self) -> String {
        key(&self.0)
    }

    /// Whether, as a heading or lead-in, these words change what the text below them means.
    pub fn governs(&self) -> bool {
        self.0.iter().any(Word::qualifies)
            || self.0.first().is_some_and(|word| among(SCOPES, &word.text))
    }

    /// The keys of the sentences that this one delivers: itself, and its opening clause if the
    /// rest is only a reason or a further rule. Any other extra word could narrow the rule.
    pub fn delivered_keys(&self) -> Vec<String> {
        let harmless =
            |word: &&Word| !word.qualifies() && !word.is_value() && !among(MODALS, &word.text);
        let harmless_from = self.0.len() - self.0.iter().rev().take_while(harmless).count();
        let opens_clause = |word: &Word| {
            word.text == "because" || (word.after_comma && among("and so", &word.text))
        };
        let cut =
            (harmless_from.max(SHORT_SENTENCE)..self.0.len()).find(|&at| opens_clause(&self.0[at]));
        cut.map(|at| key(&self.0[..at]))
            .into_iter()
            .chain([self.key()])
            .collect()
    }
}

fn key(words: &[Word]) -> String {
    words
        .iter()
        .map(|word| word.text.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Drops the punctuation around a word and, from plain words only, the case: `-D` is not `-d`.
fn normalise(token: &str) -> String {
    let word = token
        .trim_start_matches(['(', '"', '“', '‘', '\''])
        .trim_end_matches(['.', ',', ';', ':', '!', ')', '"', '”', '’', '\'', '。'])
        .replace('’', "'");
    let is_plain = word.starts_with(char::is_alphabetic)
        && word.chars().all(|c| c.is_alphabetic() || "'-".contains(c));
    if is_plain { word.to_lowercase() } else { word }
}

/// Spells a negated verb out, so that "don't" equals "do not" and never "do".
fn expand(word: &str) -> impl Iterator<Item = String> {
    let verb = match word {
        "cannot" | "can't" => Some("can"),
        "won't" => Some("will"),
        _ => word.strip_suffix("n't"),
    };
    [verb.unwrap_or(word)]
        .into_iter()
        .chain(verb.map(|_| "not"))
        .map(str::to_owned)
}
