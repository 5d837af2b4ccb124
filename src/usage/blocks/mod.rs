//! Each thread's startup block, and the parts of it that the client logged.

mod sizes;

pub use sizes::{Size, Sizer, Tally};

use super::{Filter, History};
use crate::{
    db::row::{self, row},
    model::{ClientId, ItemKind, Money},
    time::{Time, Window},
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::{cmp::Reverse, collections::hash_map::Entry, sync::Arc};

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
    pub project: Option<Arc<str>>,
    pub machine: Arc<str>,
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

row! {
    struct BlockRow {
        thread: i64,
        session: i64,
        client: ClientId,
        project: Option<Arc<str>>,
        machine: Arc<str>,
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
        thread: i64,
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

impl BlockRow {
    fn into_block(self, window: Window) -> Block {
        let tokens = self.block_tokens.filter(|&tokens| tokens > 0);
        let is_fresh = self.is_main && tokens.is_some();
        Block {
            thread: self.thread,
            session: self.session,
            client: self.client,
            project: self.project,
            machine: self.machine,
            is_main: self.is_main,
            is_automated: self.is_automated,
            tokens,
            start: self.block_at.filter(|&at| is_fresh && window.contains(at)),
            attachments: Vec::new(),
        }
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
        // By thread: its place in `all`, its first prompt's position, and the window's share of its cost.
        let mut threads = HashMap::default();
        history.for_each(
            filter,
            include_str!("../sql/blocks.sql"),
            |row: BlockRow| {
                let facts = (blocks.all.len(), row.block_position, row.window_share);
                threads.insert(row.thread, facts);
                blocks.all.push(row.into_block(filter.window));
            },
        )?;
        let (mut indexes, mut listings) = (HashMap::default(), Vec::new());
        let sql = include_str!("../sql/attachments.sql");
        history.for_each(filter, sql, |row: AttachmentRow| {
            let Some(&(block, first_position, window_share)) = threads.get(&row.thread) else {
                return;
            };
            let listing = *indexes.entry(row.listing).or_insert_with(|| {
                listings.push(row.listing);
                listings.len() - 1
            });
            let is_in_first_prompt = Some(row.position) < first_position;
            blocks.all[block].attachments.push(Attached {
                listing,
                at: row.at,
                is_in_window: filter.window.contains(row.at),
                arrival: if is_in_first_prompt { 0 } else { row.position },
                tokens: row.tokens,
                cost: row.cost.map(|cost| cost.times(window_share)),
            });
        })?;
        for listing in listings {
            blocks.add_listing(history, listing)?;
        }
        for block in &mut blocks.all {
            block.attachments.sort_by_key(|attached| attached.arrival);
        }
        blocks.all.sort_by_key(|block| (block.start, block.tokens));
        Ok(blocks)
    }

    fn add_listing(&mut self, history: &History, listing: i64) -> Result<()> {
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
        Ok(())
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
}
