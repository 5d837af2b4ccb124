mod called;
mod idle;
mod server;
mod server_tools;

use super::{measured, none_found, notes, subject, uncosted_calls};
use crate::{
    render::{
        Room, Rows, View,
        page::{Cell, Page},
        units,
    },
    time::Time,
    usage::report::{Detail, Dimension, Previous, Rates, Record, Report, Split, Verdict},
};
use anyhow::Result;
use serde::Serialize;
use std::cmp::Ordering;

const FEWEST_IDLE: usize = 3;
const SETUP: &str = "`mcp-usage setup` keeps your history before the clients delete it.";
const METHOD: &str =
    "COST is modelled at API list prices: calls, plus definitions in every request.";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Sort {
    Share,
    #[default]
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
    /// What stands under each server, if not its tools.
    #[serde(skip)]
    pub split_by: Option<Dimension>,
    /// Whether nothing syncs by itself, so that history would be lost.
    #[serde(skip)]
    pub needs_setup: bool,
}

impl View for SortedReport {
    fn page(&self, now: Time) -> Page {
        self.layout(now, Room::WHOLE)
    }

    fn brief_page(&self, now: Time, room: Room) -> Option<Page> {
        // Cut to a screen, a split would lose the very rows that were asked for.
        self.split_by.is_none().then(|| self.layout(now, room))
    }

    fn rows(&self) -> Result<Rows> {
        let report = &self.report;
        if self.split_by.is_some() {
            return Rows::of(report.splits.iter().flatten())?.or_header_of(Split::default());
        }
        let rates = report.server.as_ref().map(|_| Rates::default());
        Rows::of(&report.records)?.or_header_of(Record {
            detail: report.server.as_ref().map(|_| Detail::default()),
            previous: report.compared_with.map(|_| Previous {
                rates,
                ..Previous::default()
            }),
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

impl SortedReport {
    fn layout(&self, now: Time, room: Room) -> Page {
        let report = &self.report;
        let mut page = Page::new(title(report, now));
        let was_listed = !report.unavailable.is_empty()
            || report
                .records
                .iter()
                .any(|record| record.loaded_sessions > Some(0));
        if report.sessions == 0 && !was_listed {
            page.paragraph(none_found("sessions", report.window));
            return page;
        }
        if report.server.is_some() {
            server::describe(&mut page, self, now, room);
            return page;
        }
        // Each list may use what the other leaves of its rows.
        let (idle, rows) = (
            idle::servers(report),
            room.rows(6 - usize::from(self.needs_setup), 1),
        );
        let for_idle = (rows / 3)
            .max(FEWEST_IDLE)
            .max(rows.saturating_sub(called::most_rows(self)))
            .min(idle.len());
        page.table(called::table(self, now, room, rows - for_idle));
        page.section(
            format!("Never called ({})", idle.len()),
            idle::table(report, &idle, for_idle),
        );
        if room == Room::WHOLE {
            suggest_aliases(&mut page, report);
        }
        let share = measured(&report.mcp).map(|measured| {
            format!("TOKENS are {measured}. SHARE is of all tool context, at 4 characters a token.")
        });
        if report.records.is_empty() && idle.is_empty() {
            page.paragraph("No MCP server was called or loaded.");
        } else if !report.records.is_empty() {
            notes(
                &mut page,
                room,
                METHOD,
                &report.pricing,
                [
                    uncosted_calls(&report.mcp),
                    compared_with(report, now),
                    share,
                ],
            );
        }
        page.next_steps(self.next_steps(room));
        page
    }

    /// A line each, the most useful first.
    fn next_steps(&self, room: Room) -> Vec<String> {
        let report = &self.report;
        let mut servers = Vec::from_iter(report.servers().map(|(server, _)| server));
        servers.sort_by(|a, b| Sort::Cost.compare(a, b));
        let is_change = |server: &&Record| {
            matches!(
                server.verdict,
                Some(Verdict::Drop | Verdict::Trim | Verdict::Scope)
            )
        };
        let mut steps = vec![match servers.iter().any(is_change) {
            true => "`mcp-usage optimize` says how to take these verdicts, and what that saves."
                .to_owned(),
            false => {
                let bill = report.cost_usd.map(|cost| {
                    format!(
                        " of {}",
                        units::usd_so_far(Some(cost), report.is_cost_partial)
                    )
                });
                format!(
                    "`mcp-usage summary` shows where the whole bill{} went.",
                    bill.unwrap_or_default()
                )
            }
        }];
        let to_fix = servers
            .iter()
            .find(|server| server.verdict == Some(Verdict::Fix));
        let named = to_fix.or(servers.first()).map(|record| &record.server);
        let named = named.or(report.unavailable.first().map(|one| &one.server));
        steps.extend(named.map(|server| {
            let more = match (room, report.suggested_aliases.len()) {
                (Room::WHOLE, _) => "",
                (_, 0) => ", or --full",
                _ => ", or --full for all rows and aliases",
            };
            format!("Add --server {} for its page{more}.", &**server)
        }));
        steps.extend(self.needs_setup.then(|| SETUP.to_owned()));
        steps
    }
}

/// `MCP usage, last 7 days: 12 of 340 tool calls; $1.10, 14% of the bill`
fn title(report: &Report, now: Time) -> String {
    let calls = match &report.server {
        Some(server) => format!("{} to {server}", units::counted(report.mcp.calls, "call")),
        None if report.total_calls == 0 => "no tool calls".to_owned(),
        None => format!(
            "{} of {}",
            units::count(report.mcp.calls),
            units::counted(report.total_calls, "tool call")
        ),
    };
    let cost = report
        .mcp_cost_usd
        .filter(|_| !report.records.is_empty())
        .map(|_| {
            let share = report.mcp_cost_share.map(|share| {
                let (at_least, bill) = match (report.is_cost_partial, report.is_mcp_cost_partial) {
                    (true, _) => ("", "priced bill"),
                    (false, true) => ("≥", "bill"),
                    (false, false) => ("", "bill"),
                };
                format!(
                    ", {}{} of the {bill}",
                    if share < 0.005 { "" } else { at_least },
                    units::whole_percent(share)
                )
            });
            format!(
                "; {}{}",
                units::usd_so_far(report.mcp_cost_usd, report.is_mcp_cost_partial),
                share.unwrap_or_default()
            )
        });
    format!(
        "MCP usage, {}: {calls}{}",
        subject(report.window, &report.filter, now),
        cost.unwrap_or_default()
    )
}

fn compared_with(report: &Report, now: Time) -> Option<String> {
    report
        .compared_with
        .map(|window| format!("Changes are from {}.", units::window(window, now)))
}

fn suggest_aliases(page: &mut Page, report: &Report) {
    let lines = report.suggested_aliases.iter().flat_map(|alias| {
        let others = alias.servers.iter().filter(|&server| *server != alias.name);
        others.map(|server| format!("\n{server} = \"{}\"", alias.name))
    });
    let lines = String::from_iter(lines);
    if !lines.is_empty() {
        page.paragraph(
            "These look like one server under several names. To join them, add to config.toml:",
        );
        page.code(format!("[aliases]{lines}"));
    }
}

/// `drop: unused in 25 startups`, or the reason for there being none.
fn verdict(verdict: Option<Verdict>, reason: Option<&str>) -> Cell {
    let parts = [
        verdict.map(|verdict| verdict.to_string()),
        reason.map(str::to_owned),
    ];
    Vec::from_iter(parts.into_iter().flatten())
        .join(": ")
        .into()
}

fn total_cost(record: &Record) -> Cell {
    units::usd_so_far(record.total_cost_usd, record.is_cost_partial)
}

/// Those that call it, of those that load it.
fn machines(record: &Record) -> Cell {
    match record.machines_loading {
        Some(0) => units::count(None),
        Some(loading) => format!("{} of {loading}", record.machines_calling).into(),
        None => units::count(record.machines_calling),
    }
}

/// The cost of several servers together.
fn cost_of_all<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> Cell {
    let cost = records
        .clone()
        .filter_map(|record| record.total_cost_usd)
        .reduce(|sum, cost| sum + cost);
    units::usd_so_far(
        cost,
        records.into_iter().any(|record| record.is_cost_partial),
    )
}

/// `2 to drop, 1 to fix`
fn count_verdicts(verdicts: impl Iterator<Item = Option<Verdict>>) -> Cell {
    let mut verdicts = Vec::from_iter(verdicts.flatten());
    verdicts.sort_by(|a, b| b.cmp(a));
    let counts = verdicts
        .chunk_by(|a, b| a == b)
        .map(|same| format!("{} to {}", same.len(), same[0]));
    Vec::from_iter(counts).join(", ").into()
}

impl Sort {
    /// The largest first. Records come sorted by name, and ties stay so.
    fn compare(self, a: &Record, b: &Record) -> Ordering {
        let key = |record: &Record| match self {
            Self::Share => (record.tokens_est() as i64, 0),
            // Where nothing is priced, tokens are the best guide.
            Self::Cost => (
                record.total_cost_usd.map_or(-1, |cost| cost.0),
                record.figures.tokens(),
            ),
            Self::Tokens => (0, record.figures.tokens()),
            Self::Calls => (0, record.figures.calls),
            Self::Errors => (0, record.figures.errors),
            Self::Last => (record.last.unwrap_or_default().0, 0),
            Self::Name => (0, 0),
        };
        key(b).cmp(&key(a))
    }
}
