//! A session's context: the chart, and the list of what is marked on it.

use super::causes::rebuild_label;
use crate::{
    render::{
        Room,
        page::{Cell, Chart, Column, Page, Table},
        units,
    },
    usage::{
        ToolName,
        context::{Context, Event, Mark},
        session::SessionStats,
    },
};
use std::cmp::Reverse;

const TALLEST: usize = 8;

pub fn draw(page: &mut Page, session: &SessionStats, room: Room) {
    let context = &session.context;
    let (Some(first), Some(last)) = (context.points.first(), context.points.last()) else {
        return;
    };
    page.heading(format!(
        "Context over {}: {} tokens at the end, {} at most",
        units::counted(context.points.len() as u64, "request"),
        units::tokens(last.tokens),
        units::tokens(context.peak_tokens),
    ));
    let lane = |is_kind: fn(&Event) -> bool, sign| {
        let marks = context.marks.iter().filter(|mark| is_kind(&mark.event));
        Vec::from_iter(marks.map(|mark| (mark.request - 1, sign)))
    };
    let results = largest_results(context).into_iter().zip('1'..='9');
    let chart = Chart {
        values: context.points.iter().map(|point| point.tokens).collect(),
        height: room.rows(3, 4).min(TALLEST),
        ends: (first.at.local_minute(), last.at.local_minute()),
        lanes: vec![
            (
                "compaction",
                lane(|event| matches!(event, Event::Compaction), 'C'),
            ),
            (
                "rebuild",
                lane(|event| matches!(event, Event::Rebuild { .. }), 'R'),
            ),
            (
                "limit hit",
                lane(|event| matches!(event, Event::LimitHit), '!'),
            ),
            (
                "result",
                results
                    .map(|(mark, rank)| (mark.request - 1, rank))
                    .collect(),
            ),
        ],
    };
    if context.points.len() > 1 {
        page.chart(chart);
    }
    page.table(mark_table(session, room));
}

fn largest_results(context: &Context) -> Vec<&Mark> {
    let mut results = Vec::from_iter(
        context
            .marks
            .iter()
            .filter(|mark| matches!(mark.event, Event::LargeResult { .. })),
    );
    results.sort_by_key(|mark| Reverse(mark.tokens));
    results
}

/// A screen gets the largest results, which the chart only numbers, and then the dearest of the rest.
fn mark_table(session: &SessionStats, room: Room) -> Table {
    let (all, results) = (&session.context.marks, largest_results(&session.context));
    let rank = |mark: &Mark| {
        results
            .iter()
            .position(|&result| std::ptr::eq(result, mark))
    };
    let mut marks = Vec::from_iter(all);
    marks.sort_by_key(|mark| (rank(mark).is_none(), Reverse(mark.cost_usd)));
    marks.truncate(room.rows(3, 3));
    marks.sort_by_key(|mark| (mark.request, mark.at));
    let mut table = Table::new([
        Column::name("MARK"),
        Column::text("AT").optional(1),
        Column::number("TOKENS"),
        Column::number("COST"),
    ]);
    for mark in marks {
        let what = match &mark.event {
            Event::Compaction => "C compaction".to_owned(),
            Event::Rebuild { cause } => format!("R {}", rebuild_label(*cause)),
            Event::LimitHit => "! limit hit".to_owned(),
            Event::LargeResult { name, target } => {
                format!(
                    "{} {}",
                    rank(mark).unwrap_or(0) + 1,
                    call_label(name, target.as_deref(), session)
                )
            }
        };
        let (tokens, cost) = match mark.event {
            Event::LimitHit => Default::default(),
            Event::Compaction => (
                units::change(mark.tokens.map(|dropped| -(dropped as f64)), |size| {
                    units::tokens(size as u64)
                }),
                Cell::default(),
            ),
            _ => (units::tokens(mark.tokens), units::usd(mark.cost_usd)),
        };
        table.row([what.into(), units::minute(mark.at), tokens, cost]);
    }
    table.out_of(all.len())
}

/// `Read src/main.rs`: a file is named from the session's project.
pub fn call_label(name: &ToolName, target: Option<&str>, session: &SessionStats) -> String {
    let within = target
        .zip(session.project.as_ref())
        .and_then(|(target, project)| target.strip_prefix(project)?.strip_prefix('/'));
    within
        .or(target)
        .map_or_else(|| name.to_string(), |target| format!("{name} {target}"))
}
