//! The report, with a verdict on each server.

use crate::{
    advice::verdict::add_verdicts,
    settings::Settings,
    usage::{
        Filter, History,
        report::{self, Options, Report},
    },
};
use anyhow::Result;

pub fn report(
    history: &History,
    filter: &Filter,
    settings: &Settings,
    options: Options,
) -> Result<Report> {
    let mut report = report::report(history, filter, options)?;
    add_verdicts(history, filter, settings, &mut report)?;
    Ok(report)
}
