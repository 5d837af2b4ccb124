//! The few texts that depend on who will read the page.

use super::mask::Mask;
use crate::model::paths;
use std::path::{MAIN_SEPARATOR, Path};

pub struct Wording<'a> {
    pub home: &'a Path,
    /// Set for an anonymous page.
    pub mask: Option<&'a Mask>,
}

/// A sentence in pieces, of which every second one is code.
pub struct Prose(pub Vec<String>);

impl Wording<'_> {
    /// `~/app`, unless the mask has to know it again.
    pub fn path(&self, path: &str) -> String {
        match Path::new(path).strip_prefix(self.home) {
            Ok(rest) if self.mask.is_none() => Path::new("~").join(rest).display().to_string(),
            _ => path.to_owned(),
        }
    }

    /// As `path`, for those after a space in a text.
    pub fn with_paths(&self, text: &str) -> String {
        let home = self.home.to_string_lossy();
        // On Windows, a stored path is spelt otherwise than the system's.
        let stored = format!(" {}/", paths::normalise(&home));
        let home = format!(" {home}{MAIN_SEPARATOR}");
        match self.mask {
            None => text
                .replace(&home, &format!(" ~{MAIN_SEPARATOR}"))
                .replace(&stored, " ~/"),
            Some(_) => text.to_owned(),
        }
    }

    /// A command is offered whole or not at all.
    pub fn command(&self, command: Option<&String>) -> Option<String> {
        let is_shown =
            |command: &&String| self.mask.is_none_or(|mask| mask.hide(command) == **command);
        command.filter(is_shown).cloned()
    }

    /// For what may name a file without its folder, which no mask could tell from a word.
    pub fn unless_anonymous<T>(&self, text: T) -> Option<T> {
        self.mask.is_none().then_some(text)
    }

    /// Masked before it is split, since the mask needs a path in one piece.
    pub fn prose(&self, text: &str) -> Prose {
        let text = self
            .mask
            .map_or_else(|| text.to_owned(), |mask| mask.hide(text));
        Prose(text.split('`').map(str::to_owned).collect())
    }

    pub fn warnings(&self, warnings: &[String]) -> Vec<Prose> {
        let hidden = "There is a warning about this data; it is hidden because it may name a path.";
        let shown = warnings
            .iter()
            .map(|one| self.unless_anonymous(&**one).unwrap_or(hidden));
        let mut shown = Vec::from_iter(shown);
        shown.dedup();
        shown.into_iter().map(|text| self.prose(text)).collect()
    }
}
