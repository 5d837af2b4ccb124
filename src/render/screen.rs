//! Fits an answer to one screen. A pipe gets all of it.

use super::{Rows, View, page::Page, text};
use crate::{environment, time::Time};
use anyhow::Result;
use serde::Serialize;

const USUAL_HEIGHT: usize = 24;
/// More than this is not read at a glance, however tall the terminal is.
const MOST_LINES: usize = 60;

#[derive(Clone, Copy, Default)]
pub struct Screen {
    /// Without one, the output is a pipe or a file.
    width: Option<usize>,
    height: Option<usize>,
}

/// How many rows a page may spend on its lists, beyond the fewest that it shows of each.
#[derive(Clone, Copy, PartialEq)]
pub struct Room(usize);

impl Screen {
    pub fn of_output() -> Self {
        Self {
            width: environment::output_width(),
            height: environment::output_height(),
        }
    }

    pub(super) fn render(self, view: &impl View, now: Time) -> String {
        let fitted = self.width.and_then(|width| {
            // The shell's next prompt takes a line.
            let lines = self.height.unwrap_or(USUAL_HEIGHT).min(MOST_LINES) - 1;
            let brief = |rows| {
                let page = view.brief_page(now, Room(rows))?;
                Some(text::render(&page, Some(width)))
            };
            let fits =
                |&rows: &usize| brief(rows).is_some_and(|text| text.lines().count() <= lines);
            brief(Vec::from_iter(1..=lines).partition_point(fits))
        });
        fitted.unwrap_or_else(|| text::render(&view.page(now), self.width))
    }
}

impl Room {
    pub const WHOLE: Self = Self(usize::MAX);

    /// The rows of a list that shows `fewest`, and gets one in `parts` of the room.
    pub fn rows(self, fewest: usize, parts: usize) -> usize {
        (self.0 / parts).saturating_add(fewest)
    }

    /// The start of `list` that `rows` gives room for.
    pub fn first<T>(self, list: &[T], fewest: usize, parts: usize) -> &[T] {
        &list[..self.rows(fewest, parts).min(list.len())]
    }
}

/// An answer, and whether a terminal is to get all of it.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Shown<V> {
    pub view: V,
    #[serde(skip)]
    pub is_full: bool,
}

impl<V: View> View for Shown<V> {
    fn page(&self, now: Time) -> Page {
        self.view.page(now)
    }

    fn brief_page(&self, now: Time, room: Room) -> Option<Page> {
        if self.is_full {
            None
        } else {
            self.view.brief_page(now, room)
        }
    }

    fn rows(&self) -> Result<Rows> {
        self.view.rows()
    }

    fn warnings(&self) -> Vec<String> {
        self.view.warnings()
    }
}
