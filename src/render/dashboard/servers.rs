//! The table of servers and their tools.

use super::bars::width;
use crate::{
    render::{page::Cell, units},
    time::Time,
    usage::report::{Record, Report},
};
use std::cmp::Reverse;

pub struct Server {
    /// Its name in the trends.
    pub key: String,
    pub own: Row,
    pub tools: Vec<Row>,
    /// `7 of 45 tools`
    pub tools_used: String,
}

pub struct Row {
    pub name: String,
    pub share: Figure,
    /// Of the share's bar, in percent.
    pub width: f64,
    pub figures: [Figure; 7],
}

pub struct Figure {
    /// Its field in the report's records.
    pub field: &'static str,
    /// What the column sorts by; empty if unknown.
    pub value: String,
    pub cell: Cell,
}

impl Figure {
    fn of<T: Copy + ToString>(
        field: &'static str,
        value: Option<T>,
        show: fn(Option<T>) -> Cell,
    ) -> Self {
        Self {
            field,
            value: value.map(|value| value.to_string()).unwrap_or_default(),
            cell: show(value),
        }
    }
}

/// Those that were called, the largest share first.
pub fn servers(report: &Report, now: Time) -> Vec<Server> {
    let shares = report.records.iter().map(|record| record.context_share);
    let largest = shares.fold(0.0, f64::max);
    let mut records: Vec<_> = report.records.iter().collect();
    records.sort_by_key(|record| Reverse(record.tokens_est()));
    let called = records
        .iter()
        .filter(|record| record.never_called == Some(false));
    let server = |server: &&Record| {
        let tools = records
            .iter()
            .filter(|record| record.tool.is_some() && record.server == server.server);
        let called = server.tools_called.unwrap_or(0);
        Server {
            key: str::to_owned(&server.server),
            own: row(server, largest, now),
            tools: tools.map(|tool| row(tool, largest, now)).collect(),
            tools_used: match server.tools_offered {
                Some(offered) => format!("{called} of {}", units::counted(offered, "tool")),
                None => units::counted(called, "tool"),
            },
        }
    };
    called.map(server).collect()
}

fn row(record: &Record, largest_share: f64, now: Time) -> Row {
    let figures = &record.figures;
    Row {
        name: record.label(),
        share: Figure::of("context_share", Some(record.context_share), units::percent),
        width: width(record.context_share, largest_share),
        figures: [
            Figure {
                cell: units::cost_of_calls(figures),
                ..Figure::of("cost_usd", figures.cost_usd.map(|cost| cost.usd()), |_| {
                    Cell::default()
                })
            },
            Figure::of("calls", Some(figures.calls), units::count),
            Figure::of("errors", Some(figures.errors), units::count),
            Figure::of("tokens", Some(figures.tokens()), units::tokens),
            Figure::of("p50_ms", figures.p50_ms, units::duration),
            Figure::of("p95_ms", figures.p95_ms, units::duration),
            Figure {
                field: "last",
                value: record.last.unwrap_or_default().0.to_string(),
                cell: units::day(record.last, now),
            },
        ],
    }
}
