//! Wasteful patterns of tool use. A call is credited to one rule, and saves at most what it cost.

mod evidence;
mod failing;
mod navigation;
mod reads;
mod repeats;
mod rule;
mod searches;
mod subagents;
mod toolbox;

pub use rule::Severity;

use super::{
    Filter, History,
    activity::{Activity, Step},
    stats::{Usd, add_known, share},
};
use crate::{
    code::catalog::Catalog,
    model::Key,
    time::{Time, Window},
};
use anyhow::Result;
use evidence::Evidence;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use rule::{Claim, Hit, Rule};
use serde::Serialize;
use std::cmp::Reverse;

const EXAMPLES: usize = 5;

/// A call that fits several rules goes to the first.
const RULES: [Rule; 10] = [
    failing::FAILING_TOOL,
    repeats::REPEATED_READ,
    repeats::REPEATED_CALL,
    subagents::READ_ONLY_SUBAGENT,
    reads::SERVER_READ,
    searches::SERVER_SEARCH,
    reads::SHELL_READ,
    searches::SHELL_SEARCH,
    reads::LARGE_READ,
    navigation::UNUSED_NAVIGATION,
];

#[derive(Serialize)]
pub struct Optimization {
    #[serde(flatten)]
    pub window: Window,
    pub tool_calls: u64,
    /// The inputs and results of all calls in the window.
    pub tool_tokens: u64,
    pub tool_cost_usd: Option<f64>,
    /// How much of the result tokens is measured rather than estimated.
    pub measured_share: Option<f64>,
    pub total: Waste,
    /// By severity, then by saving.
    pub findings: Vec<Finding>,
}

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
}

#[derive(Default, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    #[serde(flatten)]
    pub waste: Waste,
    /// Of the saving, if there is one.
    pub basis: Option<Basis>,
    pub description: &'static str,
    pub advice: String,
    pub examples: Vec<Example>,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    Measured,
    Estimated,
    Modelled,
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
}

pub fn optimize(history: &History, filter: &Filter, catalog: &Catalog) -> Result<Optimization> {
    from_loaded(history, filter, catalog, &Activity::load(history, filter)?)
}

pub(super) fn from_loaded(
    history: &History,
    filter: &Filter,
    catalog: &Catalog,
    activity: &Activity,
) -> Result<Optimization> {
    let evidence = Evidence::gather(history, filter, catalog, activity)?;
    let mut credited: HashSet<Key> = HashSet::default();
    let (mut findings, mut all_hits) = (Vec::new(), Vec::new());
    let found: Vec<_> = RULES
        .par_iter()
        .map(|rule| (rule.find)(&evidence))
        .collect();
    for (rule, mut hits) in RULES.iter().zip(found) {
        hits.retain_mut(|hit| {
            hit.claims
                .retain(|claim| credited.insert(claim.step.call.key));
            !hit.claims.is_empty() && filter.picks(hit.server)
        });
        if !hits.is_empty() {
            findings.push(finding(history, &evidence, rule, &hits)?);
            all_hits.extend(hits);
        }
    }
    findings.sort_by_key(|finding| (finding.severity, Reverse(finding.waste.rank())));

    let (mut cost, mut results, mut measured) = (Usd::default(), 0, 0);
    for Step { call, .. } in activity.steps() {
        cost.add(call.cost_usd);
        results += call.result_tokens;
        measured += if call.is_measured {
            call.result_tokens
        } else {
            0
        };
    }
    Ok(Optimization {
        window: filter.window,
        tool_calls: activity.steps().count() as u64,
        tool_tokens: activity.steps().map(Step::tokens).sum(),
        tool_cost_usd: cost.get(),
        measured_share: share(measured, results),
        total: Waste::of(&all_hits),
        findings,
    })
}

fn finding(history: &History, evidence: &Evidence, rule: &Rule, hits: &[Hit]) -> Result<Finding> {
    let waste = Waste::of(hits);
    let mut claims = hits.iter().flat_map(|hit| &hit.claims);
    let basis = match rule.is_modelled {
        true => Basis::Modelled,
        false if claims.all(|claim| claim.step.call.is_measured) => Basis::Measured,
        false => Basis::Estimated,
    };
    Ok(Finding {
        rule: rule.name,
        // A pattern that turns out to have cost nothing extra is no cause for alarm.
        severity: if waste.saving_tokens == Some(0) {
            Severity::Low
        } else {
            rule.severity
        },
        waste,
        basis: waste.saving_tokens.and(Some(basis)),
        description: rule.description,
        advice: (rule.advice)(&evidence.toolbox),
        examples: examples(history, evidence.activity, hits)?,
    })
}

fn examples(history: &History, activity: &Activity, hits: &[Hit]) -> Result<Vec<Example>> {
    let mut groups: HashMap<(&str, &str), Vec<&Hit>> = HashMap::default();
    for hit in hits {
        let session = &activity.threads[&hit.claims[0].step.call.thread].session_name;
        groups.entry((session, &hit.subject)).or_default().push(hit);
    }
    let mut ranked: Vec<_> = groups
        .iter()
        .map(|(names, hits)| (Waste::of(hits.iter().copied()), *names))
        .collect();
    ranked.sort_unstable_by_key(|(waste, names)| (Reverse(waste.rank()), *names));

    let mut select_id = history.conn().prepare_cached(
        "SELECT id FROM call_rows WHERE thread = ?1 AND position = ?2 AND key = ?3",
    )?;
    let mut examples = Vec::new();
    for (waste, names @ (session, subject)) in ranked.into_iter().take(EXAMPLES) {
        let steps = groups[&names]
            .iter()
            .flat_map(|hit| &hit.claims)
            .map(|claim| claim.step);
        if let Some(Step { call, did }) = steps.max_by_key(|step| (step.tokens(), step.call.key)) {
            examples.push(Example {
                subject: subject.to_owned(),
                session: session.to_owned(),
                project: activity.threads[&call.thread].project.clone(),
                call_id: select_id
                    .query_row((call.thread, did.position, call.key), |row| row.get(0))?,
                called_at: call.at,
                waste,
            });
        }
    }
    Ok(examples)
}

impl Waste {
    fn of<'a>(hits: impl IntoIterator<Item = &'a Hit<'a>>) -> Self {
        let (mut waste, mut cost, mut saving_usd) =
            (Self::default(), Usd::default(), Usd::default());
        let mut has_unpriced = false;
        for hit in hits {
            waste.occurrences += 1;
            for &Claim { step, saving } in &hit.claims {
                let saving = saving.map(|saving| saving.min(step.tokens()));
                waste.current_tokens += step.tokens();
                waste.saving_tokens = add_known(waste.saving_tokens, saving);
                waste.calls_without_saving += u64::from(saving.is_none());
                waste.calls_without_cost += u64::from(step.call.cost_usd.is_none());
                cost.add(step.call.cost_usd);
                if let Some(saving) = saving.filter(|&saving| saving > 0) {
                    let usd = price(step, saving);
                    has_unpriced |= usd.is_none();
                    saving_usd.add(usd);
                }
            }
        }
        // A known zero must not pass for the price of other, unpriced savings.
        let nothing = waste.saving_tokens.and((!has_unpriced).then_some(0.0));
        Self {
            cost_usd: cost.get(),
            saving_usd: saving_usd.get().filter(|&usd| usd > 0.0).or(nothing),
            ..waste
        }
    }

    fn rank(&self) -> (u64, u64) {
        (self.saving_tokens.unwrap_or(0), self.current_tokens)
    }
}

/// A call that goes altogether need not be written either.
fn price(step: &Step, saved_tokens: u64) -> Option<f64> {
    match saved_tokens == step.tokens() {
        true => step.call.cost_usd,
        false => Some(step.call.usd_per_carried_token? * saved_tokens as f64),
    }
}
