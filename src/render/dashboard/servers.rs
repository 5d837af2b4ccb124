//! The table of servers and their tools: those in use, the idle, and those that never connected.

use super::bars::width;
use crate::{
    advice::verdict::connection_trouble,
    model::Money,
    render::{page::Cell, units},
    time::Time,
    usage::report::{Record, Report, Unavailable, Verdict},
};
use std::cmp::Reverse;

/// The theme has this many colours for servers. Further ones share a grey.
const COLOURS: usize = 8;

pub struct Server {
    /// Its name in the trends and in advice.
    pub key: String,
    /// The theme's name for it. Those with calls are told apart in the chart.
    pub colour: String,
    pub own: Row,
    pub tools: Vec<Row>,
    /// `7 of 45 tools`, `never called`
    pub status: String,
    pub verdict: Option<Verdict>,
    pub reason: String,
    pub facts: Vec<(&'static str, Cell)>,
}

pub struct Row {
    pub name: String,
    pub cost: Figure,
    /// Of the cost's bar, in percent.
    pub width: f64,
    pub figures: [Figure; 7],
}

pub struct Figure {
    /// Its field in the report's records.
    pub field: &'static str,
    pub label: &'static str,
    /// What the column sorts by; empty if unknown.
    pub value: String,
    pub cell: Cell,
}

impl Figure {
    fn of<T: Copy + ToString>(
        (field, label): (&'static str, &'static str),
        value: Option<T>,
        show: impl FnOnce(Option<T>) -> Cell,
    ) -> Self {
        Self {
            field,
            label,
            value: value.map(|value| value.to_string()).unwrap_or_default(),
            cell: show(value),
        }
    }
}

/// The costliest first, and without prices the largest.
pub fn servers(report: &Report, now: Time) -> Vec<Server> {
    let unconnected = Vec::from_iter(report.unavailable.iter().map(as_record));
    let mut records = Vec::from_iter(report.records.iter().chain(&unconnected));
    records
        .sort_by_key(|one| Reverse((one.total_cost_usd, one.figures.tokens(), one.startup_tokens)));
    let largest = records
        .first()
        .and_then(|one| one.total_cost_usd)
        .unwrap_or_default();
    let mut colours = (0..COLOURS).map(|index| format!("series-{index}"));
    let server = |server: &&Record| {
        let tools = records
            .iter()
            .filter(|one| one.tool.is_some() && one.server == server.server);
        let colour = (server.figures.calls > 0).then(|| colours.next()).flatten();
        Server {
            key: str::to_owned(&server.server),
            colour: colour.unwrap_or_else(|| "rest".to_owned()),
            own: row(server, largest, now),
            tools: tools.map(|tool| row(tool, largest, now)).collect(),
            status: status(server),
            verdict: server.verdict,
            reason: server.verdict_reason.clone().unwrap_or_default(),
            facts: facts(server, report.total_machines),
        }
    };
    records
        .iter()
        .filter(|one| one.tool.is_none())
        .map(server)
        .collect()
}

impl Server {
    pub fn needs_fixing(&self) -> bool {
        self.verdict == Some(Verdict::Fix)
    }
}

fn as_record(server: &Unavailable) -> Record {
    Record {
        server: server.server.clone(),
        failed_sessions: Some(server.failed_sessions),
        needs_auth_sessions: Some(server.needs_auth_sessions),
        origin: server.origin,
        verdict: server.verdict,
        verdict_reason: server.verdict_reason.clone(),
        ..Record::default()
    }
}

/// `failed in 3 sessions`
fn trouble(record: &Record) -> Option<String> {
    connection_trouble(record.failed_sessions?, record.needs_auth_sessions?)
}

fn status(record: &Record) -> String {
    let called = record.tools_called.unwrap_or(0);
    let is_unconnected = record.loaded_sessions.unwrap_or(0) == 0;
    let usage = match record.tools_offered {
        _ if called == 0 && is_unconnected && trouble(record).is_some() => {
            "never connected".to_owned()
        }
        _ if called == 0 => "never called".to_owned(),
        Some(offered) => format!("{called} of {}", units::counted(offered, "tool")),
        None => units::counted(called, "tool"),
    };
    let reason = record.verdict_reason.as_deref().unwrap_or_default();
    let trouble = trouble(record).filter(|trouble| !reason.contains(trouble));
    let off = (record.disabled_projects)
        .filter(|&projects| projects > 0 && record.disabled_everywhere != Some(true));
    let off = off.map(|projects| format!("off in {}", units::counted(projects, "project")));
    Vec::from_iter([usage].into_iter().chain(trouble).chain(off)).join(" · ")
}

fn facts(record: &Record, machines: u64) -> Vec<(&'static str, Cell)> {
    let counted = |count: Option<u64>, noun| {
        Some(units::counted(count.filter(|&count| count > 0)?, noun).into())
    };
    let facts = [
        (
            "From",
            record.origin.map(|origin| origin.to_string().into()),
        ),
        ("Loaded in", counted(record.loaded_sessions, "session")),
        ("Called in", counted(Some(record.sessions), "session")),
        (
            "Machines calling",
            (machines > 1).then(|| {
                format!(
                    "{} of {}",
                    record.machines_calling,
                    record.machines_loading.unwrap_or(0)
                )
                .into()
            }),
        ),
        ("Connection", trouble(record).map(Cell::from)),
        (
            "Cost of its calls",
            (record.figures.calls > 0).then(|| units::cost_of_calls(&record.figures)),
        ),
        (
            "Cost of loading it",
            record
                .startup_cost_usd
                .map(|cost| units::usd_so_far(Some(cost), record.is_cost_partial)),
        ),
        ("Tokens a start", record.startup_tokens.map(units::tokens)),
        (
            "Unused tools",
            record
                .unused_tools
                .as_ref()
                .filter(|tools| !tools.is_empty())
                .map(|tools| tools.join(", ").into()),
        ),
    ];
    Vec::from_iter(
        facts
            .into_iter()
            .filter_map(|(label, fact)| Some((label, fact?))),
    )
}

fn row(record: &Record, largest: Money, now: Time) -> Row {
    let (figures, cost) = (&record.figures, record.total_cost_usd.map(Money::usd));
    Row {
        name: record.label(),
        cost: Figure::of(("total_cost_usd", "Cost"), cost, |_| {
            units::usd_so_far(record.total_cost_usd, record.is_cost_partial)
        }),
        width: width(cost.unwrap_or(0.0), largest.usd()),
        figures: [
            Figure::of(("calls", "Calls"), Some(figures.calls), units::count),
            Figure::of(("errors", "Errors"), Some(figures.errors), units::count),
            Figure::of(("tokens", "Tokens"), Some(figures.tokens()), units::tokens),
            Figure::of(
                ("context_share", "Share"),
                Some(record.context_share),
                units::percent,
            ),
            Figure::of(("p50_ms", "p50"), figures.p50_ms, units::duration),
            Figure::of(("p95_ms", "p95"), figures.p95_ms, units::duration),
            Figure::of(
                ("last", "Last used"),
                record.last.map(|last| last.0),
                |_| units::day(record.last, now),
            ),
        ],
    }
}
