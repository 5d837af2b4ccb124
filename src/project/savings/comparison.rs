//! Sessions that called a server against those of the same project that did not.

use crate::usage::{
    Filter, History, ServerName,
    activity::{NameLookup, Session, Step},
    stats::six_places,
};
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

/// On each side.
const MIN_SESSIONS: usize = 10;
const RESAMPLES: usize = 2000;
pub const INTERVAL_PERCENT: usize = 95;

#[derive(Serialize)]
pub struct Comparison {
    pub server: ServerName,
    /// Always "observational": nobody chose at random which sessions used the server.
    pub design: &'static str,
    pub min_sessions: usize,
    /// Those where it was called. Projects differ too much to be pooled.
    pub projects: Vec<ProjectComparison>,
}

#[derive(Default, Serialize)]
pub struct ProjectComparison {
    pub project: Option<String>,
    pub sessions_with: usize,
    pub sessions_without: usize,
    /// Null with too few sessions on either side.
    pub tool_tokens_per_turn: Option<Difference>,
    /// Also null with too few whose responses all have a price.
    pub cost_usd_per_turn: Option<Difference>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Difference {
    pub median_with: f64,
    pub median_without: f64,
    /// With, less without.
    pub difference: f64,
    /// The ends of its bootstrap interval.
    pub low: f64,
    pub high: f64,
}

/// What the comparison needs of one session's calls.
pub struct Sample {
    session: i64,
    project: Option<String>,
    calls_server: bool,
    tokens: u64,
}

impl Sample {
    pub fn of(session: &Session, names: &NameLookup, server: &str) -> Self {
        let is_to_server = |step| names.tool(step).server.as_deref() == Some(server);
        Self {
            session: session.id,
            project: session.project.clone(),
            calls_server: session.steps.iter().any(is_to_server),
            tokens: session.steps.iter().map(Step::tokens).sum(),
        }
    }
}

#[derive(Default)]
struct Side {
    tokens: Vec<f64>,
    costs: Vec<f64>,
}

pub fn compare(
    history: &History,
    filter: &Filter,
    samples: impl Iterator<Item = Sample>,
    server: &str,
) -> Result<Comparison> {
    let sql = "SELECT session, count(*), iif(count(cost) = count(*), sum(cost) / 1e9, NULL)
               FROM thread_facts t CROSS JOIN response_rows USING (thread)
               WHERE at >= :since AND at < :until /* filter */ GROUP BY session";
    let bills = history.select(filter, sql, |row| {
        Ok((row.get(0)?, (row.get(1)?, row.get(2)?)))
    })?;
    let bills: HashMap<i64, (f64, Option<f64>)> = bills.into_iter().collect();

    // A session without any call could not have used the server, so it is on neither side.
    let mut by_project: BTreeMap<Option<String>, (Side, Side)> = BTreeMap::new();
    for sample in samples {
        let Some(&(turns, cost)) = bills.get(&sample.session) else {
            continue;
        };
        let (with, without) = by_project.entry(sample.project).or_default();
        let side = if sample.calls_server { with } else { without };
        side.tokens.push(sample.tokens as f64 / turns);
        side.costs.extend(cost.map(|cost| cost / turns));
    }
    let mut projects: Vec<_> = (by_project.into_iter())
        .filter(|(_, (with, _))| !with.tokens.is_empty())
        .map(|(project, (with, without))| ProjectComparison {
            project,
            sessions_with: with.tokens.len(),
            sessions_without: without.tokens.len(),
            tool_tokens_per_turn: Difference::of(with.tokens, without.tokens),
            cost_usd_per_turn: Difference::of(with.costs, without.costs),
        })
        .collect();
    projects.sort_by_key(|project| Reverse(project.sessions_with.min(project.sessions_without)));
    Ok(Comparison {
        server: history.server_names()?.of(server),
        design: "observational",
        min_sessions: MIN_SESSIONS,
        projects,
    })
}

impl Difference {
    fn of(mut with: Vec<f64>, mut without: Vec<f64>) -> Option<Self> {
        if with.len().min(without.len()) < MIN_SESSIONS {
            return None;
        }
        // Sorted and seeded, so that the same sessions always give the same interval.
        with.sort_by(f64::total_cmp);
        without.sort_by(f64::total_cmp);
        let mut random = fastrand::Rng::with_seed(0);
        let mut resampled = |values: &[f64]| {
            let mut drawn: Vec<f64> = values
                .iter()
                .map(|_| values[random.u32(..values.len() as u32) as usize])
                .collect();
            median(&mut drawn)
        };
        let mut differences: Vec<f64> = (0..RESAMPLES)
            .map(|_| resampled(&with) - resampled(&without))
            .collect();
        differences.sort_by(f64::total_cmp);
        let (median_with, median_without) = (median(&mut with), median(&mut without));
        let tail = RESAMPLES * (100 - INTERVAL_PERCENT) / 200;
        Some(Self {
            median_with: six_places(median_with),
            median_without: six_places(median_without),
            difference: six_places(median_with - median_without),
            low: six_places(differences[tail]),
            high: six_places(differences[RESAMPLES - 1 - tail]),
        })
    }
}

fn median(values: &mut [f64]) -> f64 {
    let middle = [(values.len() - 1) / 2, values.len() / 2];
    let [lower, upper] = middle.map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    lower.midpoint(upper)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_holds_zero_only_where_the_sides_overlap() {
        let from = |first: u32| (first..first + 20).map(f64::from).collect::<Vec<_>>();
        let apart = Difference::of(from(0), from(100)).unwrap();
        assert_eq!((apart.median_with, apart.difference), (9.5, -100.0));
        assert!((-110.0..-100.0).contains(&apart.low) && (-99.0..-90.0).contains(&apart.high));
        let alike = Difference::of(from(0), from(1)).unwrap();
        assert!(alike.low < 0.0 && alike.high > 0.0);
    }
}
