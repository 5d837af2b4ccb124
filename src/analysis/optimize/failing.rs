//! MCP tools that keep failing or overflowing.

use super::{
    evidence::Evidence,
    rule::{Hit, Rule, Severity},
};
use crate::{
    analysis::{ToolName, activity::Step},
    model::Outcome,
};
use foldhash::HashMap;

/// A tool keeps failing when this many of its calls do, and at least one in `ONE_IN`.
const MIN_FAILURES: usize = 3;
const ONE_IN: usize = 4;

pub const FAILING_TOOL: Rule = Rule {
    name: "failing-mcp-tool",
    severity: Severity::High,
    is_modelled: false,
    description: "A tool failed or overflowed at least 3 times, and in a quarter of its calls. The saving is the failed calls.",
    advice: |_| {
        "Check the server's setup, or say in your instructions how to call the tool and how to ask it for less.".to_owned()
    },
    find,
};

fn find<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let activity = evidence.activity;
    let mut by_tool: HashMap<&ToolName, Vec<&Step>> = HashMap::default();
    for step in activity.steps() {
        // A refusal is not the tool's fault.
        if matches!(step.call.outcome, Some(Outcome::Ok | Outcome::Error)) && evidence.is_mcp(step)
        {
            by_tool.entry(activity.tool(step)).or_default().push(step);
        }
    }
    let mut hits = Vec::new();
    for mut steps in by_tool.into_values() {
        let calls = steps.len();
        steps.retain(|step| !step.succeeded() || step.call.oversized);
        if steps.len() >= MIN_FAILURES && steps.len() * ONE_IN >= calls {
            // What is left of an overflowing result may have been of use.
            let saving = |step: &Step| (!step.succeeded()).then(|| step.tokens());
            hits.extend(
                steps
                    .into_iter()
                    .map(|step| Hit::call(activity, step, saving(step))),
            );
        }
    }
    hits
}
