//! What to change, grouped as `optimize` groups it, and what earlier changes measured.

use super::Wording;
use crate::{
    advice::{self, Advice},
    answers::optimize::Optimization,
    apply::proof::Proof,
    model::ClientId,
    render::{
        page::Cell,
        units,
        views::optimize::{Row, outcome, rows, too_little_evidence, worth_showing},
    },
    time::Time,
};

pub struct Plan {
    /// The largest saving first.
    pub changes: Vec<Change>,
    /// `$43.22, or 13.8% of the bill`
    pub total: Option<String>,
    /// The command that takes all that has no trade-off, and what that would save.
    pub apply_all: Option<(String, String)>,
    pub too_little_evidence: Option<String>,
    /// Those that made things worse first, then the latest.
    pub applies: Vec<Apply>,
}

/// One piece of advice, or several that people take together.
pub struct Change {
    pub title: String,
    pub saving: Option<Cell>,
    pub share: Option<Cell>,
    pub evidence: String,
    pub trade_off: Option<String>,
    pub command: Option<String>,
    pub by_hand: String,
    pub basis: String,
    pub assumption: String,
    /// The title and saving of each, if there are several.
    pub items: Vec<(String, Cell)>,
    /// Whether it is too small to be listed unasked.
    pub is_minor: bool,
    pub server: Option<String>,
    /// The client whose startup block it shrinks, if any.
    pub shrinks_block_of: Option<ClientId>,
}

pub struct Apply {
    pub id: u32,
    pub day: Cell,
    pub outcome: String,
    pub changes: Vec<String>,
    pub is_worse: bool,
    pub rollback_command: String,
}

impl Plan {
    pub fn of(optimization: &Optimization, now: Time, wording: &Wording) -> Self {
        let rows = rows(&optimization.advice);
        let shown = worth_showing(&rows);
        let changes = rows.iter().enumerate().map(|(index, row)| Change {
            is_minor: index >= shown,
            ..Change::of(row, wording)
        });
        let total = (optimization.total_saving_usd).zip(optimization.total_saving_share);
        let mut applies =
            Vec::from_iter(optimization.applied.iter().map(|one| Apply::of(one, now)));
        applies.sort_by_key(|apply| !apply.is_worse);
        let whole = match optimization.pricing.is_partial() {
            true => "what is priced",
            false => "the bill",
        };
        Self {
            changes: changes.collect(),
            total: total.filter(|_| !rows.is_empty()).map(|(usd, share)| {
                format!(
                    "{}, or {} of {whole}",
                    units::usd(usd),
                    units::percent(share)
                )
            }),
            apply_all: (wording.command(optimization.apply_all_command.as_ref()))
                .map(|command| (command, free_saving(optimization))),
            too_little_evidence: too_little_evidence(&optimization.too_little_evidence),
            applies,
        }
    }

    pub fn with_trade_off(&self, &has_one: &bool) -> Vec<&Change> {
        let changes = self.changes.iter();
        Vec::from_iter(changes.filter(|change| change.trade_off.is_some() == has_one))
    }

    pub fn minor_changes(&self) -> usize {
        self.changes.iter().filter(|change| change.is_minor).count()
    }
}

/// `$1.32 and 873 tokens a start`
fn free_saving(optimization: &Optimization) -> String {
    let is_partial = optimization.is_free_saving_partial();
    let usd = (optimization.saving_usd_without_trade_offs)
        .map(|usd| units::usd_so_far(Some(usd), is_partial).short);
    let tokens = optimization
        .saving_tokens_per_start
        .filter(|&tokens| tokens > 0);
    let tokens = tokens.map(|tokens| format!("{} tokens a start", units::tokens(tokens)));
    let both = usd
        .into_iter()
        .chain(tokens)
        .reduce(|usd, tokens| format!("{usd} and {tokens}"));
    both.unwrap_or_else(|| "an unknown amount".to_owned())
}

impl Change {
    fn of(row: &Row, wording: &Wording) -> Self {
        let is_partial = row.items[0].is_saving_partial;
        let (first, is_group) = (row.items[0], row.items.len() > 1);
        let tokens = row
            .items
            .iter()
            .filter_map(|one| one.tokens_per_start)
            .sum::<u64>();
        let evidence = (!is_group).then(|| first.evidence.clone());
        let size = (tokens > 0).then(|| format!("{} tokens a start", units::tokens(tokens)));
        let items = row.items.iter().filter(|_| is_group);
        Self {
            title: wording.with_paths(&row.title()),
            saving: row
                .saving
                .map(|usd| units::usd_so_far(Some(usd), is_partial)),
            share: row.share.map(units::percent),
            evidence: Vec::from_iter(size.into_iter().chain(evidence)).join(", "),
            trade_off: first.trade_off.clone(),
            command: wording.command(joint_command(&row.items).as_ref()),
            by_hand: match is_group {
                true => format!("{} Do likewise for the others.", first.switch_off),
                false => first.switch_off.clone(),
            },
            basis: first.basis.to_string(),
            assumption: first.assumption.clone(),
            items: Vec::from_iter(items.map(|one| {
                (
                    format!("{}: {}", one.title, one.evidence),
                    units::usd_so_far(one.saving_usd, is_partial),
                )
            })),
            is_minor: false,
            server: first.server.clone(),
            shrinks_block_of: matches!(first.change, advice::Change::Block(_))
                .then(|| first.client.clone()),
        }
    }
}

/// The requests of all in one command. They are of one client and window, so their flags agree.
fn joint_command(items: &[&Advice]) -> Option<String> {
    /// `mcp-usage apply KIND:TARGET`
    const WORDS_BEFORE_FLAGS: usize = 3;
    let commands = items
        .iter()
        .filter_map(|one| shlex::split(one.apply_command.as_ref()?));
    let commands = Vec::from_iter(commands);
    // Only where two clients have a target does its command name the client.
    let longest = commands.iter().max_by_key(|words| words.len())?;
    let (start, flags) = longest.split_at_checked(WORDS_BEFORE_FLAGS)?;
    let requests = commands
        .iter()
        .filter_map(|words| words.get(WORDS_BEFORE_FLAGS - 1));
    let words = start[..WORDS_BEFORE_FLAGS - 1]
        .iter()
        .chain(requests)
        .chain(flags);
    shlex::try_join(words.map(String::as_str)).ok()
}

impl Apply {
    fn of(proof: &Proof, now: Time) -> Self {
        Self {
            id: proof.backup_id,
            day: units::day(proof.applied_at, now),
            outcome: outcome(proof),
            changes: proof.changes.clone(),
            is_worse: proof.is_worse,
            rollback_command: proof.rollback_command.clone(),
        }
    }
}
