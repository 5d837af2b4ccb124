//! Shares out what one thread's requests paid among the calls that they held.
//!
//! A prompt is billed from its start: cache reads, then cache writes, then plain input. Tool tokens
//! are given stretches of each prompt that do not overlap, and pay what those stretches cost. So
//! however wrong a size is, all calls together never cost more than the requests did.

use crate::{
    analysis::stats::add_known,
    model::{Changes, Usage},
    pricing::Rates,
    time::Time,
};
use std::ops::Range;

pub struct Request {
    pub position: i64,
    pub usage: Usage,
    pub rates: Option<Rates>,
    pub at: Time,
    /// A row number.
    pub model: i64,
    /// Since the request before.
    pub changes: Changes,
}

/// What a call adds to the context.
#[derive(Clone, Copy)]
pub struct Load {
    pub position: i64,
    pub input_tokens: u64,
    pub result_tokens: u64,
}

pub struct Charge {
    pub context: usize,
    pub carried_tokens: u64,
    pub cost_usd: Option<f64>,
    pub usd_per_carried_token: Option<f64>,
}

pub struct Account<'a> {
    requests: &'a [Request],
    /// By request: the tokens of the calls that it wrote.
    written: Vec<u64>,
    /// By request: what becomes of a token that it is the first to hold.
    fates: Vec<Fate>,
    /// The requests that hold nothing from before them.
    restarts: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Fate {
    requests: u64,
    usd: Option<f64>,
}

impl<'a> Account<'a> {
    /// `loads` are all the thread's calls.
    pub fn new(requests: &'a [Request], loads: &[Load]) -> Self {
        let (mut written, mut added) = (vec![0; requests.len()], vec![0; requests.len() + 1]);
        for load in loads {
            let (writer, next) = around(requests, load.position);
            if let Some(writer) = writer {
                written[writer] += load.input_tokens;
            }
            added[next] += load.input_tokens + load.result_tokens;
        }
        let fates = fates(requests, &added);
        let restarts = (1..requests.len())
            .filter(|&request| fates[request].requests == 0)
            .collect();
        Self {
            requests,
            written,
            restarts,
            fates,
        }
    }

    /// `None` if the thread's requests are unknown.
    pub fn charge(&self, load: Load) -> Option<Charge> {
        self.requests.first()?;
        let (writer, next) = around(self.requests, load.position);
        let writing = writer.and_then(|writer| {
            let request = &self.requests[writer];
            // A placeholder output count is all that the bill knows of.
            let billed_share =
                (request.usage.output as f64 / self.written[writer].max(1) as f64).min(1.0);
            Some(load.input_tokens as f64 * billed_share * request.rates?.output / 1e6)
        });
        let (fate, tokens) = (self.fates[next], load.input_tokens + load.result_tokens);
        let usd_per_carried_token = if fate.requests == 0 {
            writing.and(Some(0.0))
        } else {
            fate.usd
        };
        Some(Charge {
            context: self.restarts.partition_point(|&restart| restart < next),
            carried_tokens: tokens * fate.requests,
            cost_usd: add_known(
                writing,
                usd_per_carried_token.map(|usd| usd * tokens as f64),
            ),
            usd_per_carried_token,
        })
    }
}

/// The request that made the call at `position`, if it was logged, and the index of the next one.
fn around(requests: &[Request], position: i64) -> (Option<usize>, usize) {
    let next = requests.partition_point(|request| request.position <= position);
    let writer = next
        .checked_sub(1)
        .filter(|&last| requests[last].position == position);
    (writer, next)
}

/// `added` holds, by request, the tool tokens that came in just before it.
fn fates(requests: &[Request], added: &[u64]) -> Vec<Fate> {
    // By request: the price of a token that is new in it, and of one held from before.
    let mut prices = Vec::with_capacity(requests.len());
    let (mut held, mut previous_prompt) = (0, 0);
    for (request, &new) in requests.iter().zip(added) {
        let prompt = request.usage.prompt();
        if request.changes.has(Changes::COMPACTION) || prompt * 10 < previous_prompt * 9 {
            prices.push(None);
            held = 0;
        } else {
            // The first request's prompt has no known earlier end: what it adds comes last.
            let earlier_end = if previous_prompt == 0 {
                prompt
            } else {
                previous_prompt
            };
            let boundary = earlier_end.min(prompt.saturating_sub(new));
            let price =
                |stretch, tokens: u64| Some(cost_of(request, stretch)? / tokens.max(1) as f64);
            prices.push(Some((
                price(boundary..boundary + new, new),
                price(boundary.saturating_sub(held)..boundary, held),
            )));
            held += new;
        }
        previous_prompt = prompt;
    }

    let mut fates = vec![Fate::default(); requests.len() + 1];
    let mut afterwards = Fate::default();
    for (fate, prices) in fates.iter_mut().zip(prices).rev() {
        let Some((as_new, as_held)) = prices else {
            afterwards = Fate::default();
            continue;
        };
        let starting_with = |usd| Fate {
            requests: afterwards.requests + 1,
            usd: add_known(afterwards.usd, usd),
        };
        (*fate, afterwards) = (starting_with(as_new), starting_with(as_held));
    }
    fates
}

/// What a request paid for a stretch of its prompt, in USD.
pub fn cost_of(request: &Request, stretch: Range<u64>) -> Option<f64> {
    let (usage, rates) = (request.usage, request.rates?);
    let parts = [
        (usage.cache_read, rates.cache_read),
        (usage.cache_write_1h, rates.cache_write_1h),
        (usage.cache_write_5m, rates.cache_write_5m),
        (usage.input, rates.input),
    ];
    let (mut start, mut cost) = (0, 0.0);
    for (tokens, rate) in parts {
        let overlap = stretch
            .end
            .min(start + tokens)
            .saturating_sub(stretch.start.max(start));
        cost += overlap as f64 * rate;
        start += tokens;
    }
    Some(cost / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const RATES: Rates = Rates {
        input: 1e6,
        output: 5e6,
        cache_read: 1e5,
        cache_write_5m: 1.25e6,
        cache_write_1h: 2e6,
    };

    fn request(position: i64, cache_read: u64, cache_write_5m: u64) -> Request {
        let usage = Usage {
            cache_read,
            cache_write_5m,
            output: 10,
            ..Usage::default()
        };
        Request {
            position,
            usage,
            rates: Some(RATES),
            at: Time(position),
            model: 0,
            changes: Changes::default(),
        }
    }

    #[test]
    fn a_result_is_written_read_and_written_again_until_the_prompt_shrinks() {
        let requests = [
            request(1, 0, 1000),
            request(2, 1000, 110),
            request(3, 1110, 10),
            request(4, 0, 1130),
            request(5, 0, 900),
        ];
        let load = Load {
            position: 1,
            input_tokens: 4,
            result_tokens: 96,
        };
        let charge = Account::new(&requests, &[load]).charge(load).unwrap();
        assert_eq!(charge.carried_tokens, 300);
        assert!((charge.cost_usd.unwrap() - (4.0 * 5.0 + 125.0 + 10.0 + 125.0)).abs() < 1e-9);
    }

    proptest! {
        #[test]
        fn calls_never_cost_more_than_their_requests(
            prompts in prop::collection::vec((0..2000u64, 1..2000u64), 1..12),
            sizes in prop::collection::vec((-1..12i64, 0..3000u64, 0..3000u64), 0..20),
        ) {
            let requests: Vec<_> = (0..).zip(prompts).map(|(position, (read, write))| request(position, read, write)).collect();
            let loads: Vec<_> = sizes.into_iter().map(|(position, input_tokens, result_tokens)| Load { position, input_tokens, result_tokens }).collect();
            let account = Account::new(&requests, &loads);
            let charged: f64 = loads.iter().filter_map(|&load| account.charge(load)?.cost_usd).sum();
            let billed: f64 = requests.iter().map(|request| cost_of(request, 0..u64::MAX).unwrap() + 50.0).sum();
            prop_assert!(charged <= billed + 1e-6, "{charged} > {billed}");
        }
    }
}
