//! What calls cost: each is written once, then carried with its result by later requests.
//!
//! Tool tokens are given stretches of each prompt that do not overlap, and pay what those stretches
//! cost. So however wrong a size is, all calls together never cost more than the requests did.
//!
//! A new request adds to the cost of every call in its context. So that it changes one row instead
//! of all of theirs, the context keeps running sums, and a call keeps where they stood before it.

use super::Request;
use crate::{
    model::{Money, Outcome, size},
    time::Time,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What a call adds to the context.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallSize {
    pub position: i64,
    pub at: Time,
    /// The tool's id in the table `names`.
    pub tool: i64,
    pub is_mcp: bool,
    pub input_chars: u64,
    /// In characters and images.
    pub result: Option<(u64, u64)>,
    pub measured_tokens: Option<u64>,
    pub chars_per_token: Option<f64>,
    pub outcome: Option<Outcome>,
    pub oversized: bool,
}

impl CallSize {
    pub fn input_tokens(&self) -> u64 {
        size::tokens(self.input_chars, self.chars_per_token)
    }

    fn result_tokens(&self) -> Option<u64> {
        let estimate = |(chars, images)| {
            size::tokens(chars, self.chars_per_token) + images * size::IMAGE_TOKENS
        };
        self.measured_tokens.or(self.result.map(estimate))
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens() + self.result_tokens().unwrap_or(0)
    }
}

/// As the columns of `call_rows`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CallCost {
    pub input_tokens: u64,
    pub result_tokens: Option<u64>,
    pub write_cost: Option<Money>,
    pub context: Option<i64>,
    pub requests_before: Option<u64>,
    pub rate_offset: Option<i64>,
}

/// The requests from one restart of a thread to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub number: i64,
    pub requests: u64,
    /// The sum of the rates that they paid for the tool tokens that they held from before.
    pub rate_sum: i64,
}

/// One thread's calls to one tool, as the columns of `tool_totals`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ToolTotal {
    pub is_mcp: bool,
    pub calls: u64,
    pub errors: u64,
    pub denied: u64,
    pub oversized: u64,
    pub input_tokens_est: u64,
    pub result_tokens_est: u64,
    pub input_tokens: u64,
    pub result_tokens: u64,
    pub measured_tokens: u64,
    pub carried_tokens: Option<u64>,
    pub cost: Option<Money>,
    pub calls_without_cost: u64,
    pub first_at: Time,
    pub last_at: Time,
    current: Carried,
}

/// The calls of the current context, whose figures still grow.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Carried {
    tokens: u64,
    tokens_times_requests_before: i128,
    priced_tokens: u64,
    tokens_times_rate_offset: i128,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct CallLedger {
    context: Context,
    /// The tool tokens in the context.
    held: u64,
    tools: BTreeMap<i64, ToolTotal>,
}

impl CallLedger {
    /// Adds what writing each of `calls` cost to `costs`. `writer` is the turn before them.
    pub fn write(calls: &[CallSize], writer: Option<&Request>, costs: &mut Vec<CallCost>) {
        let is_written =
            |call: &CallSize| writer.is_some_and(|writer| writer.position == call.position);
        let written: u64 = calls
            .iter()
            .filter(|call| is_written(call))
            .map(CallSize::input_tokens)
            .sum();
        costs.extend(calls.iter().map(|call| {
            let input_tokens = call.input_tokens();
            let write_cost = writer.filter(|_| is_written(call)).and_then(|writer| {
                // A placeholder output count is all that the bill knows of.
                let cost = Money::of_tokens(input_tokens, writer.rates?.output);
                Some(cost.portion(writer.usage.output.min(written), written))
            });
            CallCost {
                input_tokens,
                result_tokens: call.result_tokens(),
                write_cost,
                ..CallCost::default()
            }
        }));
    }

    /// Completes the `costs` of the `calls` between two turns. Returns the context that `next` ends.
    pub fn carry(
        &mut self,
        (calls, costs): (&[CallSize], &mut [CallCost]),
        previous: Option<&Request>,
        next: Option<&Request>,
    ) -> Option<Context> {
        let is_restart = next
            .zip(previous)
            .is_some_and(|(next, previous)| next.restarts_after(previous));
        let requests_before = self.context.requests;
        let first_rate = next
            .filter(|_| !is_restart)
            .map(|holder| self.hold(costs, previous, holder));
        for (call, cost) in calls.iter().zip(costs) {
            if previous.or(next).is_some() {
                let first_rate = first_rate.unwrap_or(cost.write_cost.and(Some(0)));
                cost.context = Some(self.context.number);
                cost.requests_before = Some(requests_before);
                cost.rate_offset =
                    first_rate.map(|rate| rate.saturating_sub(self.context.rate_sum));
            }
            self.tools.entry(call.tool).or_default().add(call, cost);
        }
        is_restart.then(|| {
            let ended = self.context;
            self.tools.values_mut().for_each(|total| total.close(ended));
            self.context = Context {
                number: ended.number + 1,
                ..Context::default()
            };
            self.held = 0;
            ended
        })
    }

    /// Counts a request that holds the context and some new calls. Returns its rate for those.
    fn hold(
        &mut self,
        new: &[CallCost],
        previous: Option<&Request>,
        holder: &Request,
    ) -> Option<i64> {
        let new: u64 = new.iter().map(CallCost::tokens).sum();
        let prompt = holder.usage.prompt();
        // The first request's prompt has no known earlier end: what it adds comes last.
        let earlier_end = previous.map_or(prompt, |previous| previous.usage.prompt());
        let boundary = earlier_end.min(prompt.saturating_sub(new));
        // Tokens that do not fit in the prompt lower the mean rate.
        let held_rate = match boundary.checked_sub(self.held) {
            Some(start) => holder.rate_of(start..boundary),
            None => holder
                .rate_of(0..boundary)
                .map(|rate| Money(rate).portion(boundary, self.held).0),
        };
        self.context.requests += 1;
        self.context.rate_sum = self.context.rate_sum.saturating_add(held_rate.unwrap_or(0));
        self.held += new;
        holder.rate_of(boundary..boundary + new)
    }

    pub fn context(&self) -> Context {
        self.context
    }

    /// By tool, as they stand.
    pub fn totals(&self) -> impl Iterator<Item = (i64, ToolTotal)> {
        self.tools.iter().map(|(&tool, &total)| {
            let mut total = total;
            total.close(self.context);
            (tool, total)
        })
    }
}

impl CallCost {
    fn tokens(&self) -> u64 {
        self.input_tokens + self.result_tokens.unwrap_or(0)
    }
}

impl ToolTotal {
    fn add(&mut self, call: &CallSize, cost: &CallCost) {
        if self.calls == 0 {
            (self.is_mcp, self.first_at, self.last_at) = (call.is_mcp, call.at, call.at);
        }
        (self.first_at, self.last_at) = (self.first_at.min(call.at), self.last_at.max(call.at));
        self.calls += 1;
        self.errors += u64::from(call.outcome > Some(Outcome::Ok));
        self.denied += u64::from(call.outcome == Some(Outcome::Denied));
        self.oversized += u64::from(call.oversized);
        self.input_tokens_est += size::estimate_tokens(call.input_chars);
        self.result_tokens_est += call
            .result
            .map_or(0, |(chars, images)| size::estimate_result(chars, images));
        self.input_tokens += cost.input_tokens;
        self.result_tokens += cost.result_tokens.unwrap_or(0);
        self.measured_tokens += call.measured_tokens.unwrap_or(0);

        let (tokens, current) = (cost.tokens(), &mut self.current);
        if let Some(before) = cost.requests_before {
            self.carried_tokens.get_or_insert(0);
            current.tokens += tokens;
            current.tokens_times_requests_before += i128::from(tokens) * i128::from(before);
        }
        if let Some(offset) = cost.rate_offset {
            current.priced_tokens += tokens;
            current.tokens_times_rate_offset += i128::from(tokens) * i128::from(offset);
        }
        match (cost.write_cost, cost.rate_offset) {
            (None, None) => self.calls_without_cost += 1,
            (write_cost, _) => *self.cost.get_or_insert_default() += write_cost.unwrap_or_default(),
        }
    }

    fn close(&mut self, context: Context) {
        let Carried {
            tokens,
            tokens_times_requests_before,
            priced_tokens,
            tokens_times_rate_offset,
        } = std::mem::take(&mut self.current);
        let capped = |sum: i128| sum.min(i64::MAX.into()) as i64;
        let carried =
            i128::from(tokens) * i128::from(context.requests) - tokens_times_requests_before;
        let cost =
            i128::from(priced_tokens) * i128::from(context.rate_sum) + tokens_times_rate_offset;
        self.carried_tokens = self
            .carried_tokens
            .map(|so_far| capped(i128::from(so_far) + carried) as u64);
        self.cost = self.cost.map(|so_far| so_far + Money(capped(cost / 1000)));
    }
}
