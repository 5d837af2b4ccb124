//! The report, with a verdict on each server.

use crate::{
    advice::verdict::add_verdicts,
    settings::Settings,
    time::Window,
    usage::{
        Filter, History,
        report::{self, Report},
    },
};
use anyhow::Result;

/// With `earlier`, each record also has its figures from that window.
pub fn report(
    history: &History,
    filter: &Filter,
    settings: &Settings,
    earlier: Option<Window>,
) -> Result<Report> {
    let mut report = match earlier {
        Some(window) => report::compared_report(history, filter, window)?,
        None => report::report(history, filter)?,
    };
    add_verdicts(history, filter, settings, &mut report)?;
    Ok(report)
}
