//! The overview as one HTML page. This side picks and words the figures; `page/` lays them out.

mod advice;
mod bars;
mod cards;
mod findings;
mod mask;
mod servers;
mod startup;
mod trend;
mod wording;

use super::{
    escape,
    page::{Block, Page},
    units,
    views::{causes::unlogged, none_found, price_notes, tool_notes},
};
use crate::{answers::overview::Overview, clients, time::Step, usage::Filter};
use anyhow::Result;
use askama::{
    Template,
    filters::{Escaper, Html},
};
use mask::Mask;
use std::{
    cell::RefCell,
    fmt,
    io::{self, Read},
    path::Path,
};
use wording::{Prose, Wording};

/// In the first lines of every page.
const GENERATOR: &str = r#"<meta name="generator" content="mcp-usage"#;
const STYLES: [&str; 6] = [
    include_str!("page/theme.css"),
    include_str!("page/layout.css"),
    include_str!("page/parts.css"),
    include_str!("page/trend.css"),
    include_str!("page/servers.css"),
    include_str!("page/advice.css"),
];
/// Inline modules cannot import each other, so the page's own scripts are joined into one.
const SCRIPTS: [&str; 2] = [
    include_str!("vendor/chart.js/chart.umd.min.js"),
    concat!(
        include_str!("page/controls.js"),
        include_str!("page/servers.js"),
        include_str!("page/periods.js"),
        include_str!("page/chart.js"),
        include_str!("page/trend.js"),
    ),
];

thread_local! {
    /// That of the page being written. askama gives an escaper no other way to hold anything.
    static MASK: RefCell<Option<Mask>> = const { RefCell::new(None) };
}

pub struct Options<'a> {
    pub home: &'a Path,
    pub is_anonymous: bool,
    /// The length of a bar when the page opens.
    pub by: Option<Step>,
}

#[derive(Template)]
#[template(path = "dashboard.html", config = "src/render/dashboard/askama.toml")]
struct Dashboard {
    /// Only scripts that carry it run, and no transcript can know it.
    nonce: String,
    window: String,
    filters: Vec<String>,
    made_at: String,
    /// A heading and a sentence, in place of the figures of a window without sessions.
    nothing: Option<(&'static str, Prose)>,
    warnings: Vec<Prose>,
    cards: [cards::Card; 4],
    trend: Option<trend::Trend>,
    servers: Vec<servers::Server>,
    plan: advice::Plan,
    findings: Vec<findings::Finding>,
    causes: Vec<bars::Bar>,
    startup: startup::Block,
    models: Vec<bars::Bar>,
    projects: Vec<bars::Bar>,
    machines: Vec<bars::Bar>,
    notes: Vec<Prose>,
}

pub fn render(
    overview: &Overview,
    filter: &Filter,
    warnings: &[String],
    options: Options,
) -> Result<String> {
    let mask = (options.is_anonymous.then(|| Mask::of(overview, filter))).transpose()?;
    let wording = &Wording {
        home: options.home,
        mask: mask.as_ref(),
    };
    let (servers, optimization) = (
        servers::servers(&overview.report, filter.now),
        &overview.optimization,
    );
    let (caveats, notes) = small_print(overview, wording);
    let page = Dashboard {
        nonce: format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?),
        window: units::window(filter.window, filter.now),
        filters: filters(filter, wording),
        made_at: filter.now.local_minute(),
        nothing: nothing(overview, filter).map(|(heading, text)| (heading, wording.prose(&text))),
        warnings: Vec::from_iter(wording.warnings(warnings).into_iter().chain(caveats)),
        cards: cards::cards(overview),
        trend: trend::Trend::of(&overview.trends, &servers, filter, options.by)?,
        servers,
        plan: advice::Plan::of(optimization, filter.now, wording),
        findings: (optimization.waste.findings.iter())
            .map(|one| findings::Finding::of(one, wording))
            .collect(),
        causes: bars::causes(overview),
        startup: startup::Block::of(overview, wording),
        models: bars::parts(&overview.models, str::to_owned),
        projects: bars::parts(&overview.projects, |name| wording.path(name)),
        machines: bars::machines(&overview.machines, filter.now),
        notes,
    };
    MASK.set(mask);
    Ok(page.render()?)
}

/// Whether a file is a page that `render` made.
pub fn is_page(file: impl Read) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(500).read_to_end(&mut start)?;
    Ok(String::from_utf8_lossy(&start).contains(GENERATOR))
}

impl Dashboard {
    fn costliest_to_fix(&self) -> Option<&servers::Server> {
        self.servers.iter().find(|server| server.needs_fixing())
    }

    fn changes_for(&self, server: &servers::Server) -> Vec<&advice::Change> {
        let changes = self.plan.changes.iter();
        Vec::from_iter(changes.filter(|change| change.server.as_ref() == Some(&server.key)))
    }

    fn changes_for_startup(&self) -> Vec<&advice::Change> {
        let (changes, client) = (self.plan.changes.iter(), Some(&self.startup.client));
        Vec::from_iter(changes.filter(|change| change.shrinks_block_of.as_ref() == client))
    }
}

fn nothing(overview: &Overview, filter: &Filter) -> Option<(&'static str, String)> {
    if !overview.has_history {
        let agents = clients::ALL.map(|client| client.info().label).join(", ");
        let text = format!(
            "mcp-usage reads the transcripts of {agents}. Use one of them, then run `mcp-usage dashboard` again."
        );
        return Some(("No history yet", text));
    }
    (overview.sessions.is_empty())
        .then(|| ("Nothing to show", none_found("sessions", filter.window)))
}

fn filters(filter: &Filter, wording: &Wording) -> Vec<String> {
    let named = [
        (
            "project",
            filter.project.as_ref().map(|path| wording.path(path)),
        ),
        ("server", filter.server.clone()),
        ("client", filter.client.as_ref().map(ToString::to_string)),
        ("machine", filter.machine.clone()),
    ];
    let label = |(flag, value): (&str, Option<String>)| Some(format!("{flag}: {}", value?));
    named.into_iter().filter_map(label).collect()
}

/// The same as under the commands' tables: what the figures leave out, and how they came about.
fn small_print(overview: &Overview, wording: &Wording) -> (Vec<Prose>, Vec<Prose>) {
    let mut page = Page::new("");
    price_notes(&mut page, &overview.report.pricing);
    if let Some(note) = unlogged(&overview.explanation) {
        page.note(note);
    }
    tool_notes(&mut page, &overview.report.mcp);
    crate::advice::startup::NOTES
        .iter()
        .for_each(|note| page.note(*note));
    let (mut caveats, mut notes) = (Vec::new(), Vec::new());
    for block in page.blocks {
        match block {
            Block::Paragraph(text) => caveats.push(wording.prose(&text)),
            Block::Note(text) => notes.push(wording.prose(&text)),
            _ => {}
        }
    }
    (caveats, notes)
}

/// Every value in the templates passes through it. It masks names on an anonymous page, and
/// escapes markup and characters that hide or reorder text.
#[derive(Clone, Copy)]
struct AsText;

impl Escaper for AsText {
    fn write_escaped_str<W: fmt::Write>(&self, out: W, text: &str) -> fmt::Result {
        let masked = MASK.with_borrow(|mask| mask.as_ref().map(|mask| mask.hide(text)));
        Html.write_escaped_str(out, &escape::plain(masked.as_deref().unwrap_or(text)))
    }
}
