//! Which lines are one response. The API gives each its own id, but a gateway may give many the same.

use crate::{model::Key, time::Time};
use serde::{Deserialize, Serialize};

/// An id of the API's own form that is shorter than this was not drawn at random.
const MIN_RANDOM_ID: usize = 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Identities(Option<Latest>);

/// The latest response that came without a request id.
#[derive(Serialize, Deserialize)]
struct Latest {
    id: Key,
    /// 0 while no line has given it.
    prompt: u64,
    key: Key,
    has_result: bool,
}

impl Identities {
    /// A copy in another session has the same id, prompt and time, and so gets the same key.
    pub fn response(&mut self, id: &str, has_request_id: bool, prompt: u64, at: Time) -> Key {
        let id_key = Key::of(id);
        if has_request_id {
            return id_key;
        }
        let earlier = self.0.take().filter(|latest| latest.id == id_key);
        let key = match &earlier {
            Some(latest) if latest.goes_on_with(prompt) => latest.key,
            None if id.starts_with("msg_") && id.len() >= MIN_RANDOM_ID => id_key,
            _ if id.starts_with("msg_") && prompt > 0 => id_key.with(prompt.to_le_bytes()),
            None if id.starts_with("msg_") => id_key,
            _ => id_key.with(prompt.to_le_bytes()).with(at.0.to_le_bytes()),
        };
        let known_prompt = earlier
            .filter(|latest| latest.key == key)
            .map_or(0, |latest| latest.prompt);
        self.0 = Some(Latest {
            id: id_key,
            prompt: prompt.max(known_prompt),
            key,
            has_result: false,
        });
        key
    }

    /// A result or a prompt has come since the latest response's line.
    pub fn interrupt(&mut self) {
        if let Some(latest) = &mut self.0 {
            latest.has_result = true;
        }
    }
}

impl Latest {
    /// Results can stand between the lines of one response, but its prompt does not change.
    fn goes_on_with(&self, prompt: u64) -> bool {
        match (self.prompt, prompt) {
            (0, _) | (_, 0) => !self.has_result,
            (ours, theirs) => ours == theirs || !self.has_result && self.key == self.id,
        }
    }
}
