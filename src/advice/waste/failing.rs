//! MCP tools that keep failing or overflowing.

use super::{
    evidence::Evidence,
    rule::{Hit, Rule},
    survey::{MIN_FAILURES, MIN_PERCENT},
};
use crate::{model::Outcome, usage::activity::Step};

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

/// A refusal is not the tool's fault.
fn went_wrong(step: &Step) -> bool {
    step.outcome == Some(Outcome::Error) || step.succeeded() && step.is_oversized()
}

fn find<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let failures = evidence
        .session
        .steps
        .iter()
        .filter(|step| went_wrong(step) && evidence.survey.failing_tools.contains(&step.tool))
        // The rule on outsized results can count a saving for these.
        .filter(|step| !step.succeeded() || step.result_tokens() <= OUTSIZED_TOKENS);
    // What is left of an overflowing result may have been of use.
    let saving = |step: &Step| (!step.succeeded()).then(|| step.tokens());
    failures
        .map(|step| Hit::call(evidence, step, saving(step)))
        .collect()
}
