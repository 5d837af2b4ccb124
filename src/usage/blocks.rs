//! Each thread's startup block: the parts of it that the client logged, and what each cost.

use super::{Filter, History, stats::accumulate};
use crate::{
    db::row::{self, row},
    model::{ClientId, ItemKind, Money},
    time::{DAY_MS, Time},
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::{cmp::Reverse, collections::hash_map::Entry, hash::Hash};

#[derive(Clone)]
pub struct Blocks {
    /// By start, oldest first, after the blocks that have none.
    pub all: Vec<Block>,
    /// Each distinct listing once, since most threads share theirs.
    listings: Vec<Vec<Item>>,
    names: HashMap<i64, Name>,
}

#[derive(Clone)]
pub struct Block {
    pub thread: i64,
    pub session: i64,
    pub client: ClientId,
    pub project: Option<String>,
    pub machine: String,
    pub is_main: bool,
    pub is_automated: bool,
    /// Measured, if the thread started fresh: its first prompt, less what the user sent.
    pub tokens: Option<u64>,
    /// Only for a main thread that started fresh within the window.
    pub start: Option<Time>,
    /// In the order of their arrival.
    pub attachments: Vec<Attached>,
}

#[derive(Clone)]
pub struct Attached {
    pub listing: usize,
    pub at: Time,
    pub is_in_window: bool,
    /// Its position, or 0 if it was in the first prompt. Attachments that came together share it.
    arrival: i64,
    /// Unknown for one that no request held.
    tokens: Option<u64>,
    /// Within the window.
    cost: Option<Money>,
}

/// One logged part of a block.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub kind: ItemKind,
    pub name: &'a str,
    pub server: Option<&'a str>,
    /// For a tool: its name without the server.
    pub tool: Option<&'a str>,
    pub chars: u64,
}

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

row! {
    struct BlockRow {
        thread: i64,
        session: i64,
        client: ClientId,
        project: Option<String>,
        machine: String,
        is_main: bool,
        is_automated: bool,
        block_tokens: Option<u64>,
        block_at: Option<Time>,
        block_position: Option<i64>,
        window_share: f64,
    }
}

row! {
    struct AttachmentRow {
        position: i64,
        at: Time,
        listing: i64,
        tokens: Option<u64>,
        cost: Option<Money>,
    }
}

row! {
    #[derive(Clone)]
    struct Item {
        kind: ItemKind,
        name: i64,
        chars: u64,
    }
}

row! {
    #[derive(Clone)]
    struct Name {
        name: String,
        server: Option<String>,
        tool: Option<String>,
    }
}

impl Blocks {
    /// With `only_mcp`, it leaves out the attachments that name no server.
    pub fn load(history: &History, filter: &Filter) -> Result<Self> {
        let mut blocks = Self {
            all: Vec::new(),
            listings: Vec::new(),
            names: HashMap::default(),
        };
        let mut listings = HashMap::default();
        let sql = "SELECT position, at, listing, tokens, cost FROM attachment_rows
                   WHERE thread = ?1 AND is_mcp >= ?2 ORDER BY position";
        let mut select = row::Select::<AttachmentRow>::prepare(history.conn(), sql)?;
        for thread in history.rows::<BlockRow>(filter, include_str!("sql/blocks.sql"))? {
            let mut attachments = Vec::new();
            for one in select.rows((thread.thread, filter.only_mcp))? {
                let listing = match listings.entry(one.listing) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(unknown) => {
                        *unknown.insert(blocks.add_listing(history, one.listing)?)
                    }
                };
                attachments.push(Attached {
                    listing,
                    at: one.at,
                    is_in_window: filter.window.contains(one.at),
                    arrival: if Some(one.position) < thread.block_position {
                        0
                    } else {
                        one.position
                    },
                    tokens: one.tokens,
                    cost: one.cost.map(|cost| cost.times(thread.window_share)),
                });
            }
            let BlockRow {
                thread,
                session,
                client,
                project,
                machine,
                is_main,
                is_automated,
                block_tokens,
                block_at,
                ..
            } = thread;
            let tokens = block_tokens.filter(|&tokens| tokens > 0);
            let start =
                block_at.filter(|&at| is_main && tokens.is_some() && filter.window.contains(at));
            blocks.all.push(Block {
                thread,
                session,
                client,
                project,
                machine,
                is_main,
                is_automated,
                tokens,
                start,
                attachments,
            });
        }
        blocks.all.sort_by_key(|block| (block.start, block.tokens));
        Ok(blocks)
    }

    fn add_listing(&mut self, history: &History, listing: i64) -> Result<usize> {
        let items: Vec<Item> = row::select(
            history.conn(),
            "SELECT kind, name, chars FROM listing_items WHERE listing = ?1",
            [listing],
        )?;
        for item in &items {
            if let Entry::Vacant(unknown) = self.names.entry(item.name) {
                let name = row::select(
                    history.conn(),
                    "SELECT name, server, tool FROM names WHERE id = ?1",
                    [item.name],
                )?
                .pop();
                unknown.insert(name.ok_or(rusqlite::Error::QueryReturnedNoRows)?);
            }
        }
        self.listings.push(items);
        Ok(self.listings.len() - 1)
    }

    pub fn parts(&self, listing: usize) -> impl Iterator<Item = Part<'_>> {
        self.listings[listing]
            .iter()
            .map(|&Item { kind, name, chars }| {
                let Name { name, server, tool } = &self.names[&name];
                Part {
                    kind,
                    name,
                    server: server.as_deref(),
                    tool: tool.as_deref(),
                    chars,
                }
            })
    }

    /// What the block's first prompt held.
    pub fn first_parts<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = Part<'a>> {
        let first = block
            .attachments
            .iter()
            .filter(|one| one.arrival == 0 && one.tokens.is_some());
        first.flat_map(|one| self.parts(one.listing))
    }

    /// By tool: the size of the latest schema that any request held of `server`.
    pub fn schema_tokens(&self, server: &str) -> HashMap<&str, u64> {
        let mut held = Vec::from_iter(self.all.iter().flat_map(|block| &block.attachments));
        held.retain(|attached| attached.tokens.is_some());
        held.sort_by_key(|attached| Reverse(attached.at));
        let (mut seen, mut sizes) = (HashSet::default(), HashMap::default());
        for attached in held.into_iter().filter(|one| seen.insert(one.listing)) {
            let chars: u64 = self.parts(attached.listing).map(|part| part.chars).sum();
            let tokens_per_char = attached.tokens.unwrap_or(0) as f64 / chars.max(1) as f64;
            for part in self
                .parts(attached.listing)
                .filter(|part| part.server == Some(server))
            {
                if let (ItemKind::ToolDefinition | ItemKind::LoadedTool, Some(tool)) =
                    (part.kind, part.tool)
                {
                    sizes
                        .entry(tool)
                        .or_insert((part.chars as f64 * tokens_per_char).round() as u64);
                }
            }
        }
        sizes
    }

    /// Sizes blocks by the keys that `key` gives their parts, each with the share of the part that counts.
    pub fn sizer<'a, K: Hash + Eq + Copy>(
        &'a self,
        key: impl Fn(Part<'a>) -> Option<(K, f64)>,
    ) -> impl FnMut(&Block) -> HashMap<K, Size> {
        // By listing: each key's share of it, and whether that is only of tools which a search loaded.
        let mut known: HashMap<usize, HashMap<K, (f64, bool)>> = HashMap::default();
        move |block| {
            let mut sizes: HashMap<K, Size> = HashMap::default();
            for attached in &block.attachments {
                let Some(tokens) = attached.tokens else {
                    continue;
                };
                let shares = known.entry(attached.listing).or_insert_with(|| {
                    let whole: u64 = self.listings[attached.listing]
                        .iter()
                        .map(|item| item.chars)
                        .sum();
                    let mut shares: HashMap<K, (f64, bool)> = HashMap::default();
                    for part in self.parts(attached.listing).filter(|part| part.chars > 0) {
                        if let Some((key, counted)) = key(part) {
                            let (share, _) = shares
                                .entry(key)
                                .or_insert((0.0, part.kind == ItemKind::LoadedTool));
                            *share += counted * part.chars as f64 / whole as f64;
                        }
                    }
                    shares
                });
                for (&key, &(share, is_loaded)) in shares.iter() {
                    let size = sizes.entry(key).or_default();
                    accumulate(&mut size.cost, attached.cost.map(|cost| cost.times(share)));
                    if (!is_loaded || attached.arrival == 0)
                        && *size.arrival.get_or_insert(attached.arrival) == attached.arrival
                    {
                        size.tokens += tokens as f64 * share;
                    }
                }
            }
            sizes
        }
    }

    /// Adds up the parts of `blocks` under the keys that `key` gives them.
    pub fn tally<'a, K: Hash + Eq + Copy>(
        &'a self,
        blocks: impl IntoIterator<Item = &'a Block>,
        key: impl Fn(Part<'a>) -> Option<K>,
    ) -> HashMap<K, Tally> {
        let (mut sizer, mut tallies) = (
            self.sizer(|part| Some((key(part)?, 1.0))),
            HashMap::<K, Tally>::default(),
        );
        for block in blocks {
            for (key, size) in sizer(block) {
                tallies.entry(key).or_default().add(block, size);
            }
        }
        tallies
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
