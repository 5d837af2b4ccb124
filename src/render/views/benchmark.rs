use crate::{
    model::size::CHARS_PER_TOKEN,
    project::{
        benchmark::{Benchmark, Counts, MAX_FILES_PER_NAME},
        walk::MAX_SOURCE_BYTES,
    },
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

impl View for Benchmark {
    fn page(&self, _: Time) -> Page {
        let mut page = Page::new(format!("Benchmark of {}", self.project));
        if self.source_files == 0 {
            page.paragraph("No Rust, Python, JavaScript, TypeScript or Go source here. Name a project with --project.");
            return page;
        }
        page.paragraph(format!(
            "Seed {} drew {} from {} of {}.",
            self.seed,
            units::counted(self.sampled_symbols as u64, "symbol"),
            units::count(self.sampled_files as u64),
            units::counted(self.source_files as u64, "source file"),
        ));
        let figures = ["QUERIES", "BASELINE", "COMPACT", "REDUCTION"].map(Column::number);
        let columns = [Column::text("SCENARIO")].into_iter().chain(figures);
        let mut table = Table::new(columns.chain([Column::text("COMPARES").optional(1)]));
        for scenario in &self.scenarios {
            table.row(row(scenario.name, &scenario.counts, scenario.compares));
        }
        table.strong_row(row("Total", &self.total, ""));
        page.table(table);
        page.note(format!(
            "Both texts of each query were produced from this project; tokens are estimated at {CHARS_PER_TOKEN} characters each. \
             References are matched by name, for names in at most {MAX_FILES_PER_NAME} files. A shorter text is not \
             always as good an answer, and the baseline reads whole files; `mcp-usage savings` replays your real reads."
        ));
        if self.skipped_files > 0 {
            page.note(format!(
                "Left out as minified, over {} MiB or unreadable: {}.",
                MAX_SOURCE_BYTES >> 20,
                units::counted(self.skipped_files as u64, "file")
            ));
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.scenarios)
    }
}

fn row(name: &str, counts: &Counts, compares: &str) -> [Cell; 6] {
    [
        name.into(),
        units::count(counts.queries as u64),
        units::tokens(counts.baseline_tokens),
        units::tokens(counts.compact_tokens),
        units::percent(counts.reduction),
        compares.into(),
    ]
}
