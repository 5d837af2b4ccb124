//! The tools on a server's page: their figures, or how those have changed.

use super::total_cost;
use crate::{
    render::{
        page::{Cell, Column, Field, Table},
        units,
    },
    usage::report::{Definition, Rates, Record, Report},
};

fn rates(record: &Record) -> Rates {
    record
        .detail
        .as_ref()
        .map(|detail| detail.rates.clone())
        .unwrap_or_default()
}

pub fn definition<'a>(report: &'a Report, tool: &str) -> Option<&'a Definition> {
    report
        .definitions
        .iter()
        .flatten()
        .find(|one| one.tool == tool)
}

pub fn figures(tools: &[&Record], report: &Report) -> Table {
    let size = |tool: &Record| definition(report, tool.tool.as_deref()?)?.tokens;
    let columns = [
        Column::name("TOOL"),
        Column::number("CALLS"),
        Column::number("ERRORS"),
        Column::number("OVERFLOWS").optional(
            if tools.iter().any(|tool| tool.figures.oversized > 0) {
                0
            } else {
                5
            },
        ),
        Column::number("TOKENS/CALL"),
        Column::number("P95"),
        Column::number("TIME").optional(1),
        Column::number("P95").optional(2),
        Column::number("DEFINITION").optional(if tools.iter().any(|tool| size(tool).is_some()) {
            3
        } else {
            4
        }),
        Column::number("COST"),
    ];
    let mut table = Table::new(columns);
    for &tool in tools {
        let (figures, rates) = (&tool.figures, rates(tool));
        table.row([
            tool.label().into(),
            units::count(figures.calls),
            units::count(figures.errors),
            units::count(figures.oversized),
            units::tokens(rates.p50_tokens),
            units::tokens(rates.p95_tokens),
            units::duration(figures.p50_ms),
            units::duration(figures.p95_ms),
            units::tokens(size(tool)),
            total_cost(tool),
        ]);
    }
    table
}

/// What a comparison shows of one window.
struct Side {
    calls: u64,
    rates: Rates,
    p50_ms: Option<u64>,
    p95_ms: Option<u64>,
}

/// Each figure as `before→now`.
pub fn changes(server: &Record, tools: &[&Record]) -> Table {
    let earlier = server
        .previous
        .as_ref()
        .and_then(|previous| previous.rates.as_ref()?.overflow_rate);
    let has_overflowed = server.figures.oversized > 0 || earlier > Some(0.0);
    let field = |column: Column, show: fn(&Side) -> Cell| -> Field<(String, Side, Side)> {
        column.with(move |(_, before, now): &(String, Side, Side)| {
            units::from_to(show(before), show(now))
        })
    };
    fn rate(rate: Option<f64>) -> Cell {
        units::text(rate.map(units::whole_percent))
    }
    let fields = vec![
        Column::name("TOOL").with(|(label, ..): &(String, Side, Side)| label.as_str().into()),
        field(Column::number("CALLS"), |side| units::count(side.calls)),
        field(Column::number("FAILED"), |side| {
            rate(side.rates.failure_rate)
        }),
        field(
            Column::number("OVERFLOWED").optional(if has_overflowed { 0 } else { 4 }),
            |side| rate(side.rates.overflow_rate),
        ),
        field(Column::number("TOKENS/CALL"), |side| {
            units::tokens(side.rates.p50_tokens)
        }),
        field(Column::number("P95").optional(2), |side| {
            units::tokens(side.rates.p95_tokens)
        }),
        field(Column::number("TIME"), |side| units::duration(side.p50_ms)),
        field(Column::number("P95").optional(3), |side| {
            units::duration(side.p95_ms)
        }),
    ];
    let rows = [server]
        .into_iter()
        .chain(tools.iter().copied())
        .map(|record| {
            let (figures, previous) =
                (&record.figures, record.previous.clone().unwrap_or_default());
            (
                record.tool.clone().unwrap_or("(all)".to_owned()),
                Side {
                    calls: previous.calls,
                    rates: previous.rates.unwrap_or_default(),
                    p50_ms: previous.p50_ms,
                    p95_ms: previous.p95_ms,
                },
                Side {
                    calls: figures.calls,
                    rates: rates(record),
                    p50_ms: figures.p50_ms,
                    p95_ms: figures.p95_ms,
                },
            )
        });
    Table::of(fields, rows)
}
