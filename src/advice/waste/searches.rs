//! Searches whose output nothing limits.

use super::{
    evidence::Evidence,
    rule::{Hit, Rule},
    toolbox::Toolbox,
};
use crate::{model::Action, usage::activity::Step};

/// About a screenful of matches.
const CAP_TOKENS: u64 = 500;

pub const SHELL_SEARCH: Rule = Rule {
    name: "shell-search",
    title: "Limit the output of searches",
    is_modelled: true,
    description: || {
        format!(
            "Commands started with grep, rg, ack or ag, and nothing limited their output. The saving is their output beyond a cap of {CAP_TOKENS} tokens each."
        )
    },
    advice: Toolbox::searching_advice,
    find: |evidence| {
        hits(evidence, |step| {
            step.is(Action::ShellSearch) && !step.is_ranged()
        })
    },
};

pub const SERVER_SEARCH: Rule = Rule {
    name: "server-search",
    title: "Limit the output of searches",
    is_modelled: true,
    description: || {
        format!(
            "Files were searched through an IDE or file server. The saving is the output beyond a cap of {CAP_TOKENS} tokens a search."
        )
    },
    advice: Toolbox::searching_advice,
    find: |evidence| hits(evidence, |step| evidence.is_server_search(step)),
};

fn hits<'a>(evidence: &'a Evidence<'a>, test: impl Fn(&Step) -> bool) -> Vec<Hit<'a>> {
    let excess = |step: &Step| step.result_tokens().saturating_sub(CAP_TOKENS);
    evidence
        .successes(test)
        .map(|step| Hit::call(evidence, step, Some(excess(step))))
        .collect()
}
