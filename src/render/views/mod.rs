//! How each answer is laid out: a file per command.

mod apply;
#[cfg(feature = "outlines")]
mod benchmark;
pub(super) mod causes;
mod config_audit;
mod context;
mod coverage;
pub mod dashboard;
#[cfg(feature = "parquet")]
mod export;
mod index;
mod limits;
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
    Room,
    page::{Cell, Column, Page, Table},
    units,
};
use crate::{
    clients,
    time::{Time, Window},
    usage::{Narrowing, ServerName, ToolFigures, ToolUse, bill::Pricing},
};

/// What every command says when it finds no `things`.
pub(super) fn none_found(things: &str, window: Window) -> String {
    if window.since.is_none() && window.until.is_none() {
        return format!("No {things} found. `mcp-usage status` shows what is indexed.");
    }
    format!("No {things} in this window; --period all shows all that is stored.")
}

/// What an answer is about: `last 7 days, /code/shop, opus`.
fn subject(window: Window, filter: &Narrowing, now: Time) -> String {
    let client = filter
        .client
        .as_ref()
        .map(|client| clients::label(client).to_owned());
    let parts = [
        Some(units::window(window, now)),
        filter.project.clone(),
        client,
        filter.machine.clone(),
        filter.model.clone(),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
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

/// A line on `method`, then the `caveats`, of which a screen has room for the most important.
fn notes(
    page: &mut Page,
    room: Room,
    method: &str,
    pricing: &Pricing,
    caveats: impl IntoIterator<Item = Option<String>>,
) {
    let named = |models: &[String]| match models {
        [] => None,
        [_, _, ..] if room != Room::WHOLE => Some(format!("{} models (see --full)", models.len())),
        _ => Some(models.join(", ")),
    };
    let unpriced = named(&pricing.unpriced_models)
        .map(|models| format!("Unpriced, so left out (≥): {models}. Add prices in config.toml."));
    let client_priced = named(&pricing.client_priced_models)
        .map(|models| format!("At the client's own figure: {models}."));
    page.note(method);
    let caveats = [unpriced, client_priced]
        .into_iter()
        .chain(caveats)
        .flatten();
    caveats
        .take(if room == Room::WHOLE { usize::MAX } else { 1 })
        .for_each(|caveat| page.note(caveat));
}

fn uncosted_calls(all: &ToolFigures) -> Option<String> {
    (all.calls_without_cost > 0).then(|| {
        format!(
            "≥ leaves out {} whose requests are unlogged or unpriced.",
            units::counted(all.calls_without_cost, "call")
        )
    })
}

/// `26% measured`
fn measured(all: &ToolFigures) -> Option<String> {
    all.measured_share
        .map(|share| format!("{} measured", units::whole_percent(share)))
}

/// The notes of a page about a bill and its calls.
fn bill_notes(
    page: &mut Page,
    room: Room,
    server: &Option<ServerName>,
    pricing: &Pricing,
    calls: Option<&ToolFigures>,
    unlogged: Option<String>,
) {
    let method = "Dollars are API list prices. The bill is measured; its causes are modelled.";
    let narrowed = server.as_ref().map(|server| {
        format!("Only the figures of tools are narrowed to {server}. The bill is whole.")
    });
    let tokens = calls
        .and_then(measured)
        .filter(|_| room == Room::WHOLE)
        .map(|measured| {
            format!("API TOKENS are all that was billed. Tools' TOKENS are {measured}.")
        });
    notes(
        page,
        room,
        method,
        pricing,
        [narrowed, calls.and_then(uncosted_calls), unlogged, tokens],
    );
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
            units::tokens_so_far(figures.carried_tokens, figures.calls_without_cost > 0),
            units::cost_of_calls(figures),
        ]);
    }
    table
}
