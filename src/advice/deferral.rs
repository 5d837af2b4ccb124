//! Sending only the names of MCP tools, until the model searches for one.

use super::{Advice, Change, Kind, Removal, evidence::Evidence};
use crate::{
    clients::{Subject, Switch, Target},
    db::row::row,
    model::{ItemKind, Money},
    usage::{
        History,
        blocks::{Part, Size, Sizer, Tally},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

const ALL: &str = "all";
const ASSUMPTION: &str = "Only names are sent. A thread that called a tool still pays for its \
    schema throughout, and for one more request for each server.";

row! {
    /// An MCP tool that a thread called, with the mean cost of that thread's requests.
    struct Called {
        thread: i64,
        name: String,
        server: String,
        request_cost: Option<Money>,
    }
}

/// One candidate for all servers if tool search is off, or else one for each server whose schemas
/// are still sent.
pub fn candidates(history: &History, evidence: &Evidence) -> Result<Vec<Advice>> {
    let (Some(search_chars), Some(latest)) = (
        evidence.controls.tool_search_chars(),
        evidence.latest_start(),
    ) else {
        return Ok(Vec::new());
    };
    let blocks = &evidence.corpus.blocks;
    let is_searching = blocks
        .first_parts(latest)
        .any(|part| part.kind == ItemKind::DeferredTool);
    let group = |part: Part<'_>| part.server.is_some() && part.kind == ItemKind::ToolDefinition;
    let carried = evidence.survey(|part| {
        part.server
            .filter(|_| group(part))
            .map(|server| if is_searching { server } else { ALL })
    });
    if carried.is_empty() {
        return Ok(Vec::new());
    }
    let sql = "SELECT thread, n.name, n.server, (SELECT sum(cost) / sum(responses) FROM spend WHERE thread = t.thread) AS request_cost
               FROM thread_facts t CROSS JOIN tool_totals s USING (thread) CROSS JOIN names n ON n.id = s.tool
               WHERE s.is_mcp AND s.last_at >= :since AND s.first_at < :until /* filter */";
    let mut called: HashMap<i64, Vec<Called>> = HashMap::default();
    history.for_each(&evidence.corpus.filter, sql, |one: Called| {
        called.entry(one.thread).or_default().push(one)
    })?;

    let mut candidates = Vec::new();
    for (target, carried) in carried {
        let is_meant = |server: &str| target == ALL || server == target;
        let mut sizer = Sizer::whole(blocks, |part| {
            (group(part) && is_meant(part.server?)).then_some((part.name, part.chars))
        });
        let (mut net, mut tools) = (Tally::default(), HashSet::default());
        for block in evidence.blocks() {
            let (sizes, called) = (
                HashMap::from_iter(sizer.sizes(block)),
                called.get(&block.thread).map_or(&[][..], |called| called),
            );
            let Some((&(_, chars), &sample)) = sizes.iter().max_by_key(|(key, _)| **key) else {
                continue;
            };
            let of_chars = |count: u64| {
                (
                    sample.tokens * count as f64 / chars as f64,
                    sample.cost.map(|cost| cost.portion(count, chars)),
                )
            };
            let (added_tokens, added_cost) = of_chars(
                sizes
                    .keys()
                    .map(|(name, _)| name.len() as u64 + 1)
                    .sum::<u64>()
                    + if is_searching { 0 } else { search_chars },
            );
            let unneeded = sizes
                .iter()
                .filter(|((name, _), _)| called.iter().all(|one| one.name != *name));
            let searched: HashMap<_, _> = called
                .iter()
                .filter(|one| is_meant(&one.server))
                .map(|one| (&one.server, one.request_cost))
                .collect();
            let saved = unneeded.filter_map(|(_, size)| size.cost).sum::<Money>()
                - searched.into_values().flatten().sum();
            let tokens = sizes.values().map(|size| size.tokens).sum::<f64>() - added_tokens;
            net.add(
                block,
                Size::new(
                    tokens,
                    added_cost
                        .filter(|_| evidence.corpus.is_picked(block))
                        .map(|added| saved - added),
                ),
            );
            tools.extend(sizes.into_keys().map(|(name, _)| name));
        }
        let share = net
            .cost
            .zip(carried.all.cost)
            .and_then(|(net, whole)| net.share_of(whole))
            .unwrap_or(0.0)
            .max(0.0);
        let removal = Removal {
            parts: tools
                .iter()
                .map(|&tool| (Subject::Tool, tool.to_owned(), share))
                .collect(),
            unlogged_tokens: 0,
        };
        let fault = format!(
            "{} tools' schemas were sent whether needed or not",
            tools.len()
        );
        let switch = |server| evidence.controls.switch(&Target::Deferral(server), None);
        let of_server = evidence
            .server(target, None)
            .into_iter()
            .filter(|_| target != ALL)
            .map(|named| switch(Some(named)))
            .reduce(Switch::join);
        let pays = net.cost > Some(Money::ZERO);
        let advice = Advice {
            title: if target == ALL {
                "Turn tool search on".to_owned()
            } else {
                format!("Let the tools of {target} be searched for")
            },
            assumption: ASSUMPTION.to_owned(),
            trade_off: Some(
                "The model takes one more step before it first uses a tool.".to_owned(),
            ),
            cost_usd: carried.all.cost,
            server: (target != ALL).then(|| target.to_owned()),
            doubt: evidence.doubt(&carried, None).or_else(|| {
                (!pays).then(|| "The searches would cost more than the schemas do.".to_owned())
            }),
            change: Change::Block(removal),
            ..evidence.advice(
                Kind::DeferTools.into(),
                target,
                &net,
                &fault,
                Removal::default(),
            )
        };
        candidates.push(advice.with_switch(of_server.unwrap_or_else(|| switch(None))));
    }
    Ok(candidates)
}
