use super::{none_found, price_notes, to_server, tool_notes};
use crate::{
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
    usage::report::{Previous, Record, Report},
};
use anyhow::Result;
use serde::Serialize;
use std::cmp::Ordering;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Sort {
    #[default]
    Share,
    Cost,
    Tokens,
    Calls,
    Errors,
    Last,
    Name,
}

/// The order is for people. JSON and CSV keep the records' own.
#[derive(Serialize)]
pub struct SortedReport {
    #[serde(flatten)]
    pub report: Report,
    #[serde(skip)]
    pub sort: Sort,
}

impl View for SortedReport {
    fn page(&self, now: Time) -> Page {
        let report = &self.report;
        let mut page = Page::new(format!(
            "MCP usage, {}: {}, {}, {} to {}",
            units::window(report.window, now),
            units::counted(report.sessions, "session"),
            units::counted(report.total_calls, "tool call"),
            units::count(report.mcp.calls),
            (report.server.as_ref()).map_or("MCP servers".to_owned(), ToString::to_string),
        ));
        let was_loaded = report
            .records
            .iter()
            .any(|record| record.loaded_sessions > Some(0));
        if report.sessions == 0 && !was_loaded {
            page.paragraph(none_found("sessions", report.window));
            return page;
        }
        if report.mcp.calls > 0 {
            page.table(self.called(now));
            let compared = report
                .compared_with
                .map(|window| format!(" Changes are from {}.", units::window(window, now)));
            page.note(format!(
                "Share is of all tool context, at four characters a token.{}",
                compared.unwrap_or_default()
            ));
            tool_notes(&mut page, &report.mcp);
            price_notes(&mut page, &report.pricing);
        } else {
            page.paragraph(none_called(report));
        }
        page.section("Could not connect", unavailable(report));
        let idle = never_called(report);
        page.section(
            format!("Never called ({})", idle.len()),
            never_called_table(&idle),
        );
        if idle.iter().any(|record| record.startup_tokens.is_some()) {
            page.note("Cost is the modelled share of the startup block: see `mcp-usage startup`.");
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.report.records)?.or_header_of(Record {
            previous: self.report.compared_with.map(|_| Previous::default()),
            ..Record::default()
        })
    }

    fn warnings(&self) -> Vec<String> {
        let lacks_evidence = self.report.sessions == 0 && !self.report.records.is_empty();
        Vec::from_iter(
            lacks_evidence
                .then(|| "no sessions in this window, so nothing is shown to be unused".to_owned()),
        )
    }
}

pub fn none_called(report: &Report) -> String {
    none_found(
        &format!("MCP calls{}", to_server(&report.server)),
        report.window,
    )
}

impl SortedReport {
    fn called(&self, now: Time) -> Table {
        let records = &self.report.records;
        let is_compared = self.report.compared_with.is_some();
        let changes = [
            Column::number("±CALLS"),
            Column::number("±SHARE").optional(1),
            Column::number("±COST"),
        ];
        let columns = [
            Column::name("SERVER / TOOL"),
            Column::number("CALLS"),
            Column::number("ERRORS").optional(2),
            Column::number("TOKENS").optional(1),
            Column::number("SHARE"),
            Column::bar().optional(4),
            Column::number("COST"),
        ];
        let details = [
            Column::number("CARRIED").optional(5),
            Column::number("P50").optional(7),
            Column::number("P95").optional(7),
            Column::number("SESSIONS").optional(5),
            Column::number("LOADED IN").optional(8),
            Column::number("TOOLS").optional(6),
            Column::number("DENIED").optional(9),
            Column::number("OVERSIZED").optional(9),
            Column::number("INPUT EST").optional(10),
            Column::number("RESULT EST").optional(10),
            Column::text("CONFIG").optional(10),
            Column::text("FIRST USED").optional(10),
            Column::text("LAST USED").optional(3),
        ];
        let mut table = Table::new(
            columns
                .into_iter()
                .chain(changes.into_iter().filter(|_| is_compared))
                .chain(details),
        );

        let largest = records
            .iter()
            .map(|record| record.context_share)
            .fold(0.0, f64::max);
        let mut groups: Vec<_> = records
            .chunk_by(|a, b| a.server == b.server)
            .filter(|group| group.len() > 1)
            .collect();
        groups.sort_by(|a, b| self.sort.compare(&a[0], &b[0]));
        for group in groups {
            table.strong_row(cells(&group[0], largest, now));
            let mut tools: Vec<_> = group[1..].iter().collect();
            tools.sort_by(|a, b| self.sort.compare(a, b));
            tools
                .into_iter()
                .for_each(|tool| table.nested_row(cells(tool, largest, now)));
        }
        table
    }
}

impl Sort {
    /// The largest first. Records come sorted by name, and ties stay so.
    fn compare(self, a: &Record, b: &Record) -> Ordering {
        let key = |record: &Record| match self {
            Self::Share => record.tokens_est() as f64,
            Self::Cost => record.figures.cost_usd.map_or(-1.0, |cost| cost.usd()),
            Self::Tokens => record.figures.tokens() as f64,
            Self::Calls => record.figures.calls as f64,
            Self::Errors => record.figures.errors as f64,
            Self::Last => record.last.unwrap_or_default().0 as f64,
            Self::Name => 0.0,
        };
        key(b).total_cmp(&key(a))
    }
}

fn cells(record: &Record, largest_share: f64, now: Time) -> Vec<Cell> {
    let figures = &record.figures;
    let of_server = |cell: Cell| {
        if record.tool.is_some() {
            Cell::default()
        } else {
            cell
        }
    };
    let mut cells = vec![
        record.label().into(),
        units::count(figures.calls),
        units::count(figures.errors),
        units::tokens(figures.tokens()),
        units::percent(record.context_share),
        units::bar(record.context_share, largest_share),
        units::cost_of_calls(figures),
    ];
    cells.extend(
        record
            .previous
            .iter()
            .flat_map(|previous| changes(record, previous)),
    );
    cells.extend([
        units::tokens(figures.carried_tokens),
        units::duration(figures.p50_ms),
        units::duration(figures.p95_ms),
        units::count(record.sessions),
        of_server(loaded_in(record)),
        of_server(match record.tools_offered {
            Some(offered) => format!("{}/{offered}", units::count(record.tools_called)).into(),
            None => units::count(record.tools_called),
        }),
        units::count(figures.denied),
        units::count(figures.oversized),
        units::tokens(record.input_tokens_est),
        units::tokens(record.result_tokens_est),
        of_server(units::text(record.config)),
        units::day(record.first, now),
        units::day(record.last, now),
    ]);
    cells
}

fn changes(record: &Record, previous: &Previous) -> [Cell; 3] {
    let calls = record.figures.calls as f64 - previous.calls as f64;
    let share = record.context_share - previous.context_share;
    let cost =
        (record.figures.cost_usd.zip(previous.cost_usd)).map(|(now, before)| (now - before).usd());
    [
        units::change(Some(calls), |calls| units::count(calls as u64)),
        units::change(Some(share), units::percent),
        units::change(cost, |usd| units::usd(crate::model::Money::from_usd(usd))),
    ]
}

fn unavailable(report: &Report) -> Table {
    let mut table = Table::new([Column::name("SERVER"), Column::text("TROUBLE")]);
    let known = report.records.iter().filter_map(|record| {
        Some((
            &record.server,
            record.failed_sessions?,
            record.needs_auth_sessions?,
        ))
    });
    let others = (report.unavailable.iter()).map(|server| {
        (
            &server.server,
            server.failed_sessions,
            server.needs_auth_sessions,
        )
    });
    for (name, failed, needs_auth) in known.chain(others) {
        let troubles: Vec<_> = [("failed", failed), ("needed sign-in", needs_auth)]
            .into_iter()
            .filter(|&(_, sessions)| sessions > 0)
            .map(|(trouble, sessions)| {
                format!("{trouble} in {}", units::counted(sessions, "session"))
            })
            .collect();
        if !troubles.is_empty() {
            table.row([name.to_string().into(), troubles.join(", ").into()]);
        }
    }
    table
}

/// The most often loaded first.
pub fn never_called(report: &Report) -> Vec<&Record> {
    let mut idle: Vec<_> = report
        .records
        .iter()
        .filter(|record| record.never_called == Some(true))
        .collect();
    idle.sort_by_key(|record| std::cmp::Reverse(record.loaded_sessions));
    idle
}

fn never_called_table(idle: &[&Record]) -> Table {
    let columns = [
        Column::name("SERVER"),
        Column::text("FROM"),
        Column::number("LOADED IN"),
        Column::number("TOKENS/START").optional(1),
        Column::number("COST"),
    ];
    let is_any_disabled = idle.iter().any(|record| disabled_in(record).is_some());
    let disabled = is_any_disabled.then(|| Column::text("DISABLED IN"));
    let mut table = Table::new(columns.into_iter().chain(disabled));
    for record in idle {
        table.row([
            record.label().into(),
            units::text(record.origin),
            loaded_in(record),
            units::tokens(record.startup_tokens),
            units::usd(record.startup_cost_usd),
            disabled_in(record).unwrap_or_default().into(),
        ]);
    }
    table
}

pub fn loaded_in(record: &Record) -> Cell {
    match record.loaded_sessions.unwrap_or(0) {
        0 => "not seen".into(),
        sessions => units::counted(sessions, "session").into(),
    }
}

fn disabled_in(record: &Record) -> Option<String> {
    match record.disabled_projects? {
        _ if record.disabled_everywhere == Some(true) => Some("all projects".to_owned()),
        0 => None,
        projects => Some(units::counted(projects, "project")),
    }
}
