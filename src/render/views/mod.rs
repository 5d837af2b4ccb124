//! How each answer is laid out: a file per command.

mod apply;
#[cfg(feature = "outlines")]
mod benchmark;
mod causes;
mod config_audit;
mod coverage;
pub mod dashboard;
#[cfg(feature = "parquet")]
mod export;
mod index;
mod merge;
pub(super) mod optimize;
mod perf;
pub mod query;
pub mod report;
#[cfg(feature = "outlines")]
mod savings;
mod session;
mod setup;
pub(super) mod startup;
mod status;
pub mod status_line;
mod summary;
mod trends;
pub(super) mod waste;

use super::{
    page::{Cell, Column, Page, Table},
    units,
};
use crate::{
    time::Window,
    usage::{ServerName, ToolFigures, ToolUse, bill::Pricing},
};

/// What every command says when it finds no `things`.
pub(super) fn none_found(things: &str, window: Window) -> String {
    if window.since.is_none() && window.until.is_none() {
        return format!("No {things} found. `mcp-usage status` shows what is indexed.");
    }
    format!("No {things} in this window. Try a longer one, such as --period all.")
}

/// Follows a number of calls that `--server` has narrowed: ` to github`.
fn to_server(server: &Option<ServerName>) -> String {
    (server.as_ref()).map_or_else(String::new, |server| format!(" to {server}"))
}

/// Says what the page's dollars are, and what they leave out.
pub(super) fn price_notes(page: &mut Page, pricing: &Pricing) {
    page.note("Dollars are API list prices, not what a subscription costs.");
    if !pricing.client_priced_models.is_empty() {
        page.note(format!(
            "Without a list price, so at the client's own figure: {}.",
            pricing.client_priced_models.join(", ")
        ));
    }
    if !pricing.unpriced_models.is_empty() {
        page.paragraph(format!(
            "Unpriced, so left out of all costs: {}. Add prices in config.toml.",
            pricing.unpriced_models.join(", ")
        ));
    }
}

/// Says how the token and cost figures of tools came about.
pub(super) fn tool_notes(page: &mut Page, all: &ToolFigures) {
    basis_notes(page, all.measured_share, all.calls_without_cost);
}

fn basis_notes(page: &mut Page, measured_share: Option<f64>, uncosted_calls: u64) {
    if let Some(measured) = measured_share {
        page.note(format!(
            "Tokens are those of calls and results; {} of results are measured{}. Their cost is \
             modelled: a call is written once, then carried with its result by later requests.",
            units::percent(measured),
            if measured < 1.0 {
                ", the rest estimated"
            } else {
                ""
            }
        ));
    }
    if uncosted_calls > 0 {
        page.note(format!(
            "Cost leaves out {} whose requests are unlogged or unpriced; ≥ marks a sum with such calls.",
            units::counted(uncosted_calls, "call")
        ));
    }
}

/// Says what a bill's tokens are, and that `--server` does not narrow them.
fn bill_notes(page: &mut Page, server: &Option<ServerName>) {
    page.note("API tokens are measured: all that was billed, cache reads and writes included.");
    if let Some(server) = server {
        page.note(format!(
            "Only the figures of tools are narrowed to {server}. The bill is whole."
        ));
    }
}

fn tool_table(tools: &[ToolUse]) -> Table {
    figures_table(
        "TOOL",
        tools
            .iter()
            .map(|tool| (units::tool(&tool.name), &tool.figures)),
    )
}

/// The figures of tools or servers, under the name column `title`.
fn figures_table<'a>(
    title: &str,
    rows: impl IntoIterator<Item = (Cell, &'a ToolFigures)>,
) -> Table {
    let mut table = Table::new([
        Column::name(title),
        Column::number("CALLS"),
        Column::number("ERRORS").optional(1),
        Column::number("TOKENS"),
        Column::number("CARRIED").optional(2),
        Column::number("COST"),
    ]);
    for (name, figures) in rows {
        table.row([
            name,
            units::count(figures.calls),
            units::count(figures.errors),
            units::tokens(figures.tokens()),
            units::tokens(figures.carried_tokens),
            units::cost_of_calls(figures),
        ]);
    }
    table
}
