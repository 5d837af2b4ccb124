//! Limit hits, as `summary` and `session` show them.

use super::causes::cause_shares;
use crate::{
    clients,
    render::{
        page::{Column, Page, Table},
        units,
    },
    usage::limits::LimitHit,
};

/// A line for each, with the largest of each kind of thing that filled its window.
pub fn table(hits: &[LimitHit], has_machines: bool) -> Table {
    let columns = [
        Column::text("LIMIT HIT"),
        Column::text("WINDOW").optional(1),
    ]
    .into_iter();
    let machine = has_machines.then(|| Column::name("MACHINE"));
    let mut table = Table::new(
        columns
            .chain(machine)
            .chain([Column::number("SPENT"), Column::remark("FILLED BY")]),
    );
    for hit in hits {
        let session = sessions(hit)
            .into_iter()
            .next()
            .map(|session| format!("session {session}"));
        let largest = [
            session,
            cause_shares(&hit.causes).into_iter().next(),
            servers(hit).into_iter().next(),
        ];
        let largest = Vec::from_iter(largest.into_iter().flatten()).join(", ");
        let when = [units::minute(hit.at), units::text(window(hit))].into_iter();
        table.row(
            when.chain(has_machines.then(|| hit.machine.as_str().into()))
                .chain([
                    units::usd_so_far(hit.cost_usd, hit.is_cost_partial),
                    if largest.is_empty() {
                        "nothing in these logs".into()
                    } else {
                        largest.into()
                    },
                ]),
        );
    }
    table
}

/// A section for each.
pub fn explain(page: &mut Page, hits: &[LimitHit]) {
    for hit in hits {
        let length = window(hit)
            .map(|length| format!(" for {length}"))
            .unwrap_or_default();
        page.heading(format!(
            "{}'s limit{length} hit at {} on {}",
            clients::label(&hit.client),
            units::minute(hit.at),
            hit.machine
        ));
        let spent = match hit.api_tokens {
            Some(tokens) => format!(
                "{} for {} API tokens",
                units::usd_so_far(hit.cost_usd, hit.is_cost_partial),
                units::tokens(tokens)
            ),
            None => "nothing in these logs".to_owned(),
        };
        let lists = [
            (
                "Spent",
                vec![format!("{spent} since {}", units::minute(hit.since))],
            ),
            ("Sessions", sessions(hit)),
            ("Causes", cause_shares(&hit.causes)),
            ("Servers", servers(hit)),
        ];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        page.facts(lists.map(|(label, items)| (label, items.join(", ").into())));
    }
}

fn window(hit: &LimitHit) -> Option<String> {
    let minutes = hit.window_minutes? as u64;
    let units = [(24 * 60, "day"), (60, "hour"), (1, "minute")];
    let (length, unit) = units
        .into_iter()
        .find(|(length, _)| minutes.is_multiple_of(*length))?;
    Some(units::counted(minutes / length, unit))
}

fn sessions(hit: &LimitHit) -> Vec<String> {
    let sessions = hit.sessions.iter().map(|session| {
        let share = session
            .share
            .map(|share| format!(" {}", units::whole_percent(share)));
        format!(
            "{}{}",
            units::session_id(&session.id),
            share.unwrap_or_default()
        )
    });
    sessions.collect()
}

fn servers(hit: &LimitHit) -> Vec<String> {
    let servers = hit.servers.iter();
    servers
        .map(|one| {
            format!(
                "{} {}",
                one.server,
                units::usd_so_far(one.cost_usd, one.is_cost_partial)
            )
        })
        .collect()
}
