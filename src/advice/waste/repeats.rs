//! Asking again for what is still in the context.

use super::{
    evidence::Evidence,
    rule::{Hit, Rule},
};
use crate::{
    model::Action,
    time::Time,
    usage::activity::{Step, by_thread},
};
use foldhash::{HashMap, HashSet};

/// A client may cut a result of this length without marking it as oversized.
const MAY_BE_CUT_CHARS: u64 = 30_000;

pub const REPEATED_READ: Rule = Rule {
    name: "repeated-file-read",
    title: "Stop reading unchanged files again",
    is_modelled: false,
    description: || {
        "Lines were read again while still in the context, with no edit between. The saving is the repeated part.".to_owned()
    },
    advice: |_| {
        "Say in your instructions that a file needs reading again only after it has changed."
            .to_owned()
    },
    find: repeated_reads,
};

pub const REPEATED_CALL: Rule = Rule {
    name: "repeated-mcp-call",
    title: "Stop repeating calls",
    is_modelled: false,
    description: || {
        "A call was repeated with the same result while the first was still in the context. The saving is the repeats.".to_owned()
    },
    advice: |_| {
        "Say in your instructions to reuse an earlier result, and to wait longer between polls."
            .to_owned()
    },
    find: repeated_calls,
};

/// The runs of calls that shared a context, where that is known.
fn by_context(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    let runs = by_thread(steps).flat_map(|thread| thread.chunk_by(|a, b| a.context == b.context));
    runs.filter(|run| run[0].context.is_some())
}

fn repeated_reads<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let mut hits = Vec::new();
    let edits = Edits::of(&evidence.session.steps);
    for context in by_context(&evidence.session.steps) {
        // By file: its reads so far, each with the number of calls before it that may have changed files.
        let mut held: HashMap<i64, Vec<(&Step, usize)>> = HashMap::default();
        let mut disturbances = 0;
        for step in context {
            if let Some(file) = step.file_read().filter(|_| !step.is_oversized()) {
                let earlier = held.entry(file).or_default();
                if earlier.iter().any(|(first, _)| shows_a_change(first, step)) {
                    earlier.clear();
                }
                earlier.retain(|(first, _)| !edits.any_between(first, step));
                let repeated = earlier
                    .iter()
                    .filter(|(first, then)| *then == disturbances || has_same_result(first, step));
                let saving = repeated
                    .map(|(first, _)| repeated_tokens(first, step))
                    .max()
                    .unwrap_or(0);
                // A read that is mostly new was worth making.
                if saving * 2 > step.tokens() {
                    hits.push(Hit::call(evidence, step, Some(saving)));
                }
                earlier.retain(|(first, _)| !has_same_result(first, step));
                earlier.push((step, disturbances));
            } else if let Some(file) = step.file_edited() {
                held.remove(&file);
            } else if may_change_files(evidence, step) {
                disturbances += 1;
            }
        }
    }
    hits
}

fn may_change_files(evidence: &Evidence, step: &Step) -> bool {
    matches!(
        step.action,
        Some(Action::Shell | Action::Subagent | Action::Edit)
    ) || (evidence.is_mcp(step) && !evidence.only_looks(step))
}

fn has_same_result(first: &Step, second: &Step) -> bool {
    first.result_hash == second.result_hash
}

/// The same read with a different result: the file was changed by something that is not logged.
fn shows_a_change(first: &Step, second: &Step) -> bool {
    first.tool == second.tool && first.lines() == second.lines() && !has_same_result(first, second)
}

/// How many tokens of a read another had already given, if no edit came between.
pub fn repeated_tokens(first: &Step, second: &Step) -> u64 {
    if has_same_result(first, second) {
        return second.tokens();
    }
    if shows_a_change(first, second) {
        return 0;
    }
    let (Some(had), Some(asked)) = (first.lines(), second.lines()) else {
        return 0;
    };
    let chars_up_to_the_end = second.result_chars() as f64
        / (asked.end - asked.start).max(1) as f64
        * asked.end.saturating_sub(had.start) as f64;
    if first.result_chars() >= MAY_BE_CUT_CHARS && chars_up_to_the_end > first.result_chars() as f64
    {
        return 0;
    }
    let shared = had
        .end
        .min(asked.end)
        .saturating_sub(had.start.max(asked.start));
    let part = |step: &Step, lines: u64| {
        (step.tokens() as f64 * shared as f64 / lines.max(1) as f64) as u64
    };
    // A range may reach past the end of the file, so neither read's share is trusted alone.
    match (
        shared == had.end - had.start,
        shared == asked.end - asked.start,
    ) {
        (false, false) => {
            part(first, had.end - had.start).min(part(second, asked.end - asked.start))
        }
        _ if shared == 0 => 0,
        _ => first.tokens().min(second.tokens()),
    }
}

/// When each file was edited, by any of a session's threads.
pub struct Edits(HashMap<i64, Vec<Time>>);

impl Edits {
    pub fn of(session: &[Step]) -> Self {
        let mut edits: HashMap<i64, Vec<Time>> = HashMap::default();
        for step in session {
            if let Some(file) = step.file_edited() {
                edits.entry(file).or_default().push(step.at);
            }
        }
        edits.values_mut().for_each(|times| times.sort_unstable());
        Self(edits)
    }

    /// Whether the file of two reads was edited from the time of one to that of the other.
    pub fn any_between(&self, first: &Step, second: &Step) -> bool {
        let times = first.target.and_then(|file| self.0.get(&file));
        let next = times.and_then(|times| times.get(times.partition_point(|at| *at < first.at)));
        next.is_some_and(|at| *at < second.at)
    }
}

fn repeated_calls<'a>(evidence: &'a Evidence<'a>) -> Vec<Hit<'a>> {
    let mut hits = Vec::new();
    for context in by_context(&evidence.session.steps) {
        let mut answered = HashSet::default();
        for step in context {
            // Looking again after a change is checking, even if nothing shows.
            if evidence.acts(step) {
                answered.clear();
            } else if step.succeeded()
                && evidence.is_mcp(step)
                && !answered.insert((step.tool, step.input_hash, step.result_hash))
            {
                hits.push(Hit::call(evidence, step, Some(step.tokens())));
            }
        }
    }
    hits
}
