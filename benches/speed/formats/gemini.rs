//! Each response stands three times, and each result too.

use super::{Format, PROJECT, Session, Turn, append_lines};
use anyhow::Result;
use serde_json::{Value, json};
use std::{
    fs,
    path::{Path, PathBuf},
};

pub struct Chats(PathBuf);

impl Chats {
    pub fn new(home: &Path) -> Result<Self> {
        let folder = home.join(".gemini/tmp/shop");
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(".project_root"), PROJECT)?;
        Ok(Self(folder.join("chats")))
    }

    fn file(&self, session: &Session) -> PathBuf {
        self.0.join(format!("session-{}.jsonl", session.id))
    }
}

impl Format for Chats {
    fn start(&mut self, session: &Session) -> Result<usize> {
        let at = session.now.to_string();
        let context = format!("<session_context>\n{}", "src/cart.ts\n".repeat(200));
        let lines = [
            json!({"sessionId": session.id, "projectHash": "0f", "startTime": at, "kind": "main"}),
            json!({"id": "context", "timestamp": at, "type": "user", "content": [{"text": context}]}),
        ];
        append_lines(&self.file(session), lines)
    }

    fn append(&mut self, session: &Session, turns: &[Turn]) -> Result<usize> {
        append_lines(&self.file(session), turns.iter().flat_map(lines))
    }
}

fn lines(turn: &Turn) -> Vec<Value> {
    let (at, end) = (turn.at.to_string(), turn.at.plus_ms(700).to_string());
    let (name, shown) = match turn.server {
        Some(server) => (
            format!("mcp_{server}_{}", turn.tool),
            format!("{} ({server} MCP Server)", turn.tool),
        ),
        None => (turn.tool.to_owned(), turn.tool.to_owned()),
    };
    let id = format!("{name}__{}", turn.id);
    let tokens = json!({
        "input": turn.prompt_tokens, "output": turn.output_tokens, "cached": turn.cached_tokens,
        "thoughts": 0, "tool": 0, "total": turn.prompt_tokens + turn.output_tokens,
    });
    let bare = json!({
        "id": turn.id, "timestamp": at, "type": "gemini", "content": "",
        "thoughts": [{"description": turn.thought}], "tokens": tokens, "model": "gemini-3.5-flash",
    });
    let result = json!([{"functionResponse": {"id": id, "name": name, "response": {"output": turn.result}}}]);
    let mut scheduled = bare.clone();
    scheduled["toolCalls"] = json!([{"id": id, "name": name, "args": turn.input, "status": "scheduled", "timestamp": at, "displayName": shown}]);
    let mut ended = scheduled.clone();
    let call = &mut ended["toolCalls"][0];
    (call["status"], call["timestamp"]) = (json!("success"), json!(end));
    (call["result"], call["resultDisplay"]) = (result.clone(), json!(turn.result));
    let user = |prefix, at, content| json!({"id": format!("{prefix}{}", turn.id), "timestamp": at, "type": "user", "content": content});
    let touch = json!({"$set": {"lastUpdated": at}});
    let said = (turn.said.iter()).map(|text| user("u", &at, json!([{"text": text}])));
    let rest = [
        bare,
        touch.clone(),
        scheduled,
        ended,
        user("r", &end, result),
        touch,
    ];
    said.chain(rest).collect()
}
