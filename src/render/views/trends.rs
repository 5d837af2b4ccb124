use super::{none_found, notes, subject};
use crate::{
    render::{
        Room, Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::{Day, Step, Time},
    usage::trends::{Trends, Use},
};
use anyhow::Result;
use serde::Serialize;

/// What 80 columns leave.
const BAR_CELLS: f64 = 22.0;

impl View for Trends {
    fn page(&self, now: Time) -> Page {
        let server = self
            .server
            .as_ref()
            .map(|server| format!(" of {server}"))
            .unwrap_or_default();
        let mut page = Page::new(format!(
            "Trends{server}, {}",
            subject(self.window, &self.filter, now)
        ));
        if self.total.sessions == 0 {
            let things = if self.server.is_some() {
                "matching calls"
            } else {
                "sessions"
            };
            page.paragraph(none_found(things, self.window));
            return page;
        }
        let mut table = Table::new(
            [
                Column::text(match self.by {
                    Step::Day => "DAY",
                    Step::Week => "WEEK FROM",
                    Step::Month => "MONTH FROM",
                }),
                Column::number("SESSIONS"),
                Column::number("CALLS"),
                Column::number(match self.server {
                    Some(_) => "TOKENS",
                    None => "API TOKENS",
                }),
                Column::number("COST"),
            ]
            .into_iter()
            .chain([Column::bar().optional(2)])
            .chain(
                self.server
                    .is_none()
                    .then(|| Column::number("BLOCK").optional(1)),
            ),
        );
        // Bars show cost, or tokens where nothing is priced.
        let size = |figures: &Use| match self.total.cost_usd {
            Some(_) => figures.cost_usd.unwrap_or_default().usd(),
            None => figures.tokens.count().unwrap_or(0) as f64,
        };
        let largest = self
            .periods
            .iter()
            .map(|period| size(&period.figures))
            .fold(0.0, f64::max);
        for period in &self.periods {
            let bar = units::bar_of(BAR_CELLS, size(&period.figures), largest);
            table.row(
                cells(period.date.to_string(), &period.figures)
                    .into_iter()
                    .chain([bar])
                    .chain(
                        self.server
                            .is_none()
                            .then(|| units::tokens(period.figures.block_tokens)),
                    ),
            );
        }
        table.strong_row(cells("Total".to_owned(), &self.total));
        page.table(table);
        if let (Some(since), [first, ..]) = (self.window.since, &self.periods[..])
            && since > first.date.start()
        {
            page.note(format!(
                "The first {} counts from {}.",
                self.by,
                units::minute(since)
            ));
        }
        let method = match self.server {
            Some(_) => "COST is that of its calls alone, modelled at API list prices.",
            None => {
                "Measured, at API list prices. BLOCK is a fresh session's median startup block."
            }
        };
        let is_unlogged = self.total.is_cost_partial && !self.pricing.is_partial();
        let partial = is_unlogged
            .then(|| "≥ and - leave out calls whose requests are not logged.".to_owned());
        notes(&mut page, Room::WHOLE, method, &self.pricing, [partial]);
        page
    }

    fn rows(&self) -> Result<Rows> {
        #[derive(Serialize)]
        struct Row<'a> {
            date: Option<Day>,
            #[serde(flatten)]
            figures: &'a Use,
        }
        Rows::of(self.periods.iter().map(|period| Row {
            date: Some(period.date),
            figures: &period.figures,
        }))?
        .or_header_of(Row {
            date: None,
            figures: &self.total,
        })
    }
}

fn cells(label: String, figures: &Use) -> [Cell; 5] {
    [
        label.into(),
        units::count(figures.sessions),
        units::count(figures.calls),
        units::tokens(figures.tokens.count()),
        units::usd_so_far(figures.cost_usd, figures.is_cost_partial),
    ]
}
