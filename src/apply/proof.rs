//! What each apply promised, and what the sessions since then show.

use super::{edit::Backups, is_promising};
use crate::{
    advice::{Advice, Analysis, Change, DEFAULT_PERIOD, Setting, replays::Recordings, subjects},
    clients::{self, Provider, Subject, project_root},
    model::{ClientId, ItemKind, Money},
    settings::Settings,
    time::{Time, Window},
    usage::{
        Filter, History, bill,
        blocks::{Block, Blocks, Part, Sizer},
        stats::{accumulate, median},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

/// Where only whole prompts can be compared, growth by less than this share is taken for drift.
const DRIFT: f64 = 0.02;

/// Kept with an apply's backup.
#[derive(Default, Serialize, Deserialize)]
pub struct Promise {
    tokens_per_start: Option<u64>,
    saving_usd: Option<Money>,
    changes: Vec<Promised>,
}

#[derive(Serialize, Deserialize)]
struct Promised {
    /// As the backup lists it.
    label: String,
    client: ClientId,
    project: Option<String>,
    change: Change,
}

#[derive(Serialize)]
pub struct Proof {
    pub backup_id: u32,
    pub applied_at: Time,
    /// Each as `KIND:TARGET`.
    pub changes: Vec<String>,
    /// Unknown for an apply by release 0.1.0.
    pub promised_tokens_per_start: Option<u64>,
    /// Over the window of its advice.
    pub promised_usd: Option<Money>,
    /// What first prompts have lost. It is negative if they have grown, and unknown before the first.
    pub measured_tokens_per_start: Option<i64>,
    /// The fresh sessions since.
    pub sessions: u64,
    /// Modelled: those tokens at what those sessions paid for their block, and a replay of the old cache lifetime.
    pub saved_usd: Option<Money>,
    pub is_worse: bool,
    pub rollback_command: String,
}

struct Measured<'a> {
    block: &'a Block,
    tokens: Option<f64>,
    /// Whether the client logged the parts, so that `tokens` holds no drift.
    is_by_parts: bool,
}

impl Promised {
    /// Which of a client's settings it gives a value: its label without that value.
    fn setting(&self) -> Option<(ClientId, String)> {
        let (name, _) = self.label.rsplit_once(':')?;
        matches!(self.change, Change::Setting(_)).then(|| (self.client.clone(), name.to_owned()))
    }
}

impl Promise {
    pub(super) fn of<'a>(
        analysis: &Analysis,
        taken: impl Iterator<Item = (String, &'a Advice)>,
    ) -> Self {
        let taken = Vec::from_iter(taken);
        let (saving_usd, tokens_per_start) = analysis.together(&Vec::from_iter(
            taken
                .iter()
                .map(|&(_, one)| one)
                .filter(|one| is_promising(one)),
        ));
        let promised = |(label, one): (String, &Advice)| Promised {
            label,
            client: one.client.clone(),
            project: one.project.clone(),
            change: one.change.clone(),
        };
        Self {
            tokens_per_start,
            saving_usd,
            changes: taken.into_iter().map(promised).collect(),
        }
    }
}

/// A proof for each apply that has not been rolled back, the latest first.
pub fn of_all(history: &History, settings: &Settings) -> Result<Vec<Proof>> {
    let backups = if settings.only_roots.is_empty() {
        Backups::at(settings.backups_dir()).list()?.backups
    } else {
        Vec::new()
    };
    let standing = backups
        .into_iter()
        .filter(|backup| backup.rolled_back_at.is_none());
    let mut applies = Vec::from_iter(
        standing.filter_map(|backup| Some((Time::parse(backup.applied_at.as_deref()?)?, backup))),
    );
    // `setup` promises nothing, and its labels name no kind.
    applies.retain(|(_, backup)| {
        backup
            .applied
            .iter()
            .any(|label| label.parse::<crate::advice::Request>().is_ok())
    });
    applies.sort_by_key(|(at, backup)| std::cmp::Reverse((*at, backup.id)));
    let Some(&(earliest, _)) = applies.last() else {
        return Ok(Vec::new());
    };
    let since = |since| Filter {
        window: Window { since, until: None },
        local_only: true,
        ..Filter::default()
    };
    let blocks = Blocks::load(history, &since(DEFAULT_PERIOD.window(earliest).since))?;
    let mut block_costs: HashMap<i64, Option<Money>> = HashMap::default();
    bill::runs(history, &since(Some(earliest)))?
        .iter()
        .for_each(|run| accumulate(block_costs.entry(run.thread).or_default(), run.block_cost()));

    let (mut proofs, mut set_later) = (Vec::new(), Vec::new());
    for (at, backup) in applies {
        let mut promise = Promise::deserialize(&backup.record).unwrap_or_default();
        promise
            .changes
            .retain(|one| backup.applied.contains(&one.label));
        let had_changes = !promise.changes.is_empty();
        // A setting that a later apply gave another value is no longer this one's doing.
        promise.changes.retain(|one| {
            one.setting()
                .is_none_or(|setting| !set_later.contains(&setting))
        });
        set_later.extend(promise.changes.iter().filter_map(Promised::setting));
        if had_changes && promise.changes.is_empty() {
            continue;
        }
        let (mut sessions, mut measured, mut saved_usd) = (0, Vec::new(), None);
        let (mut beyond_drift, mut has_cache_lost) = (0.0, false);
        for Measured {
            block,
            tokens,
            is_by_parts,
        } in measure(&blocks, &promise, at)
        {
            sessions += 1;
            measured.extend(tokens);
            let drift = if is_by_parts {
                0.0
            } else {
                block.tokens.unwrap_or(0) as f64 * DRIFT
            };
            beyond_drift += tokens.filter(|tokens| tokens.abs() > drift).unwrap_or(0.0);
            let per_token = block_costs
                .get(&block.thread)
                .copied()
                .flatten()
                .zip(block.tokens);
            accumulate(
                &mut saved_usd,
                per_token
                    .zip(tokens)
                    .map(|((cost, whole), tokens)| cost.times(tokens / whole as f64)),
            );
        }
        for one in &promise.changes {
            if let Change::Setting(Setting::CacheLife {
                is_long,
                of_subagents,
            }) = one.change
                && sessions > 0
            {
                let recordings = Recordings::load(
                    history,
                    &Filter {
                        client: Some(one.client.clone()),
                        ..since(Some(at))
                    },
                    settings,
                )?;
                let undone = recordings.saving_of(Setting::CacheLife {
                    is_long: !is_long,
                    of_subagents,
                });
                has_cache_lost |= undone.net() > Money::ZERO;
                accumulate(&mut saved_usd, Some(Money::ZERO - undone.net()));
            }
        }
        let measured_tokens_per_start = (!measured.is_empty())
            .then(|| (measured.iter().sum::<f64>() / measured.len() as f64).round() as i64);
        proofs.push(Proof {
            backup_id: backup.id,
            applied_at: at,
            changes: backup.applied.into_iter().collect(),
            promised_tokens_per_start: promise.tokens_per_start,
            promised_usd: promise.saving_usd,
            measured_tokens_per_start,
            sessions,
            saved_usd,
            is_worse: (beyond_drift < 0.0 || has_cache_lost)
                && saved_usd.is_none_or(|saved| saved < Money::ZERO),
            rollback_command: format!("mcp-usage rollback {}", backup.id),
        });
    }
    Ok(proofs)
}

/// Each fresh session since `at` that the apply bears on, with the tokens that it took off its first prompt.
fn measure<'a>(blocks: &'a Blocks, promise: &Promise, at: Time) -> Vec<Measured<'a>> {
    let mut by_place: HashMap<_, (Vec<&Block>, Vec<&Block>)> = HashMap::default();
    for block in blocks.all.iter().filter(|block| block.start.is_some()) {
        let (before, after) = by_place
            .entry((&block.client, block.project.as_deref(), block.is_automated))
            .or_default();
        if block.start < Some(at) {
            before
        } else {
            after
        }
        .push(block);
    }
    let mut measured = Vec::new();
    for (&(client, project, _), (before, after)) in
        by_place.iter().filter(|(_, (_, after))| !after.is_empty())
    {
        let root = project.map(project_root);
        let own = Vec::from_iter(promise.changes.iter().filter(|one| one.client == *client));
        if own.is_empty() && !promise.changes.is_empty() {
            continue;
        }
        let applying = own
            .iter()
            .filter(|one| one.project.is_none() || one.project == root);
        let removals = Vec::from_iter(applying.filter_map(|one| {
            if let Change::Block(removal) = &one.change {
                Some(removal)
            } else {
                None
            }
        }));
        let targets = removals
            .iter()
            .flat_map(|removal| &removal.parts)
            .map(|(subject, name, _)| (*subject, &**name))
            .collect();
        let bears_on_block = promise.changes.is_empty()
            || own.iter().any(|one| matches!(one.change, Change::Block(_)));
        let by_parts = before
            .last()
            .and_then(|last| by_parts(blocks, &targets, last, after));
        let by_parts =
            by_parts.filter(|_| removals.iter().all(|removal| removal.unlogged_tokens == 0));
        for (index, block) in after.iter().enumerate() {
            let tokens = match &by_parts {
                Some(tokens) => Some(tokens[index]),
                None if removals.is_empty() && !promise.changes.is_empty() => {
                    before.last().map(|_| 0.0)
                }
                None => by_size(before, block),
            };
            measured.push(Measured {
                block,
                tokens: tokens.filter(|_| bears_on_block),
                is_by_parts: by_parts.is_some(),
            });
        }
    }
    measured
}

/// Counts only what the apply can have changed: its targets and, in the first session after it, what
/// the client put in their place. Anything else is drift. `None` if the client did not log the targets.
fn by_parts<'a>(
    blocks: &'a Blocks,
    targets: &HashSet<(Subject, &str)>,
    before: &'a Block,
    after: &[&'a Block],
) -> Option<Vec<f64>> {
    let is_target = |part: Part| subjects(part).any(|key| targets.contains(&key));
    let takes = |subject| targets.iter().any(|(kind, _)| *kind == subject);
    let names_in = |block| {
        HashSet::from_iter(
            blocks
                .first_parts(block)
                .map(|part| part.server.unwrap_or(part.name)),
        )
    };
    let (had, has) = (names_in(before), names_in(after[0]));
    let is_replacement = |part: Part| match (part.kind, part.server) {
        (_, Some(server)) => {
            takes(Subject::Server)
                && !had.contains(server)
                && clients::provider(server) == Some(Provider::Plugin)
        }
        (ItemKind::ToolDefinition, None) => had.contains(part.name) && has.contains(part.name),
        (ItemKind::Skill, _) => {
            takes(Subject::Skill) && had.contains(part.name) && has.contains(part.name)
        }
        _ => false,
    };
    // Lengths are exact, so one ratio for both sides shows no change where there is none.
    let chars = |block, counts: &dyn Fn(Part) -> bool| {
        blocks
            .first_parts(block)
            .filter(|&part| counts(part))
            .map(|part| part.chars)
            .sum::<u64>() as f64
    };
    let mut sizer = Sizer::whole(blocks, |part| is_target(part).then_some(()));
    let tokens = sizer.sizes(before).next()?.1.first_tokens();
    let removable = Some(chars(before, &is_target)).filter(|&chars| chars > 0.0)?;
    let replaced = |block| chars(block, &|part| !is_target(part) && is_replacement(part));
    let added = replaced(after[0]) - replaced(before);
    Some(
        after
            .iter()
            .map(|block| (removable - chars(block, &is_target) - added) * tokens / removable)
            .collect(),
    )
}

/// The tokens saved, against the median of the last five first prompts before the apply.
fn by_size(before: &[&Block], after: &Block) -> Option<f64> {
    let sizes = before.iter().rev().take(5).filter_map(|block| block.tokens);
    Some(median(sizes.collect())? as f64 - after.tokens? as f64)
}
