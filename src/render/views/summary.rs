use super::{none_found, price_notes, tool_notes, tool_table};
use crate::{
    analysis::{
        Bill,
        summary::{Part, Summary},
    },
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;
use serde::Serialize;

/// The page lists this many of anything. JSON has them all.
const LISTED: usize = 15;

impl View for Summary {
    fn page(&self, now: Time) -> Page {
        let mut page = Page::new(format!(
            "Summary, {}: {}, {}",
            units::window(self.window, now),
            units::counted(self.sessions, "session"),
            units::counted(self.calls, "tool call"),
        ));
        if self.sessions == 0 {
            page.paragraph(none_found("sessions", self.window));
            return page;
        }
        page.facts(bill_facts(&self.bill));
        if self.clients.len() > 1 {
            section(&mut page, "Clients", &self.clients, |parts| {
                part_table("CLIENT", parts)
            });
        }
        section(&mut page, "Models", &self.models, |parts| {
            part_table("MODEL", parts)
        });
        section(&mut page, "Servers", &self.servers, |servers| {
            tool_table(
                "SERVER",
                servers.iter().map(|server| {
                    (
                        server.server.as_deref().unwrap_or("(built-in)").into(),
                        &server.figures,
                    )
                }),
            )
        });
        section(&mut page, "Top tools", &self.top_tools, |tools| {
            tool_table(
                "TOOL",
                tools
                    .iter()
                    .map(|tool| (units::tool(&tool.name), &tool.figures)),
            )
        });
        section(&mut page, "Top files read", &self.top_files, |files| {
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
        });
        section(&mut page, "Projects", &self.projects, |parts| {
            part_table("PROJECT", parts)
        });
        section(&mut page, "Subagents", &self.subagents, |subagents| {
            bill_table(
                "TYPE",
                "CALLS",
                subagents
                    .iter()
                    .map(|subagent| (&subagent.subagent_type, subagent.calls, &subagent.bill)),
            )
        });
        section(
            &mut page,
            "Skills and slash commands",
            &self.skills,
            |skills| {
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
            },
        );
        tool_notes(&mut page, &self.all_tools);
        price_notes(&mut page, &self.unpriced_models);
        page
    }

    /// Every list in one sheet, told apart by `group`.
    fn rows(&self) -> Result<Rows> {
        fn group(group: &'static str, list: &[impl Serialize]) -> Vec<serde_json::Value> {
            let row = |item| Grouped { group, item };
            list.iter()
                .filter_map(|item| serde_json::to_value(row(item)).ok())
                .collect()
        }
        let total = Part {
            name: None,
            sessions: self.sessions,
            bill: self.bill.clone(),
        };
        Rows::of(
            [
                group("total", &[total]),
                group("client", &self.clients),
                group("model", &self.models),
                group("project", &self.projects),
                group("server", &self.servers),
                group("tool", &self.top_tools),
                group("file", &self.top_files),
                group("subagent", &self.subagents),
                group("skill", &self.skills),
            ]
            .concat(),
        )
    }
}

#[derive(Serialize)]
struct Grouped<T> {
    group: &'static str,
    #[serde(flatten)]
    item: T,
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

pub(super) fn bill_facts(bill: &Bill) -> [(&'static str, Cell); 7] {
    let tokens = |tokens| units::tokens((bill.responses > 0).then_some(tokens));
    [
        ("Cost", units::usd(bill.cost_usd)),
        ("Responses", units::count(bill.responses)),
        ("Input tokens", tokens(bill.usage.input_tokens)),
        ("Output tokens", tokens(bill.usage.output_tokens)),
        (
            "Cache writes",
            tokens(bill.usage.cache_creation_input_tokens),
        ),
        ("Cache reads", tokens(bill.usage.cache_read_input_tokens)),
        ("Cache hit rate", units::percent(bill.cache_hit_rate)),
    ]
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
        Column::number("TOKENS"),
        Column::number("CACHE HITS").optional(1),
        Column::number("COST"),
    ]);
    for (name, count, bill) in rows {
        table.row([
            name.as_deref().unwrap_or("(unknown)").into(),
            units::count(count),
            units::count(bill.responses),
            units::tokens((bill.responses > 0).then(|| bill.usage.total())),
            units::percent(bill.cache_hit_rate),
            units::usd(bill.cost_usd),
        ]);
    }
    table
}
