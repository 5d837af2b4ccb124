use super::price_notes;
use crate::{
    advice::startup::{Source, SourceKind, Startup, TextCompression},
    clients,
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

/// Longer lists are cut to this many rows; JSON has them all.
const SHOWN_PARTS: usize = 4;
const SHOWN_ROWS: usize = 15;

const NOTHING_ADVISED: &str = "Nothing is advised off, but some things may have been seen too \
    seldom to tell. `mcp-usage apply KIND:TARGET` gives the reason for any one.";

impl View for Startup {
    fn page(&self, now: Time) -> Page {
        let mut page = Page::new(format!(
            "Startup context of {}, {}: {}",
            clients::label(&self.client),
            units::window(self.window, now),
            units::counted(self.fresh_sessions, "fresh session")
        ));
        if self.fresh_sessions == 0 {
            page.paragraph(super::none_found("fresh sessions", self.window));
        } else {
            page.facts(self.facts());
            page.table(self.sources());
            page.section(
                "Cache rebuilds: context written again in mid-session",
                self.rebuilds(),
            );
            page.section("MCP servers at startup", self.servers());
            page.heading(format!("Recommendations ({})", self.recommendations.len()));
            super::optimize::list(&mut page, &self.recommendations);
            super::optimize::shortfalls(&mut page, &self.too_little_evidence);
            if self.recommendations.is_empty() && self.too_little_evidence.is_empty() {
                page.paragraph(NOTHING_ADVISED);
            }
        }
        let mut files = Table::new([Column::name("FILE"), Column::number("TOKENS")]);
        for file in &self.instruction_files {
            files.row([
                file.path.display().to_string().into(),
                units::tokens(file.tokens_est),
            ]);
        }
        page.section("Instruction files on disk", files);
        compression(&mut page, &self.text_compression);
        if self.fresh_sessions > 0 {
            self.notes.iter().for_each(|note| page.note(*note));
            price_notes(&mut page, &self.pricing);
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Rows::of(&self.sources)?.or_header_of(Source::default())
    }
}

impl Startup {
    fn facts(&self) -> [(&'static str, Cell); 2] {
        let [p10, median, p90, max] = [
            self.size.p10,
            self.size.median,
            self.size.p90,
            self.size.max,
        ]
        .map(units::tokens);
        let (cost, share, bill) = (
            units::usd_so_far(self.cost.startup_usd, self.pricing.is_partial()),
            units::percent(self.cost.share),
            units::usd_so_far(self.cost.input_side_usd, self.pricing.is_partial()),
        );
        let cost = self
            .cost
            .share
            .map(|_| format!("{cost} with its rebuilds, or {share} of the {bill} spent on input"));
        [
            (
                "Block",
                format!("median {median} tokens (p10 {p10}, p90 {p90}, max {max})").into(),
            ),
            ("Cost", units::text(cost)),
        ]
    }

    fn sources(&self) -> Table {
        let mut table = Table::new([
            Column::name("SOURCE"),
            Column::number("MEAN TOKENS"),
            Column::number("SHARE"),
            Column::bar().optional(2),
            Column::number("SESSIONS").optional(1),
        ]);
        let mean = self.size.mean.unwrap_or(0);
        let cells = |name: &str, tokens: u64, sessions: Cell| {
            let share = tokens as f64 / mean as f64;
            [
                name.into(),
                units::count(tokens),
                units::percent(share),
                units::bar(share, 1.0),
                sessions,
            ]
        };
        for source in &self.sources {
            table.row(cells(
                source_label(source.source),
                source.mean_tokens,
                units::count(source.sessions),
            ));
            let sized = source.parts.partition_point(|part| part.mean_tokens > 0);
            let (shown, rest) = cut(&source.parts[..sized], SHOWN_PARTS);
            for part in shown {
                table.nested_row(cells(
                    &part.label,
                    part.mean_tokens,
                    units::count(part.sessions),
                ));
            }
            if !rest.is_empty() {
                table.nested_row(cells(
                    &more(rest),
                    rest.iter().map(|part| part.mean_tokens).sum(),
                    Cell::default(),
                ));
            }
        }
        table.strong_row(["Mean block".into(), units::count(mean)]);
        table
    }

    fn rebuilds(&self) -> Table {
        let mut table = Table::new([
            Column::text("CAUSE"),
            Column::number("COUNT"),
            Column::number("TOKENS REWRITTEN"),
            Column::number("EXTRA COST"),
        ]);
        for rebuilds in &self.cache_rebuilds {
            let cause = super::causes::rebuild_label(rebuilds.cause);
            table.row([
                cause.into(),
                units::count(rebuilds.count),
                units::tokens(rebuilds.rewritten_tokens),
                units::usd(rebuilds.extra_cost_usd),
            ]);
        }
        table
    }

    fn servers(&self) -> Table {
        let mut table = Table::new([
            Column::name("SERVER"),
            Column::number("STARTUPS"),
            Column::number("CALLS"),
            Column::number("TOKENS/START"),
            Column::number("COST"),
        ]);
        let (shown, rest) = cut(&self.servers, SHOWN_ROWS);
        for server in shown {
            let (startups, calls) = (units::count(server.startups), units::count(server.calls));
            table.row([
                server.server.to_string().into(),
                startups,
                calls,
                units::tokens(server.tokens_per_start),
                units::usd_so_far(server.cost_usd, self.pricing.is_partial()),
            ]);
        }
        if !rest.is_empty() {
            table.row([format!("{} in --format json", more(rest)).into()]);
        }
        table
    }
}

/// A single further row takes no more room than saying that it is left out.
fn cut<T>(list: &[T], shown: usize) -> (&[T], &[T]) {
    list.split_at(if list.len() > shown + 1 {
        shown
    } else {
        list.len()
    })
}

fn more<T>(rest: &[T]) -> String {
    format!("{} more", rest.len())
}

pub fn source_label(source: SourceKind) -> &'static str {
    match source {
        SourceKind::SystemPrompt => "System prompt",
        SourceKind::BuiltInTools => "Built-in tools",
        SourceKind::InstructionFiles => "Instruction files",
        SourceKind::McpServers => "MCP servers",
        SourceKind::Skills => "Skill listing",
        SourceKind::Agents => "Agent listing",
        SourceKind::Hooks => "Hooks",
        SourceKind::Other => "Other attachments",
        SourceKind::Residual => "Residual (not logged)",
    }
}

fn compression(page: &mut Page, compression: &TextCompression) {
    if compression.files.is_empty() {
        return;
    }
    page.heading(match compression.tokens_saved {
        0 => "Said twice, perhaps".to_owned(),
        saved => format!(
            "Said twice: {} tokens a start could go",
            units::tokens(saved)
        ),
    });
    for file in &compression.files {
        let proposal = &file.proposal;
        if !proposal.removals.is_empty() {
            page.code(&proposal.diff);
        }
        if proposal.diff_truncated {
            page.note("The diff is cut short; --format json lists every removal.");
        }
        let mut cited = Vec::new();
        for (line, citation) in proposal.removals.iter().flat_map(|removal| {
            removal
                .citations
                .iter()
                .map(|citation| (removal.line, citation))
        }) {
            if cited.last() != Some(&citation) {
                page.note(format!(
                    "Line {line} is delivered by {}: \"{}\"",
                    citation.source, citation.wording
                ));
                cited.push(citation);
            }
        }
        for similar in &proposal.similar {
            let (path, line, citation) = (file.path.display(), similar.line, &similar.citation);
            page.note(format!(
                "{path}:{line} stays, but resembles {}: \"{}\"",
                citation.source, citation.wording
            ));
        }
    }
    let texts = compression
        .not_compressible
        .iter()
        .map(|text| format!("{} ({})", text.source, units::tokens(text.tokens_est)));
    page.paragraph(format!(
        "Nothing was changed. Not compressible, as others write it: {}.",
        texts.collect::<Vec<_>>().join(", ")
    ));
}
