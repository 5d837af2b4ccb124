//! Where a bill went, as `summary` and `session` show it.

use crate::{
    cost::{Cause, RebuildCause},
    model::Money,
    render::{
        page::{Column, Page, Table},
        units,
    },
    usage::causes::Explanation,
};

const REBUILDS_SHOWN: usize = 3;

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

pub(super) fn explain_bill(page: &mut Page, explanation: &Explanation) {
    let mut causes = Table::new([
        Column::name("CAUSE"),
        Column::number("COST"),
        Column::number("SHARE"),
        Column::bar().optional(1),
    ]);
    let largest = explanation
        .causes
        .first()
        .and_then(|one| one.share)
        .unwrap_or(0.0);
    for one in explanation
        .causes
        .iter()
        .filter(|one| one.cost_usd > Money::ZERO)
    {
        causes.row([
            cause_label(one.cause).into(),
            units::usd(one.cost_usd),
            units::percent(one.share),
            units::long_bar(one.share.unwrap_or(0.0), largest),
        ]);
    }
    page.section("Where it went (modelled)", causes);
    if let Some(unlogged) = explanation
        .unlogged_cost_usd
        .filter(|&cost| cost > Money::ZERO)
    {
        page.note(format!("An estimated {} more was spent on requests or output that the transcripts do not count.", units::usd(unlogged)));
    }
    let mut rebuilds = Table::new([
        Column::text("SESSION"),
        Column::text("AT"),
        Column::name("CAUSE"),
        Column::number("TOKENS").optional(1),
        Column::number("COST"),
    ]);
    for one in explanation.rebuilds.iter().take(REBUILDS_SHOWN) {
        rebuilds.row([
            units::session_id(&one.session_id),
            units::minute(one.at),
            rebuild_label(one.cause).into(),
            units::tokens(one.tokens),
            units::usd(one.cost),
        ]);
    }
    page.section(
        format!(
            "Dearest cache rebuilds, of {}",
            units::count(explanation.rebuilds.len() as u64)
        ),
        rebuilds,
    );
}
