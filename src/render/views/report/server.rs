//! One server's page.

use super::{
    SortedReport, compared_with,
    idle::{disabled_in, source},
    machines,
    server_tools::{changes, definition, figures},
    suggest_aliases, verdict,
};
use crate::{
    render::{
        Room,
        page::{Cell, Column, Page, Table},
        units,
        views::{measured, none_found, notes, uncosted_calls},
    },
    time::Time,
    usage::report::{Definition, Dimension, Record, Report, Split, Verdict},
};

const METHOD: &str =
    "Costs are modelled at API list prices. Times include any wait for permission.";

pub fn describe(page: &mut Page, view: &SortedReport, now: Time, room: Room) {
    let report = &view.report;
    let Some((server, tools)) = report.servers().next() else {
        return describe_absent(page, report);
    };
    let mut tools = Vec::from_iter(tools);
    tools.sort_by(|a, b| view.sort.compare(a, b));
    page.facts(facts(server, report, now));
    let shown = room.first(&tools, 3, 1);
    if report.compared_with.is_some() {
        page.table(changes(server, shown));
    } else {
        page.table(figures(shown, report).out_of(tools.len()));
    }
    let unused = unused_tools(server, report);
    if room == Room::WHOLE {
        page.section("Kinds of error", errors(&tools));
        page.section(
            format!("Unused tools ({})", unused.len()),
            unused_table(&unused),
        );
        Dimension::ALL
            .into_iter()
            .for_each(|by| page.table(split_table(report, by)));
        suggest_aliases(page, report);
    } else {
        page.rankings(rankings(server, report));
        if !unused.is_empty() {
            let names = Vec::from_iter(room.first(&unused, 20, 1).iter().map(|(tool, _)| *tool));
            let more = if names.len() < unused.len() {
                ", …"
            } else {
                ""
            };
            page.paragraph(format!(
                "Unused tools ({}): {}{more}",
                unused.len(),
                names.join(", ")
            ));
        }
    }
    let tokens = measured(&report.mcp).map(|measured| {
        format!("TOKENS/CALL and TIME are medians. Tokens are {measured}, the rest estimated.")
    });
    notes(
        page,
        room,
        METHOD,
        &report.pricing,
        [
            compared_with(report, now),
            uncosted_calls(&report.mcp),
            tokens,
        ],
    );
    let step = match server.verdict {
        Some(Verdict::Drop | Verdict::Trim | Verdict::Scope) => {
            "`mcp-usage optimize` says how to take this verdict"
        }
        _ if server.is_down => "Mend its connection or sign in, in your coding agent",
        _ if report.compared_with.is_none() && !tools.is_empty() => {
            "--since DATE --compare shows what a release changed"
        }
        _ => "`mcp-usage optimize` says what to change",
    };
    page.next_steps([format!(
        "{step}{}.",
        if room == Room::WHOLE {
            ""
        } else {
            "; --full has more"
        }
    )]);
}

fn describe_absent(page: &mut Page, report: &Report) {
    let Some(server) = report.unavailable.first() else {
        return page.paragraph(none_found("calls or loads", report.window));
    };
    page.facts([
        (
            "Verdict",
            verdict(server.verdict, server.verdict_reason.as_deref()),
        ),
        ("From", units::text(source(&server.server, server.origin))),
    ]);
    page.next_steps([
        "Mend its connection or sign in, in your coding agent, or remove it there.".to_owned(),
    ]);
}

fn facts(server: &Record, report: &Report, now: Time) -> Vec<(&'static str, Cell)> {
    let joined =
        |parts: &[Option<String>]| Vec::from_iter(parts.iter().flatten().cloned()).join(", ");
    let sessions = |what: &str, count: Option<u64>| {
        count
            .filter(|&count| count > 0)
            .map(|count| format!("{what} in {}", units::counted(count, "session")))
    };
    let figures = &server.figures;
    let at_startup = server
        .startup_tokens
        .map(|tokens| format!(" ({} tokens a start)", units::tokens(tokens)))
        .unwrap_or_default();
    let cost = joined(&[
        figures
            .cost_usd
            .filter(|_| figures.calls > 0)
            .map(|_| format!("{} for calls", units::cost_of_calls(figures))),
        server.startup_cost_usd.map(|cost| {
            format!(
                "{} for definitions{at_startup}",
                units::usd_so_far(Some(cost), server.is_cost_partial && report.is_cost_partial)
            )
        }),
    ]);
    let used = joined(&[
        sessions("called", Some(server.sessions)),
        server
            .last
            .map(|last| format!("last {}", units::day(last, now))),
        (report.total_machines > 1).then(|| format!("on {} machines", machines(server))),
        sessions("loaded", server.loaded_sessions),
        sessions("failed", server.failed_sessions),
        sessions("signed out", server.needs_auth_sessions),
    ]);
    let config = joined(&[
        source(&server.server, server.origin),
        disabled_in(server).map(|places| format!("disabled in {places}")),
    ]);
    let judged = verdict(server.verdict, server.verdict_reason.as_deref()).to_string();
    let facts = [
        ("Verdict", judged),
        ("Cost", cost),
        ("Use", used),
        ("From", config),
    ]
    .into_iter();
    facts
        .filter(|(_, text)| !text.is_empty())
        .map(|(label, text)| (label, text.into()))
        .collect()
}

/// With how many calls had each.
fn error_kinds(record: &Record) -> Vec<(&str, u64)> {
    let kinds = record.detail.iter().flat_map(|detail| &detail.error_kinds);
    let kinds = kinds.map(|one| (one.kind.as_deref().unwrap_or("the tool's own"), one.calls));
    kinds
        .chain([("denied", record.figures.denied)])
        .filter(|&(_, calls)| calls > 0)
        .collect()
}

fn errors(tools: &[&Record]) -> Table {
    let mut table = Table::new([
        Column::name("TOOL"),
        Column::text("KIND"),
        Column::number("CALLS"),
    ]);
    for tool in tools {
        for (kind, calls) in error_kinds(tool) {
            table.row([tool.label().into(), kind.into(), units::count(calls)]);
        }
    }
    table
}

/// The largest first.
fn unused_tools<'a>(
    server: &'a Record,
    report: &'a Report,
) -> Vec<(&'a str, Option<&'a Definition>)> {
    let mut unused = Vec::from_iter(
        server
            .unused_tools
            .iter()
            .flatten()
            .map(|tool| (&**tool, definition(report, tool))),
    );
    unused.sort_by_key(|(_, definition)| std::cmp::Reverse(definition.and_then(|one| one.tokens)));
    unused
}

fn unused_table(unused: &[(&str, Option<&Definition>)]) -> Table {
    let mut table = Table::new([
        Column::name("TOOL"),
        Column::number("DEFINITION"),
        Column::number("COST"),
    ]);
    for &(tool, definition) in unused {
        table.row([
            tool.into(),
            units::tokens(definition.and_then(|one| one.tokens)),
            definition.map_or(units::usd(None), |one| {
                units::usd_so_far(one.cost_usd, one.is_cost_partial)
            }),
        ]);
    }
    table
}

fn splits(report: &Report, by: Dimension) -> impl Iterator<Item = &Split> {
    let is_telling = by != Dimension::Machine || report.total_machines > 1;
    report
        .splits
        .iter()
        .flatten()
        .filter(move |split| split.by == by && is_telling)
}

fn rankings(server: &Record, report: &Report) -> [(&'static str, Vec<String>); 5] {
    let calls_by = |by| {
        let name = |split: &Split| {
            if by == Dimension::Project {
                units::project(split.name.as_deref())
            } else {
                units::text(split.name.as_ref())
            }
        };
        let describe = |split: &Split| match split.calls {
            0 => format!("{} (idle)", name(split)),
            calls => format!("{} ({})", name(split), units::counted(calls, "call")),
        };
        splits(report, by).map(describe).collect()
    };
    let names = report
        .suggested_aliases
        .iter()
        .flat_map(|alias| &alias.servers);
    [
        (
            "Errors",
            error_kinds(server)
                .into_iter()
                .map(|(kind, calls)| format!("{kind} ({calls})"))
                .collect(),
        ),
        ("Projects", calls_by(Dimension::Project)),
        ("Clients", calls_by(Dimension::Client)),
        ("Machines", calls_by(Dimension::Machine)),
        (
            "Looks like",
            names
                .filter(|&name| *name != *server.server)
                .cloned()
                .collect(),
        ),
    ]
}

fn split_table(report: &Report, by: Dimension) -> Table {
    let mut table = Table::new([
        Column::name(&<&str>::from(by).to_uppercase()),
        Column::number("CALLS"),
        Column::number("ERRORS").optional(2),
        Column::number("TOKENS").optional(3),
        Column::number("SESSIONS").optional(1),
        Column::number("LOADED IN"),
        Column::number("COST"),
    ]);
    for split in splits(report, by) {
        table.row([
            units::text(split.name.as_ref()),
            units::count(split.calls),
            units::count(split.errors),
            units::tokens(split.tokens),
            units::count(split.sessions),
            units::count(split.loaded_sessions),
            units::usd_so_far(split.total_cost_usd, split.is_cost_partial),
        ]);
    }
    table
}
