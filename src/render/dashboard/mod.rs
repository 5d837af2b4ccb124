//! The overview as one HTML page. This side picks and words the figures; `page/` lays them out.

mod advice;
mod bars;
mod cards;
mod paths;
mod servers;

pub use paths::Paths;

use super::{
    escape,
    page::{Block, Page},
    units,
    views::{none_found, price_notes, report::none_called, tool_notes},
};
use crate::{advice::startup, answers::overview::Overview, time::Step, usage::Filter};
use anyhow::Result;
use askama::{
    Template,
    filters::{Escaper, Html},
};
use std::{
    fmt,
    io::{self, Read},
};

/// In the first lines of every page.
const GENERATOR: &str = r#"<meta name="generator" content="mcp-usage"#;
const STYLES: [&str; 3] = [
    include_str!("page/theme.css"),
    include_str!("page/layout.css"),
    include_str!("page/parts.css"),
];
const SCRIPTS: [&str; 3] = [
    include_str!("page/controls.js"),
    include_str!("vendor/chart.js/chart.umd.min.js"),
    include_str!("page/charts.js"),
];

#[derive(Template)]
#[template(path = "dashboard.html", config = "src/render/dashboard/askama.toml")]
struct Dashboard {
    /// Only scripts that carry it run, and no transcript can know it.
    nonce: String,
    window: String,
    filters: Vec<String>,
    made_at: String,
    has_sessions: bool,
    /// What to say without sessions, and without servers.
    no_sessions: String,
    none_called: String,
    warnings: Vec<String>,
    cards: [cards::Card; 5],
    /// One server's trends do not hold the whole bill.
    has_bill: bool,
    step: Step,
    /// As `trends --format json` gives it.
    trends: String,
    servers: Vec<servers::Server>,
    idle: Vec<advice::Idle>,
    findings: Vec<advice::Finding>,
    startup: bars::Block,
    models: Vec<bars::Bar>,
    projects: Vec<bars::Bar>,
    notes: Vec<String>,
}

pub fn render(
    overview: &Overview,
    filter: &Filter,
    warnings: &[String],
    paths: Paths,
) -> Result<String> {
    let Overview {
        report,
        trends,
        startup,
        optimization,
        ..
    } = overview;
    // First, so that hidden projects are numbered in the order in which they are listed.
    let projects = bars::parts(&overview.projects, |name| paths.project(name));
    let page = Dashboard {
        nonce: format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?),
        window: units::window(filter.window, filter.now),
        filters: filters(filter, &paths),
        made_at: filter.now.local_minute(),
        has_sessions: report.sessions > 0,
        no_sessions: none_found("sessions", filter.window),
        none_called: none_called(report),
        warnings: paths.warnings(warnings),
        cards: cards::cards(overview),
        has_bill: trends.server.is_none(),
        step: trends.by,
        trends: serde_json::to_string(trends)?,
        servers: servers::servers(report, filter.now),
        idle: advice::idle(report, &optimization.advice, &paths),
        findings: (optimization.waste.findings.iter())
            .map(|one| advice::finding(one, &paths))
            .collect(),
        startup: bars::block(startup, &paths),
        models: bars::parts(&overview.models, str::to_owned),
        projects,
        notes: notes(overview),
    };
    Ok(page.render()?)
}

/// Whether a file is a page that `render` made.
pub fn is_page(file: impl Read) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(500).read_to_end(&mut start)?;
    Ok(String::from_utf8_lossy(&start).contains(GENERATOR))
}

fn filters(filter: &Filter, paths: &Paths) -> Vec<String> {
    let named = [
        (
            "project",
            filter.project.as_ref().map(|path| paths.project(path)),
        ),
        ("server", filter.server.clone()),
        (
            "client",
            filter.client.as_ref().map(|client| client.to_string()),
        ),
        (
            "machine",
            filter.machine.as_ref().map(|name| paths.machine(name)),
        ),
    ];
    let label = |(flag, value): (&str, Option<String>)| Some(format!("{flag}: {}", value?));
    named.into_iter().filter_map(label).collect()
}

/// The same small print as under the commands' tables.
fn notes(overview: &Overview) -> Vec<String> {
    let mut page = Page::new("");
    price_notes(&mut page, &overview.report.pricing);
    tool_notes(&mut page, &overview.report.mcp);
    let texts = page.blocks.into_iter().filter_map(|block| match block {
        Block::Note(text) | Block::Paragraph(text) => Some(text),
        _ => None,
    });
    texts.chain(startup::NOTES.map(str::to_owned)).collect()
}

/// Escapes every value in the templates: markup, and characters that hide or reorder text.
#[derive(Clone, Copy)]
struct AsText;

impl Escaper for AsText {
    fn write_escaped_str<W: fmt::Write>(&self, out: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(out, &escape::plain(text))
    }
}
