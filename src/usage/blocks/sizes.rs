//! What some parts of a startup block came to, in tokens and in money.

use super::{Block, Blocks, Part};
use crate::{
    model::{ItemKind, Money},
    time::{DAY_MS, Time},
    usage::stats::accumulate,
};
use foldhash::HashMap;
use std::hash::Hash;

/// What some of its parts came to in one block.
#[derive(Clone, Copy, Default)]
pub struct Size {
    /// In the first prompt that held any of them.
    pub tokens: f64,
    pub cost: Option<Money>,
    arrival: Option<i64>,
}

/// What some parts came to over many blocks.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The fresh sessions that held them, with their tokens added up and the first and last of them.
    pub starts: u64,
    pub tokens: f64,
    pub span: Option<(Time, Time)>,
    /// In all threads: resumed ones and subagents too.
    pub cost: Option<Money>,
}

/// A part's key, with the share of the part that counts.
type KeyOf<'a, 'f, K> = Box<dyn Fn(Part<'a>) -> Option<(K, f64)> + 'f>;

/// Sizes blocks by the keys of their parts. It numbers the keys, so that a name is hashed once for
/// each listing, and not for each block.
pub struct Sizer<'a, 'f, K> {
    blocks: &'a Blocks,
    key_of: KeyOf<'a, 'f, K>,
    numbers: HashMap<K, usize>,
    keys: Vec<K>,
    /// By listing.
    shares: HashMap<usize, HashMap<usize, Share>>,
    sizes: HashMap<usize, Size>,
}

/// One key's part of a listing.
struct Share {
    share: f64,
    /// Whether it is only of tools that a search loaded.
    is_loaded: bool,
}

impl<'a, 'f, K: Hash + Eq + Copy> Sizer<'a, 'f, K> {
    pub fn new(blocks: &'a Blocks, key_of: impl Fn(Part<'a>) -> Option<(K, f64)> + 'f) -> Self {
        Self {
            blocks,
            key_of: Box::new(key_of),
            numbers: HashMap::default(),
            keys: Vec::new(),
            shares: HashMap::default(),
            sizes: HashMap::default(),
        }
    }

    /// For keys that take all of their parts.
    pub fn whole(blocks: &'a Blocks, key_of: impl Fn(Part<'a>) -> Option<K> + 'f) -> Self {
        Self::new(blocks, move |part| Some((key_of(part)?, 1.0)))
    }

    pub fn sizes(&mut self, block: &Block) -> impl Iterator<Item = (K, Size)> {
        self.measure(block);
        (self.sizes.iter()).map(|(&number, &size)| (self.keys[number], size))
    }

    /// As `sizes`, with the numbers that `key` takes.
    pub fn numbered_sizes(&mut self, block: &Block) -> impl Iterator<Item = (usize, Size)> {
        self.measure(block);
        self.sizes.iter().map(|(&number, &size)| (number, size))
    }

    pub fn key(&self, number: usize) -> K {
        self.keys[number]
    }

    /// Adds up the sizes that `counts` accepts.
    pub fn tally<'b>(
        mut self,
        blocks: impl IntoIterator<Item = &'b Block>,
        counts: fn(&Size) -> bool,
    ) -> HashMap<K, Tally> {
        let mut tallies = HashMap::<usize, Tally>::default();
        for block in blocks {
            for (number, size) in self.numbered_sizes(block).filter(|(_, size)| counts(size)) {
                tallies.entry(number).or_default().add(block, size);
            }
        }
        let named = |(number, tally)| (self.key(number), tally);
        tallies.into_iter().map(named).collect()
    }

    fn measure(&mut self, block: &Block) {
        self.sizes.clear();
        for attached in &block.attachments {
            let Some(tokens) = attached.tokens else {
                continue;
            };
            if !self.shares.contains_key(&attached.listing) {
                self.add_shares(attached.listing);
            }
            for (&number, &Share { share, is_loaded }) in &self.shares[&attached.listing] {
                let size = self.sizes.entry(number).or_default();
                accumulate(&mut size.cost, attached.cost.map(|cost| cost.times(share)));
                if (!is_loaded || attached.arrival == 0)
                    && *size.arrival.get_or_insert(attached.arrival) == attached.arrival
                {
                    size.tokens += tokens as f64 * share;
                }
            }
        }
    }

    fn add_shares(&mut self, listing: usize) {
        let items = &self.blocks.listings[listing];
        let whole: u64 = items.iter().map(|item| item.chars).sum();
        let shares = self.shares.entry(listing).or_default();
        for part in self.blocks.parts(listing).filter(|part| part.chars > 0) {
            let Some((key, counted)) = (self.key_of)(part) else {
                continue;
            };
            let number = *self.numbers.entry(key).or_insert_with(|| {
                self.keys.push(key);
                self.keys.len() - 1
            });
            let of_key = shares.entry(number).or_insert(Share {
                share: 0.0,
                is_loaded: part.kind == ItemKind::LoadedTool,
            });
            of_key.share += counted * part.chars as f64 / whole as f64;
        }
    }
}

impl Blocks {
    /// Adds up the parts of `blocks` under the keys that `key_of` gives them.
    pub fn tally<'a, K: Hash + Eq + Copy>(
        &'a self,
        blocks: impl IntoIterator<Item = &'a Block>,
        key_of: impl Fn(Part<'a>) -> Option<K>,
    ) -> HashMap<K, Tally> {
        Sizer::whole(self, key_of).tally(blocks, |_| true)
    }
}

impl Size {
    pub fn new(tokens: f64, cost: Option<Money>) -> Self {
        Self {
            tokens,
            cost,
            arrival: Some(0),
        }
    }

    /// Its tokens in the thread's first prompt.
    pub fn first_tokens(&self) -> f64 {
        if self.arrival == Some(0) {
            self.tokens
        } else {
            0.0
        }
    }
}

impl Tally {
    pub fn add(&mut self, block: &Block, size: Size) {
        accumulate(&mut self.cost, size.cost);
        if let (Some(at), Some(_)) = (block.start, size.arrival) {
            self.starts += 1;
            self.tokens += size.tokens;
            let (first, last) = self.span.unwrap_or((at, at));
            self.span = Some((first.min(at), last.max(at)));
        }
    }

    pub fn tokens_per_start(&self) -> Option<u64> {
        (self.starts > 0).then(|| (self.tokens / self.starts as f64).round() as u64)
    }

    /// From the first start that held them to the last.
    pub fn days(&self) -> i64 {
        self.span.map_or(0, |(first, last)| (last - first) / DAY_MS)
    }

    pub fn last(&self) -> Option<Time> {
        self.span.map(|(_, last)| last)
    }
}
