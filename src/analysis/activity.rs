//! The window's calls in the order they were made, each with what it did and what it cost.

use super::{
    Filter, History, ThreadInfo, ToolName,
    ledger::{self, CallCost, Calls},
};
use crate::model::{Action, Key, Outcome};
use anyhow::Result;
use foldhash::HashMap;
use std::ops::Range;

/// Clients stop a read that names no limit after this many lines.
const UNLIMITED_READ_LINES: u64 = 2000;

pub struct Activity {
    /// By session, then thread, then the thread's own order.
    pub steps: Vec<Step>,
    pub tools: HashMap<i64, ToolName>,
    pub threads: HashMap<i64, ThreadInfo>,
    labels: HashMap<i64, String>,
}

pub struct Step {
    pub call: CallCost,
    pub did: Deed,
}

/// As the columns of `call_rows`.
pub struct Deed {
    position: i64,
    pub action: Option<Action>,
    pub target: Option<i64>,
    first_line: Option<u64>,
    line_count: Option<u64>,
    #[cfg(feature = "outlines")]
    pub edited_line: Option<u64>,
    pub subagent: Option<String>,
    pub result_chars: u64,
    pub input_hash: Option<i64>,
    pub result_hash: Option<i64>,
}

impl Activity {
    pub fn load(history: &History, filter: &Filter) -> Result<Self> {
        let costs = |history: &History| {
            let mut calls = Vec::new();
            ledger::each_call(history, filter, Calls::All, |call| calls.push(call))?;
            Ok(calls)
        };
        let (calls, (mut deeds, labels, threads)) = history.both(costs, |history| {
            Ok((
                deeds(history, filter)?,
                labels(history)?,
                history.threads(filter)?,
            ))
        })?;
        let with_deed = |call: CallCost| {
            Some(Step {
                did: deeds.remove(&call.key)?,
                call,
            })
        };
        let mut steps = Vec::with_capacity(calls.len());
        steps.extend(calls.into_iter().filter_map(with_deed));
        steps.sort_by_key(|Step { call, did }: &Step| {
            (call.session, call.thread, did.position, call.at)
        });
        Ok(Self {
            steps,
            tools: history.tools()?,
            threads,
            labels,
        })
    }

    pub fn by_session(&self) -> impl Iterator<Item = &[Step]> {
        self.steps.chunk_by(|a, b| a.call.session == b.call.session)
    }

    pub fn tool(&self, step: &Step) -> &ToolName {
        &self.tools[&step.call.tool]
    }

    /// The file, skill or subagent type that a call names.
    pub fn target(&self, step: &Step) -> Option<&str> {
        self.labels.get(&step.did.target?).map(String::as_str)
    }
}

pub fn by_thread(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    steps.chunk_by(|a, b| a.call.thread == b.call.thread)
}

impl Step {
    /// Its input and its result.
    pub fn tokens(&self) -> u64 {
        self.call.input_tokens + self.call.result_tokens
    }

    pub fn is(&self, action: Action) -> bool {
        self.did.action == Some(action)
    }

    pub fn succeeded(&self) -> bool {
        self.call.outcome == Some(Outcome::Ok)
    }

    /// The file that it put before the model, by whatever tool.
    pub fn file_read(&self) -> Option<i64> {
        let is_read = self.is(Action::Read) || self.is(Action::ShellRead);
        self.did.target.filter(|_| is_read && self.succeeded())
    }

    /// The file that it edited or tried to: after a failed edit, a fresh look is due as well.
    pub fn file_edited(&self) -> Option<i64> {
        self.did.target.filter(|_| self.is(Action::Edit))
    }

    pub fn is_ranged(&self) -> bool {
        self.did.first_line.is_some() || self.did.line_count.is_some()
    }

    /// The lines that a read asked for. Unknown for the end of a file, as `tail` prints it.
    pub fn lines(&self) -> Option<Range<u64>> {
        let first = self.did.first_line.or((!self.is_ranged()).then_some(1))?;
        Some(first..first.saturating_add(self.did.line_count.unwrap_or(UNLIMITED_READ_LINES)))
    }
}

fn deeds(history: &History, filter: &Filter) -> Result<HashMap<Key, Deed>> {
    let sql = "SELECT key, position, action, target, first_line, line_count, edited_line, subagent,
                   ifnull(result_chars, 0), input_hash, result_hash FROM calls";
    let deeds = history.select(filter, sql, |row| {
        let deed = Deed {
            position: row.get(1)?,
            action: row.get(2)?,
            target: row.get(3)?,
            first_line: row.get(4)?,
            line_count: row.get(5)?,
            #[cfg(feature = "outlines")]
            edited_line: row.get(6)?,
            subagent: row.get(7)?,
            result_chars: row.get(8)?,
            input_hash: row.get(9)?,
            result_hash: row.get(10)?,
        };
        Ok((row.get(0)?, deed))
    })?;
    Ok(deeds.into_iter().collect())
}

fn labels(history: &History) -> Result<HashMap<i64, String>> {
    let mut select = history
        .conn()
        .prepare_cached("SELECT id, name FROM names WHERE kind = 'label'")?;
    Ok(select
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?)
}
