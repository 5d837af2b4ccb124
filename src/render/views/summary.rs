use super::{
    bill_notes, figures_table, none_found, price_notes, to_server, tool_notes, tool_table,
};
use crate::{
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
    usage::{
        Bill, ServerUse,
        summary::{FileReads, Part, SkillUse, SubagentUse, Summary},
    },
};
use anyhow::Result;
use serde::Serialize;

/// The page lists this many of anything. JSON and CSV have whole lists.
const LISTED: usize = 15;

impl View for Summary {
    fn page(&self, now: Time) -> Page {
        let mut page = Page::new(format!(
            "Summary, {}: {}, {}{}",
            units::window(self.window, now),
            units::counted(self.sessions, "session"),
            units::counted(self.calls, "tool call"),
            to_server(&self.server),
        ));
        if self.sessions == 0 {
            page.paragraph(none_found("sessions", self.window));
            return page;
        }
        page.facts(bill_facts(&self.bill));
        super::causes::explain_bill(&mut page, &self.explanation);
        if self.clients.len() > 1 {
            section(&mut page, "Clients", &self.clients, |parts| {
                part_table("CLIENT", parts)
            });
        }
        section(&mut page, "Models", &self.models, |parts| {
            part_table("MODEL", parts)
        });
        section(&mut page, "Servers", &self.servers, server_table);
        section(&mut page, "Top tools", &self.top_tools, tool_table);
        section(&mut page, "Top files read", &self.top_files, file_table);
        section(&mut page, "Projects", &self.projects, |parts| {
            part_table("PROJECT", parts)
        });
        section(&mut page, "Subagents", &self.subagents, subagent_table);
        section(
            &mut page,
            "Skills and slash commands",
            &self.skills,
            skill_table,
        );
        bill_notes(&mut page, &self.server);
        tool_notes(&mut page, &self.all_tools);
        price_notes(&mut page, &self.pricing);
        page
    }

    /// Every list in one sheet, told apart by `group`.
    fn rows(&self) -> Result<Rows> {
        let total = Part {
            name: None,
            sessions: self.sessions,
            bill: self.bill.clone(),
        };
        let sheets = [
            sheet("total", &[total])?,
            sheet("client", &self.clients)?,
            sheet("model", &self.models)?,
            sheet("project", &self.projects)?,
            sheet("server", &self.servers)?,
            sheet("tool", &self.top_tools)?,
            sheet("file", &self.top_files)?,
            sheet("subagent", &self.subagents)?,
            sheet("skill", &self.skills)?,
            sheet("cause", &self.explanation.causes)?,
        ];
        Ok(sheets.into_iter().fold(Rows::default(), Rows::followed_by))
    }
}

pub(super) fn sheet<T: Serialize + Default>(group: &'static str, list: &[T]) -> Result<Rows> {
    #[derive(Serialize)]
    struct Grouped<'a, T> {
        group: &'static str,
        #[serde(flatten)]
        item: &'a T,
    }
    let (example, row) = (T::default(), |item| Grouped { group, item });
    Rows::of(list.iter().map(row))?.or_header_of(row(&example))
}

fn section<T>(page: &mut Page, heading: &str, list: &[T], table: impl FnOnce(&[T]) -> Table) {
    match list.split_at_checked(LISTED) {
        Some((first, [_, ..])) => page.section(
            format!("{heading} ({LISTED} of {})", list.len()),
            table(first),
        ),
        _ => page.section(heading, table(list)),
    }
}

pub(super) fn bill_facts(bill: &Bill) -> [(&'static str, Cell); 8] {
    let tokens = |tokens| units::tokens((bill.responses > 0).then_some(tokens));
    [
        (
            "Cost",
            units::usd_so_far(bill.cost_usd, bill.responses_without_cost > 0),
        ),
        ("Responses", units::count(bill.responses)),
        ("API tokens", units::tokens(bill.api_tokens())),
        ("Uncached input", tokens(bill.usage.input_tokens)),
        ("Output", tokens(bill.usage.output_tokens)),
        (
            "Cache writes",
            tokens(bill.usage.cache_creation_input_tokens),
        ),
        ("Cache reads", tokens(bill.usage.cache_read_input_tokens)),
        ("Cache hits", units::percent(bill.cache_hit_rate)),
    ]
}

fn server_table(servers: &[ServerUse]) -> Table {
    let name = |server: &ServerUse| {
        (server.server.as_ref()).map_or("(built-in)".into(), |name| name.to_string().into())
    };
    figures_table(
        "SERVER",
        servers.iter().map(|server| (name(server), &server.figures)),
    )
}

fn file_table(files: &[FileReads]) -> Table {
    let mut table = Table::new([
        Column::name("FILE"),
        Column::number("READS"),
        Column::number("RESULT TOKENS"),
    ]);
    for file in files {
        table.row([
            file.path.as_str().into(),
            units::count(file.reads),
            units::tokens(file.result_tokens),
        ]);
    }
    table
}

fn skill_table(skills: &[SkillUse]) -> Table {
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

fn subagent_table(subagents: &[SubagentUse]) -> Table {
    let rows = (subagents.iter()).map(|kind| (&kind.subagent_type, kind.calls, &kind.bill));
    bill_table("TYPE", "CALLS", rows)
}

fn part_table(title: &str, parts: &[Part]) -> Table {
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
            units::usd_so_far(bill.cost_usd, bill.responses_without_cost > 0),
        ]);
    }
    table
}
