//! Wasteful patterns of tool use. A call is credited to one rule, and saves at most what it cost.

mod evidence;
mod failing;
mod navigation;
mod outlines;
mod reads;
mod repeats;
mod rule;
mod searches;
mod subagents;
mod sums;
mod survey;
mod toolbox;

pub use sums::{Example, Waste};
pub use survey::keeps_failing;

use super::{Advice, Basis, Change, Severity, item::counted};
use crate::{
    model::Money,
    project::catalog::Catalog,
    usage::{
        Filter, History,
        activity::{self, Session, Step},
        stats::{accumulate, share},
    },
};
use anyhow::Result;
use evidence::Evidence;
use foldhash::HashSet;
use rule::Rule;
use serde::Serialize;
use std::cmp::Reverse;
use sums::{Found, WasteSum};
use survey::Survey;
use toolbox::{CallCounts, Toolbox};

/// A call that fits several rules goes to the first.
const RULES: [Rule; 11] = [
    failing::FAILING_TOOL,
    repeats::REPEATED_READ,
    repeats::REPEATED_CALL,
    subagents::READ_ONLY_SUBAGENT,
    reads::SERVER_READ,
    searches::SERVER_SEARCH,
    failing::OUTSIZED_RESULT,
    reads::SHELL_READ,
    searches::SHELL_SEARCH,
    reads::LARGE_READ,
    navigation::UNUSED_NAVIGATION,
];

#[derive(Serialize)]
pub struct Findings {
    pub tool_calls: u64,
    /// The inputs and results of all calls in the window.
    pub tool_tokens: u64,
    pub tool_cost_usd: Option<Money>,
    /// Calls that `tool_cost_usd` leaves out, because their requests are unlogged or unpriced.
    pub calls_without_cost: u64,
    /// How much of the result tokens is measured rather than estimated.
    pub measured_share: Option<f64>,
    pub total: Waste,
    /// The total's saving, of `tool_tokens`.
    pub tool_tokens_saving_share: Option<f64>,
    /// The largest saving first.
    pub findings: Vec<Finding>,
    /// The findings that save something, as advice for each client and server.
    #[serde(skip)]
    pub advice: Vec<Advice>,
}

#[derive(Default, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    /// By the saving's share of the bill.
    pub severity: Severity,
    #[serde(flatten)]
    pub waste: Waste,
    /// Of the saving, if there is one.
    pub basis: Option<Basis>,
    pub description: String,
    pub advice: String,
    pub examples: Vec<Example>,
}

/// All that is kept of the sessions seen so far.
#[derive(Default)]
struct Totals {
    calls: CallCounts,
    tokens: u64,
    result_tokens: u64,
    measured_tokens: u64,
    cost: Option<Money>,
    calls_without_cost: u64,
    /// In the order of `RULES`.
    found: [Found; RULES.len()],
}

/// `bill` is what a finding's severity is measured against.
pub fn find(
    history: &History,
    filter: &Filter,
    catalog: &Catalog,
    bill: Option<Money>,
) -> Result<Findings> {
    let survey = Survey::take(history, filter, catalog)?;
    let (mut totals, other) =
        activity::fold_sessions(history, filter, "1", |totals: &mut Totals, session| {
            session.steps.iter().for_each(|step| totals.count(step));
            totals.apply_rules(&survey, session, filter);
        })?;
    totals.merge(other);

    let toolbox = Toolbox::of(&totals.calls, &survey.names, survey.navigation.available);
    let (mut findings, mut advice, mut total) = (Vec::new(), Vec::new(), WasteSum::default());
    for (rule, found) in RULES
        .iter()
        .zip(totals.found)
        .filter(|(_, found)| found.sum.finish().occurrences > 0)
    {
        total.merge(found.sum);
        advice.extend(advice_of(rule, &found, &toolbox));
        findings.push(finding(history, rule, found, &toolbox, bill)?);
    }
    findings.sort_by_key(|finding| Reverse((finding.waste.saving_usd, finding.waste.rank())));
    Ok(Findings {
        advice,
        tool_calls: totals.calls.total(),
        tool_tokens: totals.tokens,
        tool_cost_usd: totals.cost,
        calls_without_cost: totals.calls_without_cost,
        measured_share: share(totals.measured_tokens, totals.result_tokens),
        total: total.finish(),
        tool_tokens_saving_share: total
            .finish()
            .saving_tokens
            .and_then(|saving| share(saving, totals.tokens)),
        findings,
    })
}

impl Totals {
    fn count(&mut self, step: &Step) {
        self.calls.count(step);
        self.tokens += step.tokens();
        self.result_tokens += step.result_tokens();
        if step.is_measured() {
            self.measured_tokens += step.result_tokens();
        }
        accumulate(&mut self.cost, step.cost);
        self.calls_without_cost += u64::from(step.cost.is_none());
    }

    fn apply_rules(&mut self, survey: &Survey, session: &Session, filter: &Filter) {
        let evidence = Evidence::of(survey, session);
        let mut credited = HashSet::default();
        for (rule, found) in RULES.iter().zip(&mut self.found) {
            let mut hits = (rule.find)(&evidence);
            hits.retain_mut(|hit| {
                hit.claims.retain(|claim| credited.insert(claim.step.key));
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
        accumulate(&mut self.cost, other.cost);
        self.calls_without_cost += other.calls_without_cost;
        for (found, other) in self.found.iter_mut().zip(other.found) {
            found.merge(other);
        }
    }
}

fn basis(rule: &Rule, sum: &WasteSum) -> Basis {
    match rule.is_modelled {
        true => Basis::Modelled,
        false if sum.has_estimates => Basis::Estimated,
        false => Basis::Measured,
    }
}

fn finding(
    history: &History,
    rule: &Rule,
    found: Found,
    toolbox: &Toolbox,
    bill: Option<Money>,
) -> Result<Finding> {
    let waste = found.sum.finish();
    Ok(Finding {
        rule: rule.name,
        severity: Severity::of(
            waste
                .saving_usd
                .zip(bill)
                .and_then(|(saving, bill)| saving.share_of(bill)),
        ),
        waste,
        basis: waste.saving_tokens.and(Some(basis(rule, &found.sum))),
        description: (rule.description)(),
        advice: (rule.advice)(toolbox),
        examples: found.examples(history)?,
    })
}

fn advice_of(rule: &Rule, found: &Found, toolbox: &Toolbox) -> Vec<Advice> {
    let saving = found
        .groups
        .iter()
        .filter(|(_, (sum, _))| sum.finish().saving_tokens > Some(0));
    let advice = saving.map(|((client, server), (sum, cuts))| {
        let waste = sum.finish();
        Advice {
            kind: rule.name,
            target: server
                .clone()
                .unwrap_or_else(|| "built-in tools".to_owned()),
            client: client.clone(),
            title: server.as_ref().map_or(rule.title.to_owned(), |server| {
                format!("{}: {server}", rule.title)
            }),
            saving_usd: waste.saving_usd,
            is_saving_partial: waste.unpriced_saving_tokens > 0,
            basis: basis(rule, sum),
            evidence: format!(
                "seen {}; {} of those calls' {} tokens could go",
                counted(waste.occurrences, "time"),
                waste.saving_tokens.unwrap_or(0),
                waste.current_tokens
            ),
            assumption: (rule.description)(),
            trade_off: rule
                .is_modelled
                .then(|| "The agent sees less at once, and may need further calls.".to_owned()),
            switch_off: (rule.advice)(toolbox),
            cost_usd: waste.cost_usd,
            server: server.clone(),
            change: Change::Calls(cuts.clone()),
            ..Advice::default()
        }
    });
    advice.collect()
}
