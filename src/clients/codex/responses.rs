//! Pairs what the model wrote with the token count of that response.
//!
//! Nothing links the two. By release, the count stands before the response's items, between its
//! calls and their outputs, or after the outputs. The timeline needs the count first, so whatever
//! precedes it waits here.

use crate::{
    clients::parse::timeline::{ResponseLine, Timeline},
    model::{Events, Key, Place, Usage},
    time::Time,
};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Responses {
    timeline: Timeline,
    open: Option<Open>,
    /// Whether the latest count came before its response's items.
    is_counted_ahead: bool,
}

/// A response whose count has not come yet.
#[derive(Default, Serialize, Deserialize)]
struct Open {
    started_at: i64,
    is_inherited: bool,
    calls: Vec<Key>,
    web_searches: u64,
    ran_server_tool: bool,
    /// What has entered the context since.
    results: Vec<(Key, u64)>,
    has_other_content: bool,
}

impl Responses {
    pub fn new(is_continued: bool) -> Self {
        let mut responses = Self::default();
        if is_continued {
            responses.timeline.mark_continued();
        }
        responses
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Releases that count first write a response's calls and outputs together, once all have run.
    pub fn is_counted_ahead(&self) -> bool {
        self.is_counted_ahead
    }

    /// The position of the latest response.
    pub fn position(&self) -> i64 {
        match &self.open {
            Some(open) => self.timeline.next_position(Time(open.started_at)),
            None => self.timeline.position(),
        }
    }

    /// The model wrote something. Moves `place` to that response's position.
    pub fn item(&mut self, place: &mut Place, events: &mut Events) {
        if self
            .open
            .as_ref()
            .is_some_and(|open| open.has_other_content || !open.results.is_empty())
        {
            self.between(place, events);
        }
        if !self.is_counted_ahead {
            self.open.get_or_insert_with(|| Open::at(place));
        }
        place.position = self.position();
    }

    pub fn call(&mut self, key: Key) {
        match &mut self.open {
            Some(open) => open.calls.push(key),
            None => self.timeline.call(key),
        }
    }

    pub fn server_tool(&mut self, is_search: bool) {
        match &mut self.open {
            Some(open) => {
                (open.ran_server_tool, open.web_searches) =
                    (true, open.web_searches + u64::from(is_search))
            }
            None => self.timeline.other_content(),
        }
    }

    pub fn result(&mut self, key: Key, weight: u64) {
        match &mut self.open {
            Some(open) => open.results.push((key, weight)),
            None => self.timeline.result(key, weight),
        }
    }

    pub fn other_content(&mut self) {
        match &mut self.open {
            Some(open) => open.has_other_content = true,
            None => self.timeline.other_content(),
        }
    }

    /// No response is under way here: one that is still open will get no count.
    pub fn between(&mut self, place: &Place, events: &mut Events) -> &mut Timeline {
        self.is_counted_ahead = false;
        if let Some(open) = self.open.take() {
            let key = Key(self.timeline.next_position(Time(open.started_at)));
            self.close(open, key, "", None, place, events);
        }
        &mut self.timeline
    }

    /// Returns where the response stands, and its whole usage.
    pub fn count(
        &mut self,
        key: Key,
        model: &str,
        usage: Usage,
        place: &Place,
        events: &mut Events,
    ) -> (Place, Usage) {
        self.is_counted_ahead = self.open.is_none();
        let open = self.open.take().unwrap_or_else(|| Open::at(place));
        let usage = Usage {
            web_searches: open.web_searches,
            ..usage
        };
        (
            self.close(open, key, model, Some(usage), place, events),
            usage,
        )
    }

    fn close(
        &mut self,
        open: Open,
        key: Key,
        model: &str,
        usage: Option<Usage>,
        place: &Place,
        events: &mut Events,
    ) -> Place {
        let line = ResponseLine {
            key,
            model,
            usage,
            ran_server_tool: open.ran_server_tool,
            ..ResponseLine::default()
        };
        let mut place = Place {
            at: Time(open.started_at),
            inherited: open.is_inherited,
            ..place.clone()
        };
        self.timeline.response(&line, &mut place, events);
        for call in open.calls {
            self.timeline.call(call);
        }
        for (call, weight) in open.results {
            self.timeline.result(call, weight);
        }
        if open.has_other_content {
            self.timeline.other_content();
        }
        place
    }
}

impl Open {
    fn at(place: &Place) -> Self {
        Self {
            started_at: place.at.0,
            is_inherited: place.inherited,
            ..Self::default()
        }
    }
}
