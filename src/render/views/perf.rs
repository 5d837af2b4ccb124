use super::none_found;
use crate::{
    render::{
        Rows, View,
        page::{Column, Page, Table},
        units,
    },
    time::Time,
    usage::perf::{Perf, ToolPerf},
};
use anyhow::Result;

impl View for Perf {
    fn page(&self, now: Time) -> Page {
        let mut page = Page::new(format!(
            "Tool latency and errors, {}",
            units::window(self.window, now)
        ));
        if self.tools.is_empty() {
            page.paragraph(none_found("matching calls", self.window));
            return page;
        }
        let mut table = Table::new([
            Column::name("TOOL"),
            Column::number("CALLS"),
            Column::number("ERROR RATE"),
            Column::number("DENIED").optional(1),
            Column::number("P50"),
            Column::number("P95"),
            Column::number("MAX"),
        ]);
        for tool in &self.tools {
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
        page.table(table);
        page.note("Times are measured from call to result, so they include any wait for permission. Errors include denied calls.");
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.tools)?.or_header_of(ToolPerf::default())
    }
}
