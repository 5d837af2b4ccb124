//! The window's calls, a session at a time, each with what it did and what it cost.

use super::{Filter, History, ToolName};
use crate::{
    db::row::{self, Row, row},
    model::{Action, ClientId, Key, Money, Outcome},
    time::Time,
};
use anyhow::Result;
use foldhash::HashMap;
use std::ops::Range;

/// Clients stop a read that names no limit after this many lines.
const UNLIMITED_READ_LINES: u64 = 2000;

/// The names behind the numbers in a step.
pub struct NameLookup {
    pub tools: HashMap<i64, ToolName>,
    pub labels: HashMap<i64, String>,
}

#[derive(Default)]
pub struct Session {
    pub id: i64,
    /// The client's id for it.
    pub name: String,
    pub client: ClientId,
    pub project: Option<String>,
    /// By thread: the subagent's id, which is empty for the main line.
    pub agents: HashMap<i64, String>,
    /// By thread, then in the thread's own order. Never empty.
    pub steps: Vec<Step>,
}

row! {
    /// As the columns of `call_facts`.
    pub struct Step {
        pub thread: i64,
        pub position: i64,
        pub key: Key,
        pub at: Time,
        /// A key of the map that `History::tools` returns.
        pub tool: i64,
        pub action: Option<Action>,
        pub target: Option<i64>,
        pub outcome: Option<Outcome>,
        pub input_tokens: u64,
        result_tokens: Option<u64>,
        write_cost: Option<Money>,
        /// Rises each time that the thread is compacted or cleared. Unknown where the requests were not all logged.
        pub context: Option<i64>,
        result_chars: Option<u64>,
        measured_tokens: Option<u64>,
        oversized: Option<bool>,
        first_line: Option<u64>,
        line_count: Option<u64>,
        pub edited_line: Option<u64>,
        pub subagent: Option<String>,
        pub input_hash: Option<i64>,
        pub result_hash: Option<i64>,
        /// Requests after the window count towards it too.
        pub cost: Option<Money>,
    }
}

impl NameLookup {
    pub fn load(history: &History) -> Result<Self> {
        Ok(Self {
            tools: history.tools()?,
            labels: history.names("SELECT id, name FROM names WHERE kind = 'label'")?,
        })
    }

    pub fn tool(&self, step: &Step) -> &ToolName {
        &self.tools[&step.tool]
    }

    /// The file, skill or subagent type that a call names.
    pub fn target(&self, step: &Step) -> Option<&str> {
        self.labels.get(&step.target?).map(String::as_str)
    }
}

pub fn by_thread(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    steps.chunk_by(|a, b| a.thread == b.thread)
}

impl Step {
    /// Its input and its result.
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.result_tokens()
    }

    pub fn result_tokens(&self) -> u64 {
        self.result_tokens.unwrap_or(0)
    }

    pub fn result_chars(&self) -> u64 {
        self.result_chars.unwrap_or(0)
    }

    pub fn is_measured(&self) -> bool {
        self.measured_tokens.is_some()
    }

    pub fn is_oversized(&self) -> bool {
        self.oversized == Some(true)
    }

    /// What this many of its tokens cost, over all the requests that held them.
    pub fn cost_of_carrying(&self, tokens: u64) -> Option<Money> {
        Some((self.cost? - self.write_cost.unwrap_or_default()).portion(tokens, self.tokens()))
    }

    pub fn is(&self, action: Action) -> bool {
        self.action == Some(action)
    }

    pub fn succeeded(&self) -> bool {
        self.outcome == Some(Outcome::Ok)
    }

    /// The file that it put before the model, by whatever tool.
    pub fn file_read(&self) -> Option<i64> {
        let is_read = self.is(Action::Read) || self.is(Action::ShellRead);
        self.target.filter(|_| is_read && self.succeeded())
    }

    /// The file that it edited or tried to: after a failed edit, a fresh look is due as well.
    pub fn file_edited(&self) -> Option<i64> {
        self.target.filter(|_| self.is(Action::Edit))
    }

    pub fn is_ranged(&self) -> bool {
        self.first_line.is_some() || self.line_count.is_some()
    }

    /// The lines that a read asked for. Unknown for the end of a file, as `tail` prints it.
    pub fn lines(&self) -> Option<Range<u64>> {
        let first = self.first_line.or((!self.is_ranged()).then_some(1))?;
        Some(first..first.saturating_add(self.line_count.unwrap_or(UNLIMITED_READ_LINES)))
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
    let half = |history: &History, parity| {
        let mut total = T::default();
        each_session(history, filter, parity, which_calls, |session| {
            add(&mut total, &session)
        })?;
        Ok(total)
    };
    history.both(|history| half(history, 0), |history| half(history, 1))
}

/// Visits the sessions with an even row number, or those with an odd one.
fn each_session(
    history: &History,
    filter: &Filter,
    parity: i64,
    which_calls: &str,
    mut visit: impl FnMut(Session),
) -> Result<()> {
    row! {
        struct Thread {
            session: i64,
            thread: i64,
            agent: String,
            session_id: String,
            client: ClientId,
            project: Option<String>,
        }
    }

    // A session's threads are not stored together. Sorting threads, not calls, spares SQLite from
    // holding the calls.
    let threads = format!(
        "SELECT {} FROM thread_facts t WHERE session % 2 = {parity} /* filter */ ORDER BY +session, thread",
        Thread::columns()
    );
    let calls = format!(
        "SELECT {} FROM call_facts WHERE thread = ?1 AND at >= ?2 AND at < ?3 AND {which_calls}",
        Step::columns()
    );
    let mut calls = row::Select::<Step>::prepare(history.conn(), &calls)?;
    for threads in history
        .rows::<Thread>(filter, &threads)?
        .chunk_by(|a, b| a.session == b.session)
    {
        let Thread {
            session,
            session_id,
            client,
            project,
            ..
        } = &threads[0];
        let mut session = Session {
            id: *session,
            name: session_id.clone(),
            client: client.clone(),
            project: project.clone(),
            ..Session::default()
        };
        for Thread { thread, agent, .. } in threads {
            let mut steps = calls.rows((thread, filter.window.start(), filter.window.end()))?;
            steps.sort_by_key(|step| (step.position, step.at));
            session.steps.append(&mut steps);
            session.agents.insert(*thread, agent.clone());
        }
        if !session.steps.is_empty() {
            visit(session);
        }
    }
    Ok(())
}
