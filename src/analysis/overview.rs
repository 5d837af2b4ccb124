//! The other analyses side by side, all from one snapshot.

use super::{
    Filter, History,
    servers::{self, Report},
    startup::{self, Startup},
    summary::{self, Summary},
    trends::{self, Trends},
};
use crate::{
    settings::Settings,
    time::{DAY_MS, Step, Time},
};
use anyhow::Result;

/// More days than this are too many to tell apart, and are shown by week.
const MOST_DAYS: i64 = 100;

pub struct Overview {
    pub report: Report,
    pub summary: Summary,
    pub trends: Trends,
    pub startup: Startup,
}

pub fn overview(
    history: &History,
    filter: &Filter,
    by: Option<Step>,
    settings: &Settings,
) -> Result<Overview> {
    let by = by.map_or_else(|| fitting_step(history, filter), Ok)?;
    Ok(Overview {
        report: servers::report(history, filter)?,
        summary: summary::summary(history, filter)?,
        trends: trends::trends(history, filter, by)?,
        startup: startup::startup(history, filter, settings)?,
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
