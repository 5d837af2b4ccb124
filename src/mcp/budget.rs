//! Fits any answer into a number of tokens, and says what that left out.
//!
//! Analyses rank their lists, so the ends are what matters least. Totals are never touched.

use super::arguments::MAX_TOKENS;
use crate::{model::size, render};
use serde_json::{Map, Value, json};

/// A text keeps this many characters for each item that a list keeps.
const CHARS_PER_ITEM: usize = 200;
const MOST_LISTS: usize = 32;

#[derive(Clone, Copy)]
pub struct Budget {
    pub tokens: u64,
    pub most_items: Option<usize>,
}

/// The answer as compact JSON, with `_warnings` and `_omitted` where there are any.
/// A `body` that is one text is given as it is.
pub fn fit(body: &Value, warnings: &[String], budget: Budget) -> String {
    let write = |items, is_roomy| Cut::new(items, is_roomy).write(body, warnings);
    let fits = |text: &str| size::estimate_tokens(size::chars(text)) < budget.tokens;
    let most_items = budget.most_items.unwrap_or(usize::MAX);
    let whole = write(most_items, true);
    if fits(&whole) {
        return whole;
    }
    // No list can keep more items than there are tokens.
    let lengths = Vec::from_iter(1..=most_items.min(budget.tokens as usize));
    let items = lengths.partition_point(|&items| fits(&write(items, false)));
    if items > 0 {
        return write(items, false);
    }
    // Answers start with what matters most, so the first lists keep an item if not all can.
    let first_of = |lists| {
        Cut {
            lists,
            ..Cut::new(1, false)
        }
        .write(body, warnings)
    };
    match Vec::from_iter(1..=MOST_LISTS).partition_point(|&lists| fits(&first_of(lists))) {
        0 => write(0, false),
        lists => first_of(lists),
    }
}

/// One way of shortening an answer, and what it has left out so far.
struct Cut {
    items: usize,
    /// How many more of the outermost lists keep any items.
    lists: usize,
    /// Whether there is room for null fields and long texts.
    is_roomy: bool,
    /// By path: how much was kept, of how much, and of what.
    losses: Vec<(String, usize, usize, &'static str)>,
}

impl Cut {
    fn new(items: usize, is_roomy: bool) -> Self {
        Self {
            items,
            lists: usize::MAX,
            is_roomy,
            losses: Vec::new(),
        }
    }

    fn write(mut self, body: &Value, warnings: &[String]) -> String {
        let mut answer = match self.shorten(body, "") {
            Value::Object(fields) => fields,
            Value::String(text) => return text,
            other => Map::from_iter([("answer".to_owned(), other)]),
        };
        if !warnings.is_empty() {
            self.lists = usize::MAX;
            let warnings = self.shorten(&json!(warnings), "_warnings");
            answer.insert("_warnings".to_owned(), warnings);
        }
        let mut omitted = Map::new();
        for (path, kept, all, unit) in self.losses.iter().filter(|loss| loss.1 < loss.2) {
            omitted.insert(
                path.clone(),
                format!("the last {} of {all} {unit}", all - kept).into(),
            );
        }
        if !self.is_roomy {
            let note = format!(
                "null fields are left out; for more, narrow the question or raise {MAX_TOKENS}"
            );
            omitted.insert("_note".to_owned(), note.into());
        }
        if !omitted.is_empty() {
            answer.insert("_omitted".to_owned(), omitted.into());
        }
        render::escape::json(&Value::Object(answer).to_string())
    }

    fn shorten(&mut self, value: &Value, path: &str) -> Value {
        match value {
            Value::Object(fields) => {
                let is_roomy = self.is_roomy;
                let kept = fields.iter().filter(|field| is_roomy || !field.1.is_null());
                let dot = if path.is_empty() { "" } else { "." };
                kept.map(|(key, field)| (key, self.shorten(field, &format!("{path}{dot}{key}"))))
                    .collect()
            }
            Value::Array(items) => {
                let is_outermost = !path.contains("[]") && !items.is_empty();
                let most = if is_outermost && self.lists == 0 {
                    0
                } else {
                    self.items
                };
                self.lists = self.lists.saturating_sub(is_outermost.into());
                self.count(path, most, items.len(), "items");
                let (kept, path) = (items.iter().take(most), format!("{path}[]"));
                kept.map(|item| self.shorten(item, &path)).collect()
            }
            Value::String(text) if !self.is_roomy => {
                let (most, all) = ((self.items + 1) * CHARS_PER_ITEM, text.chars().count());
                self.count(path, most, all, "characters");
                let mark = (all > most).then_some('…');
                String::from_iter(text.chars().take(most).chain(mark)).into()
            }
            other => other.clone(),
        }
    }

    fn count(&mut self, path: &str, most: usize, all: usize, unit: &'static str) {
        match self.losses.iter_mut().find(|loss| loss.0 == path) {
            Some(loss) => (loss.1, loss.2) = (loss.1 + most.min(all), loss.2 + all),
            None => self
                .losses
                .push((path.to_owned(), most.min(all), all, unit)),
        }
    }
}
