//! What to change, and whether what was changed has helped.

use crate::{
    advice::{
        Advice, Analysis, Shortfall,
        waste::{self, Findings},
    },
    apply::proof::{self, Proof},
    model::Money,
    project::catalog::Catalog,
    settings::Settings,
    time::Window,
    usage::{Filter, History, bill::Pricing},
};
use anyhow::Result;
use serde::Serialize;

const MERGED_SESSIONS: &str =
    "SELECT count(DISTINCT session) FROM thread_facts t WHERE is_local IS FALSE /* filter */";

#[derive(Serialize)]
pub struct Optimization {
    #[serde(flatten)]
    pub window: Window,
    /// The whole bill.
    pub cost_usd: Option<Money>,
    /// Of all the advice, replayed together so that nothing counts twice.
    pub total_saving_usd: Option<Money>,
    pub total_saving_share: Option<f64>,
    /// Of the advice that `apply --all` takes.
    pub saving_usd_without_trade_offs: Option<Money>,
    pub saving_tokens_per_start: Option<u64>,
    /// Takes that advice; `None` if there is none.
    pub apply_all_command: Option<String>,
    /// The largest saving first.
    pub advice: Vec<Advice>,
    pub too_little_evidence: Vec<Shortfall>,
    /// Those that other machines synced. Only the waste rules look at them.
    pub merged_sessions: u64,
    #[serde(flatten)]
    pub waste: Findings,
    #[serde(flatten)]
    pub pricing: Pricing,
    /// The latest first.
    pub applied: Vec<Proof>,
}

impl Optimization {
    /// Whether `saving_usd_without_trade_offs` leaves out costs that are unknown.
    pub fn is_free_saving_partial(&self) -> bool {
        (self.advice.iter()).any(|one| one.is_free() && one.is_saving_partial)
    }
}

pub fn optimize(history: &History, filter: &Filter, settings: &Settings) -> Result<Optimization> {
    let catalog = Catalog::load(&settings.env.config_dir)?;
    let (mut analysis, (mut waste, pricing)) = history.both(
        |history| Analysis::with_replays(history, filter, settings, &[]),
        |history| {
            let pricing = Pricing::load(history, filter)?;
            Ok((
                waste::find(history, filter, &catalog, pricing.cost)?,
                pricing,
            ))
        },
    )?;
    analysis.add(std::mem::take(&mut waste.advice));
    let advice = Vec::from_iter(analysis.advice());
    let (total_saving_usd, _) = analysis.together(&advice);
    let (saving_usd_without_trade_offs, saving_tokens_per_start) = analysis.together(
        &Vec::from_iter(analysis.advice().filter(|one| one.is_free())),
    );
    Ok(Optimization {
        window: filter.window,
        cost_usd: analysis.bill.cost_usd,
        total_saving_usd,
        total_saving_share: total_saving_usd
            .zip(analysis.bill.cost_usd)
            .and_then(|(saving, bill)| saving.share_of(bill)),
        saving_usd_without_trade_offs,
        saving_tokens_per_start,
        apply_all_command: (filter.server.is_none() && advice.iter().any(|one| one.is_free()))
            .then(|| {
                let flags = vec![
                    ("--project", filter.project.clone()),
                    ("--client", filter.client.as_ref().map(ToString::to_string)),
                ];
                crate::advice::apply_command("--all".to_owned(), flags, filter)
            }),
        advice: advice.into_iter().cloned().collect(),
        too_little_evidence: analysis.shortfalls,
        merged_sessions: history.select_one(filter, MERGED_SESSIONS, |row| row.get(0))?,
        waste,
        pricing,
        applied: proof::of_all(history, settings)?,
    })
}
