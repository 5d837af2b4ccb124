//! A message and four parts for each response. The real database also repeats each change in
//! `event`, which no sync reads. It stays open, as it does while the client runs.

use super::{Format, PROJECT, Session, Turn};
use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value, json};
use std::{fs, path::Path};

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, time_created INTEGER);
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
    CREATE INDEX messages_in_order ON message (session_id, time_created, id);
    CREATE INDEX parts_in_order ON part (message_id, id);";

pub struct Database {
    conn: Connection,
    /// Ids rise with time.
    ids: u64,
}

impl Database {
    pub fn new(home: &Path) -> Result<Self> {
        let folder = home.join(".local/share/opencode");
        fs::create_dir_all(&folder)?;
        let conn = Connection::open(folder.join("opencode.db"))?;
        conn.execute_batch(SCHEMA)?;
        Ok(Self { conn, ids: 0 })
    }

    fn id(&mut self, prefix: &str) -> String {
        self.ids += 1;
        format!("{prefix}_{:026x}", self.ids)
    }

    fn add(&mut self, session: &str, message: Value, parts: &[Value]) -> Result<usize> {
        let (id, at) = (self.id("msg"), message["time"]["created"].as_i64());
        let data = message.to_string();
        let sql = "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)";
        (self.conn.prepare_cached(sql)?).execute((&id, session, at, &data))?;
        let mut bytes = data.len();
        for data in parts.iter().map(Value::to_string) {
            let values = (self.id("prt"), &id, session, at, &data);
            let sql = "INSERT INTO part VALUES (?1, ?2, ?3, ?4, ?4, ?5)";
            self.conn.prepare_cached(sql)?.execute(values)?;
            bytes += data.len();
        }
        Ok(bytes)
    }
}

impl Format for Database {
    fn start(&mut self, session: &Session) -> Result<usize> {
        let sql = "INSERT INTO session VALUES (?1, NULL, ?2, ?3)";
        (self.conn).execute(sql, (&session.id, PROJECT, session.now.0))?;
        Ok(0)
    }

    fn append(&mut self, session: &Session, turns: &[Turn]) -> Result<usize> {
        let mut bytes = 0;
        self.conn.execute_batch("BEGIN")?;
        for turn in turns {
            let at = turn.at.0;
            if let Some(text) = &turn.said {
                let message =
                    json!({"role": "user", "time": {"created": at - 1}, "agent": "build"});
                bytes += self.add(
                    &session.id,
                    message,
                    &[json!({"type": "text", "text": text})],
                )?;
            }
            let tokens = json!({
                "total": turn.prompt_tokens + turn.output_tokens, "input": turn.prompt_tokens - turn.cached_tokens,
                "output": turn.output_tokens, "reasoning": 0, "cache": {"write": 0, "read": turn.cached_tokens},
            });
            let message = json!({
                "role": "assistant", "mode": "build", "agent": "build", "path": {"cwd": PROJECT, "root": PROJECT},
                "cost": 0.02, "tokens": tokens, "modelID": "gpt-5.5", "providerID": "openai",
                "time": {"created": at, "completed": at + 900}, "finish": "tool-calls",
            });
            let state = json!({
                "status": "completed", "input": turn.input, "output": turn.result,
                "metadata": {"truncated": false}, "title": "", "time": {"start": at, "end": at + 700},
            });
            let name = Vec::from_iter(turn.server.into_iter().chain([turn.tool])).join("_");
            let parts = [
                json!({"snapshot": turn.id, "type": "step-start"}),
                json!({"type": "reasoning", "text": turn.thought}),
                json!({"type": "tool", "tool": name, "callID": turn.id, "state": state}),
                json!({"reason": "tool-calls", "snapshot": turn.id, "type": "step-finish", "tokens": tokens, "cost": 0.02}),
            ];
            bytes += self.add(&session.id, message, &parts)?;
        }
        self.conn.execute_batch("COMMIT")?;
        Ok(bytes)
    }
}
