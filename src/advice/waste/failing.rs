//! MCP tools that keep failing or overflowing.

use super::{
    evidence::Evidence,
    rule::{Hit, Rule, Severity},
};
use crate::{
    model::Outcome,
    usage::{
        Filter, History, ToolName,
        activity::{Glossary, Step},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

/// A tool keeps failing when this many of its calls do, and this share of them.
const MIN_FAILURES: u64 = 3;
const MIN_PERCENT: u64 = 25;

pub const FAILING_TOOL: Rule = Rule {
    name: "failing-mcp-tool",
    severity: Severity::High,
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

/// Unknown for a call without a result, and for a refusal, which is not the tool's fault.
fn went_wrong(outcome: Option<Outcome>, oversized: bool) -> Option<bool> {
    match outcome? {
        Outcome::Ok => Some(oversized),
        Outcome::Error => Some(true),
        Outcome::Denied => None,
    }
}

/// The tools that keep failing over the whole window.
pub fn survey(history: &History, filter: &Filter, names: &Glossary) -> Result<HashSet<i64>> {
    let mut counts: HashMap<i64, (u64, u64)> = HashMap::default();
    let sql = "SELECT tool, outcome, oversized IS 1 FROM calls WHERE is_mcp";
    history.select(filter, sql, |row| {
        if let Some(is_failure) = went_wrong(row.get(1)?, row.get(2)?) {
            let (calls, failures) = counts.entry(row.get(0)?).or_default();
            *calls += 1;
            *failures += u64::from(is_failure);
        }
        Ok(())
    })?;
    // A tool's aliases count together.
    let mut by_name: HashMap<&ToolName, (Vec<i64>, u64, u64)> = HashMap::default();
    for (tool, (calls, failures)) in counts {
        let (tools, all_calls, all_failures) = by_name.entry(&names.tools[&tool]).or_default();
        tools.push(tool);
        *all_calls += calls;
        *all_failures += failures;
    }
    let failing = by_name.into_values().filter(|&(_, calls, failures)| {
        failures >= MIN_FAILURES && failures * 100 >= calls * MIN_PERCENT
    });
    Ok(failing.flat_map(|(tools, ..)| tools).collect())
}

fn find<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let failures = evidence.session.steps.iter().filter(|Step { call, .. }| {
        went_wrong(call.outcome, call.oversized) == Some(true)
            && evidence.survey.failing_tools.contains(&call.tool)
    });
    // What is left of an overflowing result may have been of use.
    let saving = |step: &Step| (!step.succeeded()).then(|| step.tokens());
    failures
        .map(|step| Hit::call(evidence, step, saving(step)))
        .collect()
}
