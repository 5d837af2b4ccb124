//! The report, with a verdict on each server.

use crate::{
    advice::verdict::Judge,
    apply::setup::has_sync_hook,
    db::meta,
    settings::Settings,
    time::{DAY_MS, Time},
    usage::{
        Filter, History,
        report::{self, Options, Report},
    },
};
use anyhow::Result;

/// A scheduler shows by syncs on two days within this time, which is enough for a weekly job.
const SCHEDULE_LAPSES_MS: i64 = 15 * DAY_MS;

pub fn report(
    history: &History,
    filter: &Filter,
    settings: &Settings,
    options: Options,
) -> Result<Report> {
    let (mut report, judge) = report::report(history, filter, options, |history, blocks| {
        Judge::load(history, filter, settings, blocks)
    })?;
    judge.add_verdicts(&mut report);
    Ok(report)
}

/// Whether there is history of this machine's own, and neither a hook nor a scheduler keeps it.
pub fn needs_setup(history: &History, settings: &Settings) -> Result<bool> {
    let mut local = (history.conn()).prepare("SELECT 1 FROM session_rows WHERE is_local")?;
    let scripted = meta::get::<Time>(history.conn(), meta::EARLIER_SCRIPTED_SYNC)?;
    let is_scheduled = scripted.is_some_and(|at| settings.now() - at < SCHEDULE_LAPSES_MS);
    Ok(!settings.is_try_out() && !is_scheduled && local.exists([])? && !has_sync_hook(settings))
}
