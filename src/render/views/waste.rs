//! The findings of waste rules, as `optimize` and `session` show them.

use crate::{
    advice::waste::{Example, Finding, Waste},
    render::{
        page::{Cell, Column, Page, Table},
        units,
    },
};

const EXAMPLES_SHOWN: usize = 3;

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
        Some(basis) => format!(
            "{}: {} of {} tokens could go ({basis})",
            finding.rule,
            units::percent(finding.waste.saving_share),
            units::tokens(finding.waste.current_tokens)
        ),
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
        table.row(row(
            subject(example),
            units::session_id(&example.session),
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
        Column::number("%").optional(3),
        Column::number("WORTH"),
    ])
}

fn row(first: Cell, second: Cell, waste: &Waste) -> [Cell; 8] {
    [
        first,
        second,
        units::count(waste.occurrences),
        units::tokens(waste.current_tokens),
        cost(waste),
        units::tokens(waste.saving_tokens),
        units::percent(waste.saving_share),
        worth(waste),
    ]
}
