//! The figures of `Startup::servers` for the report, which has no time to read every response.

use super::{
    blocks::{Blocks, Tally},
    spend,
};
use crate::{
    analysis::{Filter, History},
    db::startup_costs::StartupCost,
};
use anyhow::Result;
use foldhash::HashMap;

const IS_STALE: &str = "scope.thread IN (SELECT thread FROM stale_startups)";
/// Remembered costs are those of whole threads, so they do not serve where the window cuts one.
const IS_WHOLE: &str = "scope.first_at >= :since AND scope.last_at < :until";

fn priced(history: &History, filter: &Filter, which: &str) -> Result<Blocks> {
    let mut blocks = Blocks::load(history, filter, which)?;
    blocks.keep_starts_with_servers();
    spend::price(history, filter.window, &mut blocks.starts)?;
    Ok(blocks)
}

/// By server.
pub fn server_costs(history: &History, filter: &Filter) -> Result<HashMap<String, Tally>> {
    let others = priced(history, filter, &format!("{IS_STALE} OR NOT ({IS_WHOLE})"))?;
    let tallies = others.tally(&others.starts, |part| part.server).into_iter();
    let mut tallies: HashMap<_, _> = tallies
        .map(|(server, tally)| (server.to_owned(), tally))
        .collect();
    let sql = format!(
        "SELECT c.server, c.tokens, c.cost_usd FROM scope CROSS JOIN startup_costs c ON c.thread = scope.thread WHERE {IS_WHOLE}"
    );
    history.select(filter, &sql, |row| {
        let tally = tallies.entry(row.get(0)?).or_default();
        tally.starts += 1;
        tally.tokens += row.get::<_, f64>(1)?;
        tally.cost.add(row.get(2)?);
        Ok(())
    })?;
    Ok(tallies)
}

/// What there is to remember of the threads that have changed.
pub fn stale_costs(history: &History) -> Result<Vec<StartupCost>> {
    let blocks = priced(history, &Filter::default(), IS_STALE)?;
    let mut costs = Vec::new();
    blocks.each_part(
        &blocks.starts,
        |part| part.server,
        |start, server, tokens| {
            costs.push(StartupCost {
                thread: start.thread,
                server: server.to_owned(),
                tokens,
                cost_usd: start.cost_of(tokens),
            });
        },
    );
    Ok(costs)
}
