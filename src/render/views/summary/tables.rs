//! The summary's lists, as tables.

use crate::{
    model::paths,
    render::{
        page::{Cell, Column, Table},
        units,
        views::{causes::cause_words, figures_table},
    },
    time::Time,
    usage::{
        Bill, ServerUse,
        summary::{FileReads, MachineUse, Part, SkillUse, SubagentUse},
        top_sessions::SessionUse,
    },
};

pub fn sessions(sessions: &[SessionUse], now: Time) -> Table {
    let mut table = Table::new([
        Column::text("TOP SESSION"),
        Column::number("COST"),
        Column::number("SHARE"),
        Column::number("API TOKENS").optional(
            if sessions.iter().any(|one| one.cost_usd.is_none()) {
                0
            } else {
                3
            },
        ),
        Column::text("MAIN CAUSE").optional(1),
        Column::text("LAST ACTIVE").optional(2),
        Column::name("PROJECT"),
    ]);
    for session in sessions {
        table.row([
            units::session_id(&session.id),
            units::usd_so_far(session.cost_usd, session.is_cost_partial),
            units::percent(session.share),
            units::tokens(session.api_tokens),
            units::text(session.main_cause.map(cause_words)),
            units::day(session.ended_at, now),
            units::project(session.project.as_deref()),
        ]);
    }
    table
}

pub fn machines(machines: &[MachineUse], now: Time) -> Table {
    let mut table = Table::new([
        Column::name("MACHINE"),
        Column::number("SESSIONS"),
        Column::number("COST"),
        Column::text("LAST DATA"),
    ]);
    for MachineUse {
        machine,
        sessions,
        bill,
    } in machines
    {
        table.row([
            machine.label().into(),
            units::count(*sessions),
            units::usd_so_far(bill.cost_usd, bill.is_partial()),
            units::day(machine.last_data, now),
        ]);
    }
    table
}

pub fn servers(servers: &[ServerUse]) -> Table {
    let name = |server: &ServerUse| {
        (server.server.as_ref()).map_or("(built-in)".into(), |name| name.to_string().into())
    };
    figures_table(
        "SERVER",
        servers.iter().map(|server| (name(server), &server.figures)),
    )
}

/// In a terminal, a file is named from its project, which a narrow column then keeps.
pub fn files(files: &[FileReads], projects: &[Part]) -> Table {
    let mut table = Table::new([
        Column::name("PROJECT"),
        Column::name("FILE"),
        Column::number("READS"),
        Column::number("TOKENS"),
    ]);
    for file in files {
        let projects = projects
            .iter()
            .filter_map(|project| project.name.as_deref());
        let project = projects
            .filter(|project| paths::is_within(&file.path, project))
            .max();
        let within = project.and_then(|project| file.path.strip_prefix(project)?.strip_prefix('/'));
        table.row([
            units::project(project),
            Cell::new(within.unwrap_or(&file.path), &file.path),
            units::count(file.reads),
            units::tokens(file.result_tokens),
        ]);
    }
    table
}

pub fn skills(skills: &[SkillUse]) -> Table {
    let mut table = Table::new([
        Column::name("NAME"),
        Column::number("CALLS"),
        Column::number("TYPED"),
    ]);
    for skill in skills {
        table.row([
            skill.name.as_str().into(),
            units::count(skill.calls),
            units::count(skill.typed),
        ]);
    }
    table
}

pub fn subagents(subagents: &[SubagentUse]) -> Table {
    let rows = (subagents.iter()).map(|kind| (&kind.subagent_type, kind.calls, &kind.bill));
    bill_table("TYPE", "CALLS", rows)
}

pub fn parts(title: &str, parts: &[Part]) -> Table {
    bill_table(
        title,
        "SESSIONS",
        parts
            .iter()
            .map(|part| (&part.name, part.sessions, &part.bill)),
    )
}

fn bill_table<'a>(
    title: &str,
    counted: &str,
    rows: impl Iterator<Item = (&'a Option<String>, u64, &'a Bill)>,
) -> Table {
    let mut table = Table::new([
        Column::name(title),
        Column::number(counted),
        Column::number("RESPONSES").optional(2),
        Column::number("API TOKENS"),
        Column::number("CACHE HITS").optional(1),
        Column::number("COST"),
    ]);
    for (name, count, bill) in rows {
        table.row([
            name.as_deref().unwrap_or("(unknown)").into(),
            units::count(count),
            units::count(bill.responses),
            units::tokens(bill.api_tokens()),
            units::percent(bill.cache_hit_rate),
            units::usd_so_far(bill.cost_usd, bill.is_partial()),
        ]);
    }
    table
}
