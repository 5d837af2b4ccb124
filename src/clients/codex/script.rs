//! Code mode: the model writes a script, which makes the calls. It sees only what the script prints.
//!
//! Nothing but their order ties those calls to their script. Each is stored with no size when it
//! ends, and restated with its share of the next output.

use crate::{
    clients::parse::content::Content,
    model::{CallResult, Key, size},
};
use serde::{Deserialize, Serialize};

/// The ids of calls that a script makes start so.
pub const CALL_ID_PREFIX: &str = "exec-";
const HEADERS: [&str; 4] = [
    "Script completed",
    "Script failed",
    "Script running",
    "Script terminated",
];
/// Further calls of one script keep no share.
const MAX_CALLS: usize = 1024;
/// What printing an answer as JSON adds to it at most, beyond doubling it by escapes.
const WRAPPER_CHARS: u64 = 100;

#[derive(Default, Serialize, Deserialize)]
pub struct Scripts {
    /// Whether one has been started or waited for in this turn.
    pub is_active: bool,
    /// The calls that have ended since the last output, with the size of their whole answers.
    ended: Vec<(Key, CallResult)>,
}

impl Scripts {
    pub fn add(&mut self, key: Key, answer: CallResult) {
        if self.ended.len() < MAX_CALLS {
            self.ended.push((key, answer));
        }
    }

    /// Moves what a script has printed from its own `result` to its calls, in proportion to their
    /// answers. What those cannot account for stays.
    pub fn share(&mut self, output: &Content, result: &mut CallResult) -> Vec<(Key, CallResult)> {
        let opening = output
            .first_text
            .filter(|_| !self.ended.is_empty())
            .map(|text| text.opening(200));
        let Some(opening) =
            opening.filter(|text| HEADERS.iter().any(|header| text.starts_with(header)))
        else {
            return Vec::new();
        };
        let header = opening
            .find("Output:\n")
            .map_or(0, |at| at + "Output:\n".len()) as u64;
        let mut calls = std::mem::take(&mut self.ended);
        let most: u64 = calls
            .iter()
            .map(|(_, answer)| 2 * answer.chars + WRAPPER_CHARS)
            .sum();
        let printed = result.chars.saturating_sub(header).min(most);
        result.chars -= printed;
        for (_, answer) in &mut calls {
            answer.chars = answer.chars.max(1);
            answer.images = answer.images.min(result.images);
            result.images -= answer.images;
        }
        size::share_out(
            printed,
            &mut Vec::from_iter(calls.iter_mut().map(|(_, answer)| &mut answer.chars)),
        );
        let largest = calls.iter_mut().max_by_key(|(_, answer)| answer.chars);
        if let Some((_, largest)) = largest.filter(|_| printed > result.chars) {
            largest.oversized |= std::mem::take(&mut result.oversized);
        }
        calls
    }
}
