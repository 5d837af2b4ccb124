//! The startup audit: what each session pays before the first word, and what of it goes unused.

mod advice;
mod blocks;
mod duplicates;
mod instructions;
pub mod recommendation;
mod sources;
mod spend;
mod switches;
mod uses;

pub use instructions::{InstructionFile, TextCompression};
pub use recommendation::{Kind, MIN_DAYS, MIN_STARTS, Recommendation};
pub use sources::{Source, SourceKind};
pub use spend::{Cause, Cost, Rebuilds};
pub use switches::SwitchOff;

use crate::{
    clients::claude::project_root,
    model::{Client, size::CHARS_PER_TOKEN},
    settings::Settings,
    time::Window,
    usage::{Filter, History, Period, ServerName, ServerNames, bill, ledger, stats::percentile},
};
use advice::Adviser;
use anyhow::Result;
use blocks::{Blocks, Start};
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap, path::Path};
use switches::Setup;
use uses::Uses;

pub const DEFAULT_PERIOD: Period = Period::Month;

#[derive(Serialize)]
pub struct Startup {
    #[serde(flatten)]
    pub window: Window,
    pub fresh_sessions: u64,
    pub size: Size,
    pub sources: Vec<Source>,
    pub cost: Cost,
    pub cache_rebuilds: Vec<Rebuilds>,
    pub servers: Vec<ServerAtStartup>,
    pub instruction_files: Vec<InstructionFile>,
    pub recommendations: Vec<Recommendation>,
    pub text_compression: TextCompression,
    pub unpriced_models: Vec<String>,
    pub notes: [String; 3],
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
    pub cost_usd: Option<f64>,
}

/// The figures of `Startup::servers` alone, by server.
pub fn server_costs(history: &History, filter: &Filter) -> Result<HashMap<String, blocks::Tally>> {
    let mut blocks = Blocks::load(history, filter)?;
    blocks.keep_starts_with_servers();
    spend::price(history, filter.window, &mut blocks.starts)?;
    let tallies = blocks.tally(&blocks.starts, |part| part.server).into_iter();
    Ok(tallies
        .map(|(server, tally)| (server.to_owned(), tally))
        .collect())
}

/// The window's Claude Code history, whatever else the filter says: all of it, and this machine's.
fn all_and_own(filter: &Filter) -> (Filter, Filter) {
    let claude = |local_only| Filter {
        now: filter.now,
        window: filter.window,
        client: Some(Client::ClaudeCode),
        local_only,
        ..Filter::default()
    };
    (claude(false), claude(true))
}

fn priced_blocks(history: &History, filter: &Filter) -> Result<Blocks> {
    let mut blocks = Blocks::load(history, filter)?;
    spend::price(history, filter.window, &mut blocks.starts)?;
    Ok(blocks)
}

pub fn recommendations(
    history: &History,
    filter: &Filter,
    settings: &Settings,
) -> Result<Vec<Recommendation>> {
    let (_, own) = &all_and_own(filter);
    let adviser = Adviser {
        own,
        blocks: &priced_blocks(history, own)?,
        uses: &Uses::gather(history, own, settings)?,
        setups: &Setup::of_all(history, own)?,
        settings,
    };
    Ok(adviser.advise())
}

/// Instruction files are those of the filter's project, or else of the current directory.
pub fn startup(history: &History, filter: &Filter, settings: &Settings) -> Result<Startup> {
    let (all, own) = &all_and_own(filter);
    let filter = &Filter {
        client: filter.client.or(all.client),
        ..filter.clone()
    };
    let ((blocks, (cost, cache_rebuilds)), (uses, setups, calls)) = history.both(
        |history| {
            let blocks = priced_blocks(history, all)?;
            let spent = spend::total(history, filter, &blocks.starts)?;
            Ok((blocks, spent))
        },
        |history| {
            Ok((
                Uses::gather(history, own, settings)?,
                Setup::of_all(history, own)?,
                ledger::calls_by_server(history, filter)?,
            ))
        },
    )?;
    let threads = history.select(filter, "SELECT thread FROM scope", |row| row.get(0))?;
    let threads = HashSet::<i64>::from_iter(threads);
    let paying: Vec<&Start> = blocks
        .starts
        .iter()
        .filter(|start| threads.contains(&start.thread))
        .collect();
    let fresh: Vec<&Start> = paying
        .iter()
        .copied()
        .filter(|start| start.is_in_window)
        .collect();
    let size = Size::of(&fresh);
    let names = history.server_names()?;
    let servers = servers(&blocks, &paying, &calls, &names, filter);

    let adviser = &Adviser {
        own,
        blocks: &blocks,
        uses: &uses,
        setups: &setups,
        settings,
    };
    let mut recommendations = adviser.advise();
    let project =
        (filter.project.clone()).map_or_else(|| current_project(&blocks, settings), Ok)?;
    let compressor = instructions::Compressor {
        history,
        adviser,
        advice: &recommendations,
    };
    let (instruction_files, text_compression) = compressor.run(&project)?;
    let has_own_sessions = fresh.iter().any(|start| start.is_local);
    recommendations.retain(|one| has_own_sessions && is_picked(one, filter, &servers));
    Ok(Startup {
        window: filter.window,
        fresh_sessions: fresh.len() as u64,
        sources: size.mean.map_or_else(Vec::new, |mean| {
            sources::decompose(&blocks, &fresh, mean, &names)
        }),
        size,
        cost,
        cache_rebuilds,
        servers,
        instruction_files,
        recommendations,
        text_compression,
        unpriced_models: bill::unpriced_models(history, filter)?,
        notes: notes(),
    })
}

pub fn notes() -> [String; 3] {
    [
        format!("The block is measured: a fresh session's first prompt, less what you typed. Its parts are estimated at {CHARS_PER_TOKEN} characters a token."),
        "Older clients do not log the system prompt, tool schemas or instruction files, so these fall in the residual.".to_owned(),
        "Costs are modelled: each request of a main thread pays for the block at the rates of the front of its prompt.".to_owned(),
    ]
}

/// The current directory if sessions start there, else the root of its repository.
fn current_project(blocks: &Blocks, settings: &Settings) -> Result<String> {
    let here = settings.project_named(&settings.current_dir)?;
    let has_sessions = blocks
        .starts
        .iter()
        .any(|start| start.project.as_ref() == Some(&here));
    Ok(if has_sessions {
        here
    } else {
        project_root(&here)
    })
}

/// The filter chooses among the advice; it never narrows the evidence behind it.
fn is_picked(advice: &Recommendation, filter: &Filter, servers: &[ServerAtStartup]) -> bool {
    let is_in_project = filter.project.as_ref().zip(advice.project.as_ref());
    let is_in_project = is_in_project.is_none_or(|(picked, root)| {
        Path::new(root).starts_with(picked) || project_root(picked) == *root
    });
    is_in_project
        && match advice.kind {
            Kind::UnusedMcpServer => servers.iter().any(|listed| *listed.server == advice.target),
            _ => filter.server.is_none(),
        }
}

impl Size {
    fn of(starts: &[&Start]) -> Self {
        let mut sizes: Vec<u64> = starts.iter().map(|start| start.tokens).collect();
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

fn servers(
    blocks: &Blocks,
    starts: &[&Start],
    calls: &BTreeMap<String, u64>,
    names: &ServerNames,
    filter: &Filter,
) -> Vec<ServerAtStartup> {
    let tallies = blocks.tally(starts.iter().copied(), |part| {
        part.server.filter(|&server| filter.picks(Some(server)))
    });
    let mut tallies = Vec::from_iter(tallies);
    tallies.sort_by_key(|&(server, tally)| (Reverse((tally.cost, tally.tokens as u64)), server));
    let servers = tallies.into_iter().map(|(server, tally)| ServerAtStartup {
        server: names.of(server),
        startups: tally.starts,
        calls: calls.get(server).copied().unwrap_or(0),
        tokens_per_start: tally.tokens_per_start(),
        cost_usd: tally.cost.get(),
    });
    servers.collect()
}
