//! The mean block, split by where its text comes from.

use crate::{
    model::ItemKind,
    usage::{
        ServerNames,
        blocks::{Block, Blocks, Part, Sizer, Tally},
    },
};
use foldhash::HashMap;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap, hash::Hash};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum SourceKind {
    SystemPrompt,
    BuiltInTools,
    InstructionFiles,
    McpServers,
    Skills,
    Agents,
    Hooks,
    Other,
    /// What the transcripts do not show, and the error of the other rows' estimates.
    #[default]
    Residual,
}

/// Means are over all fresh sessions, so the sources add up to the mean block.
#[derive(Default, Serialize)]
pub struct Source {
    pub source: SourceKind,
    pub mean_tokens: u64,
    /// The sessions that logged it.
    pub sessions: u64,
    /// Largest first. A plugin's skills and agents are one part.
    pub parts: Vec<NamedPart>,
}

#[derive(Serialize)]
pub struct NamedPart {
    pub name: String,
    /// The name to show, which differs for a server.
    #[serde(skip)]
    pub label: String,
    pub mean_tokens: u64,
    pub sessions: u64,
}

fn classify(part: Part<'_>) -> (SourceKind, Option<&str>) {
    match part.kind {
        _ if part.server.is_some() => (SourceKind::McpServers, part.server),
        ItemKind::SystemPrompt => (SourceKind::SystemPrompt, None),
        ItemKind::DeferredTool | ItemKind::ToolDefinition => {
            (SourceKind::BuiltInTools, Some(part.name))
        }
        ItemKind::InstructionFile => (SourceKind::InstructionFiles, Some(part.name)),
        ItemKind::Skill => (SourceKind::Skills, Some(family(part.name))),
        ItemKind::Agent => (SourceKind::Agents, Some(family(part.name))),
        ItemKind::Hook => (SourceKind::Hooks, Some(part.name)),
        _ => (SourceKind::Other, Some(part.name)),
    }
}

/// `kit:` for `kit:tips`.
fn family(name: &str) -> &str {
    name.split_inclusive(':').next().unwrap_or(name)
}

/// Leaves out what joined a session later.
fn first_prompts<'a, K: Hash + Eq + Copy>(
    blocks: &'a Blocks,
    starts: &[&Block],
    key: impl Fn(Part<'a>) -> Option<K>,
) -> HashMap<K, Tally> {
    Sizer::whole(blocks, key).tally(starts.iter().copied(), |size| size.first_tokens() > 0.0)
}

/// `starts` are those in the window, and `mean_block` is their mean.
pub fn decompose(
    blocks: &Blocks,
    starts: &[&Block],
    mean_block: u64,
    servers: &ServerNames,
) -> Vec<Source> {
    let mean = |tokens: f64| (tokens / starts.len() as f64).round() as u64;
    let mut parts: BTreeMap<SourceKind, Vec<NamedPart>> = BTreeMap::new();
    let named = |part| Some(classify(part)).and_then(|(source, name)| Some((source, name?)));
    for ((source, name), tally) in first_prompts(blocks, starts, named) {
        let part = NamedPart {
            name: name.to_owned(),
            label: match source {
                SourceKind::McpServers => servers.of(name).to_string(),
                SourceKind::Skills | SourceKind::Agents if name.ends_with(':') => {
                    format!("plugin {}", name.trim_end_matches(':'))
                }
                _ => name.to_owned(),
            },
            mean_tokens: mean(tally.tokens),
            sessions: tally.starts,
        };
        parts.entry(source).or_default().push(part);
    }
    let mut tallies = Vec::from_iter(first_prompts(blocks, starts, |part| Some(classify(part).0)));
    tallies.sort_by(|a, b| b.1.tokens.total_cmp(&a.1.tokens).then(a.0.cmp(&b.0)));
    let mut left = mean_block;
    let mut sources = Vec::new();
    for (source, tally) in tallies {
        let mut parts = parts.remove(&source).unwrap_or_default();
        parts.sort_by_cached_key(|part| (Reverse(part.mean_tokens), part.name.clone()));
        let mean_tokens = mean(tally.tokens).min(left);
        left -= mean_tokens;
        sources.push(Source {
            source,
            mean_tokens,
            sessions: tally.starts,
            parts,
        });
    }
    sources.push(Source {
        mean_tokens: left,
        sessions: starts.len() as u64,
        ..Source::default()
    });
    sources
}
