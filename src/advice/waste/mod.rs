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
mod waste;

pub use rule::Severity;
pub use waste::{Example, Waste};

use crate::{
    project::catalog::Catalog,
    time::Window,
    usage::{
        Filter, History,
        activity::{self, Session, Step},
        stats::{Usd, share},
    },
};
use anyhow::Result;
use evidence::{Evidence, Survey};
use foldhash::HashSet;
use rule::Rule;
use serde::Serialize;
use std::cmp::Reverse;
use toolbox::{CallCounts, Toolbox};
use waste::{Found, WasteSum};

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
    /// Calls that it leaves out, their requests being unlogged or unpriced.
    pub calls_without_cost: u64,
    /// How much of the result tokens is measured rather than estimated.
    pub measured_share: Option<f64>,
    pub total: Waste,
    /// By severity, then by saving.
    pub findings: Vec<Finding>,
}

#[derive(Default, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    #[serde(flatten)]
    pub waste: Waste,
    /// Of the saving, if there is one.
    pub basis: Option<Basis>,
    pub description: String,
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

/// All that is kept of the sessions seen so far.
#[derive(Default)]
struct Totals {
    calls: CallCounts,
    tokens: u64,
    result_tokens: u64,
    measured_tokens: u64,
    cost: Usd,
    calls_without_cost: u64,
    /// In the order of `RULES`.
    found: [Found; RULES.len()],
}

pub fn optimize(history: &History, filter: &Filter, catalog: &Catalog) -> Result<Optimization> {
    let survey = Survey::take(history, filter, catalog)?;
    let (mut totals, other) =
        activity::fold_sessions(history, filter, "1", |totals: &mut Totals, session| {
            session.steps.iter().for_each(|step| totals.count(step));
            totals.apply_rules(&survey, session, filter);
        })?;
    totals.merge(other);

    let toolbox = Toolbox::of(&totals.calls, &survey.names, survey.navigation.available);
    let (mut findings, mut total) = (Vec::new(), WasteSum::default());
    for (rule, found) in RULES.iter().zip(totals.found) {
        if found.sum.finish().occurrences > 0 {
            total.merge(found.sum);
            findings.push(finding(history, rule, found, &toolbox)?);
        }
    }
    findings.sort_by_key(|finding| (finding.severity, Reverse(finding.waste.rank())));
    Ok(Optimization {
        window: filter.window,
        tool_calls: totals.calls.total(),
        tool_tokens: totals.tokens,
        tool_cost_usd: totals.cost.get(),
        calls_without_cost: totals.calls_without_cost,
        measured_share: share(totals.measured_tokens, totals.result_tokens),
        total: total.finish(),
        findings,
    })
}

impl Totals {
    fn count(&mut self, step: &Step) {
        self.calls.count(step);
        self.tokens += step.tokens();
        self.result_tokens += step.call.result_tokens;
        if step.call.is_measured {
            self.measured_tokens += step.call.result_tokens;
        }
        self.cost.add(step.call.cost_usd);
        self.calls_without_cost += u64::from(step.call.cost_usd.is_none());
    }

    fn apply_rules(&mut self, survey: &Survey, session: &Session, filter: &Filter) {
        let evidence = Evidence::of(survey, session);
        let mut credited = HashSet::default();
        for (rule, found) in RULES.iter().zip(&mut self.found) {
            let mut hits = (rule.find)(&evidence);
            hits.retain_mut(|hit| {
                hit.claims
                    .retain(|claim| credited.insert(claim.step.call.key));
                !hit.claims.is_empty() && filter.picks(hit.server)
            });
            found.add(session, hits);
        }
    }

    fn merge(&mut self, other: Self) {
        self.calls.merge(other.calls);
        self.tokens += other.tokens;
        self.result_tokens += other.result_tokens;
        self.measured_tokens += other.measured_tokens;
        self.cost.merge(other.cost);
        self.calls_without_cost += other.calls_without_cost;
        for (found, other) in self.found.iter_mut().zip(other.found) {
            found.merge(other);
        }
    }
}

fn finding(history: &History, rule: &Rule, found: Found, toolbox: &Toolbox) -> Result<Finding> {
    let waste = found.sum.finish();
    let basis = match rule.is_modelled {
        true => Basis::Modelled,
        false if found.sum.has_estimates => Basis::Estimated,
        false => Basis::Measured,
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
        description: (rule.description)(),
        advice: (rule.advice)(toolbox),
        examples: found.examples(history)?,
    })
}
