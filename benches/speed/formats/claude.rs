//! Claude Code 2.1.358: the system prompt and every tool's schema, logged twice as a session starts.

use super::{Format, PROJECT, Session, TOOLS, Turn, append_lines};
use crate::generate::prose;
use anyhow::Result;
use fastrand::Rng;
use mcp_usage::time::Time;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MODEL: &str = "claude-opus-5";
const IDLE_TOOLS: usize = 90;

pub struct Transcripts {
    folder: PathBuf,
    system: String,
    tools: Vec<Value>,
}

impl Transcripts {
    pub fn new(home: &Path, rng: &mut Rng) -> Self {
        let called = TOOLS.iter().map(|&(server, tool, _)| name(server, tool));
        let idle = (0..IDLE_TOOLS).map(|number| name(Some("idle"), &format!("tool_{number}")));
        let define = |name| {
            let schema = json!({"type": "object", "properties": {"query": {"type": "string", "description": prose(rng, 300)}}});
            json!({"name": name, "description": prose(rng, 700), "input_schema": schema})
        };
        Self {
            tools: called.chain(idle).skip(1).map(define).collect(),
            system: prose(rng, 12_000),
            folder: home.join(".claude/projects/-home-dev-shop"),
        }
    }

    fn file(&self, session: &Session) -> PathBuf {
        self.folder.join(format!("{}.jsonl", session.id))
    }
}

impl Format for Transcripts {
    fn start(&mut self, session: &Session) -> Result<usize> {
        let snapshot =
            json!({"type": "prompt_snapshot", "systemPrompt": [self.system], "tools": self.tools});
        let skills = json!({"type": "skill_listing", "content": "- release: Cut a release.\n", "names": ["release"]});
        let attach = |(number, attachment): (usize, Value)| {
            let id = format!("{}-{number}", session.id);
            line(
                "attachment",
                &id,
                session,
                session.now,
                json!({"attachment": attachment}),
            )
        };
        let shape = json!({
            "type": "api-request-shape", "sessionId": session.id, "shapeHash": "a1",
            "shape": {"system": [{"type": "text", "text": self.system}], "tools": self.tools},
        });
        let lines = [skills, snapshot].into_iter().enumerate().map(attach);
        append_lines(&self.file(session), lines.chain([shape]))
    }

    fn append(&mut self, session: &Session, turns: &[Turn]) -> Result<usize> {
        let lines = turns.iter().flat_map(|turn| lines(session, turn));
        append_lines(&self.file(session), lines)
    }
}

fn name(server: Option<&str>, tool: &str) -> String {
    server.map_or(tool.to_owned(), |server| format!("mcp__{server}__{tool}"))
}

fn line(kind: &str, id: &str, session: &Session, at: Time, fields: Value) -> Value {
    let mut line = json!({"parentUuid": session.id, "isSidechain": false});
    let envelope = json!({
        "type": kind, "uuid": id, "timestamp": at.to_string(), "userType": "external", "entrypoint": "cli",
        "cwd": PROJECT, "sessionId": session.id, "version": "2.1.358", "gitBranch": "main",
    });
    for (key, value) in [fields, envelope]
        .iter()
        .flat_map(Value::as_object)
        .flatten()
    {
        line[key] = value.clone();
    }
    line
}

fn lines(session: &Session, turn: &Turn) -> Vec<Value> {
    let written = turn.prompt_tokens - turn.cached_tokens;
    let usage = json!({
        "input_tokens": 0, "cache_creation_input_tokens": written, "cache_read_input_tokens": turn.cached_tokens,
        "output_tokens": turn.output_tokens, "server_tool_use": {"web_search_requests": 0}, "service_tier": "standard",
        "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": written}, "speed": "standard",
    });
    let respond = |block: Value| {
        let message = json!({"id": format!("msg_{}", turn.id), "role": "assistant", "model": MODEL, "content": [block], "stop_reason": "tool_use", "usage": usage});
        (
            "assistant",
            0,
            json!({"message": message, "requestId": format!("req_{}", turn.id)}),
        )
    };
    let id = format!("toolu_{}", turn.id);
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": turn.result});
    let said = (turn.said.iter()).map(|text| {
        (
            "user",
            0,
            json!({"message": {"role": "user", "content": text}}),
        )
    });
    let rest = [
        (
            "api-request",
            0,
            json!({"shapeHash": "a1", "params": {"model": MODEL, "max_tokens": 128_000}}),
        ),
        respond(json!({"type": "thinking", "thinking": turn.thought})),
        respond(
            json!({"type": "tool_use", "id": id, "name": name(turn.server, turn.tool), "input": turn.input}),
        ),
        (
            "user",
            700,
            json!({"message": {"role": "user", "content": [result]}, "toolUseResult": turn.result}),
        ),
    ];
    let numbered = said.chain(rest).enumerate();
    numbered
        .map(|(number, (kind, ms, fields))| {
            line(
                kind,
                &format!("{}-{number}", turn.id),
                session,
                turn.at.plus_ms(ms),
                fields,
            )
        })
        .collect()
}
