//! Every path on the page goes through here, so that one switch hides them all.

use foldhash::HashMap;
use std::{cell::RefCell, path::Path};

pub struct Paths<'a> {
    home: &'a Path,
    is_anonymous: bool,
    /// By kind, the number that stands for each hidden name.
    numbers: RefCell<HashMap<&'static str, HashMap<String, usize>>>,
}

impl<'a> Paths<'a> {
    pub fn new(home: &'a Path, is_anonymous: bool) -> Self {
        Self {
            home,
            is_anonymous,
            numbers: RefCell::default(),
        }
    }

    pub(super) fn project(&self, path: &str) -> String {
        self.show("Project", path)
    }

    pub(super) fn file(&self, path: &str) -> String {
        self.show("File", path)
    }

    pub(super) fn hook(&self, name: &str) -> String {
        self.show("Hook", name)
    }

    pub(super) fn machine(&self, name: &str) -> String {
        self.show("Machine", name)
    }

    /// Text that may hold a path anywhere in it is shown whole or not at all.
    pub(super) fn text<T>(&self, text: T) -> Option<T> {
        (!self.is_anonymous).then_some(text)
    }

    pub(super) fn warnings(&self, warnings: &[String]) -> Vec<String> {
        let hidden = "There is a warning about this data; it is hidden because it may name a path.";
        let shown = |warning: &String| self.text(&**warning).unwrap_or(hidden).to_owned();
        let mut shown: Vec<_> = warnings.iter().map(shown).collect();
        shown.dedup();
        shown
    }

    fn show(&self, kind: &'static str, name: &str) -> String {
        if self.is_anonymous {
            let mut numbers = self.numbers.borrow_mut();
            let numbers = numbers.entry(kind).or_default();
            let next = numbers.len() + 1;
            return format!("{kind} {}", numbers.entry(name.to_owned()).or_insert(next));
        }
        match Path::new(name).strip_prefix(self.home) {
            Ok(rest) => Path::new("~").join(rest).display().to_string(),
            Err(_) => name.to_owned(),
        }
    }
}
