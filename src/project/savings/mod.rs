//! What reading files cost, against what outlines and symbols would have.

mod comparison;
mod replay;
mod sizes;

pub use comparison::{Comparison, Difference, INTERVAL_PERCENT, ProjectComparison};
pub use replay::Files;
pub use replay::Status;

use crate::{
    model::Money,
    time::Window,
    usage::{
        Filter, History, ToolName,
        activity::{self, NameLookup},
        stats::{add_known, six_places},
    },
};
use anyhow::Result;
use comparison::Sample;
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
    pub saving_usd_low: Option<Money>,
    pub saving_usd_high: Option<Money>,
    /// The two ends, of `outlined_tokens`.
    pub saving_share_low: Option<f64>,
    pub saving_share_high: Option<f64>,
    /// The low end, if only the reads that gain were replaced. `optimize` counts so.
    pub saving_usd_where_it_pays: Option<Money>,
    /// Reads of outlined files that the dollars leave out, their requests being unlogged or unpriced.
    pub reads_without_cost: u64,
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
    fn of(
        &Read {
            step, alternative, ..
        }: &Read,
    ) -> Self {
        let saving = |instead: u64| step.tokens() as i64 - instead as i64;
        let low = alternative.map(|instead| saving(instead.most));
        let high = alternative.map(|instead| saving(instead.least));
        let worth = |tokens: Option<i64>| {
            Some(
                step.cost_of_carrying(step.tokens())?
                    .times(tokens? as f64 / step.tokens().max(1) as f64),
            )
        };
        Self {
            reads: 1,
            current_tokens: step.tokens(),
            outlined_tokens: alternative.map_or(0, |_| step.tokens()),
            saving_tokens_low: low,
            saving_tokens_high: high,
            saving_usd_low: worth(low),
            saving_usd_high: worth(high),
            saving_usd_where_it_pays: worth(low).map(|worth| worth.max(Money::ZERO)),
            reads_without_cost: (low.is_some() && worth(low).is_none()).into(),
            ..Self::default()
        }
    }

    fn add(&mut self, more: &Self) {
        self.reads += more.reads;
        self.current_tokens += more.current_tokens;
        self.outlined_tokens += more.outlined_tokens;
        self.saving_tokens_low = add_known(self.saving_tokens_low, more.saving_tokens_low);
        self.saving_tokens_high = add_known(self.saving_tokens_high, more.saving_tokens_high);
        self.saving_usd_low = add_known(self.saving_usd_low, more.saving_usd_low);
        self.saving_usd_high = add_known(self.saving_usd_high, more.saving_usd_high);
        self.saving_usd_where_it_pays =
            add_known(self.saving_usd_where_it_pays, more.saving_usd_where_it_pays);
        self.reads_without_cost += more.reads_without_cost;
        let share = |saving: Option<i64>| {
            Some(six_places(
                saving? as f64 / self.outlined_tokens.max(1) as f64,
            ))
        };
        (self.saving_share_low, self.saving_share_high) = (
            share(self.saving_tokens_low),
            share(self.saving_tokens_high),
        );
    }
}

/// All that is kept of the sessions seen so far.
#[derive(Default)]
struct Totals {
    /// By file and tool.
    reads: BTreeMap<(i64, i64), ReadFigures>,
    samples: Vec<Sample>,
}

/// The filter's server, if any, is the one to compare sessions by. It does not narrow the files.
pub fn savings(history: &History, filter: &Filter) -> Result<Savings> {
    let names = NameLookup::load(history)?;
    let (known, server) = (
        Files::survey(history, filter, &names, "1")?,
        filter.server.as_deref(),
    );
    let which_calls = match server {
        Some(_) => "1",
        None => "action IN ('read', 'shell_read', 'edit')",
    };
    let (first, second) = activity::fold_sessions(
        history,
        filter,
        which_calls,
        |totals: &mut Totals, session| {
            for read in known.replay(session) {
                let figures = totals.reads.entry((read.file, read.step.tool));
                figures.or_default().add(&ReadFigures::of(&read));
            }
            let sample = server.map(|server| Sample::of(session, &names, server));
            totals.samples.extend(sample);
        },
    )?;

    let mut total = ReadFigures::default();
    let mut by_tool: BTreeMap<&ToolName, ReadFigures> = BTreeMap::new();
    let mut by_file: BTreeMap<(&str, i64), ReadFigures> = BTreeMap::new();
    for ((file, tool), figures) in first.reads.into_iter().chain(second.reads) {
        total.add(&figures);
        by_tool
            .entry(&names.tools[&tool])
            .or_default()
            .add(&figures);
        by_file
            .entry((&names.labels[&file], file))
            .or_default()
            .add(&figures);
    }
    let mut tools: Vec<_> = (by_tool.into_iter())
        .map(|(name, figures)| ToolSavings {
            name: name.clone(),
            figures,
        })
        .collect();
    tools.sort_by_key(|tool| Reverse(tool.figures.current_tokens));
    let mut files: Vec<_> = (by_file.into_iter())
        .map(|((path, file), figures)| FileSavings {
            path: path.to_owned(),
            status: known.0[&file].status,
            changed_since: known.0[&file].changed_since,
            figures,
        })
        .collect();
    files
        .sort_by_key(|file| Reverse((file.figures.saving_tokens_low, file.figures.current_tokens)));

    let samples = first.samples.into_iter().chain(second.samples);
    let compare = |server| comparison::compare(history, filter, samples, server);
    Ok(Savings {
        window: filter.window,
        total,
        tools,
        files,
        comparison: server.map(compare).transpose()?,
    })
}
