//! Where a bill went, as `summary` and `session` show it.

use crate::{
    cost::{Cause, RebuildCause},
    model::Money,
    render::{
        page::{Column, Field, Table},
        units,
    },
    usage::causes::{CauseCost, Explanation, Rebuild, Rebuilds, by_cause},
};

const REBUILDS_SHOWN: usize = 5;

pub fn cause_label(cause: Cause) -> &'static str {
    match cause {
        Cause::StartupBlock => "Startup block",
        Cause::McpCalls => "MCP calls",
        Cause::BuiltInCalls => "Built-in tools' calls",
        Cause::ModelOutput => "The model's text and thinking",
        Cause::UserInput => "What you typed or attached",
        Cause::CacheRebuilds => "Cache rebuilds",
        Cause::Compaction => "Compaction",
        Cause::Other => "Other",
    }
}

pub fn rebuild_label(cause: RebuildCause) -> &'static str {
    match cause {
        RebuildCause::Compact => "compaction",
        RebuildCause::TtlExpiry => "cache expired while idle",
        RebuildCause::ModelSwitch => "model switched",
        RebuildCause::ToolsChanged => "tools changed",
        RebuildCause::ListingChanged => "skills or agents changed",
        RebuildCause::NewPrompt => "conversation resent at a prompt",
        RebuildCause::Unexplained => "unexplained",
    }
}

/// As it stands in a sentence.
pub(super) fn cause_words(cause: Cause) -> &'static str {
    match cause {
        Cause::StartupBlock => "startup block",
        Cause::McpCalls => "MCP calls",
        Cause::BuiltInCalls => "built-in tools",
        Cause::ModelOutput => "model's output",
        Cause::UserInput => "your input",
        Cause::CacheRebuilds => "cache rebuilds",
        Cause::Compaction => "compaction",
        Cause::Other => "other",
    }
}

/// `cache rebuilds 40%`, the dearest first.
pub(super) fn cause_shares(causes: &[CauseCost]) -> Vec<String> {
    let shares = paid(causes)
        .iter()
        .filter_map(|one| Some((one.cause, one.share?)));
    shares
        .map(|(cause, share)| format!("{} {}", cause_words(cause), units::whole_percent(share)))
        .collect()
}

fn paid(causes: &[CauseCost]) -> &[CauseCost] {
    &causes[..causes.partition_point(|one| one.cost_usd > Money::ZERO)]
}

pub(super) fn cause_table(causes: &[CauseCost], most: usize, is_partial: bool) -> Table {
    let largest = causes.first().and_then(|one| one.share).unwrap_or(0.0);
    let fields: Vec<Field<&CauseCost>> = vec![
        Column::name("CAUSE").with(|one: &&CauseCost| cause_label(one.cause).into()),
        Column::number("COST")
            .with(|one: &&CauseCost| units::usd_so_far(Some(one.cost_usd), is_partial)),
        Column::number("SHARE").with(|one: &&CauseCost| units::percent(one.share)),
        Column::bar()
            .optional(1)
            .with(|one: &&CauseCost| units::long_bar(one.share.unwrap_or(0.0), largest)),
    ];
    Table::of(fields, paid(causes).iter().take(most)).out_of(paid(causes).len())
}

/// `cache expired while idle $4.10`, the dearest first.
pub(super) fn rebuild_costs(explanation: &Explanation) -> Vec<String> {
    let describe = |sum: Rebuilds| {
        let is_partial = explanation
            .rebuilds
            .iter()
            .any(|one| one.cause == sum.cause && one.cost.is_none());
        format!(
            "{} {}",
            rebuild_label(sum.cause),
            units::usd_so_far(sum.extra_cost_usd, is_partial)
        )
    };
    by_cause(&explanation.rebuilds)
        .into_iter()
        .map(describe)
        .collect()
}

pub(super) fn rebuild_table(rebuilds: &[Rebuild]) -> Table {
    let mut table = Table::new([
        Column::text("SESSION"),
        Column::text("AT"),
        Column::name("CAUSE"),
        Column::number("TOKENS").optional(1),
        Column::number("COST"),
    ]);
    for one in rebuilds.iter().take(REBUILDS_SHOWN) {
        table.row([
            units::session_id(&one.session_id),
            units::minute(one.at),
            rebuild_label(one.cause).into(),
            units::tokens(one.tokens),
            units::usd(one.cost),
        ]);
    }
    table.out_of(rebuilds.len())
}

pub fn unlogged(explanation: &Explanation) -> Option<String> {
    let unlogged = explanation
        .unlogged_cost_usd
        .filter(|&cost| cost > Money::ZERO)?;
    Some(format!(
        "An estimated {} more was spent that the transcripts do not count.",
        units::usd(unlogged)
    ))
}
