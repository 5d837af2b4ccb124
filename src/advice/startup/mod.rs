//! The startup audit: what each session pays before the first word, and what of it goes unused.

mod compression;
mod sources;

pub use compression::TextCompression;
pub use sources::{Source, SourceKind, decompose};

use super::{Advice, Analysis, Shortfall, instructions::InstructionFile};
use crate::{
    clients::{self, project_root},
    model::{ClientId, Money},
    settings::Settings,
    time::Window,
    usage::{
        Filter, History, ServerName,
        bill::{self, Pricing, Run},
        blocks::{Block, Blocks},
        calls::calls_by_server,
        causes::{self, Rebuilds},
        stats::{accumulate, percentile},
    },
};
use anyhow::Result;
use serde::Serialize;
use std::cmp::Reverse;

#[derive(Serialize)]
pub struct Startup {
    #[serde(flatten)]
    pub window: Window,
    /// The one client audited: clients' blocks differ too much to be mixed.
    pub client: ClientId,
    pub fresh_sessions: u64,
    pub size: Size,
    pub sources: Vec<Source>,
    pub cost: Cost,
    pub cache_rebuilds: Vec<Rebuilds>,
    pub servers: Vec<ServerAtStartup>,
    pub instruction_files: Vec<InstructionFile>,
    pub recommendations: Vec<Advice>,
    pub too_little_evidence: Vec<Shortfall>,
    pub text_compression: TextCompression,
    #[serde(flatten)]
    pub pricing: Pricing,
    pub notes: [&'static str; 3],
}

/// In tokens, over fresh sessions.
#[derive(Serialize)]
pub struct Size {
    pub p10: Option<u64>,
    pub median: Option<u64>,
    pub p90: Option<u64>,
    pub max: Option<u64>,
    pub mean: Option<u64>,
}

#[derive(Serialize)]
pub struct ServerAtStartup {
    pub server: ServerName,
    pub startups: u64,
    pub calls: u64,
    /// Estimated: its instructions, the names of its deferred tools and the schemas of the others.
    pub tokens_per_start: Option<u64>,
    pub cost_usd: Option<Money>,
}

/// Modelled: each request pays for the block at the rates of the front of its prompt.
#[derive(Default, Serialize)]
pub struct Cost {
    pub startup_usd: Option<Money>,
    /// All that requests cost but for their output.
    pub input_side_usd: Option<Money>,
    pub share: Option<f64>,
}

pub const NOTES: [&str; 3] = [
    "The block is measured: a fresh session's first prompt, less what you typed. Its parts are estimated from their lengths.",
    "Older clients do not log the system prompt, tool schemas or instruction files, so these fall in the residual.",
    "Costs are modelled: each request, a subagent's too, pays for the block at the rates of the front of its prompt.",
];

/// Of the filter's client, or else of the first that has fresh sessions. Instruction files are those
/// of the filter's project, or else of the current directory.
pub fn startup(history: &History, filter: &Filter, settings: &Settings) -> Result<Startup> {
    let client = audited_client(history, filter)?;
    let filter = &Filter {
        client: client.clone(),
        ..filter.clone()
    };
    let (analysis, (blocks, runs, calls)) = history.both(
        |history| Analysis::of_blocks(history, filter, settings, &[]),
        |history| {
            Ok((
                Blocks::load(history, filter)?,
                bill::runs(history, filter)?,
                calls_by_server(history, filter)?,
            ))
        },
    )?;
    let fresh = Vec::from_iter(blocks.all.iter().filter(|block| block.start.is_some()));
    let (size, names, cost) = (Size::of(&fresh), history.server_names()?, Cost::of(&runs));
    let mut servers = Vec::from_iter(blocks.tally(&blocks.all, |part| {
        part.server.filter(|&server| filter.picks(Some(server)))
    }));
    servers.sort_by_key(|&(server, tally)| (Reverse((tally.cost, tally.tokens as u64)), server));
    let servers = servers.into_iter().map(|(server, tally)| ServerAtStartup {
        server: names.of(server),
        startups: tally.starts,
        calls: calls.get(server).copied().unwrap_or(0),
        tokens_per_start: tally.tokens_per_start(),
        cost_usd: tally.cost,
    });
    let project = filter
        .project
        .clone()
        .map_or_else(|| current_project(&analysis.corpus.blocks, settings), Ok)?;
    let (instruction_files, text_compression) =
        compression::propose(history, filter, settings, &analysis, &project)?;
    Ok(Startup {
        window: filter.window,
        client: client.unwrap_or_default(),
        fresh_sessions: fresh.len() as u64,
        sources: size.mean.map_or_else(Vec::new, |mean| {
            sources::decompose(&blocks, &fresh, mean, &names)
        }),
        size,
        cost,
        cache_rebuilds: causes::by_cause(&causes::rebuilds(history, filter)?),
        servers: servers.collect(),
        instruction_files,
        recommendations: analysis.advice().cloned().collect(),
        too_little_evidence: analysis.shortfalls,
        text_compression,
        pricing: Pricing::load(history, filter)?,
        notes: NOTES,
    })
}

/// The filter's client, or else the first that has fresh sessions.
pub fn audited_client(history: &History, filter: &Filter) -> Result<Option<ClientId>> {
    let sql = "SELECT DISTINCT client FROM thread_facts t WHERE agent = '' AND block_at >= :since AND block_at < :until /* filter */";
    let fresh: Vec<ClientId> = history.select(filter, sql, |row| row.get(0))?;
    let known = || clients::ALL.iter().map(|client| &client.info().id);
    let client = filter
        .client
        .as_ref()
        .or_else(|| known().chain(&fresh).find(|id| fresh.contains(id)))
        .or(known().next())
        .cloned();
    Ok(client)
}

/// The current directory if sessions start there, else the root of its repository.
fn current_project(blocks: &Blocks, settings: &Settings) -> Result<String> {
    let here = settings.project_named(&settings.env.current_dir)?;
    let has_sessions = blocks
        .all
        .iter()
        .any(|block| block.project.as_deref() == Some(&here));
    Ok(if has_sessions {
        here
    } else {
        project_root(&here)
    })
}

impl Cost {
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Self {
        let mut cost = Self::default();
        for run in runs {
            accumulate(&mut cost.startup_usd, run.block_cost());
            accumulate(&mut cost.input_side_usd, run.input_cost());
        }
        cost.share = cost
            .startup_usd
            .zip(cost.input_side_usd)
            .and_then(|(part, whole)| part.share_of(whole));
        cost
    }
}

impl Size {
    pub fn of(starts: &[&Block]) -> Self {
        let mut sizes: Vec<u64> = starts.iter().filter_map(|start| start.tokens).collect();
        sizes.sort_unstable();
        let count = sizes.len() as u64;
        Self {
            p10: percentile(&sizes, 10),
            median: percentile(&sizes, 50),
            p90: percentile(&sizes, 90),
            max: sizes.last().copied(),
            mean: (sizes.iter().sum::<u64>() + count / 2).checked_div(count),
        }
    }
}
