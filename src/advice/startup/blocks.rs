//! Each fresh session's startup block: its size, and the parts of it that the client logged.

use crate::{
    model::{
        ItemKind,
        size::{CHARS_PER_TOKEN, block_tokens},
    },
    time::Time,
    usage::{Filter, History, stats::Usd},
};
use anyhow::Result;
use foldhash::HashMap;
use std::{collections::hash_map::Entry, hash::Hash};

/// A main thread whose first response is its own and follows no compaction.
pub struct Start {
    pub thread: i64,
    pub project: Option<String>,
    pub at: Time,
    /// A session that started earlier still pays for its block in the window.
    pub is_in_window: bool,
    pub is_local: bool,
    /// The first prompt, less what the user sent.
    pub tokens: u64,
    /// What the window's requests paid for the block: as settled at sync, or filled in by `spend::price`.
    pub cost_usd: Option<f64>,
    contents: usize,
}

impl Start {
    /// A part pays its share of what the block cost.
    pub fn cost_of(&self, tokens: f64) -> Option<f64> {
        self.cost_usd.map(|usd| usd * tokens / self.tokens as f64)
    }
}

#[derive(Clone, Copy)]
struct Item {
    kind: ItemKind,
    name: i64,
    chars: u64,
}

struct Contents {
    items: Vec<Item>,
    chars: u64,
}

/// One logged part of a block.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub kind: ItemKind,
    pub name: &'a str,
    pub server: Option<&'a str>,
}

pub struct Blocks {
    /// Oldest first.
    pub starts: Vec<Start>,
    /// Most starts share theirs.
    contents: Vec<Contents>,
    names: HashMap<i64, (String, Option<String>)>,
}

/// What some part of the block came to, over the starts that held it.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub starts: u64,
    /// Summed over those starts.
    pub tokens: f64,
    pub cost: Usd,
    pub span: Option<(Time, Time)>,
}

impl Tally {
    pub fn tokens_per_start(&self) -> Option<u64> {
        (self.starts > 0).then(|| (self.tokens / self.starts as f64).round() as u64)
    }

    /// The latest start that held it.
    pub fn last(&self) -> Option<Time> {
        self.span.map(|(_, last)| last)
    }

    /// Counts a start in which the part came to `tokens`.
    pub fn count(&mut self, start: &Start, tokens: f64) {
        self.cost.add(start.cost_of(tokens));
        if start.is_in_window {
            self.starts += 1;
            self.tokens += tokens;
            let (first, last) = self.span.unwrap_or((start.at, start.at));
            self.span = Some((first.min(start.at), last.max(start.at)));
        }
    }
}

impl Blocks {
    pub fn load(history: &History, filter: &Filter) -> Result<Self> {
        // Tool definitions are logged only once the first response is in, so its notes count too.
        let sql = "SELECT scope.thread, scope.project, r.at, s.is_local, r.prompt, r.opening_chars, n.listing, n.position > 0,
                iif(scope.has_totals, scope.block_cost, NULL)
            FROM scope CROSS JOIN session_rows s ON s.id = scope.session
            CROSS JOIN priced_responses r ON r.thread = scope.thread
                AND r.position = (SELECT min(position) FROM response_rows WHERE thread = scope.thread)
            LEFT JOIN note_rows n ON n.thread = scope.thread AND n.position <= r.position
            WHERE scope.agent = '' AND r.opening_chars IS NOT NULL AND r.at < :until ";
        let mut found: Vec<(Start, Vec<(i64, bool)>)> = Vec::new();
        history.select(filter, sql, |row| {
            let thread = row.get(0)?;
            if found.last().is_none_or(|(start, _)| start.thread != thread) {
                let at = row.get(2)?;
                let start = Start {
                    thread,
                    project: row.get(1)?,
                    at,
                    is_in_window: filter.window.contains(at),
                    is_local: row.get(3)?,
                    tokens: block_tokens(row.get(4)?, row.get(5)?),
                    cost_usd: row.get(8)?,
                    contents: 0,
                };
                found.push((start, Vec::new()));
            }
            if let (Some(listing), Some((_, notes))) = (row.get(6)?, found.last_mut()) {
                notes.push((listing, row.get(7)?));
            }
            Ok(())
        })?;
        found.retain(|(start, _)| start.tokens > 0);
        found.sort_by_key(|(start, _)| (start.at, start.tokens));

        let mut blocks = Self {
            starts: Vec::new(),
            contents: Vec::new(),
            names: HashMap::default(),
        };
        let (mut listings, mut known) = (HashMap::default(), HashMap::default());
        for (start, mut notes) in found {
            notes.sort_unstable();
            let contents = match known.entry(notes) {
                Entry::Occupied(seen) => *seen.get(),
                Entry::Vacant(unseen) => {
                    let contents = blocks.read_contents(history, unseen.key(), &mut listings)?;
                    blocks.contents.push(contents);
                    *unseen.insert(blocks.contents.len() - 1)
                }
            };
            blocks.starts.push(Start { contents, ..start });
        }
        Ok(blocks)
    }

    fn read_contents(
        &mut self,
        history: &History,
        notes: &[(i64, bool)],
        listings: &mut HashMap<i64, Vec<Item>>,
    ) -> Result<Contents> {
        let mut items = Vec::new();
        for &(listing, is_late) in notes {
            let listed = match listings.entry(listing) {
                Entry::Occupied(seen) => seen.into_mut(),
                Entry::Vacant(unseen) => unseen.insert(self.read_listing(history, listing)?),
            };
            items.extend(
                listed
                    .iter()
                    .filter(|item| !is_late || item.kind == ItemKind::ToolDefinition),
            );
        }
        // The client may log a thing twice, but each run of a hook adds its own text. A tool that
        // is listed as deferred costs its name, even where its schema is logged.
        items.sort_by_key(|item: &Item| (item.name, item.kind));
        items.dedup_by(|later, kept| {
            let is_repeat = later.name == kept.name && later.kind == kept.kind;
            match kept.kind {
                ItemKind::Hook if is_repeat => kept.chars += later.chars,
                _ if is_repeat => kept.chars = kept.chars.max(later.chars),
                _ => {}
            }
            is_repeat || (later.name == kept.name && kept.kind == ItemKind::DeferredTool)
        });
        Ok(Contents {
            chars: items.iter().map(|item| item.chars).sum(),
            items,
        })
    }

    fn read_listing(&mut self, history: &History, listing: i64) -> Result<Vec<Item>> {
        let conn = history.conn();
        let mut select = conn.prepare_cached(
            "SELECT kind, name, chars FROM listing_items WHERE listing = ?1 AND chars > 0",
        )?;
        let items = select.query_map([listing], |row| {
            let (kind, name, chars) = row.try_into()?;
            Ok(Item { kind, name, chars })
        })?;
        let items: Vec<Item> = items.collect::<Result<_, _>>()?;
        let mut select_name =
            conn.prepare_cached("SELECT name, server FROM names WHERE id = ?1")?;
        for item in &items {
            if let Entry::Vacant(unseen) = self.names.entry(item.name) {
                unseen.insert(select_name.query_row([item.name], |row| row.try_into())?);
            }
        }
        Ok(items)
    }

    pub fn keep_starts_with_servers(&mut self) {
        let has_server = |contents: &Contents| {
            contents
                .items
                .iter()
                .any(|item| self.names[&item.name].1.is_some())
        };
        let is_kept: Vec<bool> = self.contents.iter().map(has_server).collect();
        self.starts.retain(|start| is_kept[start.contents]);
    }

    /// Adds up the parts of `starts` under the keys that `key` gives them.
    pub fn tally<'a, K: Hash + Eq + Copy>(
        &'a self,
        starts: impl IntoIterator<Item = &'a Start>,
        key: impl Fn(Part<'a>) -> Option<K>,
    ) -> HashMap<K, Tally> {
        let mut tallies: HashMap<K, Tally> = HashMap::default();
        let mut sizes: HashMap<usize, HashMap<K, u64>> = HashMap::default();
        for start in starts {
            let contents = &self.contents[start.contents];
            let sizes = sizes.entry(start.contents).or_insert_with(|| {
                let mut sizes = HashMap::default();
                for item in &contents.items {
                    let (name, server) = &self.names[&item.name];
                    if let Some(key) = key(Part {
                        kind: item.kind,
                        name,
                        server: server.as_deref(),
                    }) {
                        *sizes.entry(key).or_default() += item.chars;
                    }
                }
                sizes
            });
            // The parts are estimates and the whole is measured, so they give way to it.
            let tokens_per_char =
                (start.tokens as f64 / contents.chars as f64).min(1.0 / CHARS_PER_TOKEN as f64);
            for (&key, &chars) in sizes.iter() {
                tallies
                    .entry(key)
                    .or_default()
                    .count(start, chars as f64 * tokens_per_char);
            }
        }
        tallies
    }
}
