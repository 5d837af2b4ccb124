//! The report's table of the servers that were never called, or never connected.

use super::{cost_of_all, count_verdicts, machines, total_cost, verdict};
use crate::{
    clients,
    render::{
        page::{Cell, Column, Table},
        units,
    },
    usage::{
        ServerName,
        report::{Record, Report, Unavailable, Verdict},
        server_config::Origin,
    },
};
use std::cmp::Reverse;

pub enum Idle<'a> {
    Uncalled(&'a Record),
    Unavailable(&'a Unavailable),
    /// Those for which there is no room.
    More(&'a [Idle<'a>]),
}

/// Those with something to do first, then the dearest.
pub fn servers(report: &Report) -> Vec<Idle<'_>> {
    let uncalled = report
        .records
        .iter()
        .filter(|record| record.never_called == Some(true));
    let mut idle = Vec::from_iter(
        uncalled
            .map(Idle::Uncalled)
            .chain(report.unavailable.iter().map(Idle::Unavailable)),
    );
    idle.sort_by_key(|one| {
        let weight = one
            .record()
            .map(|record| (record.total_cost_usd, record.loaded_sessions));
        Reverse((one.verdict() > Some(Verdict::Keep), weight))
    });
    idle
}

pub fn table(report: &Report, idle: &[Idle], most_rows: usize) -> Table {
    let (shown, hidden) = idle.split_at(if idle.len() > most_rows {
        most_rows.saturating_sub(1)
    } else {
        idle.len()
    });
    let of_record = |cell: fn(&Record) -> Cell| {
        move |row: &&Idle| match row {
            Idle::Uncalled(record) => cell(record),
            Idle::Unavailable(_) => units::count(None),
            Idle::More(_) => Cell::default(),
        }
    };
    let mut fields = vec![
        Column::name("SERVER").with(|row: &&Idle| row.name()),
        Column::text("FROM")
            .optional(2)
            .with(|row: &&Idle| row.origin()),
        Column::number("LOADED IN")
            .optional(1)
            .with(of_record(loaded_in)),
        Column::number("TOKENS/START")
            .optional(4)
            .with(of_record(|record| units::tokens(record.startup_tokens))),
        Column::number("COST").with(|row: &&Idle| match row {
            Idle::More(hidden) => cost_of_all(hidden.iter().filter_map(Idle::record)),
            _ => of_record(total_cost)(row),
        }),
    ];
    if report.total_machines > 1 {
        fields.push(Column::number("MACHINES").with(of_record(machines)));
    }
    if shown
        .iter()
        .filter_map(Idle::record)
        .any(|record| disabled_in(record).is_some())
    {
        fields.push(Column::text("DISABLED IN").optional(3).with(|row: &&Idle| {
            row.record()
                .and_then(disabled_in)
                .unwrap_or_default()
                .into()
        }));
    }
    fields.push(Column::remark("VERDICT").with(|row: &&Idle| match row {
        Idle::Uncalled(record) => verdict(record.verdict, record.verdict_reason.as_deref()),
        Idle::Unavailable(server) => verdict(server.verdict, server.verdict_reason.as_deref()),
        Idle::More(hidden) => count_verdicts(hidden.iter().map(Idle::verdict)),
    }));
    let more = (!hidden.is_empty()).then_some(Idle::More(hidden));
    Table::of(fields, shown.iter().chain(&more))
}

impl Idle<'_> {
    fn record(&self) -> Option<&Record> {
        if let Self::Uncalled(record) = self {
            Some(record)
        } else {
            None
        }
    }

    fn name(&self) -> Cell {
        match self {
            Self::Uncalled(Record { server, .. })
            | Self::Unavailable(Unavailable { server, .. }) => server.to_string().into(),
            Self::More(hidden) => format!("{} more", hidden.len()).into(),
        }
    }

    fn origin(&self) -> Cell {
        match self {
            Self::Uncalled(Record { server, origin, .. })
            | Self::Unavailable(Unavailable { server, origin, .. }) => {
                units::text(source(server, *origin))
            }
            Self::More(_) => Cell::default(),
        }
    }

    fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::Uncalled(Record { verdict, .. })
            | Self::Unavailable(Unavailable { verdict, .. }) => *verdict,
            Self::More(_) => None,
        }
    }
}

pub fn source(server: &ServerName, origin: Option<Origin>) -> Option<String> {
    origin
        .map(|origin| origin.to_string())
        .or(clients::is_uuid(server).then(|| "connector".to_owned()))
}

pub fn loaded_in(record: &Record) -> Cell {
    match record.loaded_sessions {
        None => "not logged".into(),
        Some(0) => "not seen".into(),
        Some(sessions) => units::counted(sessions, "session").into(),
    }
}

pub fn disabled_in(record: &Record) -> Option<String> {
    match record.disabled_projects? {
        _ if record.disabled_everywhere == Some(true) => Some("all projects".to_owned()),
        0 => None,
        projects => Some(units::counted(projects, "project")),
    }
}
