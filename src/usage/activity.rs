//! The window's calls, a session at a time, each with what it did and what it cost.

use super::{Filter, History, ToolName, ledger::CallCost};
use crate::model::{Action, Outcome};
use anyhow::Result;
use foldhash::HashMap;
use rusqlite::Row;
use std::ops::Range;

/// Clients stop a read that names no limit after this many lines.
const UNLIMITED_READ_LINES: u64 = 2000;

/// The names behind the numbers in a step.
pub struct Glossary {
    pub tools: HashMap<i64, ToolName>,
    pub labels: HashMap<i64, String>,
}

#[derive(Default)]
pub struct Session {
    pub id: i64,
    /// The client's id for it.
    pub name: String,
    pub project: Option<String>,
    /// By thread: the subagent's id, which is empty for the main line.
    pub agents: HashMap<i64, String>,
    /// By thread, then in the thread's own order. Never empty.
    pub steps: Vec<Step>,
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

impl Glossary {
    pub fn load(history: &History) -> Result<Self> {
        Ok(Self {
            tools: history.tools()?,
            labels: history.names("SELECT id, name FROM names WHERE kind = 'label'")?,
        })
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

/// Folds the filter's sessions into two totals, half of them into each, on two cores.
/// `which_calls`, a condition in SQL, spares reading those that `add` would pass over.
pub fn fold_sessions<T: Default + Send>(
    history: &History,
    filter: &Filter,
    which_calls: &str,
    add: impl Fn(&mut T, &Session) + Sync,
) -> Result<(T, T)> {
    let half = |history: &History, which_sessions| {
        let mut total = T::default();
        each_session(history, filter, which_sessions, which_calls, |session| {
            add(&mut total, &session)
        })?;
        Ok(total)
    };
    history.both(
        |history| half(history, "session % 2 = 0"),
        |history| half(history, "session % 2 = 1"),
    )
}

/// All the filter's calls at once, for a filter that picks one session.
pub fn steps(history: &History, filter: &Filter) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    each_session(history, filter, "1", "1", |session| {
        steps.extend(session.steps)
    })?;
    Ok(steps)
}

fn each_session(
    history: &History,
    filter: &Filter,
    which_sessions: &str,
    which_calls: &str,
    mut visit: impl FnMut(Session),
) -> Result<()> {
    // A session's threads lie apart. Ordering the threads spares SQLite from holding the calls.
    let threads = format!(
        "SELECT session, thread, agent, session_name, project FROM scope WHERE {which_sessions} ORDER BY session, thread"
    );
    let mut calls = history.conn().prepare_cached(&format!(
        "SELECT {}, {} FROM sized_calls WHERE thread = ?1 AND at >= ?2 AND at < ?3 AND {which_calls}",
        CallCost::COLUMNS,
        Deed::COLUMNS
    ))?;
    let mut finish = |session: Session| {
        if !session.steps.is_empty() {
            visit(session)
        }
    };
    let mut session = Session::default();
    history.select(filter, &threads, |row| {
        let (id, thread) = (row.get(0)?, row.get(1)?);
        if session.agents.is_empty() || session.id != id {
            finish(std::mem::take(&mut session));
            (session.id, session.name, session.project) = (id, row.get(3)?, row.get(4)?);
        }
        session.agents.insert(thread, row.get(2)?);
        let earlier = session.steps.len();
        let mut rows = calls.query((thread, filter.window.start(), filter.window.end()))?;
        while let Some(row) = rows.next()? {
            session.steps.push(Step {
                call: CallCost::read(row)?,
                did: Deed::read(row, CallCost::COLUMN_COUNT)?,
            });
        }
        session.steps[earlier..].sort_by_key(|Step { call, did }| (did.position, call.at));
        Ok(())
    })?;
    finish(session);
    Ok(())
}
