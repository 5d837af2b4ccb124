//! Requests that had to write cached context again, and why.

use super::Request;
use crate::{
    model::{Money, Usage},
    time::{HOUR_MS, MINUTE_MS, Time},
};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

/// The API caches nothing shorter.
const MIN_TOKENS: u64 = 1_024;
pub const SHORT_LIFE_MS: i64 = 5 * MINUTE_MS;
pub const LONG_LIFE_MS: i64 = HOUR_MS;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum RebuildCause {
    Compact,
    TtlExpiry,
    ModelSwitch,
    ToolsChanged,
    ListingChanged,
    /// The client changed something early in the conversation when the person sent a prompt.
    NewPrompt,
    Unexplained,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rebuild {
    pub position: i64,
    pub at: Time,
    pub cause: RebuildCause,
    /// Context that the request before had cached, and that was paid for again.
    pub tokens: u64,
    /// The price of those tokens, less that of reading them.
    pub cost: Option<Money>,
}

/// What a thread's requests so far say about its cache.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Cache {
    /// Of the latest write. Unknown for an API that caches without billing writes.
    life_ms: Option<i64>,
    was_read: bool,
}

impl Cache {
    /// A large result is also a large write. Only a request that fails to read a fifth or more of
    /// what the one before had cached is a rebuild.
    pub fn rebuild(&mut self, before: &Request, request: &Request) -> Option<Rebuild> {
        if before.usage.cache_write() > 0 {
            self.life_ms = Some(if before.usage.cache_write_1h > 0 {
                LONG_LIFE_MS
            } else {
                SHORT_LIFE_MS
            });
        }
        self.was_read |= before.usage.cache_read > 0;
        let is_implicit = self.life_ms.is_none() && self.was_read;
        let cached = |usage: &Usage| usage.prompt() - if is_implicit { 0 } else { usage.input };
        let (had, read) = (cached(&before.usage), request.usage.cache_read);
        let tokens = had.min(cached(&request.usage)).saturating_sub(read);
        if read * 5 > had * 4 || tokens < MIN_TOKENS {
            return None;
        }
        let causes = [
            (RebuildCause::Compact, request.changes.compaction),
            (
                RebuildCause::TtlExpiry,
                request.at - before.at > self.life_ms.unwrap_or(SHORT_LIFE_MS),
            ),
            (
                RebuildCause::ModelSwitch,
                !request.shares_cache_with(before),
            ),
            (RebuildCause::ToolsChanged, request.changes.tools),
            (RebuildCause::ListingChanged, request.changes.listing),
            (RebuildCause::NewPrompt, request.user_chars > 0),
        ];
        let cause = causes.into_iter().find(|&(_, fits)| fits);
        let paid = request.cost_of(read..read + tokens).zip(request.rates);
        Some(Rebuild {
            position: request.position,
            at: request.at,
            cause: cause.map_or(RebuildCause::Unexplained, |(cause, _)| cause),
            tokens,
            cost: paid.map(|(paid, rates)| {
                (paid - Money::of_tokens(tokens, rates.cache_read)).max(Money::ZERO)
            }),
        })
    }
}

/// The usage, had the cache held `tokens` more.
pub(super) fn with_more_read(mut usage: Usage, mut tokens: u64) -> Usage {
    for part in [
        &mut usage.cache_write_1h,
        &mut usage.cache_write_5m,
        &mut usage.input,
    ] {
        let moved = tokens.min(*part);
        (*part, tokens, usage.cache_read) =
            (*part - moved, tokens - moved, usage.cache_read + moved);
    }
    usage
}
