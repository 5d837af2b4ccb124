//! Slow and failing tools.

use super::{Filter, History, Narrowing, ToolName, ToolUse, calls::Breakdown, stats::share};
use crate::{clients, model::names::mcp_tool, time::Window};
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
pub struct Perf {
    #[serde(flatten)]
    pub window: Window,
    pub filter: Narrowing,
    /// Slowest first, by `p95_ms`, and last those that wait for the person.
    pub tools: Vec<ToolPerf>,
}

/// Times are from call to result, so they include any wait for permission.
#[derive(Default, Serialize)]
pub struct ToolPerf {
    #[serde(flatten)]
    pub name: ToolName,
    pub calls: u64,
    pub errors: u64,
    pub denied: u64,
    pub error_rate: Option<f64>,
    pub p50_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    pub max_ms: Option<u64>,
    /// Whether its times are those of a person's answers.
    pub waits_for_person: bool,
}

/// `only` is a tool's name, with or without its `mcp__server__`.
pub fn perf(history: &History, filter: &Filter, only: Option<&str>) -> Result<Perf> {
    let uses = Breakdown::load(history, filter)?.tools;
    let mut tools: Vec<_> = (uses.into_iter())
        .filter(|tool| only.is_none_or(|only| is_named(&tool.name, only)))
        .map(|ToolUse { name, figures }| ToolPerf {
            waits_for_person: waits_for_person(&name),
            name,
            calls: figures.calls,
            errors: figures.errors,
            denied: figures.denied,
            error_rate: share(figures.errors, figures.calls),
            p50_ms: figures.p50_ms,
            p95_ms: figures.p95_ms,
            max_ms: figures.max_ms,
        })
        .collect();
    tools.sort_by_key(|tool| (tool.waits_for_person, std::cmp::Reverse(tool.p95_ms)));
    Ok(Perf {
        window: filter.window,
        filter: filter.narrowing(),
        tools,
    })
}

fn waits_for_person(name: &ToolName) -> bool {
    name.server.is_none()
        && clients::ALL
            .iter()
            .any(|client| client.waits_for_person(&name.tool))
}

fn is_named(name: &ToolName, wanted: &str) -> bool {
    let full = (name.server.as_ref()).map(|server| mcp_tool(server, &name.tool));
    name.tool == wanted || full.as_deref() == Some(wanted)
}
