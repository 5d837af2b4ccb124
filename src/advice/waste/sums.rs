//! Adds up a rule's hits, and keeps the largest as examples.

use super::rule::{Claim, Hit};
use crate::{
    model::{ClientId, Key, Money},
    time::Time,
    usage::{
        History,
        activity::{Session, Step},
        stats::{accumulate, add_known, share},
    },
};
use anyhow::Result;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

const EXAMPLES: usize = 5;

/// What some calls cost, and how much of that was avoidable. A sum is that of its known parts.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Waste {
    pub occurrences: u64,
    pub current_tokens: u64,
    /// Writing the calls, then carrying them and their results in later requests.
    pub cost_usd: Option<Money>,
    pub saving_tokens: Option<u64>,
    /// Of `current_tokens`.
    pub saving_share: Option<f64>,
    pub saving_usd: Option<Money>,
    /// Calls for which no alternative could be counted.
    pub calls_without_saving: u64,
    /// Calls whose requests are unlogged or unpriced.
    pub calls_without_cost: u64,
    /// The part of `saving_tokens` that `saving_usd` leaves out for that reason.
    pub unpriced_saving_tokens: u64,
}

/// One subject in one session.
#[derive(Serialize)]
pub struct Example {
    /// A file, tool, server or subagent type.
    pub subject: String,
    pub session: String,
    pub project: Option<String>,
    /// Its largest call, to find it in the transcript by.
    pub call_id: Option<String>,
    pub called_at: Time,
    #[serde(flatten)]
    pub waste: Waste,
    /// That call's primary key.
    #[serde(skip)]
    row: (i64, i64, Key),
}

#[derive(Clone, Copy, Default)]
pub struct WasteSum {
    counts: Waste,

    /// Whether any of the results was not measured.
    pub has_estimates: bool,
}

type Cuts = Vec<(i64, i64, u64)>;

/// What one rule has found so far.
#[derive(Default)]
pub struct Found {
    pub sum: WasteSum,
    /// By client and server, with the thread, position and tokens of each saving.
    pub groups: BTreeMap<(ClientId, Option<String>), (WasteSum, Cuts)>,
    /// Largest first.
    examples: Vec<Example>,
}

impl Waste {
    pub(super) fn rank(&self) -> (u64, u64) {
        (self.saving_tokens.unwrap_or(0), self.current_tokens)
    }
}

impl WasteSum {
    fn of(&Claim { step, saving }: &Claim) -> Self {
        let saving = saving.map(|saving| saving.min(step.tokens()));
        let mut sum = Self {
            counts: Waste {
                current_tokens: step.tokens(),
                saving_tokens: saving,
                calls_without_saving: saving.is_none().into(),
                calls_without_cost: step.cost.is_none().into(),
                ..Waste::default()
            },
            has_estimates: !step.is_measured(),
        };
        sum.counts.cost_usd = step.cost;
        if let Some(saving @ 1..) = saving {
            match price(step, saving) {
                None => sum.counts.unpriced_saving_tokens = saving,
                saving => sum.counts.saving_usd = saving,
            }
        }
        sum
    }

    pub fn merge(&mut self, other: Self) {
        let (counts, more) = (&mut self.counts, other.counts);
        counts.occurrences += more.occurrences;
        counts.current_tokens += more.current_tokens;
        counts.saving_tokens = add_known(counts.saving_tokens, more.saving_tokens);
        counts.calls_without_saving += more.calls_without_saving;
        counts.calls_without_cost += more.calls_without_cost;
        counts.unpriced_saving_tokens += more.unpriced_saving_tokens;
        accumulate(&mut counts.cost_usd, more.cost_usd);
        accumulate(&mut counts.saving_usd, more.saving_usd);
        self.has_estimates |= other.has_estimates;
    }

    pub fn finish(&self) -> Waste {
        // A known zero must not pass for the price of other, unpriced savings.
        let is_all_priced = self.counts.unpriced_saving_tokens == 0;
        let nothing = self
            .counts
            .saving_tokens
            .and(is_all_priced.then_some(Money::ZERO));
        Waste {
            saving_usd: self
                .counts
                .saving_usd
                .filter(|&saving| saving > Money::ZERO)
                .or(nothing),
            saving_share: self
                .counts
                .saving_tokens
                .and_then(|saving| share(saving, self.counts.current_tokens)),
            ..self.counts
        }
    }
}

/// A call that goes altogether need not be written either.
fn price(step: &Step, saved_tokens: u64) -> Option<Money> {
    match saved_tokens == step.tokens() {
        true => step.cost,
        false => step.cost_of_carrying(saved_tokens),
    }
}

impl Found {
    /// Takes all the hits of one session.
    pub fn add(&mut self, session: &Session, mut hits: Vec<Hit>) {
        hits.sort_unstable_by(|a, b| (&a.subject, a.server).cmp(&(&b.subject, b.server)));
        for hits in hits.chunk_by(|a, b| a.subject == b.subject && a.server == b.server) {
            let claims = || hits.iter().flat_map(|hit| &hit.claims);
            let mut sum = WasteSum::default();
            sum.counts.occurrences = hits.len() as u64;
            claims().for_each(|claim| sum.merge(WasteSum::of(claim)));
            self.sum.merge(sum);
            let (group, cuts) = self
                .groups
                .entry((session.client.clone(), hits[0].server.map(str::to_owned)))
                .or_default();
            group.merge(sum);
            cuts.extend(claims().filter_map(|claim| {
                Some((
                    claim.step.thread,
                    claim.step.position,
                    claim
                        .saving
                        .filter(|&tokens| tokens > 0)?
                        .min(claim.step.tokens()),
                ))
            }));

            let last = self.examples.get(EXAMPLES - 1);
            if last.is_some_and(|last| last.waste.rank() > sum.counts.rank()) {
                continue;
            }
            let steps = claims().map(|claim| claim.step);
            let largest = steps.max_by_key(|step| (step.tokens(), step.key));
            self.keep_largest(largest.map(|call| Example {
                subject: hits[0].subject.to_string(),
                session: session.name.clone(),
                project: session.project.clone(),
                call_id: None,
                called_at: call.at,
                waste: sum.finish(),
                row: (call.thread, call.position, call.key),
            }));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.sum.merge(other.sum);
        for (key, (sum, mut more)) in other.groups {
            let (group, cuts) = self.groups.entry(key).or_default();
            group.merge(sum);
            cuts.append(&mut more);
        }
        self.keep_largest(other.examples);
    }

    fn keep_largest(&mut self, more: impl IntoIterator<Item = Example>) {
        fn order(one: &Example) -> impl Ord {
            (Reverse(one.waste.rank()), &one.session, &one.subject)
        }
        self.examples.extend(more);
        self.examples.sort_by(|a, b| order(a).cmp(&order(b)));
        self.examples.truncate(EXAMPLES);
    }

    pub fn examples(mut self, history: &History) -> Result<Vec<Example>> {
        let sql = "SELECT call_id FROM call_rows WHERE thread = ?1 AND position = ?2 AND key = ?3";
        let mut select = history.conn().prepare_cached(sql)?;
        for example in &mut self.examples {
            example.call_id = select.query_row(example.row, |row| row.get(0))?;
        }
        Ok(self.examples)
    }
}
