//! Ranked lists: the causes of the bill, models, projects and machines.

use crate::{
    answers::overview::Overview,
    model::Money,
    render::{page::Cell, units, views::causes::cause_label},
    time::Time,
    usage::{
        Bill,
        summary::{MachineUse, Part},
    },
};

pub struct Bar {
    pub name: String,
    pub detail: String,
    pub figure: Cell,
    /// In percent.
    pub width: f64,
}

/// `value` as a percentage of `whole`, for drawing.
pub fn width(value: f64, whole: f64) -> f64 {
    match whole > 0.0 {
        true => (value / whole * 1000.0).round() / 10.0,
        false => 0.0,
    }
}

impl Bar {
    fn of_bill(name: String, detail: String, bill: &Bill, largest: &Bill) -> Self {
        let usd = |bill: &Bill| bill.cost_usd.unwrap_or_default().usd();
        Self {
            name,
            detail,
            figure: units::usd_so_far(bill.cost_usd, bill.responses_without_cost > 0),
            width: width(usd(bill), usd(largest)),
        }
    }
}

/// `parts` come the costliest first.
pub fn parts(parts: &[Part], show: impl Fn(&str) -> String) -> Vec<Bar> {
    let bar = |part: &Part| {
        let name = (part.name.as_deref()).map_or_else(|| "(unknown)".to_owned(), &show);
        Bar::of_bill(
            name,
            units::counted(part.sessions, "session"),
            &part.bill,
            &parts[0].bill,
        )
    };
    parts.iter().map(bar).collect()
}

/// None where there is only one. `machines` come the costliest first.
pub fn machines(machines: &[MachineUse], now: Time) -> Vec<Bar> {
    let bar = |one: &MachineUse| {
        let last_data = (one.machine.last_data).map_or("no data".to_owned(), |last| {
            format!("last data {}", units::day(last, now))
        });
        let detail = format!("{} · {last_data}", units::counted(one.sessions, "session"));
        Bar::of_bill(one.machine.label(), detail, &one.bill, &machines[0].bill)
    };
    machines
        .iter()
        .filter(|_| machines.len() > 1)
        .map(bar)
        .collect()
}

pub fn causes(overview: &Overview) -> Vec<Bar> {
    let (causes, is_partial) = (
        &overview.explanation.causes,
        overview.report.is_cost_partial,
    );
    let largest = causes.first().map_or(0.0, |one| one.cost_usd.usd());
    let bars = causes
        .iter()
        .filter(|one| one.cost_usd > Money::ZERO)
        .map(|one| Bar {
            name: cause_label(one.cause).to_owned(),
            detail: units::percent(one.share).short,
            figure: units::usd_so_far(Some(one.cost_usd), is_partial),
            width: width(one.cost_usd.usd(), largest),
        });
    bars.collect()
}
