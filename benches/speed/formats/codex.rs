//! Codex 0.177: most items stand twice, as the model saw them and as an event.

use super::{Format, PROJECT, Session, Turn, append_lines};
use anyhow::Result;
use mcp_usage::time::Time;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MODEL: &str = "gpt-5.5";

pub struct Rollouts {
    folder: PathBuf,
    /// The latest session's input, cached and output tokens so far.
    totals: [usize; 3],
}

impl Rollouts {
    pub fn new(home: &Path) -> Self {
        Self {
            folder: home.join(".codex/sessions"),
            totals: [0; 3],
        }
    }

    fn file(&self, session: &Session) -> PathBuf {
        self.folder.join(format!("rollout-{}.jsonl", session.id))
    }

    fn lines(&mut self, turn: &Turn) -> Vec<Value> {
        let last = [turn.prompt_tokens, turn.cached_tokens, turn.output_tokens];
        self.totals = std::array::from_fn(|kind| self.totals[kind] + last[kind]);
        let [last, total] = [last, self.totals].map(|[input, cached, output]| {
            json!({"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output, "reasoning_output_tokens": 20, "total_tokens": input + output})
        });
        let completed =
            |item: Value| json!({"type": "item_completed", "turn_id": turn.id, "item": item});
        let (id, namespace) = (
            format!("call_{}", turn.id),
            turn.server.map(|server| format!("mcp__{server}")),
        );
        let said = turn.said.iter().map(|text| {
            (
                "event_msg",
                0,
                completed(
                    json!({"type": "UserMessage", "content": [{"type": "text", "text": text}]}),
                ),
            )
        });
        let asked = [
            (
                "response_item",
                0,
                json!({"type": "reasoning", "summary": [], "encrypted_content": turn.thought}),
            ),
            (
                "response_item",
                0,
                json!({"type": "function_call", "name": turn.tool, "namespace": namespace, "arguments": turn.input.to_string(), "call_id": id}),
            ),
            (
                "token_usage_record",
                0,
                json!({"turn_id": turn.id, "response_id": format!("resp_{}", turn.id), "model": MODEL, "usage": last, "thread_token_usage": total}),
            ),
        ];
        let ended = turn.server.map(|server| {
            let result = json!({"content": [{"type": "text", "text": turn.result}], "isError": false});
            let call = json!({"type": "McpToolCall", "id": id, "server": server, "tool": turn.tool, "arguments": turn.input, "status": "completed", "result": result});
            ("event_msg", 700, completed(call))
        });
        let answered = [
            (
                "response_item",
                700,
                json!({"type": "function_call_output", "call_id": id, "output": turn.result}),
            ),
            (
                "event_msg",
                700,
                json!({"type": "token_count", "info": {"total_token_usage": total, "last_token_usage": last}, "rate_limits": {"primary": null}}),
            ),
        ];
        let all = said.chain(asked).chain(ended).chain(answered);
        all.map(|(kind, ms, payload)| line(kind, turn.at.plus_ms(ms), payload))
            .collect()
    }
}

impl Format for Rollouts {
    fn start(&mut self, session: &Session) -> Result<usize> {
        self.totals = [0; 3];
        let instructions = json!({"text": "Work with care.\n".repeat(1400)});
        let meta = json!({"id": session.id, "timestamp": session.now.to_string(), "cwd": PROJECT, "source": "cli", "base_instructions": instructions});
        let lines = [
            ("session_meta", meta),
            ("turn_context", json!({"cwd": PROJECT, "model": MODEL})),
        ];
        append_lines(
            &self.file(session),
            lines.map(|(kind, payload)| line(kind, session.now, payload)),
        )
    }

    fn append(&mut self, session: &Session, turns: &[Turn]) -> Result<usize> {
        append_lines(
            &self.file(session),
            turns.iter().flat_map(|turn| self.lines(turn)),
        )
    }
}

fn line(kind: &str, at: Time, payload: Value) -> Value {
    json!({"timestamp": at.to_string(), "type": kind, "payload": payload})
}
