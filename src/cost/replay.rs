//! What a thread's prompts would have cost under other settings. The model's output stays as it was.

use super::{
    Request,
    prices::Rates,
    prompt_cost,
    rebuild::{LONG_LIFE_MS, SHORT_LIFE_MS},
};
use crate::{
    model::{Money, Usage},
    time::{Time, Window},
};

/// A thread's priced turns, kept small since all of a window's are held at once.
pub struct Recording {
    turns: Vec<Turn>,
    rates: Vec<Rates>,
    /// The tokens at the front of each prompt that no compaction removes.
    pub block: u64,
    /// False for an API that caches without billing writes.
    bills_writes: bool,
}

#[derive(Clone, Copy)]
struct Turn {
    position: i64,
    at: Time,
    read: u32,
    write_5m: u32,
    write_1h: u32,
    input: u32,
    rates: u32,
    is_in_window: bool,
    /// Whether its prompt holds nothing of the conversation before it.
    restarts: bool,
    /// Something other than time kept it from reading the cache.
    invalidates: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Scenario<'a> {
    /// Tokens taken off the startup block.
    pub block_cut: u64,
    /// Tokens taken off calls, by their position in ascending order.
    pub call_cuts: &'a [(i64, u64)],
    /// Whether the cache lasts an hour rather than five minutes. `None` leaves it as it was.
    pub is_cache_long: Option<bool>,
    /// The size of prompt above which the client compacts.
    pub compact_above: Option<u64>,
    /// The size above which the person compacts before a pause that the cache does not outlast.
    pub compact_before_pause: Option<u64>,
    pub summary: SummarySize,
}

#[derive(Clone, Copy, Default)]
pub struct SummarySize {
    /// What the model writes for a compaction.
    pub output: u64,
    /// What the next prompt holds besides the block: the summary, and what the client attaches again.
    pub kept: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Replayed {
    /// Of the window's prompts, and of the summaries that the scenario adds.
    pub cost: Money,
    pub compactions: u64,
    /// The pauses that only the longer cache outlasts.
    pub pauses: u64,
}

impl std::ops::AddAssign for Replayed {
    fn add_assign(&mut self, other: Self) {
        self.cost += other.cost;
        self.compactions += other.compactions;
        self.pauses += other.pauses;
    }
}

impl Turn {
    fn cached(&self) -> u64 {
        u64::from(self.read) + u64::from(self.write_5m) + u64::from(self.write_1h)
    }

    fn prompt(&self) -> u64 {
        self.cached() + u64::from(self.input)
    }
}

impl Recording {
    pub fn new(requests: &[Request], block: u64, window: Window) -> Self {
        let (mut turns, mut all_rates, mut previous) = (Vec::new(), Vec::new(), None::<&Request>);
        for (request, rates) in requests
            .iter()
            .filter(|request| request.is_turn())
            .filter_map(|request| Some((request, request.rates?)))
        {
            if all_rates.last() != Some(&rates) {
                all_rates.push(rates);
            }
            let (usage, changes) = (request.usage, request.changes);
            turns.push(Turn {
                position: request.position,
                at: request.at,
                read: usage.cache_read as u32,
                write_5m: usage.cache_write_5m as u32,
                write_1h: usage.cache_write_1h as u32,
                input: usage.input as u32,
                rates: all_rates.len() as u32 - 1,
                is_in_window: window.contains(request.at),
                restarts: previous.is_none_or(|previous| request.restarts_after(previous)),
                invalidates: changes.tools
                    || changes.listing
                    || previous.is_some_and(|previous| !request.shares_cache_with(previous)),
            });
            previous = Some(request);
        }
        Self {
            bills_writes: turns
                .iter()
                .any(|turn| turn.write_5m > 0 || turn.write_1h > 0),
            turns,
            rates: all_rates,
            block,
        }
    }

    pub fn largest_prompt(&self) -> u64 {
        self.turns.iter().map(Turn::prompt).max().unwrap_or(0)
    }

    /// When the cache was last written, and whether for an hour. `None` if it never was.
    pub fn latest_write(&self) -> Option<(Time, bool)> {
        let turn = self
            .turns
            .iter()
            .rfind(|turn| turn.write_5m > 0 || turn.write_1h > 0)?;
        Some((turn.at, turn.write_1h > 0))
    }

    /// The default scenario gives what the prompts did cost.
    pub fn replay(&self, scenario: &Scenario) -> Replayed {
        let (mut replayed, mut cuts) = (Replayed::default(), scenario.call_cuts.iter().peekable());
        // The conversation's tokens that the real prompt holds and the replayed one does not.
        let mut removed = 0;
        let (mut was_long, mut previous) = (false, None::<(&Turn, u64)>);
        for turn in &self.turns {
            let (real, rates) = (turn.prompt(), &self.rates[turn.rates as usize]);
            let real_block = self.block.min(real);
            let block = real_block.saturating_sub(scenario.block_cut);
            let newly_cut: u64 =
                std::iter::from_fn(|| cuts.next_if(|(position, _)| *position < turn.position))
                    .map(|(_, tokens)| tokens)
                    .sum();
            let removed_before = if turn.restarts { 0 } else { removed };
            removed = if turn.restarts {
                0
            } else {
                (removed + newly_cut).min(real - real_block)
            };
            let mut prompt = real - (real_block - block) - removed;

            let pause = previous.map_or(i64::MAX, |(previous, _)| turn.at - previous.at);
            let only_long_lasts = pause > SHORT_LIFE_MS
                && pause <= LONG_LIFE_MS
                && !turn.restarts
                && !turn.invalidates;
            let real_read = match (scenario.is_cache_long, previous) {
                (Some(true), Some((previous, _))) if only_long_lasts && !was_long => {
                    previous.cached().min(turn.cached()).max(turn.read.into())
                }
                (Some(false), _) if pause > SHORT_LIFE_MS && (was_long || turn.write_1h > 0) => 0,
                _ => turn.read.into(),
            };
            let mut read = match real_read.checked_sub(real_block) {
                Some(of_conversation) => block + of_conversation.saturating_sub(removed_before),
                None => (u128::from(real_read) * u128::from(block) / u128::from(real_block)) as u64,
            }
            .min(prompt);

            let has_expired = pause
                > if scenario.is_cache_long.unwrap_or(was_long) {
                    LONG_LIFE_MS
                } else {
                    SHORT_LIFE_MS
                };
            was_long = if turn.write_5m > 0 || turn.write_1h > 0 {
                turn.write_1h > 0
            } else {
                was_long
            };
            let price = |prompt, read| {
                prompt_cost(
                    &self.usage(turn, prompt, read, scenario.is_cache_long, was_long),
                    rates,
                    0..u64::MAX,
                )
            };
            let mut step = Replayed {
                pauses: only_long_lasts.into(),
                ..Replayed::default()
            };
            let before = previous
                .filter(|_| !turn.restarts)
                .map_or(0, |(_, prompt)| prompt);
            let compacted = block + scenario.summary.kept;
            let is_over = |limit: Option<u64>, size: u64| {
                limit.is_some_and(|limit| size > limit.max(compacted))
            };
            let summarised = if has_expired
                && read * 2 < before
                && is_over(scenario.compact_before_pause, before)
            {
                Some((
                    Money::of_tokens(before, rates.cache_read),
                    compacted + prompt.saturating_sub(before),
                ))
            } else {
                (before > 0 && is_over(scenario.compact_above, prompt))
                    .then(|| (price(prompt, read), compacted))
            };
            if let Some((reading, after)) = summarised.filter(|&(_, after)| after < prompt) {
                step.cost = reading + Money::of_tokens(scenario.summary.output, rates.output);
                step.compactions = 1;
                (removed, prompt, read) = (removed + prompt - after, after, read.min(block));
            }
            step.cost += price(prompt, read);
            if turn.is_in_window {
                replayed += step;
            }
            previous = Some((turn, prompt));
        }
        replayed
    }

    /// What is not read is sent or written as the real turn's was.
    fn usage(
        &self,
        turn: &Turn,
        prompt: u64,
        read: u64,
        is_cache_long: Option<bool>,
        was_long: bool,
    ) -> Usage {
        let unread = prompt - read;
        let input = if self.bills_writes {
            unread.min(turn.input.into())
        } else {
            unread
        };
        let (written, real) = (
            unread - input,
            u64::from(turn.write_5m) + u64::from(turn.write_1h),
        );
        let cache_write_1h = match is_cache_long {
            None if real > 0 => {
                (u128::from(written) * u128::from(turn.write_1h) / u128::from(real)) as u64
            }
            life => written * u64::from(life.unwrap_or(was_long)),
        };
        Usage {
            cache_read: read,
            input,
            cache_write_1h,
            cache_write_5m: written - cache_write_1h,
            ..Usage::default()
        }
    }
}
