//! Shares out what one thread's requests paid among the calls that they held.
//!
//! A prompt is billed from its start: cache reads, then cache writes, then plain input. Tool tokens
//! are given stretches of each prompt that do not overlap, and pay what those stretches cost. So
//! however wrong a size is, all calls together never cost more than the requests did.

use super::{Rates, add_known};
use crate::{
    model::{Changes, Usage, size},
    time::{Time, Window},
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
    /// As in `Response`.
    pub opening_chars: Option<u64>,
}

impl Request {
    /// Whether it holds nothing of what `before` held: it was compacted, or shrank by over a tenth.
    pub fn restarts_after(&self, before: &Self) -> bool {
        let prompt = self.usage.prompt();
        prompt > 0
            && (self.changes.has(Changes::COMPACTION) || prompt * 10 < before.usage.prompt() * 9)
    }
}

/// Leaves out requests whose usage was not reported, and keeps what changed before them.
pub fn reported(mut requests: Vec<Request>) -> Vec<Request> {
    let mut changes = Changes::default();
    requests.retain_mut(|request| {
        changes.add(request.changes);
        let is_reported = request.usage.prompt() > 0;
        if is_reported {
            request.changes = std::mem::take(&mut changes);
        }
        is_reported
    });
    requests
}

/// What a call adds to the context.
#[derive(Clone, Copy)]
pub struct Load {
    pub position: i64,
    input_tokens: u64,
    result_tokens: Option<u64>,
    /// At four characters a token.
    pub tokens_est: u64,
}

impl Load {
    /// `result` is in characters and images. What is not `measured` is sized by the model's ratio.
    pub fn new(
        position: i64,
        input_chars: u64,
        result: Option<(u64, u64)>,
        measured: Option<u64>,
        chars_per_token: Option<f64>,
    ) -> Self {
        let tokens = |chars| {
            (chars as f64 / chars_per_token.unwrap_or(size::CHARS_PER_TOKEN as f64) + 0.5) as u64
        };
        let estimated = result.map(|(chars, images)| tokens(chars) + images * size::IMAGE_TOKENS);
        Self {
            position,
            input_tokens: tokens(input_chars),
            result_tokens: measured.or(estimated),
            tokens_est: size::estimate_tokens(input_chars)
                + result.map_or(0, |(chars, images)| size::estimate_result(chars, images)),
        }
    }

    fn tokens(self) -> u64 {
        self.input_tokens + self.result_tokens.unwrap_or(0)
    }
}

/// Money is in whole nanodollars, so that sums are the same in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub input_tokens: u64,
    pub result_tokens: Option<u64>,
    /// The position of the last restart before the call; 0 if there was none.
    pub context: Option<i64>,
    pub carried_tokens: Option<u64>,
    pub write_cost: Option<i64>,
    pub carry_cost: Option<i64>,
}

/// The cost of each of `loads`, the calls among `requests`. Without requests only sizes are known.
pub fn costs(requests: &[Request], loads: &[Load]) -> impl Iterator<Item = Cost> {
    // By request: the tokens of the calls that it wrote, and the tokens that came in just before it.
    let (mut written, mut added) = (vec![0; requests.len()], vec![0; requests.len() + 1]);
    for load in loads {
        let (writer, next) = around(requests, load.position);
        if let Some(writer) = writer {
            written[writer] += load.input_tokens;
        }
        added[next] += load.tokens();
    }
    let fates = fates(requests, &added);
    let restarts = requests
        .windows(2)
        .filter(|pair| pair[1].restarts_after(&pair[0]));
    let restarts: Vec<_> = restarts.map(|pair| pair[1].position).collect();

    loads.iter().map(move |load| {
        let (writer, next) = around(requests, load.position);
        let writing = writer.and_then(|writer| {
            let request = &requests[writer];
            // A placeholder output count is all that the bill knows of.
            let billed_share =
                (request.usage.output as f64 / written[writer].max(1) as f64).min(1.0);
            Some(load.input_tokens as f64 * billed_share * request.rates?.output / 1e6)
        });
        let fate = fates[next];
        let per_token = if fate.requests == 0 {
            writing.and(Some(0.0))
        } else {
            fate.usd
        };
        let earlier_restarts =
            &restarts[..restarts.partition_point(|&restart| restart <= load.position)];

        let is_known = !requests.is_empty();
        Cost {
            input_tokens: load.input_tokens,
            result_tokens: load.result_tokens,
            context: is_known.then(|| earlier_restarts.last().copied().unwrap_or(0)),
            carried_tokens: is_known.then(|| load.tokens() * fate.requests),
            write_cost: writing.map(nanodollars),
            carry_cost: per_token.map(|usd| nanodollars(usd * load.tokens() as f64)),
        }
    })
}

/// What becomes of a token from the request that is the first to hold it.
#[derive(Clone, Copy, Default)]
struct Fate {
    requests: u64,
    usd: Option<f64>,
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
    let (mut held, mut previous): (u64, Option<&Request>) = (0, None);
    for (request, &new) in requests.iter().zip(added) {
        let prompt = request.usage.prompt();
        if previous.is_some_and(|previous| request.restarts_after(previous)) {
            prices.push(None);
            held = 0;
        } else {
            // The first request's prompt has no known earlier end: what it adds comes last.
            let earlier_end = previous.map_or(prompt, |previous| previous.usage.prompt());
            let boundary = earlier_end.min(prompt.saturating_sub(new));
            let price =
                |stretch, tokens: u64| Some(cost_of(request, stretch)? / tokens.max(1) as f64);
            prices.push(Some((
                price(boundary..boundary + new, new),
                price(boundary.saturating_sub(held)..boundary, held),
            )));
            held += new;
        }
        previous = Some(request);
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

/// What the window's requests paid for the first `tokens` of their prompts.
pub fn cost_of_front(requests: &[Request], window: Window, tokens: u64) -> Option<f64> {
    let in_window = requests
        .iter()
        .filter(|request| window.contains(request.at));
    in_window
        .map(|request| cost_of(request, 0..tokens))
        .fold(None, add_known)
}

/// What all of a thread's `requests` paid for its startup block, if it started fresh.
pub fn cost_of_block(requests: &[Request]) -> Option<f64> {
    let first = requests.first()?;
    let tokens = size::block_tokens(first.usage.prompt(), first.opening_chars?);
    cost_of_front(requests, Window::default(), tokens)
}

/// What a request paid for a stretch of its prompt, in USD.
pub fn cost_of(request: &Request, stretch: Range<u64>) -> Option<f64> {
    Some(prompt_cost(&request.usage, request.rates?, stretch))
}

pub fn prompt_cost(usage: &Usage, rates: Rates, stretch: Range<u64>) -> f64 {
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
    cost / 1e6
}

pub fn nanodollars(usd: f64) -> i64 {
    (usd * 1e9 + 0.5) as i64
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
            opening_chars: None,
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
            result_tokens: Some(96),
            tokens_est: 0,
        };
        let cost = costs(&requests, &[load]).next().unwrap();
        assert_eq!(cost.carried_tokens, Some(300));
        assert_eq!(cost.write_cost, Some(20_000_000_000));
        assert_eq!(cost.carry_cost, Some((125 + 10 + 125) * 1_000_000_000));
    }

    proptest! {
        #[test]
        fn calls_never_cost_more_than_their_requests(
            prompts in prop::collection::vec((0..2000u64, 1..2000u64), 1..12),
            sizes in prop::collection::vec((-1..12i64, 0..3000u64, 0..3000u64), 0..20),
        ) {
            let requests: Vec<_> = (0..).zip(prompts).map(|(position, (read, write))| request(position, read, write)).collect();
            let loads: Vec<_> = sizes.into_iter().map(|(position, input_tokens, result_tokens)| Load { position, input_tokens, result_tokens: Some(result_tokens), tokens_est: 0 }).collect();
            let charged = costs(&requests, &loads).filter_map(|cost| add_known(cost.write_cost, cost.carry_cost)).sum::<i64>() as f64 / 1e9;
            let billed: f64 = requests.iter().map(|request| cost_of(request, 0..u64::MAX).unwrap() + 50.0).sum();
            prop_assert!(charged <= billed + 1e-6, "{charged} > {billed}");
        }
    }
}
