//! The other analyses side by side, from one snapshot and without reading anything twice
//! that they can share.

use super::{
    optimize::{Optimization, optimize},
    report::report,
};
use crate::{
    advice::startup::{self, Startup},
    settings::Settings,
    time::{DAY_MS, Step, Time},
    usage::{
        Bill, Filter, History, bill,
        report::Report,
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
    let (optimization, (report, startup, calls, runs)) = history.both(
        |history| optimize(history, filter, settings),
        |history| {
            Ok((
                report(history, filter, settings, Default::default())?,
                startup::startup(history, filter, settings)?,
                trends::of_calls(history, filter, by)?,
                bill::runs(history, filter)?,
            ))
        },
    )?;
    Ok(Overview {
        bill: Bill::of(&runs),
        models: summary::by_model(history, &runs)?,
        projects: summary::by_project(&history.active_sessions(filter)?, &runs),
        trends: trends::with_bill(history, filter, calls, &runs)?,
        report,
        startup,
        optimization,
    })
}

fn fitting_step(history: &History, filter: &Filter) -> Result<Step> {
    let sql = "SELECT min(first_at) FROM thread_facts t WHERE true /* filter */";
    let first_use: Option<Time> = history.select_one(filter, sql, |row| row.get(0))?;
    let end = filter.now.min(filter.window.end());
    let span = end - filter.window.since.or(first_use).unwrap_or(end);
    Ok(match span > MOST_DAYS * DAY_MS {
        true => Step::Week,
        false => Step::Day,
    })
}
