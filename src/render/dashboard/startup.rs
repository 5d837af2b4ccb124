//! The mean startup block, by where its text comes from.

use super::{
    Wording,
    bars::{Bar, width},
};
use crate::{
    advice::startup::{self, SourceKind},
    answers::overview::Overview,
    clients,
    model::ClientId,
    render::{page::Cell, units, views::startup::source_label},
};

pub struct Block {
    pub client: ClientId,
    pub summary: String,
    pub sources: Vec<Source>,
}

pub struct Source {
    pub bar: Bar,
    pub is_residual: bool,
    pub parts: Vec<(String, Cell)>,
}

impl Block {
    pub fn of(overview: &Overview, wording: &Wording) -> Self {
        let startup = &overview.startup;
        let mean = startup.size.mean.unwrap_or(0) as f64;
        let source = |source: &startup::Source| {
            let tokens = source.mean_tokens as f64;
            Source {
                bar: Bar {
                    name: source_label(source.source).to_owned(),
                    detail: units::percent(tokens / mean.max(1.0)).short,
                    figure: units::tokens(source.mean_tokens),
                    width: width(tokens, mean),
                },
                is_residual: source.source == SourceKind::Residual,
                parts: (source.parts.iter())
                    .map(|part| (wording.path(&part.label), units::tokens(part.mean_tokens)))
                    .collect(),
            }
        };
        let cost = startup.cost.share.map(|share| {
            let usd = units::usd_so_far(startup.cost.startup_usd, overview.report.is_cost_partial);
            format!(
                " It cost {usd}, or {} of all input, with its part of cache rebuilds.",
                units::percent(share)
            )
        });
        Self {
            client: startup.client.clone(),
            summary: format!(
                "A mean of {} tokens in {} of {}.{}",
                units::tokens(startup.size.mean),
                units::counted(startup.fresh_sessions, "fresh session"),
                clients::label(&startup.client),
                cost.unwrap_or_default()
            ),
            sources: startup.sources.iter().map(source).collect(),
        }
    }
}
