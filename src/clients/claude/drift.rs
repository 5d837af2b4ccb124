//! Notices when assistant lines stop yielding what they should, as they would if the format changed.

use super::line::Message;
use serde::{Deserialize, Serialize};

/// The lines of the latest response that may come before its call.
const LINES_BEFORE_A_CALL: u64 = 3;

/// Counts of the latest lines in a row.
#[derive(Default, Serialize, Deserialize)]
pub struct Drift {
    without_usage: u64,
    /// Those that stopped for a tool call of which no block was found.
    without_call: u64,
}

impl Drift {
    pub fn unparsed_responses(&self) -> u64 {
        let without_call = self.without_call.saturating_sub(LINES_BEFORE_A_CALL);
        self.without_usage.max(without_call)
    }

    /// A response had no time or no message.
    pub fn missed_response(&mut self) {
        self.without_usage += 1;
    }

    /// `has_calls` is about all lines of the response so far.
    pub fn saw_response(&mut self, message: &Message, has_calls: bool) {
        let billing = message.billing.as_ref();
        if message.id.is_some() && billing.is_some_and(|billing| billing.has_counts) {
            self.without_usage = 0;
        } else {
            self.without_usage += 1;
        }
        if has_calls {
            self.without_call = 0;
        } else if message.stop_reason.is_some_and(|why| why.is("tool_use")) {
            self.without_call += 1;
        }
    }
}
