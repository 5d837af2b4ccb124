//! What requests paid for the startup block, and for caches that had to be written again.

use super::blocks::Start;
use crate::{
    cost::carry::{Request, cost_of, cost_of_front},
    db::Tariffs,
    model::Changes,
    time::{MINUTE_MS, Window},
    usage::{
        Filter, History,
        stats::{Usd, percentile, six_places},
    },
};
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// The API caches nothing shorter.
const SMALLEST_REBUILD: u64 = 1_024;

/// Modelled: each request pays for the block at the rates of the front of its prompt.
#[derive(Default, Serialize)]
pub struct Cost {
    /// The block, over the requests of main threads.
    pub startup_usd: Option<f64>,
    /// Input, cache writes and cache reads of all requests, subagents' too.
    pub input_side_usd: Option<f64>,
    pub share: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Compact,
    TtlExpiry,
    ModelSwitch,
    ToolsChanged,
    ListingChanged,
    Unexplained,
}

#[derive(Serialize)]
pub struct Rebuilds {
    pub cause: Cause,
    pub count: u64,
    /// Context that the request before had cached, and that was written again.
    pub rewritten_tokens: u64,
    /// The price of writing those tokens, less that of reading them.
    pub extra_cost_usd: Option<f64>,
}

/// Prices the starts whose cost the last sync did not settle.
pub fn price(history: &History, window: Window, starts: &mut [Start]) -> Result<()> {
    let tariffs = Tariffs::load(history.conn())?;
    for start in starts.iter_mut().filter(|start| start.cost_usd.is_none()) {
        let requests = tariffs.requests(history.conn(), start.thread)?;
        start.cost_usd = cost_of_front(&requests, window, start.tokens);
    }
    Ok(())
}

/// Adds up the requests of the filter's Claude Code threads. `starts` give the sizes of the blocks.
pub fn total(
    history: &History,
    filter: &Filter,
    starts: &[Start],
) -> Result<(Cost, Vec<Rebuilds>)> {
    let (tariffs, window) = (Tariffs::load(history.conn())?, filter.window);
    let typical = TypicalBlocks::of(starts);
    let fresh: HashMap<i64, u64> = starts
        .iter()
        .map(|start| (start.thread, start.tokens))
        .collect();
    let sql =
        "SELECT thread, agent = '' AND is_ordered, project FROM scope WHERE client = 'claude-code'";
    // Each with the size of its block, if it is a main thread.
    let threads = history.select(filter, sql, |row| {
        let (thread, is_main): (i64, bool) = (row.get(0)?, row.get(1)?);
        let project = row.get_ref(2)?.as_str_or_null()?;
        let block = || {
            fresh
                .get(&thread)
                .copied()
                .or_else(|| typical.of_project(project))
        };
        Ok((thread, is_main.then(block)))
    })?;
    let (mut startup, mut input_side) = (Usd::default(), Usd::default());
    let mut by_cause: BTreeMap<Cause, (Usd, u64, u64)> = BTreeMap::new();
    for (thread, main_block) in threads {
        let requests = tariffs.requests(history.conn(), thread)?;
        input_side.add(cost_of_front(&requests, window, u64::MAX));
        let Some(block) = main_block else {
            continue;
        };
        startup.add(block.and_then(|tokens| cost_of_front(&requests, window, tokens)));
        for (cause, tokens, usd) in rebuilds(&requests, window) {
            let (total_usd, total_tokens, count) = by_cause.entry(cause).or_default();
            total_usd.add(usd);
            *total_tokens += tokens;
            *count += 1;
        }
    }
    let (startup_usd, input_side_usd) = (startup.get(), input_side.get());
    let share = startup_usd
        .zip(input_side_usd.filter(|&usd| usd > 0.0))
        .map(|(part, whole)| six_places(part / whole));
    let mut rebuilds = Vec::from_iter(by_cause);
    rebuilds.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
    let rebuilds = rebuilds
        .into_iter()
        .map(|(cause, (usd, tokens, count))| Rebuilds {
            cause,
            count,
            rewritten_tokens: tokens,
            extra_cost_usd: usd.get(),
        });
    let cost = Cost {
        startup_usd,
        input_side_usd,
        share,
    };
    Ok((cost, rebuilds.collect()))
}

/// A resumed session pays for a block too, but shows none: it is given its project's median.
struct TypicalBlocks<'a>(HashMap<Option<&'a str>, Vec<u64>>);

impl<'a> TypicalBlocks<'a> {
    fn of(starts: &'a [Start]) -> Self {
        let mut sizes: HashMap<_, Vec<_>> = HashMap::default();
        for start in starts {
            for project in start.project.as_deref().map(Some).into_iter().chain([None]) {
                sizes.entry(project).or_default().push(start.tokens);
            }
        }
        sizes.values_mut().for_each(|sizes| sizes.sort_unstable());
        Self(sizes)
    }

    fn of_project(&self, project: Option<&str>) -> Option<u64> {
        percentile(self.0.get(&project).or(self.0.get(&None))?, 50)
    }
}

/// A large result is also a large write. Only a request that fails to read a fifth or more of
/// what the one before had cached is a rebuild.
fn rebuilds(
    requests: &[Request],
    window: Window,
) -> impl Iterator<Item = (Cause, u64, Option<f64>)> {
    let mut lifetime_minutes = 5;
    requests.windows(2).filter_map(move |pair| {
        let (before, request) = (&pair[0], &pair[1]);
        if before.usage.cache_write_1h + before.usage.cache_write_5m > 0 {
            lifetime_minutes = if before.usage.cache_write_1h > 0 {
                60
            } else {
                5
            };
        }
        let cached = |request: &Request| request.usage.prompt() - request.usage.input;
        let read = request.usage.cache_read;
        let lost = cached(before).min(cached(request)).saturating_sub(read);
        if read * 5 > cached(before) * 4 || lost < SMALLEST_REBUILD || !window.contains(request.at)
        {
            return None;
        }
        let causes = [
            (Cause::Compact, request.changes.has(Changes::COMPACTION)),
            (
                Cause::TtlExpiry,
                request.at - before.at > lifetime_minutes * MINUTE_MS,
            ),
            (
                Cause::ModelSwitch,
                (request.model, request.usage.is_fast) != (before.model, before.usage.is_fast),
            ),
            (Cause::ToolsChanged, request.changes.has(Changes::TOOLS)),
            (Cause::ListingChanged, request.changes.has(Changes::LISTING)),
        ];
        let cause = causes
            .into_iter()
            .find(|&(_, fits)| fits)
            .map_or(Cause::Unexplained, |(cause, _)| cause);
        let extra = cost_of(request, read..read + lost).zip(request.rates);
        Some((
            cause,
            lost,
            extra.map(|(paid, rates)| paid - lost as f64 * rates.cache_read / 1e6),
        ))
    })
}
