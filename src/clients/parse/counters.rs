//! Calls that a gateway has only numbered. A result names such a call, but not its response.

use crate::model::Key;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// A result that comes after this many further calls has lost its own.
const MAX_REMEMBERED: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub struct Counters(VecDeque<(Key, Key)>);

impl Counters {
    /// The key of a call that `agent` makes in the response with the key `response`.
    pub fn call(&mut self, agent: &str, id: &str, response: Key) -> Key {
        let key = Key::of_call(id, || response);
        if Key::is_counter(id) {
            let name = Key::of(agent).with(id);
            self.0.retain(|(known, _)| *known != name);
            self.0.truncate(MAX_REMEMBERED - 1);
            self.0.push_front((name, key));
        }
        key
    }

    /// The key of the latest such call. `None` for a counter whose call has not been seen.
    pub fn result(&self, agent: &str, id: &str) -> Option<Key> {
        if !Key::is_counter(id) {
            return Some(Key::of(id));
        }
        let name = Key::of(agent).with(id);
        self.0
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, key)| *key)
    }
}
