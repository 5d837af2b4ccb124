//! The records of the servers and tools that were called.

use super::{Kind, Record};
use crate::{
    db::row::row,
    model::ClientId,
    usage::{Filter, History, ToolFigures, calls::Breakdown, stats::share},
};
use anyhow::Result;
use std::collections::BTreeMap;

pub struct Called {
    pub records: Vec<Record>,
    /// Of all the records together.
    pub mcp: ToolFigures,
    /// Of all tools, built-in ones too.
    pub total_calls: u64,
    pub total_tokens_est: u64,
}

row! {
    struct Callers {
        server: String,
        tool: Option<String>,
        sessions: u64,
        clients: String,
        machines: String,
    }
}

pub fn called(history: &History, filter: &Filter) -> Result<Called> {
    let (total_calls, total_tokens_est) =
        history.select_one(filter, include_str!("../sql/all_calls.sql"), |row| {
            row.try_into()
        })?;
    let mut callers = BTreeMap::new();
    history.for_each(
        filter,
        include_str!("../sql/callers.sql"),
        |row: Callers| {
            callers.insert((row.server.clone(), row.tool.clone()), row);
        },
    )?;
    let uses = Breakdown::load(history, &filter.mcp_only())?;
    let of_servers = (uses.servers.into_iter()).map(|one| (one.server, None, one.figures));
    let of_tools =
        (uses.tools.into_iter()).map(|one| (one.name.server, Some(one.name.tool), one.figures));
    let records = of_servers
        .chain(of_tools)
        .filter_map(|(server, tool, figures)| {
            let server = server?;
            let callers = callers.get(&(str::to_owned(&server), tool.clone()))?;
            let clients = callers
                .clients
                .split(',')
                .map(|id| ClientId(id.to_owned().into()));
            let machines = callers.machines.split(',');
            let tokens_est = figures.input_tokens_est + figures.result_tokens_est;
            Some(Record {
                kind: if tool.is_some() {
                    Kind::Tool
                } else {
                    Kind::Server
                },
                sessions: callers.sessions,
                clients: clients.collect(),
                machines_calling: machines.clone().count() as u64,
                machines: machines.map(str::to_owned).collect(),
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
    })
}
