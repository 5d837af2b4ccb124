//! A thread's bill, in runs that are fine enough for any grouping by time or model.

use super::{Cause, Request, causes::ByCause};
use crate::{
    model::{Money, ResponseKind},
    time::{QUARTER_HOUR_MS, Time},
};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// One model's responses within a quarter of an hour, as the columns of `spend`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spend {
    pub model: i64,
    pub position: i64,
    pub last_position: i64,
    pub first_at: Time,
    pub last_at: Time,
    pub responses: u64,
    pub unpriced: u64,
    pub input: u64,
    pub output: u64,
    pub cache_write: u64,
    pub cache_read: u64,
    pub cost: Option<Money>,
    /// `Cause::Other` is not kept up: it is what the others leave of `cost`.
    pub causes: ByCause<Money>,
    /// What the startup block cost, its part of any rebuild included.
    pub block_cost: Money,
    pub output_cost: Money,
    pub unlogged_cost: Money,
}

/// The runs that the next request may still add to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct OpenRuns {
    pub runs: Vec<Spend>,
    quarter: i64,
    position: i64,
}

impl OpenRuns {
    /// Counts a request, and moves the runs that it ends to `ended`.
    pub fn add(
        &mut self,
        request: &Request,
        costs: &ByCause<Money>,
        block_cost: Money,
        ended: &mut Vec<Spend>,
    ) {
        let quarter = request.at.0.div_euclid(QUARTER_HOUR_MS);
        // Rows are matched to their run by position, so those of one position stay together.
        if self.runs.is_empty() || (quarter != self.quarter && request.position != self.position) {
            ended.append(&mut self.runs);
            self.quarter = quarter;
        }
        self.position = request.position;
        let index = self
            .runs
            .iter()
            .position(|run| run.model == request.model)
            .unwrap_or_else(|| {
                let (model, position, at) = (request.model, request.position, request.at);
                self.runs.push(Spend {
                    model,
                    position,
                    first_at: at,
                    last_at: at,
                    ..Spend::default()
                });
                self.runs.len() - 1
            });
        self.runs[index].add(request, costs, block_cost);
    }

    /// Moves part of what `writer` output to the calls that it wrote.
    pub fn move_to_calls(&mut self, writer: &Request, cause: Cause, cost: Money) {
        if let Some(run) = self.runs.iter_mut().find(|run| run.model == writer.model) {
            let cost = cost.min(run.causes[Cause::ModelOutput]);
            run.causes[Cause::ModelOutput] = run.causes[Cause::ModelOutput] - cost;
            run.causes[cause] += cost;
        }
    }
}

impl Spend {
    fn add(&mut self, request: &Request, costs: &ByCause<Money>, block_cost: Money) {
        let usage = &request.usage;
        self.last_position = request.position;
        (self.first_at, self.last_at) =
            (self.first_at.min(request.at), self.last_at.max(request.at));
        self.responses += u64::from(!matches!(
            request.kind,
            ResponseKind::Advisor | ResponseKind::Attempt
        ));
        self.unpriced += u64::from(request.cost.is_none());
        self.input += usage.input;
        self.output += usage.output;
        self.cache_write += usage.cache_write();
        self.cache_read += usage.cache_read;
        self.cost = super::add_known(self.cost, request.cost);
        for &cause in Cause::VARIANTS {
            self.causes[cause] += costs[cause];
        }
        self.block_cost += block_cost;
        if let Some(rates) = request.rates {
            self.output_cost += Money::of_tokens(usage.output, rates.output);
            self.unlogged_cost += Money::of_tokens(request.unlogged_output(), rates.output);
        }
    }
}
