//! Subagents that only explore.

use super::{
    evidence::Evidence,
    repeats::{Edits, repeated_tokens},
    rule::{Claim, Hit, Rule},
};
use crate::{
    model::{Action, Key},
    usage::activity::{Step, by_thread},
};
use foldhash::HashMap;
use std::collections::BTreeMap;

pub const READ_ONLY_SUBAGENT: Rule = Rule {
    name: "read-only-subagent",
    title: "Stop rereading what subagents have read",
    is_modelled: false,
    description: || {
        "A subagent made no edit, and mostly read and searched. The saving is only what it read that its parent then read again.".to_owned()
    },
    advice: |_| {
        "Ask subagents for excerpts with line numbers, and leave the files that will be edited to the parent.".to_owned()
    },
    find,
};

fn find<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let Evidence {
        survey, session, ..
    } = evidence;
    if session.agents.values().all(String::is_empty) {
        return Vec::new();
    }
    // A subagent has two threads if some of its calls were only relayed.
    let mut agents: BTreeMap<&str, Vec<&Step>> = BTreeMap::new();
    for thread in by_thread(&session.steps) {
        let agent = &session.agents[&thread[0].thread];
        agents.entry(agent).or_default().extend(thread);
    }
    let parent = agents.remove("").unwrap_or_default();
    agents.retain(|_, steps| is_read_only(evidence, steps));
    if agents.is_empty() {
        return Vec::new();
    }
    let mut parent_reads: HashMap<i64, Vec<&Step>> = HashMap::default();
    for &step in &parent {
        if let Some(file) = step.file_read() {
            parent_reads.entry(file).or_default().push(step);
        }
    }
    let edits = Edits::of(&session.steps);
    // By reread: its tokens that some subagent's read has been credited with.
    let (mut hits, mut credited) = (Vec::new(), HashMap::<Key, u64>::default());
    for (agent, steps) in agents {
        let starter = parent
            .iter()
            .find(|step| step.subagent.as_deref() == Some(agent));
        let claim = |step: &'a Step| {
            let reads = step
                .file_read()
                .and_then(|file| parent_reads.get(&file))
                .into_iter()
                .flatten();
            let rereads = reads.filter(|reread| {
                // A parent that was compacted since has lost the subagent's answer.
                starter.is_none_or(|starter| starter.context == reread.context)
                    && reread.at > step.at
                    && !edits.any_between(step, reread)
            });
            let savings = rereads.map(|reread| {
                let left = reread
                    .tokens()
                    .saturating_sub(credited.get(&reread.key).copied().unwrap_or(0));
                (repeated_tokens(reread, step).min(left), reread.key)
            });
            let saving = savings.max().map(|(tokens, reread)| {
                *credited.entry(reread).or_default() += tokens;
                tokens
            });
            Claim {
                step,
                saving: Some(saving.unwrap_or(0)),
            }
        };
        let kind = starter
            .and_then(|starter| survey.names.target(starter))
            .unwrap_or("subagent");
        hits.push(Hit {
            subject: format!("{kind} {agent}").into(),
            server: None,
            claims: steps.into_iter().map(claim).collect(),
        });
    }
    hits
}

fn is_read_only(evidence: &Evidence, steps: &[&Step]) -> bool {
    let looks = steps
        .iter()
        .filter(|step| evidence.only_looks(step))
        .count();
    looks * 2 > steps.len()
        && !steps
            .iter()
            .any(|step| evidence.acts(step) || step.is(Action::Subagent))
}
