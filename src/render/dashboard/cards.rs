//! The headline figures.

use super::bars::width;
use crate::{
    answers::overview::Overview,
    render::{page::Cell, units, views::report::never_called},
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

pub fn cards(overview: &Overview) -> [Card; 5] {
    let Overview {
        report,
        trends,
        startup,
        ..
    } = overview;
    let idle = never_called(report).len() as u64;
    let servers = report.records.iter().filter(|record| record.tool.is_none());
    let servers = servers.count() as u64;
    [
        Card {
            label: "Total cost",
            figure: units::usd(overview.bill.cost_usd),
            detail: units::counted(report.sessions, "session"),
            basis: "measured",
            picture: trends.server.is_none().then_some(Picture::Series("bill")),
        },
        Card {
            label: "MCP cost",
            figure: units::usd(report.mcp.cost_usd),
            detail: format!("{} tokens", units::tokens(report.mcp.tokens())),
            basis: "modelled",
            picture: Some(Picture::Series("cost_usd")),
        },
        Card {
            label: "MCP calls",
            figure: units::count(report.mcp.calls),
            detail: format!("of {}", units::counted(report.total_calls, "tool call")),
            basis: "measured",
            picture: Some(Picture::Series("calls")),
        },
        Card {
            label: "Startup",
            figure: units::tokens(startup.size.median),
            detail: "median tokens a start".to_owned(),
            basis: "measured",
            picture: startup.cost.share.map(|share| {
                let caption = format!("{} of input cost", units::percent(share));
                Picture::Meter(width(share, 1.0), caption)
            }),
        },
        Card {
            label: "Never called",
            figure: units::count(idle),
            detail: format!("of {}", units::counted(servers, "server")),
            basis: "measured",
            picture: (servers > 0).then(|| {
                let caption = format!("{} in use", units::count(servers - idle));
                Picture::Meter(width((servers - idle) as f64, servers as f64), caption)
            }),
        },
    ]
}
