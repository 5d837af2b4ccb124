use super::{none_found, price_notes};
use crate::{
    project::savings::{
        Comparison, Difference, FileSavings, INTERVAL_PERCENT, ProjectComparison, ReadFigures,
        Savings, Status,
    },
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

const BEST_FILES: usize = 15;
const OTHER_FILES: usize = 5;

impl View for Savings {
    fn page(&self, now: Time) -> Page {
        let mut page = Page::new(format!(
            "Savings from outlines, {}: {} of {}",
            units::window(self.window, now),
            units::counted(self.total.reads, "read"),
            units::counted(self.files.len() as u64, "file"),
        ));
        if self.files.is_empty() {
            page.paragraph(none_found("file reads", self.window));
        } else {
            let mut tools = savings_table("TOOL");
            for tool in &self.tools {
                tools.row(row(units::tool(&tool.name), &tool.figures));
            }
            tools.strong_row(row("Total".into(), &self.total));
            page.table(tools);
            if self.total.saving_usd_where_it_pays > self.total.saving_usd_low {
                page.paragraph(format!("Small files lose. Replacing only the reads that gain, as `optimize` assumes, is worth at least {}.", units::usd(self.total.saving_usd_where_it_pays)));
            }
            files(&mut page, &self.files);
        }
        if let Some(comparison) = &self.comparison {
            compare(&mut page, comparison);
        }
        if self.total.saving_tokens_low.is_some() {
            page.note(format!(
                "Modelled on the {} tokens read from files that could be outlined. A read becomes an outline and \
                 calls for the symbols then edited: at best those alone, or the median symbol; at worst also the \
                 largest. Extra requests are not priced.",
                units::tokens(self.total.outlined_tokens)
            ));
            if self.total.reads_without_cost > 0 {
                page.note(format!(
                    "Worth leaves out {} whose requests are unlogged or unpriced.",
                    units::counted(self.total.reads_without_cost, "read")
                ));
            }
            price_notes(&mut page, &Default::default());
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        match &self.comparison {
            Some(comparison) => {
                Rows::of(&comparison.projects)?.or_header_of(ProjectComparison::default())
            }
            None => Rows::of(&self.files)?.or_header_of(FileSavings::default()),
        }
    }
}

fn files(page: &mut Page, files: &[FileSavings]) {
    let (outlined, others): (Vec<_>, Vec<_>) = files
        .iter()
        .partition(|file| file.status == Status::Outlined);
    let (gains, mut losses): (Vec<_>, Vec<_>) = outlined
        .into_iter()
        .partition(|file| file.figures.saving_tokens_low > Some(0));
    losses.reverse();
    let folder = common_folder(files);
    if !folder.is_empty() {
        page.paragraph(format!("Files are under {folder}"));
    }
    let name = |file: &FileSavings| file.path[folder.len()..].to_owned();
    let mut any_changed = false;
    for (title, files, limit) in [
        ("Files that gain", gains, BEST_FILES),
        ("Files that may lose", losses, OTHER_FILES),
    ] {
        let mut table = savings_table("FILE");
        for file in files.iter().take(limit) {
            let mark = if file.changed_since == Some(true) {
                " *"
            } else {
                ""
            };
            any_changed |= !mark.is_empty();
            table.row(row((name(file) + mark).into(), &file.figures));
        }
        page.section(counted_heading(title, limit, files.len()), table);
    }
    if any_changed {
        page.note("* Changed since it was read; the outline is that of the file as it is now.");
    }
    let mut table = Table::new([
        Column::name("FILE"),
        Column::number("READS"),
        Column::number("TOKENS"),
        Column::text("WHY"),
    ]);
    for file in others.iter().take(OTHER_FILES) {
        table.row([
            name(file).into(),
            units::count(file.figures.reads),
            units::tokens(file.figures.current_tokens),
            file.status.to_string().into(),
        ]);
    }
    page.section(
        counted_heading("Files with no saving counted", OTHER_FILES, others.len()),
        table,
    );
}

/// With its last slash; empty if they share only the root.
fn common_folder(files: &[FileSavings]) -> &str {
    let first = files.first().map_or("", |file| &file.path);
    let mut folders = first
        .rmatch_indices('/')
        .filter(|(at, _)| *at > 0)
        .map(|(at, _)| &first[..=at]);
    folders
        .find(|folder| files.iter().all(|file| file.path.starts_with(folder)))
        .unwrap_or_default()
}

fn counted_heading(title: &str, limit: usize, all: usize) -> String {
    match all > limit {
        true => format!(
            "{title} ({limit} of {}; --format json lists all)",
            units::count(all as u64)
        ),
        false => title.to_owned(),
    }
}

fn savings_table(title: &str) -> Table {
    Table::new([
        Column::name(title),
        Column::number("READS"),
        Column::number("TOKENS"),
        Column::number("SAVING"),
        Column::number("%").optional(2),
        Column::number("WORTH").optional(1),
    ])
}

fn row(name: Cell, figures: &ReadFigures) -> [Cell; 6] {
    [
        name,
        units::count(figures.reads),
        units::tokens(figures.current_tokens),
        units::range(
            units::signed_tokens(figures.saving_tokens_low),
            units::signed_tokens(figures.saving_tokens_high),
        ),
        units::range(
            units::percent(figures.saving_share_low),
            units::percent(figures.saving_share_high),
        ),
        worth(figures),
    ]
}

/// A saving may be negative, so a part of a sum is no bound on the whole.
fn worth(figures: &ReadFigures) -> Cell {
    let range = units::range(
        units::usd(figures.saving_usd_low),
        units::usd(figures.saving_usd_high),
    );
    match figures.reads_without_cost > 0 && figures.saving_usd_low.is_some() {
        true => Cell::new(format!("{range} (part)"), format!("{} (part)", range.exact)),
        false => range,
    }
}

fn compare(page: &mut Page, comparison: &Comparison) {
    let Comparison {
        server,
        design,
        min_sessions,
        projects,
    } = comparison;
    page.heading(format!("Sessions with and without {server} ({design})"));
    if projects.is_empty() {
        return page.paragraph(format!("No session in this window called {server}. `mcp-usage report` lists the servers' names."));
    }
    let mut declined = Table::new([
        Column::name("PROJECT"),
        Column::number("WITH"),
        Column::number("WITHOUT"),
    ]);
    for project in projects {
        let name = units::text(project.project.as_ref());
        let [with, without] = [project.sessions_with, project.sessions_without]
            .map(|sessions| units::count(sessions as u64));
        let Some(tokens) = project.tool_tokens_per_turn else {
            declined.row([name, with, without]);
            continue;
        };
        page.paragraph(format!(
            "{name}: {with} sessions called it and {without} did not."
        ));
        let interval = format!("{INTERVAL_PERCENT}% INTERVAL");
        let figures = ["WITH", "WITHOUT", "DIFFERENCE", &interval].map(Column::number);
        let mut table = Table::new([Column::text("MEDIAN PER TURN")].into_iter().chain(figures));
        table.row(difference("Tool tokens", tokens, |tokens| {
            units::signed_tokens(tokens.round() as i64)
        }));
        if let Some(cost) = project.cost_usd_per_turn {
            table.row(difference("Cost", cost, units::exact_usd));
        }
        page.table(table);
    }
    if projects
        .iter()
        .any(|project| project.tool_tokens_per_turn.is_none())
    {
        page.paragraph(format!(
            "Too few sessions to compare; a project needs {min_sessions} on each side:"
        ));
        page.table(declined);
    }
    if projects
        .iter()
        .any(|project| project.tool_tokens_per_turn.is_some())
    {
        page.note(
            "The sessions differ in more than the server, so a difference is not its effect.",
        );
    }
}

fn difference(title: &str, figures: Difference, show: fn(f64) -> Cell) -> [Cell; 5] {
    [
        title.into(),
        show(figures.median_with),
        show(figures.median_without),
        show(figures.difference),
        units::range(show(figures.low), show(figures.high)),
    ]
}
