//! Ranked lists: the startup block's sources, models and projects.

use super::Paths;
use crate::{
    advice::startup::{Source, SourceKind, Startup},
    render::{page::Cell, units, views::startup::source_label},
    usage::summary::Part,
};

pub struct Bar {
    pub name: String,
    pub detail: String,
    pub figure: Cell,
    /// In percent.
    pub width: f64,
}

impl Bar {
    /// The end of a path says the most, so it is the last part to be cut short.
    pub fn folder_and_leaf(&self) -> (&str, &str) {
        self.name
            .split_at(self.name.rfind(['/', '\\']).unwrap_or(0))
    }
}

/// The mean startup block.
pub struct Block {
    pub summary: String,
    pub sources: Vec<BlockSource>,
}

pub struct BlockSource {
    pub bar: Bar,
    pub is_residual: bool,
    pub parts: Vec<(String, Cell)>,
}

/// `value` as a percentage of `whole`, for drawing.
pub fn width(value: f64, whole: f64) -> f64 {
    match whole > 0.0 {
        true => (value / whole * 1000.0).round() / 10.0,
        false => 0.0,
    }
}

pub fn parts(parts: &[Part], show: impl Fn(&str) -> String) -> Vec<Bar> {
    let costs = parts.iter().filter_map(|part| part.bill.cost_usd);
    let largest = costs.max().unwrap_or_default().usd();
    let bar = |part: &Part| Bar {
        name: part
            .name
            .as_deref()
            .map_or_else(|| "(unknown)".to_owned(), &show),
        detail: units::counted(part.sessions, "session"),
        figure: units::usd(part.bill.cost_usd),
        width: width(part.bill.cost_usd.unwrap_or_default().usd(), largest),
    };
    parts.iter().map(bar).collect()
}

pub fn block(startup: &Startup, paths: &Paths) -> Block {
    let mean = startup.size.mean.unwrap_or(0) as f64;
    let source = |source: &Source| {
        let name = |name: &str| match source.source {
            SourceKind::InstructionFiles => paths.file(name),
            SourceKind::Hooks => paths.hook(name),
            _ => name.to_owned(),
        };
        let tokens = source.mean_tokens as f64;
        BlockSource {
            bar: Bar {
                name: source_label(source.source).to_owned(),
                detail: units::percent(tokens / mean.max(1.0)).short,
                figure: units::tokens(source.mean_tokens),
                width: width(tokens, mean),
            },
            is_residual: source.source == SourceKind::Residual,
            parts: (source.parts.iter())
                .map(|part| (name(&part.label), units::tokens(part.mean_tokens)))
                .collect(),
        }
    };
    let cost = startup.cost.share.map(|share| {
        let (usd, share) = (units::usd(startup.cost.startup_usd), units::percent(share));
        format!(" It cost {usd}, or {share} of all input.")
    });
    Block {
        summary: format!(
            "A mean of {} tokens in {}.{}",
            units::tokens(startup.size.mean),
            units::counted(startup.fresh_sessions, "fresh session"),
            cost.unwrap_or_default()
        ),
        sources: startup.sources.iter().map(source).collect(),
    }
}
