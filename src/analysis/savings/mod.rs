//! What reading files cost, against what outlines and symbols would have.

mod comparison;
mod replay;

pub use comparison::{Comparison, Difference, ProjectComparison};
pub use replay::Status;
pub(super) use replay::replay;

use super::{
    Filter, History, ToolName,
    activity::Activity,
    stats::{add_known, six_places},
};
use crate::time::Window;
use anyhow::Result;
use replay::Read;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

#[derive(Serialize)]
pub struct Savings {
    #[serde(flatten)]
    pub window: Window,
    pub total: ReadFigures,
    /// By the tool that outlines would replace, most tokens first.
    pub tools: Vec<ToolSavings>,
    /// Outlined files by saving, then the others by tokens.
    pub files: Vec<FileSavings>,
    /// Given a server.
    pub comparison: Option<Comparison>,
}

/// Savings are modelled, may be negative, and are null where no file could be outlined.
#[derive(Default, Serialize)]
pub struct ReadFigures {
    pub reads: u64,
    pub current_tokens: u64,
    /// The part of `current_tokens` that was spent on outlined files.
    pub outlined_tokens: u64,
    pub saving_tokens_low: Option<i64>,
    pub saving_tokens_high: Option<i64>,
    pub saving_usd_low: Option<f64>,
    pub saving_usd_high: Option<f64>,
}

#[derive(Serialize)]
pub struct ToolSavings {
    #[serde(flatten)]
    pub name: ToolName,
    #[serde(flatten)]
    pub figures: ReadFigures,
}

#[derive(Default, Serialize)]
pub struct FileSavings {
    pub path: String,
    pub status: Status,
    /// Whether it was modified after one of its reads; null for a missing file.
    pub changed_since: Option<bool>,
    #[serde(flatten)]
    pub figures: ReadFigures,
}

impl ReadFigures {
    fn of<'a>(reads: impl IntoIterator<Item = &'a Read<'a>>) -> Self {
        let mut sum = Self::default();
        for Read {
            step, alternative, ..
        } in reads
        {
            sum.reads += 1;
            sum.current_tokens += step.tokens();
            let Some(alternative) = alternative else {
                continue;
            };
            sum.outlined_tokens += step.tokens();
            for (tokens, usd, instead) in [
                (
                    &mut sum.saving_tokens_low,
                    &mut sum.saving_usd_low,
                    alternative.most,
                ),
                (
                    &mut sum.saving_tokens_high,
                    &mut sum.saving_usd_high,
                    alternative.least,
                ),
            ] {
                let saving = step.tokens() as i64 - instead as i64;
                *tokens = add_known(*tokens, Some(saving));
                *usd = add_known(
                    *usd,
                    step.call
                        .usd_per_carried_token
                        .map(|price| price * saving as f64),
                );
            }
        }
        Self {
            saving_usd_low: sum.saving_usd_low.map(six_places),
            saving_usd_high: sum.saving_usd_high.map(six_places),
            ..sum
        }
    }
}

/// The filter's server, if any, is the one to compare sessions by. It does not narrow the files.
pub fn savings(history: &History, filter: &Filter) -> Result<Savings> {
    let activity = Activity::load(history, filter)?;
    let mut replays = replay(&activity, |_| true);
    replays.sort_unstable_by_key(|file| file.path);
    let reads = || replays.iter().flat_map(|file| &file.reads);

    let mut by_tool: BTreeMap<&ToolName, Vec<&Read>> = BTreeMap::new();
    for read in reads() {
        by_tool
            .entry(activity.tool(read.step))
            .or_default()
            .push(read);
    }
    let mut tools: Vec<_> = by_tool
        .into_iter()
        .map(|(name, reads)| ToolSavings {
            name: name.clone(),
            figures: ReadFigures::of(reads),
        })
        .collect();
    tools.sort_by_key(|tool| Reverse(tool.figures.current_tokens));

    let mut files: Vec<_> = (replays.iter())
        .map(|file| FileSavings {
            path: file.path.to_owned(),
            status: file.status,
            changed_since: file
                .modified
                .map(|modified| file.reads.iter().any(|read| read.step.call.at < modified)),
            figures: ReadFigures::of(&file.reads),
        })
        .collect();
    files
        .sort_by_key(|file| Reverse((file.figures.saving_tokens_low, file.figures.current_tokens)));

    let compare = |server| comparison::compare(history, filter, &activity, server);
    Ok(Savings {
        window: filter.window,
        total: ReadFigures::of(reads()),
        tools,
        files,
        comparison: filter.server.as_deref().map(compare).transpose()?,
    })
}
