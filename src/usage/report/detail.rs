//! What only one server's page needs: rates, kinds of error, and the size of each definition.

use super::record::{Detail, ErrorKind, Rates, Record};
use crate::{
    db::row::row,
    model::Money,
    usage::{
        Filter, History,
        blocks::{Block, Blocks},
        stats::{percentile, share},
    },
};
use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

/// What a tool adds to the context, called or not.
#[derive(Serialize)]
pub struct Definition {
    pub tool: String,
    /// Estimated: its description and schema, as last sent. Unknown if only its name ever was.
    pub tokens: Option<u64>,
    /// Modelled: its part of the server's `startup_cost_usd`.
    pub cost_usd: Option<Money>,
    pub is_cost_partial: bool,
}

row! {
    struct Call {
        tool: String,
        tokens: u64,
        has_failed: bool,
        error_kind: Option<String>,
    }
}

/// `records` are those of the server that the filter picks.
pub fn add_details(history: &History, filter: &Filter, records: &mut [Record]) -> Result<()> {
    let mut calls: Vec<Call> = history.rows(filter, include_str!("../sql/server_calls.sql"))?;
    calls.sort_unstable_by_key(|call| call.tokens);
    for record in records {
        let own = calls
            .iter()
            .filter(|call| record.tool.as_ref().is_none_or(|tool| *tool == call.tool));
        let sizes = Vec::from_iter(own.clone().map(|call| call.tokens));
        let figures = &record.figures;
        let answered = figures.calls - figures.denied;
        let rates = Rates {
            failure_rate: share(figures.errors - figures.denied, answered),
            overflow_rate: share(figures.oversized, answered),
            p50_tokens: percentile(&sizes, 50),
            p95_tokens: percentile(&sizes, 95),
        };
        record.detail = Some(Detail {
            rates,
            error_kinds: error_kinds(own),
        });
    }
    Ok(())
}

fn error_kinds<'a>(calls: impl Iterator<Item = &'a Call>) -> Vec<ErrorKind> {
    let mut counts = BTreeMap::new();
    for call in calls.filter(|call| call.has_failed) {
        *counts.entry(call.error_kind.clone()).or_default() += 1;
    }
    let mut kinds = Vec::from_iter(
        counts
            .into_iter()
            .map(|(kind, calls)| ErrorKind { kind, calls }),
    );
    kinds.sort_by_key(|one| (Reverse(one.calls), one.kind.is_none()));
    kinds
}

/// Of the tools that sessions listed for `server`, the largest first.
pub fn definitions(blocks: &Blocks, server: &str, unpriced: &HashSet<i64>) -> Vec<Definition> {
    let sizes = blocks.schema_tokens(server);
    let tallies_of = |is_wanted: &dyn Fn(&&Block) -> bool| {
        blocks.tally(blocks.all.iter().filter(is_wanted), |part| {
            part.tool.filter(|_| part.server == Some(server))
        })
    };
    let (tallies, partly_priced) = (
        tallies_of(&|_| true),
        tallies_of(&|block| unpriced.contains(&block.thread)),
    );
    let mut definitions = Vec::from_iter(tallies.into_iter().map(|(tool, tally)| Definition {
        tool: tool.to_owned(),
        tokens: sizes.get(tool).copied(),
        cost_usd: tally.cost,
        is_cost_partial: partly_priced.contains_key(tool),
    }));
    definitions.sort_by(|a, b| (b.tokens, &a.tool).cmp(&(a.tokens, &b.tool)));
    definitions
}
