//! A server's figures, split by client, project or machine.

use super::Loads;
use crate::{
    db::row::row,
    model::Money,
    usage::{
        Filter, History, ServerName,
        blocks::{Block, Sizer},
        machines::machines,
        stats::accumulate,
    },
};
use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

#[derive(
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    clap::ValueEnum,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Dimension {
    #[default]
    Client,
    Project,
    Machine,
}

/// What one client, project or machine had of a server. The fields are as in a record.
#[derive(Default, Serialize)]
pub struct Split {
    pub server: ServerName,
    pub by: Dimension,
    pub name: Option<String>,
    pub calls: u64,
    pub errors: u64,
    pub tokens: u64,
    pub sessions: u64,
    pub loaded_sessions: u64,
    pub total_cost_usd: Option<Money>,
    pub is_cost_partial: bool,
}

row! {
    struct Calls {
        server: String,
        dimension: String,
        name: Option<String>,
        sessions: u64,
        calls: u64,
        errors: u64,
        tokens: u64,
        cost: Option<Money>,
        calls_without_cost: u64,
    }
}

/// By server and name.
type Splits<'a> = BTreeMap<(&'a str, Option<&'a str>), Split>;

impl Dimension {
    pub const ALL: [Self; 3] = [Self::Client, Self::Project, Self::Machine];

    fn of(self, block: &Block) -> Option<&str> {
        match self {
            Self::Client => Some(&block.client.0),
            Self::Project => block.project.as_deref(),
            Self::Machine => Some(&block.machine),
        }
    }
}

/// By dimension, then the costliest first. `unpriced` are the threads with requests whose cost is unknown.
pub(super) fn splits(
    history: &History,
    filter: &Filter,
    dimensions: &[Dimension],
    loads: &Loads,
    unpriced: &HashSet<i64>,
) -> Result<Vec<Split>> {
    let calls: Vec<Calls> = history.rows(filter, include_str!("../sql/splits.sql"))?;
    let (servers, machines) = (history.server_names()?, machines(history, filter)?);
    let mut all = Vec::new();
    for &by in dimensions {
        let mut splits = of_calls(&calls, by);
        add_loads(&mut splits, by, loads, unpriced);
        for ((server, name), split) in splits
            .into_iter()
            .filter(|((server, _), _)| filter.picks(Some(server)))
        {
            let machine = machines
                .iter()
                .find(|machine| by == Dimension::Machine && name == Some(&machine.id));
            all.push(Split {
                server: servers.of(server),
                by,
                name: machine
                    .map(|machine| &*machine.name)
                    .or(name)
                    .map(str::to_owned),
                ..split
            });
        }
    }
    all.sort_by_key(|split| {
        (
            split.by,
            Reverse((split.total_cost_usd, split.calls, split.loaded_sessions)),
        )
    });
    Ok(all)
}

fn of_calls(calls: &[Calls], by: Dimension) -> Splits<'_> {
    let rows = calls.iter().filter(|row| row.dimension == <&str>::from(by));
    rows.map(|row| {
        let split = Split {
            calls: row.calls,
            errors: row.errors,
            tokens: row.tokens,
            sessions: row.sessions,
            total_cost_usd: row.cost,
            is_cost_partial: row.calls_without_cost > 0,
            ..Split::default()
        };
        ((&*row.server, row.name.as_deref()), split)
    })
    .collect()
}

fn add_loads<'a>(
    splits: &mut Splits<'a>,
    by: Dimension,
    loads: &'a Loads,
    unpriced: &HashSet<i64>,
) {
    let mut sizer = Sizer::whole(&loads.blocks, |part| part.server);
    let mut sessions = HashSet::default();
    for block in &loads.blocks.all {
        let is_first_of_session = sessions.insert(block.session);
        for (server, presence) in &loads.presence {
            if is_first_of_session && presence.loaded_sessions.contains(&block.session) {
                splits
                    .entry((server, by.of(block)))
                    .or_default()
                    .loaded_sessions += 1;
            }
        }
        for (server, size) in sizer.sizes(block) {
            let split = splits.entry((server, by.of(block))).or_default();
            accumulate(&mut split.total_cost_usd, size.cost);
            split.is_cost_partial |= unpriced.contains(&block.thread);
        }
    }
}
