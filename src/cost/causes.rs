//! Splits what a request cost among the causes of its tokens. The causes do not overlap.

use super::{Request, prices::Rates, prompt_cost};
use crate::model::{Money, Usage, size};
use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut, Range};
use strum::{EnumCount, IntoStaticStr, VariantArray};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    EnumCount,
    VariantArray,
    IntoStaticStr,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    StartupBlock,
    McpCalls,
    BuiltInCalls,
    /// The model's text and thinking, written and then carried.
    ModelOutput,
    /// Typed or attached.
    UserInput,
    /// What writing cached context again cost, beyond reading it.
    CacheRebuilds,
    /// Writing summaries, and carrying them.
    Compaction,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ByCause<T>([T; Cause::COUNT]);

impl<T> Index<Cause> for ByCause<T> {
    type Output = T;

    fn index(&self, cause: Cause) -> &T {
        &self.0[cause as usize]
    }
}

impl<T> IndexMut<Cause> for ByCause<T> {
    fn index_mut(&mut self, cause: Cause) -> &mut T {
        &mut self.0[cause as usize]
    }
}

/// Tokens of a prompt.
pub(super) type Tokens = ByCause<u64>;

impl Tokens {
    fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    fn plus(mut self, other: &Self) -> Self {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(ours, theirs)| *ours += theirs);
        self
    }

    /// Cuts it to `most`. Clients drop the model's thinking first; any other cut is of unknown parts.
    fn shrink_to(&mut self, most: u64) {
        let excess = self.total().saturating_sub(most);
        let of_output = excess.min(self[Cause::ModelOutput]);
        self[Cause::ModelOutput] -= of_output;
        if excess > of_output {
            size::share_out(most, &mut self.0.each_mut());
        }
    }

    /// Brings it to exactly `total`. Estimates may be low by half; the rest is unexplained.
    fn fit(&mut self, total: u64, estimated: &Self) {
        self.shrink_to(total);
        let allowance = (total - self.total()).min(estimated.total() / 2);
        if allowance > 0 {
            let mut corrections = *estimated;
            size::share_out(allowance, &mut corrections.0.each_mut());
            *self = self.plus(&corrections);
        }
        self[Cause::Other] += total - self.total();
    }
}

/// What is known to have entered the context between two turns.
#[derive(Default)]
pub(super) struct Growth {
    pub tokens: Tokens,
    /// The part of that whose size is not measured.
    pub estimated: Tokens,
}

/// The conversation that follows the startup block, by cause.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Conversation(Tokens);

/// A prompt's three stretches, in order.
#[derive(Default)]
pub(super) struct Layout {
    pub block: u64,
    held: Tokens,
    new: Tokens,
}

impl Conversation {
    /// The first turn, or one after a restart: only the block is as it was.
    pub fn restart(&mut self, turn: &Request, block: u64, growth: &Growth) -> Layout {
        let block = block.min(turn.usage.prompt());
        let room = turn.usage.prompt() - block;
        let mut new = Tokens::default();
        if turn.is_fresh {
            new[Cause::UserInput] = room;
        } else if turn.changes.compaction {
            new[Cause::UserInput] = growth.tokens[Cause::UserInput].min(room);
            new[Cause::Compaction] = room - new[Cause::UserInput];
        } else {
            new = self.0.plus(&growth.tokens);
            new.fit(room, &Tokens::default());
        }
        self.0 = new;
        Layout {
            block,
            held: Tokens::default(),
            new,
        }
    }

    /// `block` leaves out what `growth` adds to it.
    pub fn grow(&mut self, turn: &Request, block: u64, growth: &Growth) -> Layout {
        let block = block.min(turn.usage.prompt());
        let room = turn.usage.prompt() - block;
        let (mut held, mut new) = (self.0, growth.tokens);
        // The prompt holds all that is new, so a shortfall is first the older thinking's.
        let indispensable = new.total() - new[Cause::ModelOutput];
        let without_thinking = held.total() - held[Cause::ModelOutput];
        held.shrink_to(
            room.saturating_sub(indispensable)
                .max(without_thinking)
                .min(room),
        );
        new.fit(room - held.total(), &growth.estimated);
        self.0 = held.plus(&new);
        self.0[Cause::StartupBlock] = 0;
        Layout { block, held, new }
    }
}

/// A conversation of which only some requests are known, in no certain order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Fragments {
    smallest_prompt: Option<u64>,
    calls: Tokens,
}

impl Fragments {
    pub fn add(&mut self, cause: Cause, tokens: u64) {
        self.calls[cause] += tokens;
    }

    /// The smallest prompt so far stands for the block, and the calls so far fill what they can of the rest.
    pub fn layout(&mut self, prompt: u64) -> Layout {
        let block = *self.smallest_prompt.insert(
            self.smallest_prompt
                .map_or(prompt, |smallest| smallest.min(prompt)),
        );
        let mut held = self.calls;
        held.fit(prompt - block, &self.calls);
        Layout {
            block,
            held,
            new: Tokens::default(),
        }
    }
}

impl Layout {
    pub fn new_stretch(&self) -> Range<u64> {
        let start = self.block + self.held.total();
        start..start + self.new.total()
    }

    /// What each cause's tokens in the prompt cost.
    pub fn costs(&self, usage: &Usage, rates: &Rates) -> ByCause<Money> {
        let mut costs = ByCause::default();
        costs[Cause::StartupBlock] = prompt_cost(usage, rates, 0..self.block);
        let new = self.new_stretch();
        for (tokens, stretch) in [(&self.held, self.block..new.start), (&self.new, new)] {
            let (whole, cost) = (tokens.total(), prompt_cost(usage, rates, stretch));
            for (sum, part) in costs
                .0
                .iter_mut()
                .zip(tokens.0)
                .filter(|(_, part)| *part > 0)
            {
                *sum += cost.portion(part, whole);
            }
        }
        costs
    }
}
