//! Follows one thread, request by request, and says what each part of it cost.
//!
//! The ledger can be saved after any turn and go on from there, so that an append costs the same
//! however long its thread is.

use super::{
    AttachmentCost, AttachmentSize, CallCost, CallSize, Cause, Context, Rebuild, Request, Spend,
    ToolTotal,
    block::Block,
    calls::CallLedger,
    causes::{ByCause, Conversation, Fragments, Growth, Layout},
    rebuild::{Cache, with_more_read},
    spend::OpenRuns,
};
use crate::{
    model::{Changes, Money, ResponseKind, Usage, size},
    time::Time,
};
use serde::{Deserialize, Serialize};

/// Part of a thread, each list in order of position.
#[derive(Clone, Copy, Default)]
pub struct Stretch<'a> {
    pub requests: &'a [Request],
    pub calls: &'a [CallSize],
    pub attachments: &'a [AttachmentSize],
}

impl Stretch<'_> {
    /// Cuts it after the turn at `position`, and before that turn's calls.
    pub fn split_after(self, position: i64) -> (Self, Self) {
        self.split(
            self.requests
                .partition_point(|one| one.position <= position),
            position,
        )
    }

    fn split(self, requests: usize, position: i64) -> (Self, Self) {
        let (requests, later_requests) = self.requests.split_at(requests);
        let earlier = self.calls.iter().take_while(|one| one.position < position);
        let (calls, later_calls) = self.calls.split_at(earlier.count());
        let earlier = self
            .attachments
            .iter()
            .take_while(|one| one.position < position);
        let (attachments, later_attachments) = self.attachments.split_at(earlier.count());
        (
            Self {
                requests,
                calls,
                attachments,
            },
            Self {
                requests: later_requests,
                calls: later_calls,
                attachments: later_attachments,
            },
        )
    }
}

#[derive(Default)]
pub struct Entries {
    /// One for each call, in order.
    pub calls: Vec<CallCost>,
    /// The attachments that some request held.
    pub attachments: Vec<(AttachmentSize, AttachmentCost)>,
    pub contexts: Vec<Context>,
    pub rebuilds: Vec<Rebuild>,
    pub spend: Vec<Spend>,
    /// By tool. Only `Ledger::finish` gives them, and `block`.
    pub tools: Vec<(i64, ToolTotal)>,
    pub block: Option<ThreadBlock>,
}

/// The startup block of a thread that started fresh.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadBlock {
    pub at: Time,
    pub position: i64,
    /// Measured: the first prompt, less what the user sent.
    pub tokens: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// False for fragments, whose requests say nothing of each other.
    is_ordered: bool,
    previous: Option<Request>,
    /// What came before turns whose usage was not reported.
    unreported_changes: Changes,
    first_block: Option<ThreadBlock>,
    calls: CallLedger,
    block: Block,
    conversation: Conversation,
    fragments: Fragments,
    cache: Cache,
    spend: OpenRuns,
}

impl Ledger {
    pub fn new(is_ordered: bool) -> Self {
        Self {
            is_ordered,
            ..Self::default()
        }
    }

    pub fn is_ordered(&self) -> bool {
        self.is_ordered
    }

    /// The position from which its runs of `Spend` can still change, and its current context.
    pub fn open_from(&self) -> (i64, i64) {
        let position = self.spend.runs.first().map_or(i64::MIN, |run| run.position);
        (position, self.calls.context().number)
    }

    /// To go on afterwards, `stretch` must end as `Stretch::split_after` cuts.
    pub fn advance(&mut self, mut stretch: Stretch, entries: &mut Entries) {
        while let Some(index) = stretch
            .requests
            .iter()
            .position(|one| self.is_ordered && one.is_turn())
        {
            let (gap, later) = stretch.split(index, stretch.requests[index].position);
            self.step(gap, Some(later.requests[0]), entries);
            stretch = Stretch {
                requests: &later.requests[1..],
                ..later
            };
        }
        self.step(stretch, None, entries);
    }

    /// Adds what is still open, as it stands.
    pub fn finish(self, entries: &mut Entries) {
        entries.attachments.extend(self.block.attachments());
        entries
            .contexts
            .extend(self.previous.map(|_| self.calls.context()));
        entries.tools.extend(self.calls.totals());
        entries.spend.extend(self.spend.runs);
        entries.block = self.first_block;
    }

    /// Takes in all that lies between two turns, then the second, if there is one yet.
    fn step(&mut self, gap: Stretch, mut turn: Option<Request>, entries: &mut Entries) {
        let (previous, first_call) = (self.previous, entries.calls.len());
        CallLedger::write(gap.calls, previous.as_ref(), &mut entries.calls);
        for (call, cost) in gap.calls.iter().zip(&entries.calls[first_call..]) {
            if let Some((writer, cost)) = previous.as_ref().zip(cost.write_cost) {
                self.spend.move_to_calls(writer, cause_of(call), cost);
            }
        }
        let mut calls = if self.is_ordered { &[] } else { gap.calls }
            .iter()
            .peekable();
        for request in gap.requests {
            while let Some(call) = calls.next_if(|call| call.position < request.position) {
                self.fragments.add(cause_of(call), call.tokens());
            }
            self.side_request(request, entries);
        }
        if let Some(turn) = &mut turn {
            turn.changes
                .add(std::mem::take(&mut self.unreported_changes));
        }
        let calls = (gap.calls, &mut entries.calls[first_call..]);
        entries
            .contexts
            .extend(self.calls.carry(calls, previous.as_ref(), turn.as_ref()));
        if let Some(turn) = turn {
            self.turn(gap, &turn, entries);
            self.previous = Some(turn);
        }
    }

    fn side_request(&mut self, request: &Request, entries: &mut Entries) {
        let (mut costs, mut block_cost) = (output_costs(request), None);
        match request.kind {
            ResponseKind::Turn if request.is_turn() => {
                let layout = self.fragments.layout(request.usage.prompt());
                add_prompt_costs(&mut costs, &layout, &request.usage, request);
                block_cost = Some(costs[Cause::StartupBlock]);
            }
            ResponseKind::Turn => self.unreported_changes.add(request.changes),
            ResponseKind::Compaction => {
                costs = ByCause::default();
                costs[Cause::Compaction] = request.cost.unwrap_or_default();
                block_cost = self.block.charge(request, 0, 0..0);
            }
            _ => {}
        }
        self.spend.add(
            request,
            &costs,
            block_cost.unwrap_or_default(),
            &mut entries.spend,
        );
    }

    fn turn(&mut self, gap: Stretch, turn: &Request, entries: &mut Entries) {
        let previous = self.previous.as_ref();
        let mut appended =
            self.block
                .update(gap.attachments, previous, turn, &mut entries.attachments);
        let mut growth = growth(gap.calls, previous, turn);
        let layout = if previous.is_some_and(|previous| !turn.restarts_after(previous)) {
            let new_tokens = self.block.tokens_of_latest(appended);
            growth.tokens[Cause::StartupBlock] = new_tokens;
            self.conversation
                .grow(turn, self.block.tokens() - new_tokens, &growth)
        } else {
            appended = 0;
            self.conversation
                .restart(turn, self.block.tokens(), &growth)
        };
        if previous.is_none() && turn.is_fresh {
            let tokens = size::block_tokens(turn.usage.prompt(), turn.user_chars);
            self.first_block = Some(ThreadBlock {
                at: turn.at,
                position: turn.position,
                tokens,
            });
        }

        let rebuild = previous.and_then(|previous| self.cache.rebuild(previous, turn));
        let mut costs = output_costs(turn);
        let usage = with_more_read(turn.usage, rebuild.map_or(0, |rebuild| rebuild.tokens));
        add_prompt_costs(&mut costs, &layout, &usage, turn);
        costs[Cause::CacheRebuilds] = rebuild.and_then(|it| it.cost).unwrap_or_default();
        let block_cost = self.block.charge(turn, appended, layout.new_stretch());
        self.spend.add(
            turn,
            &costs,
            block_cost.unwrap_or_default(),
            &mut entries.spend,
        );
        entries.rebuilds.extend(rebuild);
    }
}

fn cause_of(call: &CallSize) -> Cause {
    match call.is_mcp {
        true => Cause::McpCalls,
        false => Cause::BuiltInCalls,
    }
}

/// All that a request cost beyond its prompt.
fn output_costs(request: &Request) -> ByCause<Money> {
    let mut costs = ByCause::default();
    if let Some(rates) = request.rates {
        costs[Cause::ModelOutput] = Money::of_tokens(request.usage.output, rates.output);
        costs[Cause::BuiltInCalls] = super::request::search_cost(&request.usage, &rates);
    }
    costs
}

fn add_prompt_costs(costs: &mut ByCause<Money>, layout: &Layout, usage: &Usage, request: &Request) {
    let Some(rates) = &request.rates else { return };
    let output = std::mem::replace(costs, layout.costs(usage, rates));
    for cause in [Cause::ModelOutput, Cause::BuiltInCalls] {
        costs[cause] += output[cause];
    }
}

fn growth(calls: &[CallSize], previous: Option<&Request>, turn: &Request) -> Growth {
    let (mut growth, mut written) = (Growth::default(), 0);
    for call in calls {
        let tokens = call.tokens();
        growth.tokens[cause_of(call)] += tokens;
        growth.estimated[cause_of(call)] += tokens - call.measured_tokens.unwrap_or(0);
        written += call.input_tokens();
    }
    let output = previous.map_or(0, |previous| {
        previous.usage.output + previous.unlogged_output()
    });
    growth.tokens[Cause::ModelOutput] = output.saturating_sub(written);
    growth.tokens[Cause::UserInput] = size::tokens(turn.user_chars, turn.chars_per_token);
    growth.estimated[Cause::UserInput] = growth.tokens[Cause::UserInput];
    growth
}
