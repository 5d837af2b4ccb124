//! The other analyses side by side, from one snapshot and without reading anything twice
//! that they can share.

use crate::{
    advice::{
        startup::{self, Startup},
        waste::{self, Optimization},
    },
    project::catalog::Catalog,
    settings::Settings,
    time::{DAY_MS, Step, Time},
    usage::{
        Bill, Filter, History, bill,
        report::{self, Report},
        summary::{self, Part},
        trends::{self, Trends},
    },
};
use anyhow::Result;

/// More days than this are too many to tell apart, and are shown by week.
const MOST_DAYS: i64 = 100;

pub struct Overview {
    pub report: Report,
    pub bill: Bill,
    pub models: Vec<Part>,
    pub projects: Vec<Part>,
    pub trends: Trends,
    pub startup: Startup,
    pub optimization: Optimization,
}

pub fn overview(
    history: &History,
    filter: &Filter,
    by: Option<Step>,
    settings: &Settings,
) -> Result<Overview> {
    let by = by.map_or_else(|| fitting_step(history, filter), Ok)?;
    let catalog = Catalog::load(&settings.config_dir)?;
    // Two halves of about equal work. Each fills the stretches in which the other uses one core.
    let ((optimization, calls, report), (startup, slices)) = history.both(
        |history| {
            Ok((
                waste::optimize(history, filter, &catalog)?,
                trends::of_calls(history, filter, by)?,
                report::report(history, filter)?,
            ))
        },
        |history| {
            Ok((
                startup::startup(history, filter, settings)?,
                bill::slices(history, filter)?,
            ))
        },
    )?;
    Ok(Overview {
        bill: bill::total(&slices),
        models: summary::by_model(history, &slices)?,
        projects: summary::by_project(history, filter, &slices)?,
        trends: trends::with_bill(history, filter, calls, &slices)?,
        report,
        startup,
        optimization,
    })
}

fn fitting_step(history: &History, filter: &Filter) -> Result<Step> {
    let sql = "SELECT min(first_at) FROM threads WHERE id IN (SELECT thread FROM scope)";
    let first_use: Option<Time> = history.select_one(filter, sql, |row| row.get(0))?;
    let end = filter.now.min(filter.window.end());
    let span = end - filter.window.since.or(first_use).unwrap_or(end);
    Ok(match span > MOST_DAYS * DAY_MS {
        true => Step::Week,
        false => Step::Day,
    })
}
