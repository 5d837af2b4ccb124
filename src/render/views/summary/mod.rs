mod tables;

use super::{
    bill_notes,
    causes::{cause_table, rebuild_costs, rebuild_table, unlogged},
    limits, none_found, subject, to_server, tool_table,
};
use crate::{
    clients,
    model::ClientId,
    render::{
        Room, Rows, View,
        page::{Cell, Page},
        units,
    },
    time::Time,
    usage::{
        Bill, ToolUse,
        summary::{Part, Summary},
    },
};
use anyhow::Result;
use serde::Serialize;
use std::cmp::Reverse;

impl View for Summary {
    fn page(&self, now: Time) -> Page {
        let mut page = Page::new(self.title(now));
        if self.sessions == 0 {
            page.paragraph(none_found("sessions", self.window));
            self.machine_section(&mut page, now);
            return page;
        }
        page.facts(bill_facts(&self.bill));
        page.section(
            "Where it went",
            cause_table(&self.explanation.causes, usize::MAX, self.bill.is_partial()),
        );
        page.table(tables::sessions(&self.top_sessions, now));
        limits::explain(&mut page, &self.limit_hits);
        page.section(
            "Dearest cache rebuilds",
            rebuild_table(&self.explanation.rebuilds),
        );
        self.machine_section(&mut page, now);
        if self.clients.len() > 1 {
            page.section("Clients", tables::parts("CLIENT", &self.clients));
        }
        page.section("Models", tables::parts("MODEL", &self.models));
        page.section("Projects", tables::parts("PROJECT", &self.projects));
        page.section("Servers", tables::servers(&self.servers));
        page.section("Top tools", tool_table(&self.top_tools));
        page.section(
            "Top files read",
            tables::files(&self.top_files, &self.projects),
        );
        page.section("Subagents", tables::subagents(&self.subagents));
        page.section("Skills and slash commands", tables::skills(&self.skills));
        self.close(&mut page, Room::WHOLE, true);
        page
    }

    fn brief_page(&self, now: Time, room: Room) -> Option<Page> {
        if self.sessions == 0 {
            return None;
        }
        let mut page = Page::new(self.title(now));
        page.table(cause_table(
            &self.explanation.causes,
            room.rows(3, 2),
            self.bill.is_partial(),
        ));
        page.table(tables::sessions(room.first(&self.top_sessions, 2, 3), now));
        let hits = room.first(&self.limit_hits, 1, 4);
        page.table(limits::table(hits, self.machines.len() > 1).out_of(self.limit_hits.len()));
        let client = |id: &str| clients::label(&ClientId(id.to_owned().into())).to_owned();
        let rankings = [
            ("Last data", self.last_data(now)),
            (
                "Tools",
                if self.server.is_some() {
                    tool_costs(&self.top_tools)
                } else {
                    Vec::new()
                },
            ),
            ("Models", part_costs(&self.models, str::to_owned)),
            (
                "Projects",
                part_costs(&self.projects, |path| {
                    units::project(Some(path)).to_string()
                }),
            ),
            (
                "Clients",
                if self.clients.len() > 1 {
                    part_costs(&self.clients, client)
                } else {
                    Vec::new()
                },
            ),
            ("Rebuilds", rebuild_costs(&self.explanation)),
            (
                "Tools",
                if self.server.is_none() {
                    tool_costs(&self.top_tools)
                } else {
                    Vec::new()
                },
            ),
        ];
        let rankings = rankings.into_iter().filter(|(_, items)| !items.is_empty());
        let rankings = Vec::from_iter(rankings.take(room.rows(2, 2)));
        let has_tools = rankings.iter().any(|(label, _)| *label == "Tools");
        page.rankings(rankings);
        self.close(&mut page, room, has_tools);
        Some(page)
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
            sheet("session", &self.top_sessions)?,
            sheet("machine", &self.machines)?,
            sheet("limit_hit", &self.limit_hits)?,
        ];
        Ok(sheets.into_iter().fold(Rows::default(), Rows::followed_by))
    }
}

impl Summary {
    fn title(&self, now: Time) -> String {
        let cost = self.bill.cost_usd.map(|_| {
            format!(
                "{} in ",
                units::usd_so_far(self.bill.cost_usd, self.bill.is_partial())
            )
        });
        format!(
            "Summary, {}: {}{}, {}{}",
            subject(self.window, &self.filter, now),
            cost.unwrap_or_default(),
            units::counted(self.sessions, "session"),
            units::counted(self.calls, "tool call"),
            to_server(&self.server),
        )
    }

    fn machine_section(&self, page: &mut Page, now: Time) {
        if self.machines.len() > 1 {
            page.section("Machines", tables::machines(&self.machines, now));
        }
    }

    /// With several machines, the longest silent first.
    fn last_data(&self, now: Time) -> Vec<String> {
        let mut machines = Vec::from_iter(
            self.machines
                .iter()
                .map(|one| &one.machine)
                .filter(|_| self.machines.len() > 1),
        );
        machines.sort_by_key(|machine| machine.last_data);
        machines
            .iter()
            .map(|machine| format!("{} {}", machine.label(), units::day(machine.last_data, now)))
            .collect()
    }

    fn close(&self, page: &mut Page, room: Room, has_tools: bool) {
        bill_notes(
            page,
            room,
            &self.server,
            &self.pricing,
            has_tools.then_some(&self.all_tools),
            unlogged(&self.explanation),
        );
        let dearest = self.top_sessions.first().map(|session| {
            let more = if room == Room::WHOLE {
                ""
            } else {
                "; --full lists more here"
            };
            format!(
                "`mcp-usage session {}` explains the dearest{more}.",
                units::session_id(&session.id)
            )
        });
        page.next_steps(
            dearest
                .into_iter()
                .chain(["`mcp-usage optimize` says what to change.".to_owned()]),
        );
    }
}

fn part_costs(parts: &[Part], label: impl Fn(&str) -> String) -> Vec<String> {
    let describe = |part: &Part| {
        let name = part.name.as_deref().map_or("(unknown)".to_owned(), &label);
        match part.bill.cost_usd {
            Some(_) => format!(
                "{name} {}",
                units::usd_so_far(part.bill.cost_usd, part.bill.is_partial())
            ),
            None => format!("{name} unpriced"),
        }
    };
    parts.iter().map(describe).collect()
}

/// `Read $1.20`, the dearest first.
pub(super) fn tool_costs(tools: &[ToolUse]) -> Vec<String> {
    let mut tools = Vec::from_iter(tools);
    tools.sort_by_key(|tool| Reverse(tool.figures.cost_usd));
    let describe = |ToolUse { name, figures }: &ToolUse| match figures.cost_usd {
        Some(_) => format!("{name} {}", units::cost_of_calls(figures)),
        None => format!("{name} {} tokens", units::tokens(figures.tokens())),
    };
    tools.into_iter().map(describe).collect()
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

pub(super) fn bill_facts(bill: &Bill) -> [(&'static str, Cell); 8] {
    let tokens = |tokens| units::tokens((bill.responses > 0).then_some(tokens));
    [
        ("Cost", units::usd_so_far(bill.cost_usd, bill.is_partial())),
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
