//! The report's table of the servers that were called, each above its tools or its splits.

use super::{Sort, SortedReport, cost_of_all, count_verdicts, machines, total_cost, verdict};
use crate::{
    model::Money,
    render::{
        Room,
        page::{Cell, Column, Field, Table, Weight},
        units,
    },
    time::Time,
    usage::report::{Record, Split, Verdict},
};

const TOP_TOOLS: usize = 3;

enum Row<'a> {
    Record(&'a Record),
    Split(&'a Split),
    /// The servers for which there is no room.
    More(Vec<&'a Record>),
}

/// The rows that a screen would use, given room.
pub fn most_rows(view: &SortedReport) -> usize {
    groups(view)
        .iter()
        .map(|(_, members)| 1 + members.len().min(TOP_TOOLS))
        .sum()
}

/// In order, each server with what stands under it.
fn groups(view: &SortedReport) -> Vec<(&Record, Vec<Row<'_>>)> {
    let mut servers = Vec::from_iter(view.report.servers().filter(|(_, tools)| !tools.is_empty()));
    servers.sort_by(|a, b| view.sort.compare(a.0, b.0));
    let mut groups = Vec::new();
    for (server, tools) in servers {
        let mut tools = Vec::from_iter(tools);
        tools.sort_by(|a, b| view.sort.compare(a, b));
        let splits = view
            .report
            .splits
            .iter()
            .flatten()
            .filter(|split| split.server == server.server);
        let members = match view.split_by {
            Some(_) => splits.map(Row::Split).collect(),
            None => tools.into_iter().map(Row::Record).collect(),
        };
        groups.push((server, members));
    }
    groups
}

/// Servers come before tools, and a server's first tool before any other's second.
fn rows(view: &SortedReport, room: Room, most: usize) -> Vec<(Weight, Row<'_>)> {
    let mut groups = groups(view);
    let hidden = groups.split_off(if groups.len() > most {
        most - 1
    } else {
        groups.len()
    });
    let ranks = groups
        .iter()
        .enumerate()
        .flat_map(|(server, (_, members))| (0..members.len()).map(move |rank| (rank, server)));
    let mut ranks =
        Vec::from_iter(ranks.filter(|&(rank, _)| room == Room::WHOLE || rank < TOP_TOOLS));
    ranks.sort_unstable();
    ranks.truncate(most.saturating_sub(groups.len() + hidden.len()));
    let mut rows = Vec::new();
    for (index, (server, members)) in groups.into_iter().enumerate() {
        let shown = ranks.iter().filter(|&&(_, server)| server == index).count();
        rows.push((Weight::Strong, Row::Record(server)));
        rows.extend(
            members
                .into_iter()
                .take(shown)
                .map(|member| (Weight::Nested, member)),
        );
    }
    if !hidden.is_empty() {
        rows.push((
            Weight::Normal,
            Row::More(hidden.into_iter().map(|(server, _)| server).collect()),
        ));
    }
    rows
}

pub fn table(view: &SortedReport, now: Time, room: Room, most_rows: usize) -> Table {
    let report = &view.report;
    let member = view.split_by.map_or("tool", <&str>::from).to_uppercase();
    let called = || {
        report
            .records
            .iter()
            .filter(|record| record.figures.calls > 0)
    };
    let largest = called()
        .filter_map(|record| record.total_cost_usd)
        .max()
        .unwrap_or_default();
    let mut fields = vec![
        Column::name(&format!("SERVER / {member}")).with(Row::name),
        Column::number("CALLS")
            .with(|row: &Row| row.count(|record| record.figures.calls, |split| split.calls)),
        Column::number("ERRORS")
            .optional(2)
            .with(|row: &Row| row.count(|record| record.figures.errors, |split| split.errors)),
        match view.sort {
            // SHARE is of these, so the measured tokens would look out of order.
            Sort::Share => of_record(Column::number("EST TOKENS").optional(1), |record| {
                units::tokens(record.tokens_est())
            }),
            _ => Column::number("TOKENS").optional(1).with(|row: &Row| {
                units::tokens(row.sum(|record| record.figures.tokens(), |split| split.tokens))
            }),
        },
        of_record(
            Column::number("SHARE").optional(if view.sort == Sort::Share { 0 } else { 3 }),
            |record| units::percent(record.context_share),
        ),
        Column::number("COST").with(Row::cost),
        of_record(Column::bar().optional(4), move |record| {
            units::bar(
                record.total_cost_usd.unwrap_or_default().usd(),
                largest.usd(),
            )
        }),
    ];
    if report.compared_with.is_some() {
        fields.extend(changes());
    }
    if report.total_machines > 1 {
        fields.push(of_record(Column::number("MACHINES"), machines));
    }
    if called().any(|record| record.clients.len() > 1) {
        let clients = |record: &Record| {
            Vec::from_iter(record.clients.iter().map(ToString::to_string))
                .join(", ")
                .into()
        };
        fields.push(of_server(Column::text("CLIENTS").optional(5), clients));
    }
    fields.extend([
        Column::number("SESSIONS")
            .optional(6)
            .with(|row: &Row| match row {
                Row::More(_) => Cell::default(),
                _ => row.count(|record| record.sessions, |split| split.sessions),
            }),
        of_server(Column::number("TOOLS").optional(7), |record| {
            match record.tools_offered {
                Some(offered) => format!("{}/{offered}", units::count(record.tools_called)).into(),
                None => units::count(record.tools_called),
            }
        }),
        of_record(
            Column::text("LAST USED").optional(if view.sort == Sort::Last { 0 } else { 8 }),
            move |record| units::day(record.last, now),
        ),
        Column::remark("VERDICT").with(Row::verdict),
    ]);
    Table::grouped(fields, rows(view, room, most_rows))
}

fn changes<'a>() -> [Field<'a, Row<'a>>; 3] {
    [
        of_record(Column::number("±CALLS"), |record| {
            let change = record
                .previous
                .as_ref()
                .map(|before| record.figures.calls as f64 - before.calls as f64);
            units::change(change, |calls| units::count(calls as u64))
        }),
        of_record(Column::number("±SHARE").optional(3), |record| {
            let change = record
                .previous
                .as_ref()
                .map(|before| record.context_share - before.context_share);
            units::change(change, units::percent)
        }),
        of_record(Column::number("±COST"), |record| {
            units::change(record.cost_change().map(Money::usd), |usd| {
                units::usd(Money::from_usd(usd))
            })
        }),
    ]
}

fn of_record<'a>(column: Column, cell: impl Fn(&Record) -> Cell + 'a) -> Field<'a, Row<'a>> {
    column.with(move |row: &Row| match row {
        Row::Record(record) => cell(record),
        _ => Cell::default(),
    })
}

fn of_server<'a>(column: Column, cell: impl Fn(&Record) -> Cell + 'a) -> Field<'a, Row<'a>> {
    of_record(column, move |record| {
        if record.tool.is_none() {
            cell(record)
        } else {
            Cell::default()
        }
    })
}

impl Row<'_> {
    fn name(&self) -> Cell {
        match self {
            Self::Record(record) => record.label().into(),
            Self::Split(split) => units::text(split.name.as_ref()),
            Self::More(servers) => format!("{} more", servers.len()).into(),
        }
    }

    fn sum(&self, of_record: fn(&Record) -> u64, of_split: fn(&Split) -> u64) -> u64 {
        match self {
            Self::Record(record) => of_record(record),
            Self::Split(split) => of_split(split),
            Self::More(servers) => servers.iter().copied().map(of_record).sum(),
        }
    }

    fn count(&self, of_record: fn(&Record) -> u64, of_split: fn(&Split) -> u64) -> Cell {
        units::count(self.sum(of_record, of_split))
    }

    fn cost(&self) -> Cell {
        match self {
            Self::Record(record) => total_cost(record),
            Self::Split(split) => units::usd_so_far(split.total_cost_usd, split.is_cost_partial),
            Self::More(servers) => cost_of_all(servers.iter().copied()),
        }
    }

    fn verdict(&self) -> Cell {
        match self {
            // Its calls are the reason, and stand beside it.
            Self::Record(record) if record.verdict == Some(Verdict::Keep) => {
                verdict(record.verdict, None)
            }
            Self::Record(record) => verdict(record.verdict, record.verdict_reason.as_deref()),
            Self::Split(_) => Cell::default(),
            Self::More(servers) => count_verdicts(servers.iter().map(|server| server.verdict)),
        }
    }
}
