use super::{basis_notes, none_found, price_notes};
use crate::{
    advice::waste::{Example, Finding, Optimization, Waste},
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

const EXAMPLES_SHOWN: usize = 3;
/// Enough of an id for `mcp-usage session`.
const SESSION_ID_CHARS: usize = 8;

impl View for Optimization {
    fn page(&self, now: Time) -> Page {
        let cost = self.tool_cost_usd.map(|usd| {
            format!(
                ", {}",
                units::usd_so_far(Some(usd), self.calls_without_cost > 0)
            )
        });
        let mut page = Page::new(format!(
            "Waste, {}: {}, {} tokens{}",
            units::window(self.window, now),
            units::counted(self.tool_calls, "tool call"),
            units::tokens(self.tool_tokens),
            cost.unwrap_or_default(),
        ));
        if self.findings.is_empty() {
            page.paragraph(if self.tool_calls == 0 {
                none_found("matching calls", self.window)
            } else {
                "No rule found any waste.".to_owned()
            });
            return page;
        }
        let mut table = findings_table(&self.findings);
        table.strong_row(row("Total".into(), Cell::default(), &self.total));
        page.table(table);
        for finding in &self.findings {
            explain(&mut page, finding);
        }
        page.note("A call counts towards one rule.");
        basis_notes(&mut page, self.measured_share, self.calls_without_cost);
        if !cfg!(feature = "outlines") {
            page.note("Savings on reads need the `outlines` feature, which this build lacks.");
        }
        price_notes(&mut page, &[]);
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.findings)?.or_header_of(Finding::default())
    }
}

/// A line for each finding.
pub(super) fn findings_table(findings: &[Finding]) -> Table {
    let mut table = waste_table(Column::name("RULE"), Column::text("SEVERITY").optional(1));
    for finding in findings {
        table.row(row(
            finding.rule.into(),
            finding.severity.to_string().into(),
            &finding.waste,
        ));
    }
    table
}

pub(super) fn explain(page: &mut Page, finding: &Finding) {
    page.heading(match finding.basis {
        Some(basis) => format!("{} ({basis})", finding.rule),
        None => finding.rule.to_owned(),
    });
    let uncounted = match (
        finding.waste.saving_tokens,
        finding.waste.calls_without_saving,
    ) {
        (_, 0) => String::new(),
        (None, _) => " No saving could be counted.".to_owned(),
        (_, calls) => format!(
            " None could be counted for {}.",
            units::counted(calls, "call")
        ),
    };
    page.paragraph(format!(
        "{}{uncounted} {}",
        finding.description, finding.advice
    ));
    let mut table = waste_table(Column::name("EXAMPLE"), Column::text("SESSION"));
    for example in finding.examples.iter().take(EXAMPLES_SHOWN) {
        let session = example
            .session
            .chars()
            .take(SESSION_ID_CHARS)
            .collect::<String>();
        table.row(row(
            subject(example),
            Cell::new(session, &example.session),
            &example.waste,
        ));
    }
    page.table(table);
}

/// In a terminal, a file is named from its project.
pub fn subject(example: &Example) -> Cell {
    let within = example
        .project
        .as_ref()
        .and_then(|project| example.subject.strip_prefix(project)?.strip_prefix('/'));
    Cell::new(within.unwrap_or(&example.subject), &example.subject)
}

pub fn cost(waste: &Waste) -> Cell {
    units::usd_so_far(waste.cost_usd, waste.calls_without_cost > 0)
}

pub fn worth(waste: &Waste) -> Cell {
    units::usd_so_far(waste.saving_usd, waste.unpriced_saving_tokens > 0)
}

fn waste_table(first: Column, second: Column) -> Table {
    Table::new([
        first,
        second,
        Column::number("TIMES"),
        Column::number("TOKENS"),
        Column::number("COST").optional(2),
        Column::number("SAVING"),
        Column::number("WORTH"),
    ])
}

fn row(first: Cell, second: Cell, waste: &Waste) -> [Cell; 7] {
    [
        first,
        second,
        units::count(waste.occurrences),
        units::tokens(waste.current_tokens),
        cost(waste),
        units::tokens(waste.saving_tokens),
        worth(waste),
    ]
}
