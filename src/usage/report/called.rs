//! The records of the servers and tools that were called.

use super::{Kind, Record};
use crate::usage::{
    ActiveSession, Filter, History, ToolFigures,
    calls::{Breakdown, Samples},
    stats::share,
};
use anyhow::Result;
use foldhash::HashMap;
use std::collections::BTreeSet;

pub struct Called {
    pub records: Vec<Record>,
    /// Of all the records together.
    pub mcp: ToolFigures,
    /// Of all tools, built-in ones too.
    pub total_calls: u64,
    pub total_tokens_est: u64,
    pub sessions: Vec<ActiveSession>,
}

pub fn called(history: &History, filter: &Filter) -> Result<Called> {
    let (total_calls, total_tokens_est) =
        history.select_one(filter, include_str!("../sql/all_calls.sql"), |row| {
            row.try_into()
        })?;
    let of_mcp = &filter.mcp_only();
    let samples = Samples::load(history, of_mcp)?;
    let uses = Breakdown::sums(history, of_mcp)?.with_percentiles(of_mcp, &samples);
    let sessions = history.active_sessions(filter)?;
    let by_id: HashMap<_, _> = sessions.iter().map(|one| (one.session, one)).collect();
    let mut callers: HashMap<_, Vec<i64>> = HashMap::default();
    for (name, samples) in &samples.0 {
        for tool in [None, Some(&*name.tool)] {
            callers
                .entry((name.server.as_deref(), tool))
                .or_default()
                .extend(&samples.sessions);
        }
    }
    for sessions in callers.values_mut() {
        sessions.sort_unstable();
        sessions.dedup();
    }
    let of_servers = (uses.servers.into_iter()).map(|one| (one.server, None, one.figures));
    let of_tools =
        (uses.tools.into_iter()).map(|one| (one.name.server, Some(one.name.tool), one.figures));
    let records = of_servers
        .chain(of_tools)
        .filter_map(|(server, tool, figures)| {
            let server = server?;
            let callers = callers.get(&(Some(&*server), tool.as_deref()))?;
            let (mut clients, mut machines) = (BTreeSet::new(), BTreeSet::new());
            for session in callers.iter().filter_map(|id| by_id.get(id)) {
                clients.insert(&session.client);
                machines.insert(&session.machine);
            }
            let tokens_est = figures.input_tokens_est + figures.result_tokens_est;
            Some(Record {
                kind: if tool.is_some() {
                    Kind::Tool
                } else {
                    Kind::Server
                },
                sessions: callers.len() as u64,
                clients: clients.into_iter().cloned().collect(),
                machines_calling: machines.len() as u64,
                machines: machines.into_iter().cloned().collect(),
                input_tokens_est: figures.input_tokens_est,
                result_tokens_est: figures.result_tokens_est,
                first: figures.span.map(|(first, _)| first),
                last: figures.span.map(|(_, last)| last),
                context_share: share(tokens_est, total_tokens_est).unwrap_or(0.0),
                total_cost_usd: figures.cost_usd,
                is_cost_partial: figures.calls_without_cost > 0,
                server,
                tool,
                figures,
                ..Record::default()
            })
        });
    Ok(Called {
        records: records.collect(),
        mcp: uses.all,
        total_calls,
        total_tokens_est,
        sessions,
    })
}
