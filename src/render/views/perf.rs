use super::{none_found, subject};
use crate::{
    render::{
        Room, Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
    usage::perf::{Perf, ToolPerf},
};
use anyhow::Result;

impl View for Perf {
    fn page(&self, now: Time) -> Page {
        self.layout(now, Room::WHOLE)
    }

    fn brief_page(&self, now: Time, room: Room) -> Option<Page> {
        Some(self.layout(now, room))
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.tools)?.or_header_of(ToolPerf::default())
    }
}

impl Perf {
    fn layout(&self, now: Time, room: Room) -> Page {
        let mut page = Page::new(format!(
            "Tool latency and errors, {}",
            subject(self.window, &self.filter, now)
        ));
        if self.tools.is_empty() {
            page.paragraph(none_found("matching calls", self.window));
            return page;
        }
        let (working, waiting) = self
            .tools
            .split_at(self.tools.partition_point(|tool| !tool.waits_for_person));
        let shown = room.first(working, 5, 1);
        page.table(table("TOOL", shown).out_of(working.len()));
        page.table(table("WAITS FOR YOU", waiting));
        page.note(
            "Times are measured, and include any wait for permission. Errors include denials.",
        );
        let more = (shown.len() < working.len()).then(|| "--full lists every tool.".to_owned());
        let server = working.iter().find_map(|tool| tool.name.server.as_deref());
        let errors = server
            .map(|server| format!("`mcp-usage report --server {server}` has kinds of error."));
        page.next_steps(more.into_iter().chain(errors));
        page
    }
}

fn table(title: &str, tools: &[ToolPerf]) -> Table {
    let mut table = Table::new([
        Column::name(title),
        Column::number("CALLS"),
        Column::number("ERROR RATE"),
        Column::number("DENIED").optional(1),
        Column::number("P50"),
        Column::number("P95"),
        Column::number("MAX"),
    ]);
    for tool in tools {
        table.row([
            units::tool(&tool.name),
            units::count(tool.calls),
            units::percent(tool.error_rate),
            units::count(tool.denied),
            units::duration(tool.p50_ms),
            units::duration(tool.p95_ms),
            units::duration(tool.max_ms),
        ]);
    }
    table
}
