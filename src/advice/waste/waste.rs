//! Adds up a rule's hits, and keeps the largest as examples.

use super::rule::{Claim, Hit};
use crate::{
    model::Key,
    time::Time,
    usage::{
        History,
        activity::{Session, Step},
        stats::{Usd, add_known},
    },
};
use anyhow::Result;
use serde::Serialize;
use std::cmp::Reverse;

const EXAMPLES: usize = 5;

/// What some calls cost, and how much of that was avoidable. A sum is that of its known parts.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Waste {
    pub occurrences: u64,
    pub current_tokens: u64,
    /// Writing the calls, then carrying them and their results in later requests.
    pub cost_usd: Option<f64>,
    pub saving_tokens: Option<u64>,
    pub saving_usd: Option<f64>,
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
    cost: Usd,
    saving: Usd,
    /// Whether any of the results was not measured.
    pub has_estimates: bool,
}

/// What one rule has found so far.
#[derive(Default)]
pub struct Found {
    pub sum: WasteSum,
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
                calls_without_cost: step.call.cost_usd.is_none().into(),
                ..Waste::default()
            },
            has_estimates: !step.call.is_measured,
            ..Self::default()
        };
        sum.cost.add(step.call.cost_usd);
        if let Some(saving @ 1..) = saving {
            match price(step, saving) {
                None => sum.counts.unpriced_saving_tokens = saving,
                usd => sum.saving.add(usd),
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
        self.cost.merge(other.cost);
        self.saving.merge(other.saving);
        self.has_estimates |= other.has_estimates;
    }

    pub fn finish(&self) -> Waste {
        // A known zero must not pass for the price of other, unpriced savings.
        let is_all_priced = self.counts.unpriced_saving_tokens == 0;
        let nothing = self.counts.saving_tokens.and(is_all_priced.then_some(0.0));
        Waste {
            cost_usd: self.cost.get(),
            saving_usd: self.saving.get().filter(|&usd| usd > 0.0).or(nothing),
            ..self.counts
        }
    }
}

/// A call that goes altogether need not be written either.
fn price(step: &Step, saved_tokens: u64) -> Option<f64> {
    match saved_tokens == step.tokens() {
        true => step.call.cost_usd,
        false => Some(step.call.usd_per_carried_token? * saved_tokens as f64),
    }
}

impl Found {
    /// Takes all the hits of one session.
    pub fn add(&mut self, session: &Session, mut hits: Vec<Hit>) {
        hits.sort_unstable_by(|a, b| a.subject.cmp(&b.subject));
        for hits in hits.chunk_by(|a, b| a.subject == b.subject) {
            let claims = || hits.iter().flat_map(|hit| &hit.claims);
            let mut sum = WasteSum::default();
            sum.counts.occurrences = hits.len() as u64;
            claims().for_each(|claim| sum.merge(WasteSum::of(claim)));
            self.sum.merge(sum);

            let last = self.examples.get(EXAMPLES - 1);
            if last.is_some_and(|last| last.waste.rank() > sum.counts.rank()) {
                continue;
            }
            let steps = claims().map(|claim| claim.step);
            let largest = steps.max_by_key(|step| (step.tokens(), step.call.key));
            self.keep_largest(largest.map(|Step { call, did }| Example {
                subject: hits[0].subject.to_string(),
                session: session.name.clone(),
                project: session.project.clone(),
                call_id: None,
                called_at: call.at,
                waste: sum.finish(),
                row: (call.thread, did.position, call.key),
            }));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.sum.merge(other.sum);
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
        let sql = "SELECT id FROM call_rows WHERE thread = ?1 AND position = ?2 AND key = ?3";
        let mut select = history.conn().prepare_cached(sql)?;
        for example in &mut self.examples {
            example.call_id = select.query_row(example.row, |row| row.get(0))?;
        }
        Ok(self.examples)
    }
}
