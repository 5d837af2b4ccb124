//! The window's calls in the order they were made, each with what it did and what it cost.

use super::{Filter, History, ThreadInfo, ToolName, ledger::CallCost};
use crate::model::{Action, Outcome};
use anyhow::Result;
use foldhash::HashMap;
use rusqlite::Row;
use std::ops::Range;

/// Clients stop a read that names no limit after this many lines.
const UNLIMITED_READ_LINES: u64 = 2000;

pub struct Activity {
    /// Each by thread, then in the thread's own order.
    sessions: Vec<Vec<Step>>,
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
    pub position: i64,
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
        let (mut sessions, others) = history.both(
            |history| half_of_the_sessions(history, filter, 0),
            |history| half_of_the_sessions(history, filter, 1),
        )?;
        sessions.extend(others);
        sessions.sort_unstable_by_key(|steps| steps[0].call.session);
        Ok(Self {
            sessions,
            tools: history.tools()?,
            threads: history.threads(filter)?,
            labels: history.names("SELECT id, name FROM names WHERE kind = 'label'")?,
        })
    }

    pub fn by_session(&self) -> impl Iterator<Item = &[Step]> {
        self.sessions.iter().map(Vec::as_slice)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.sessions.iter().flatten()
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

impl Deed {
    const COLUMNS: &str = "position, action, target, first_line, line_count, edited_line, subagent,
        ifnull(result_chars, 0), input_hash, result_hash";

    fn read(row: &Row, first: usize) -> rusqlite::Result<Self> {
        Ok(Self {
            position: row.get(first)?,
            action: row.get(first + 1)?,
            target: row.get(first + 2)?,
            first_line: row.get(first + 3)?,
            line_count: row.get(first + 4)?,
            #[cfg(feature = "outlines")]
            edited_line: row.get(first + 5)?,
            subagent: row.get(first + 6)?,
            result_chars: row.get(first + 7)?,
            input_hash: row.get(first + 8)?,
            result_hash: row.get(first + 9)?,
        })
    }
}

fn half_of_the_sessions(history: &History, filter: &Filter, half: u8) -> Result<Vec<Vec<Step>>> {
    let sql = format!(
        "SELECT {}, {} FROM calls WHERE session % 2 = {half}",
        CallCost::COLUMNS,
        Deed::COLUMNS
    );
    let mut sessions: HashMap<i64, Vec<Step>> = HashMap::default();
    history.select(filter, &sql, |row| {
        let (call, did) = (
            CallCost::read(row)?,
            Deed::read(row, CallCost::COLUMN_COUNT)?,
        );
        sessions
            .entry(call.session)
            .or_default()
            .push(Step { call, did });
        Ok(())
    })?;
    for steps in sessions.values_mut() {
        steps.sort_by_key(|Step { call, did }| (call.thread, did.position, call.at));
    }
    Ok(sessions.into_values().collect())
}
