use super::{none_found, price_notes};
use crate::{
    analysis::trends::{Trends, Use},
    render::{
        Rows, View,
        page::{Cell, Column, Page, Table},
        units,
    },
    time::{Day, Step, Time},
};
use anyhow::Result;
use serde::Serialize;

impl View for Trends {
    fn page(&self, now: Time) -> Page {
        let subject = self
            .server
            .as_ref()
            .map(|server| format!(" of {server}"))
            .unwrap_or_default();
        let mut page = Page::new(format!(
            "Trends{subject}, {}",
            units::window(self.window, now)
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
        let mut table = Table::new([
            Column::text(match self.by {
                Step::Day => "DAY",
                Step::Week => "WEEK FROM",
                Step::Month => "MONTH FROM",
            }),
            Column::number("SESSIONS"),
            Column::number("CALLS"),
            Column::number("TOKENS"),
            Column::number("COST"),
            Column::bar().optional(1),
        ]);
        // Bars show cost, or tokens where nothing is priced.
        let size = |figures: &Use| match self.total.cost_usd {
            Some(_) => figures.cost_usd.unwrap_or(0.0),
            None => figures.tokens as f64,
        };
        let largest = self
            .periods
            .iter()
            .map(|period| size(&period.figures))
            .fold(0.0, f64::max);
        for period in &self.periods {
            let bar = units::long_bar(size(&period.figures), largest);
            table.row(
                cells(period.date.to_string(), &period.figures)
                    .into_iter()
                    .chain([bar]),
            );
        }
        table.strong_row(cells("Total".to_owned(), &self.total));
        page.table(table);
        page.note(match self.server {
            Some(_) => {
                "Tokens are those of the server's calls and results; their cost is modelled."
            }
            None => "Tokens are measured, and include cache reads and writes.",
        });
        price_notes(&mut page, &self.unpriced_models);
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
        units::tokens(figures.tokens),
        units::usd(figures.cost_usd),
    ]
}
