//! Looks into a home's database and its files, and gets in the way of their writer.

use crate::{home::Home, lines::*};
use rusqlite::Connection;
use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

/// The documented views, and the stored totals, without row numbers or machines.
const CONTENT: [&str; 6] = [
    "SELECT * FROM tool_calls",
    "SELECT * FROM responses",
    "SELECT * FROM server_loads",
    "SELECT id, client, project, started_at, ended_at FROM sessions",
    "SELECT session_id, agent, calls, errors, input_tokens, result_tokens, carried_tokens, cost FROM call_sums WHERE is_total",
    "SELECT session_id, agent, at, responses, input, output, cost, startup_block, mcp_calls FROM response_sums WHERE is_total",
];

/// So many searches in session `s1`, with ids that start with `prefix`.
pub fn many(prefix: &str, count: usize) -> String {
    let ids: Vec<_> = (0..count).map(|n| format!("toolu_{prefix}{n}")).collect();
    searches("s1", ids.iter().map(String::as_str))
}

pub fn synced(ids: &[&'static str]) -> Home {
    let home = Home::new();
    home.log("s1", searches("s1", ids.iter().copied()));
    home.run(&["sync"]);
    home
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

/// The files in and below a folder, in order.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .build();
    let paths = walk.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.is_file()).collect()
}

pub fn holds(file: &Path, text: &str) -> bool {
    memchr::memmem::find(&fs::read(file).unwrap(), text.as_bytes()).is_some()
}

impl Home {
    /// Runs SQL as another program would.
    pub fn execute(&self, sql: &str) {
        Connection::open(self.db())
            .unwrap()
            .execute_batch(sql)
            .unwrap();
    }

    /// The first column of a query's rows, without a sync.
    pub fn column(&self, sql: &str) -> Value {
        let answer = self.json(&["query", "--no-sync", sql]);
        let first = |row: &Value| row.as_object().unwrap().values().next().unwrap().clone();
        answer["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(first)
            .collect()
    }

    pub fn format(&self) -> u8 {
        let conn = Connection::open(self.db()).unwrap();
        conn.pragma_query_value(None, "user_version", |row| row.get(0))
            .unwrap()
    }

    pub fn call_ids(&self) -> Value {
        self.column("SELECT id FROM tool_calls ORDER BY id")
    }

    /// Every figure in the database, a row a line, for comparing it with another.
    pub fn content(&self) -> Vec<String> {
        let conn = Connection::open(self.db()).unwrap();
        let mut lines = Vec::new();
        for sql in CONTENT {
            let mut select = conn.prepare(sql).unwrap();
            let columns = Vec::from_iter(select.column_names().map(str::to_owned));
            let rows = select.query_map([], |row| {
                let shown = columns.iter().filter(|column| *column != "machine");
                let value = |column: &String| {
                    Ok(format!(
                        "{column}={:?} ",
                        row.get::<_, rusqlite::types::Value>(&**column)?
                    ))
                };
                shown.map(value).collect::<Result<String, _>>()
            });
            lines.extend(rows.unwrap().map(Result::unwrap));
        }
        lines.sort();
        lines
    }

    /// The files of mcp-usage's own that hold `text`.
    pub fn traces_of(&self, text: &str) -> Vec<PathBuf> {
        let mut files = files_in(&self.path);
        files.retain(|file| {
            file.extension().is_none_or(|kind| kind != "jsonl") && holds(file, text)
        });
        files
    }

    /// Starts a command, and returns as soon as `has_begun`. `None` if it ends first.
    pub fn start_until(&self, args: &[&str], has_begun: impl Fn() -> bool) -> Option<Child> {
        let mut child = self
            .command(args)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while child.try_wait().unwrap().is_none() {
            if has_begun() {
                return Some(child);
            }
            std::thread::yield_now();
        }
        None
    }

    /// Says whether the kill came before the command's end.
    pub fn kill_when(&self, args: &[&str], has_begun: impl Fn() -> bool) -> bool {
        self.start_until(args, has_begun).is_some_and(|mut child| {
            child.kill().unwrap();
            // Windows has no signals, and gives a killed process this code.
            child.wait().unwrap().code() == cfg!(windows).then_some(1)
        })
    }

    /// Whether a file in the home has more than so many bytes.
    pub fn exceeds(&self, name: &str, bytes: u64) -> bool {
        self.path
            .join(name)
            .metadata()
            .is_ok_and(|file| file.len() > bytes)
    }

    /// A limit on the size of files fails writes as a full disk does.
    #[cfg(unix)]
    pub fn with_files_up_to(&self, bytes: u64, args: &[&str]) -> crate::home::Output {
        let script = format!(
            "trap '' XFSZ; ulimit -f {}; exec \"$0\" \"$@\"",
            bytes / 512
        );
        let shell = ["-c", &script, env!("CARGO_BIN_EXE_mcp-usage")];
        crate::home::Output::of(&mut self.command_of("/bin/sh", &[&shell, args].concat()))
    }
}

#[track_caller]
pub fn assert_same_content(actual: &Home, expected: &Home) {
    let (actual, expected) = (actual.content(), expected.content());
    let only_in = |ours: &[String], theirs: &[String]| {
        Vec::from_iter(
            ours.iter()
                .filter(|line| !theirs.contains(line))
                .take(5)
                .cloned(),
        )
    };
    assert!(
        actual == expected,
        "unexpected: {:#?}\nmissing: {:#?}",
        only_in(&actual, &expected),
        only_in(&expected, &actual)
    );
}
