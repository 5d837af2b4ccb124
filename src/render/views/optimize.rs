use super::{none_found, price_notes, summary::sheet, waste::explain};
use crate::{
    advice::{Advice, Kind, Shortfall, waste::Finding},
    answers::optimize::Optimization,
    apply::proof::Proof,
    clients,
    cost::add_known,
    model::Money,
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::Time,
};
use anyhow::Result;

/// Smaller savings, as a share of the bill, and any rows beyond these fold into one line.
const MIN_SHARE: f64 = 0.005;
const MAX_ROWS: usize = 10;
/// Where no saving reaches that share.
const MIN_ROWS: usize = 3;
const MAX_EXPLAINED: usize = 3;
const OVERLAP_WORTH_A_NOTE: f64 = 0.98;

impl View for Optimization {
    fn page(&self, now: Time) -> Page {
        let is_partial = !self.pricing.unpriced_models.is_empty();
        let is_saving_partial = self
            .advice
            .iter()
            .any(|one| one.is_saving_partial || one.saving_usd.is_none());
        let total = self
            .total_saving_usd
            .filter(|_| !self.advice.is_empty())
            .map(|saving| {
                format!(
                    ": {} of {} ({})",
                    units::usd_so_far(Some(saving), is_saving_partial),
                    units::usd_so_far(self.cost_usd, is_partial),
                    units::percent(self.total_saving_share)
                )
            });
        let mut page = Page::new(format!(
            "What to change, {}{}",
            units::window(self.window, now),
            total.unwrap_or_default()
        ));
        for worse in self.applied.iter().filter(|proof| proof.is_worse) {
            page.paragraph(format!(
                "Apply {} has made things worse. {} To undo it:",
                worse.backup_id,
                outcome(worse)
            ));
            page.code(&worse.rollback_command);
        }
        let is_empty = self.cost_usd.is_none()
            && self.waste.tool_calls == 0
            && self.too_little_evidence.is_empty()
            && !is_partial;
        if self.advice.is_empty() {
            page.paragraph(if is_empty {
                none_found("sessions", self.window)
            } else {
                "Nothing that was looked at would have saved anything.".to_owned()
            });
        }
        let shown = list(&mut page, &self.advice);
        let is_shown = |finding: &&Finding| shown.iter().any(|one| one.kind == finding.rule);
        for finding in self
            .waste
            .findings
            .iter()
            .filter(is_shown)
            .take(MAX_EXPLAINED)
        {
            explain(&mut page, finding);
        }
        shortfalls(&mut page, &self.too_little_evidence);
        if let Some(command) = &self.apply_all_command {
            let is_partial = self.is_free_saving_partial();
            let usd = (self.saving_usd_without_trade_offs)
                .map(|usd| units::usd_so_far(Some(usd), is_partial).to_string());
            let tokens = self
                .saving_tokens_per_start
                .filter(|&tokens| tokens > 0)
                .map(|tokens| format!("{} tokens a start", units::tokens(tokens)));
            let gain = (usd.into_iter().chain(tokens))
                .reduce(|usd, tokens| format!("{usd}, and {tokens}"));
            page.paragraph(format!(
                "To take all that has no trade-off{}:",
                gain.map(|gain| format!(" ({gain})")).unwrap_or_default()
            ));
            page.code(command);
        }
        for proof in self.applied.iter().filter(|proof| !proof.is_worse) {
            page.paragraph(format!(
                "Applied {}: {}",
                units::day(proof.applied_at, now),
                outcome(proof)
            ));
        }
        if !self.advice.is_empty() {
            page.note("Savings are modelled: your own requests, replayed under each change.");
            let apart: Money = self.advice.iter().filter_map(|one| one.saving_usd).sum();
            if self
                .total_saving_usd
                .is_some_and(|total| total < apart.times(OVERLAP_WORTH_A_NOTE))
            {
                page.note(format!(
                    "The changes overlap, so the total is less than their sum of {}.",
                    units::usd(apart)
                ));
            }
            price_notes(&mut page, &self.pricing);
        }
        page
    }

    fn rows(&self) -> Result<Rows> {
        Ok(sheet::<Finding>("finding", &self.waste.findings)?
            .followed_by(sheet("advice", &self.advice)?))
    }

    fn warnings(&self) -> Vec<String> {
        Vec::from_iter((self.merged_sessions > 0).then(|| {
            format!(
                "for {} from other machines this covers only habits, since settings are each \
                 machine's own; run `mcp-usage optimize` there for the rest",
                units::counted(self.merged_sessions, "session")
            )
        }))
    }
}

/// Pieces of advice that people take together.
pub struct Row<'a> {
    pub items: Vec<&'a Advice>,
    pub saving: Option<Money>,
    pub share: Option<f64>,
}

/// Returns the first piece of each row that is shown.
pub(super) fn list<'a>(page: &mut Page, advice: &'a [Advice]) -> Vec<&'a Advice> {
    let mut rows = rows(advice);
    let rest = rows.split_off(worth_showing(&rows));
    let mut table = Table::new([
        Column::number("SAVES"),
        Column::number("SHARE").optional(2),
        Column::name("CHANGE"),
        Column::text("TO TAKE IT").or_beneath(),
    ]);
    let (free, others): (Vec<_>, Vec<_>) = rows
        .iter()
        .partition(|row| row.items[0].trade_off.is_none());
    free.iter().for_each(|row| table.row(row.cells()));
    if !others.is_empty() {
        table.strong_row([Cell::default(), Cell::default(), "With a trade-off".into()]);
        others.iter().for_each(|row| table.row(row.cells()));
    }
    page.table(table);
    if !rest.is_empty() {
        let (count, saving) = (
            rest.iter().map(|row| row.items.len() as u64).sum(),
            rest.iter().map(|row| row.saving).fold(None, add_known),
        );
        page.note(format!(
            "{} would save {}; --format json lists everything, with its evidence.",
            units::counted(count, "smaller change"),
            saving.map_or("an unknown amount".to_owned(), |saving| format!(
                "{} together",
                units::usd(saving)
            ))
        ));
    }
    let shown = Vec::from_iter(free.iter().chain(&others).map(|row| row.items[0]));
    let remarks = shown
        .iter()
        .filter(|one| !matches!(one.change, crate::advice::Change::Calls(_)))
        .filter_map(|one| {
            let step = one.apply_command.is_none().then_some(&one.switch_off);
            let remark = Vec::from_iter(step.into_iter().chain(&one.trade_off).map(String::as_str))
                .join(" ");
            let (name, _) = one.title.split_once(": ").unwrap_or((&one.title, ""));
            (!remark.is_empty()).then(|| format!("{name}: {remark}"))
        });
    let remarks = Vec::from_iter(remarks);
    if !remarks.is_empty() {
        page.list(remarks);
    }
    shown
}

/// How many of the first rows are worth a line of their own.
pub fn worth_showing(rows: &[Row]) -> usize {
    let worthwhile = rows
        .iter()
        .filter(|row| {
            row.share
                .map_or(rows[0].share.is_none(), |share| share >= MIN_SHARE)
        })
        .count();
    match worthwhile {
        0 => MIN_ROWS.min(rows.len()),
        _ => worthwhile.min(MAX_ROWS),
    }
}

/// The largest saving first.
pub fn rows(advice: &[Advice]) -> Vec<Row<'_>> {
    let mut rows: Vec<Row> = Vec::new();
    for one in advice {
        let is_alike = |row: &&mut Row| {
            let first = row.items[0];
            noun(one).is_some()
                && (first.kind, &first.client, &first.server, first.is_free())
                    == (one.kind, &one.client, &one.server, one.is_free())
        };
        match rows.iter_mut().find(is_alike) {
            Some(row) => {
                row.items.push(one);
                (row.saving, row.share) = (
                    add_known(row.saving, one.saving_usd),
                    add_known(row.share, one.share),
                );
            }
            None => rows.push(Row {
                items: vec![one],
                saving: one.saving_usd,
                share: one.share,
            }),
        }
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.saving));
    rows
}

/// For the kinds that come by the dozen.
fn noun(advice: &Advice) -> Option<String> {
    match &advice.server {
        Some(server) if advice.is(Kind::UnusedTool) => Some(format!("tools of {server}")),
        None if advice.is(Kind::UnusedTool) => Some("built-in tools".to_owned()),
        _ => [(Kind::UnusedSkill, "skills"), (Kind::UnusedAgent, "agents")]
            .into_iter()
            .find(|(kind, _)| advice.is(*kind))
            .map(|(_, noun)| noun.to_owned()),
    }
}

impl Row<'_> {
    pub fn title(&self) -> String {
        match noun(self.items[0]).filter(|_| self.items.len() > 1) {
            Some(noun) => format!("Hide {} {noun} that you never use", self.items.len()),
            None => self.items[0].title.clone(),
        }
    }

    fn cells(&self) -> [Cell; 4] {
        let (first, is_single) = (self.items[0], self.items.len() == 1);
        let commands = Vec::from_iter(
            self.items
                .iter()
                .filter_map(|one| one.apply_command.as_deref()),
        );
        let way = commands.first().map_or("by hand".into(), |command| {
            Cell::new(
                format!(
                    "{}{}",
                    command.trim_start_matches("mcp-usage "),
                    if is_single { "" } else { " …" }
                ),
                commands.join("; "),
            )
        });
        [
            units::usd_so_far(self.saving, first.is_saving_partial),
            units::percent(self.share),
            self.title().into(),
            way,
        ]
    }
}

pub(super) fn shortfalls(page: &mut Page, shortfalls: &[Shortfall]) {
    if let Some(sentence) = too_little_evidence(shortfalls) {
        page.paragraph(sentence);
    }
}

pub fn too_little_evidence(shortfalls: &[Shortfall]) -> Option<String> {
    let each = Vec::from_iter(
        shortfalls
            .iter()
            .map(|one| format!("{} in {}", one.evidence, clients::label(&one.client))),
    );
    (!each.is_empty()).then(|| {
        format!(
            "Too little evidence to call anything unused: {}.",
            each.join("; ")
        )
    })
}

pub fn outcome(proof: &Proof) -> String {
    let promised = match proof.promised_tokens_per_start.filter(|&tokens| tokens > 0) {
        Some(tokens) => format!("promised {} tokens a start", units::count(tokens)),
        None => proof.changes.join(", "),
    };
    let measured = proof.measured_tokens_per_start.map(|tokens| match tokens {
        ..0 => format!("measured {} more ", units::count(tokens.unsigned_abs())),
        _ => format!("measured {} ", units::count(tokens.unsigned_abs())),
    });
    let saved = proof
        .saved_usd
        .map(|saved| format!(" ({} so far)", units::usd(saved)));
    match proof.sessions {
        0 => format!("{promised}; no session has started since."),
        sessions => format!(
            "{promised}, {}in {}{}.",
            measured.unwrap_or_default(),
            units::counted(sessions, "session"),
            saved.unwrap_or_default()
        ),
    }
}
