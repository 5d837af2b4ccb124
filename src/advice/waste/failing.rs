//! MCP tools that keep failing or overflowing.

use super::{
    evidence::Evidence,
    rule::{Hit, Rule},
};
use crate::{
    model::Outcome,
    usage::{
        Filter, History, ToolName,
        activity::{NameLookup, Step},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

/// A tool keeps failing when this many of its calls do, and this share of them.
const MIN_FAILURES: u64 = 3;
const MIN_PERCENT: u64 = 25;

pub const FAILING_TOOL: Rule = Rule {
    name: "failing-mcp-tool",
    title: "Mend tools that keep failing",
    is_modelled: false,
    description: || {
        format!(
            "A tool failed or overflowed at least {MIN_FAILURES} times, and in {MIN_PERCENT}% of its calls. The saving is the failed calls."
        )
    },
    advice: |_| {
        "Check the server's setup, or say in your instructions how to call the tool and how to ask it for less.".to_owned()
    },
    find,
};

/// Clients warn of a result above this, or cut it.
const OUTSIZED_TOKENS: u64 = 10_000;

pub const OUTSIZED_RESULT: Rule = Rule {
    name: "outsized-mcp-result",
    title: "Ask for smaller results",
    is_modelled: true,
    description: || {
        format!(
            "A server answered with over {OUTSIZED_TOKENS} tokens. The saving is what lay beyond that."
        )
    },
    advice: |_| {
        "Use the tool's own limits, filters or paging, or have a subagent make the call.".to_owned()
    },
    find: |evidence| {
        let outsized = evidence
            .successes(|step| evidence.is_mcp(step) && step.result_tokens() > OUTSIZED_TOKENS);
        outsized
            .map(|step| Hit::call(evidence, step, Some(step.result_tokens() - OUTSIZED_TOKENS)))
            .collect()
    },
};

pub fn keeps_failing(failures: u64, calls: u64) -> bool {
    failures >= MIN_FAILURES && failures * 100 >= calls * MIN_PERCENT
}

/// A refusal is not the tool's fault.
fn went_wrong(step: &Step) -> bool {
    step.outcome == Some(Outcome::Error) || step.succeeded() && step.is_oversized()
}

/// The tools that keep failing over the whole window.
pub fn survey(history: &History, filter: &Filter, names: &NameLookup) -> Result<HashSet<i64>> {
    let sql = "SELECT tool, sum(calls - denied), sum(errors - denied + oversized) FROM call_sums t
               WHERE is_total = (t.first_at >= :since AND t.last_at < :until) AND from_at >= :since AND to_at < :until
                   AND is_mcp /* filter */ GROUP BY tool";
    let counts: Vec<(i64, u64, u64)> = history.select(filter, sql, |row| row.try_into())?;
    // A tool's aliases count together.
    let mut by_name: HashMap<&ToolName, (Vec<i64>, u64, u64)> = HashMap::default();
    for (tool, calls, failures) in counts {
        let (tools, all_calls, all_failures) = by_name.entry(&names.tools[&tool]).or_default();
        tools.push(tool);
        *all_calls += calls;
        *all_failures += failures;
    }
    let failing = by_name
        .into_values()
        .filter(|&(_, calls, failures)| keeps_failing(failures, calls));
    Ok(failing.flat_map(|(tools, ..)| tools).collect())
}

fn find<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let failures = evidence
        .session
        .steps
        .iter()
        .filter(|step| went_wrong(step) && evidence.survey.failing_tools.contains(&step.tool));
    // What is left of an overflowing result may have been of use.
    let saving = |step: &Step| (!step.succeeded()).then(|| step.tokens());
    failures
        .map(|step| Hit::call(evidence, step, saving(step)))
        .collect()
}
