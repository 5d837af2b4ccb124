//! The headline figures.

use super::bars::width;
use crate::{
    answers::overview::Overview,
    render::{page::Cell, units},
};

pub struct Card {
    pub label: &'static str,
    pub figure: Cell,
    pub detail: String,
    /// Measured, estimated or modelled.
    pub basis: &'static str,
    pub picture: Option<Picture>,
}

/// What is drawn under the figure.
pub enum Picture {
    /// The chart script's name for a series.
    Series(&'static str),
    /// A percentage, and what it says.
    Meter(f64, String),
}

pub fn cards(overview: &Overview) -> [Card; 4] {
    let Overview {
        report,
        bill,
        startup,
        ..
    } = overview;
    let is_partial = report.is_cost_partial;
    let meter = |share: f64, whole: &str| {
        let caption = format!("{} of {whole}", units::percent(share));
        Picture::Meter(width(share, 1.0).min(100.0), caption)
    };
    [
        Card {
            label: "Total cost",
            figure: units::usd_so_far(bill.cost_usd, is_partial),
            detail: match (bill.cost_usd, is_partial) {
                (None, _) => format!("{}, unpriced", units::counted(report.sessions, "session")),
                (_, true) => format!(
                    "{}, partly unpriced",
                    units::counted(report.sessions, "session")
                ),
                (_, false) => units::counted(report.sessions, "session"),
            },
            basis: "measured",
            picture: (report.server.is_none() && bill.cost_usd.is_some())
                .then_some(Picture::Series("totalCost")),
        },
        Card {
            label: "MCP cost",
            figure: units::usd_so_far(report.mcp_cost_usd, report.is_mcp_cost_partial),
            detail: "calls and loading".to_owned(),
            basis: "modelled",
            picture: report.mcp_cost_share.map(|share| {
                meter(
                    share,
                    if is_partial {
                        "what is priced"
                    } else {
                        "the bill"
                    },
                )
            }),
        },
        Card {
            label: "MCP calls",
            figure: units::count(report.mcp.calls),
            detail: format!("of {}", units::counted(report.total_calls, "tool call")),
            basis: "measured",
            picture: (report.mcp.calls > 0).then_some(Picture::Series("mcpCalls")),
        },
        Card {
            label: "Startup",
            figure: units::tokens(startup.size.median),
            detail: "median tokens a start".to_owned(),
            basis: "measured",
            picture: startup.cost.share.map(|share| meter(share, "input cost")),
        },
    ]
}
