//! Writes OpenCode's database as it does: in WAL mode, updating rows in place.

use crate::{home::Home, lines::Line};
use rusqlite::Connection;
use serde_json::{Value, json};
use std::fs;

pub const DATABASE: &str = ".local/share/opencode/opencode.db";
/// `lines::AT`
const START_MS: i64 = 1_790_935_200_000;
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, time_created INTEGER);
    CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT REFERENCES session ON DELETE CASCADE,
        time_created INTEGER, time_updated INTEGER, data TEXT);
    CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id TEXT REFERENCES message ON DELETE CASCADE,
        time_updated INTEGER, data TEXT);
    CREATE TABLE IF NOT EXISTS credential (value TEXT);
    CREATE INDEX IF NOT EXISTS messages_in_order ON message (session_id, time_created, id);
    CREATE INDEX IF NOT EXISTS parts_in_order ON part (message_id, id);";

pub fn ms(second: u32) -> i64 {
    START_MS + i64::from(second) * 1000
}

/// The running client.
pub struct Database(pub Connection);

impl Database {
    pub fn open(home: &Home, name: &str) -> Self {
        let path = home.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let conn = Connection::open(path).unwrap();
        conn.execute_batch(SCHEMA).unwrap();
        Self(conn)
    }

    pub fn session(&self, id: &str, parent: Option<&str>, second: u32) -> &Self {
        let sql = "INSERT INTO session VALUES (?1, ?2, '/code/app', 'A title', ?3)";
        self.0.execute(sql, (id, parent, ms(second))).unwrap();
        self
    }

    /// Adds or updates a message, and the first of its parts.
    pub fn put(&self, session: &str, id: &str, message: &Value, parts: &[Value]) -> &Self {
        let sql =
            "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO UPDATE SET data = ?4";
        let values = (
            id,
            session,
            message["time"]["created"].as_i64(),
            message.to_string(),
        );
        self.0.execute(sql, values).unwrap();
        for (index, part) in parts.iter().enumerate() {
            let sql = "INSERT INTO part VALUES (?1, ?2, 0, ?3) ON CONFLICT DO UPDATE SET data = ?3";
            let values = (format!("{id}-{index:03}"), id, part.to_string());
            self.0.execute(sql, values).unwrap();
        }
        self
    }

    /// A finished response that has made these calls.
    pub fn respond(&self, session: &str, message: Value, calls: &[Value]) -> &Self {
        let id = format!("msg_{session}_{}", message["time"]["created"]);
        self.put(session, &id, &message, &[calls, &[step(&message)]].concat())
    }

    pub fn fork(&self, parent: &str, id: &str, second: u32) -> &Self {
        self.session(id, None, second);
        for sql in [
            "INSERT INTO message SELECT ?2 || id, ?2, time_created, time_updated, data FROM message WHERE session_id = ?1",
            "INSERT INTO part SELECT ?2 || id, ?2 || message_id, time_updated, data FROM part
             WHERE message_id IN (SELECT id FROM message WHERE session_id = ?1)",
        ] {
            self.0.execute(sql, (parent, id)).unwrap();
        }
        self
    }

    pub fn run(&self, sql: &str) -> &Self {
        self.0.execute_batch(sql).unwrap();
        self
    }
}

pub fn user(second: u32) -> Value {
    json!({"role": "user", "time": {"created": ms(second)}, "summary": {"diffs": []}})
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn unfinished(second: u32) -> Value {
    let tokens = json!({"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}});
    json!({"role": "assistant", "time": {"created": ms(second)}, "modelID": "gpt-5.5", "providerID": "openai", "cost": 0, "tokens": tokens})
}

pub fn response(second: u32, input: u64, output: u64) -> Value {
    unfinished(second)
        .with("time/completed", ms(second) + 900)
        .with("tokens/input", input)
        .with("tokens/output", output)
}

pub fn step(message: &Value) -> Value {
    json!({"type": "step-finish", "tokens": message["tokens"], "cost": message["cost"]})
}

pub fn running(id: &str, tool: &str) -> Value {
    let state = json!({"status": "running", "input": {}, "time": {"start": START_MS}});
    json!({"type": "tool", "tool": tool, "callID": id, "state": state})
}

pub fn call(id: &str, tool: &str, output: &str) -> Value {
    running(id, tool)
        .with("state/status", "completed")
        .with("state/output", output)
        .with("state/time/end", START_MS + 250)
}

pub fn error(id: &str, tool: &str, error: &str) -> Value {
    running(id, tool)
        .with("state/status", "error")
        .with("state/error", error)
}
