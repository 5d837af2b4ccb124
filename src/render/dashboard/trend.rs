//! Each day's figures, for the chart's script to add up by week and month.

use super::servers::Server;
use crate::{
    model::Money,
    time::{Day, Step},
    usage::{
        Filter,
        trends::{Trends, Use},
    },
};
use anyhow::Result;

/// A longer span starts out by week, and leaves out the idle days at its ends.
const MOST_DAYS: i64 = 100;

pub struct Trend {
    /// A `History`.
    pub json: String,
    pub step: Step,
    /// What there is to draw. The first is drawn at first.
    pub metrics: Vec<&'static Metric>,
}

pub struct Metric {
    /// The script's name for it.
    pub key: &'static str,
    pub label: &'static str,
    pub title: &'static str,
    pub about: &'static str,
}

const COST: Metric = Metric {
    key: "mcpCost",
    label: "Cost",
    title: "Cost of MCP calls",
    about: "Modelled. What servers add to every request is not in it.",
};
const TOKENS: Metric = Metric {
    key: "mcpTokens",
    label: "Tokens",
    title: "MCP tokens",
    about: "The size of each server's calls and results.",
};
const CALLS: Metric = Metric {
    key: "mcpCalls",
    label: "Calls",
    title: "MCP calls",
    about: "Each server's calls, failed ones included.",
};
const BILL: Metric = Metric {
    key: "totalCost",
    label: "Whole bill",
    title: "Total cost",
    about: "Every response, MCP or not, at API list prices.",
};
const API_TOKENS: Metric = Metric {
    key: "apiTokens",
    label: "API tokens",
    title: "API tokens",
    about: "All that was billed, cache reads and writes included.",
};

/// The first and last day to draw, and those with any use. It holds no word for an anonymous page's
/// mask to replace: a server is its row in the table.
type History = (Day, Day, Vec<DayUse>);

/// The day, all of its use, and each server's.
type DayUse = (Day, Figures, Vec<(usize, Figures)>);

/// Calls, tokens, cost, and 1 if that cost is partial.
type Figures = (u64, Option<u64>, Option<Money>, u8);

impl Trend {
    /// `trends` are by day. `None` if they hold nothing to draw.
    pub fn of(
        trends: &Trends,
        servers: &[Server],
        filter: &Filter,
        by: Option<Step>,
    ) -> Result<Option<Self>> {
        let used = Vec::from_iter(trends.periods.iter().filter(|day| day.figures.sessions > 0));
        let of_servers = || used.iter().flat_map(|day| day.servers.values());
        // One server's trends do not hold the whole bill.
        let whole = Some(&trends.total).filter(|_| trends.server.is_none());
        let offered = [
            (&COST, of_servers().any(|one| one.cost_usd.is_some())),
            (&TOKENS, of_servers().next().is_some()),
            (&CALLS, of_servers().next().is_some()),
            (&BILL, whole.is_some_and(|all| all.cost_usd.is_some())),
            (
                &API_TOKENS,
                whole.is_some_and(|all| all.cost_usd.is_none() && all.tokens.count().is_some()),
            ),
        ];
        let metrics = Vec::from_iter(
            offered
                .into_iter()
                .filter_map(|(metric, is_known)| is_known.then_some(metric)),
        );
        let (Some(first), Some(last), false) = (used.first(), used.last(), metrics.is_empty())
        else {
            return Ok(None);
        };
        let (first, last) = match &trends.periods[..] {
            all @ [first, .., last]
                if filter.window.since.is_some() && all.len() as i64 <= MOST_DAYS + 1 =>
            {
                (first.date, last.date)
            }
            _ => (first.date, last.date),
        };
        let row_of = |key: &str| servers.iter().position(|server| server.key == key);
        let days = used.iter().map(|day| {
            let servers = day
                .servers
                .iter()
                .filter_map(|(key, one)| Some((row_of(key)?, figures(one))));
            (day.date, figures(&day.figures), servers.collect())
        });
        let history: History = (first, last, days.collect());
        Ok(Some(Self {
            json: serde_json::to_string(&history)?,
            step: by.unwrap_or(match last.days_since(first) > MOST_DAYS {
                true => Step::Week,
                false => Step::Day,
            }),
            metrics,
        }))
    }
}

fn figures(one: &Use) -> Figures {
    (
        one.calls,
        one.tokens.count(),
        one.cost_usd,
        one.is_cost_partial.into(),
    )
}
