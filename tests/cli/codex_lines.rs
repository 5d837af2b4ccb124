//! Builds Codex rollout lines.

use crate::{
    claw_lines::millis,
    lines::{AT, Line},
};
use serde_json::{Value, json};

/// The id of a thread or turn that started this many seconds after `AT`.
pub fn id(second: u32) -> String {
    let time = format!("{:012x}", millis(second));
    format!("{}-{}-7000-8000-000000000000", &time[..8], &time[8..])
}

pub fn line(kind: &str, payload: Value) -> Value {
    json!({"timestamp": AT, "type": kind, "payload": payload})
}

pub fn header(second: u32) -> Value {
    line(
        "session_meta",
        json!({"id": id(second), "cwd": "/code/app"}),
    )
    .second(second)
}

pub fn turn(second: u32) -> Value {
    line(
        "turn_context",
        json!({"turn_id": id(second), "cwd": "/code/app", "model": "gpt-5-codex"}),
    )
}

pub fn answer() -> Value {
    line(
        "response_item",
        json!({"type": "message", "role": "assistant", "content": []}),
    )
}

pub fn call(id: &str, name: &str) -> Value {
    line(
        "response_item",
        json!({"type": "function_call", "name": name, "arguments": "{}", "call_id": id}),
    )
}

pub fn output(id: &str, text: &str) -> Value {
    line(
        "response_item",
        json!({"type": "function_call_output", "call_id": id, "output": text}),
    )
}

pub fn mcp_end(id: &str, server: &str, result: Value) -> Value {
    let invocation = json!({"server": server, "tool": "find", "arguments": {}});
    let duration = json!({"secs": 2, "nanos": 500_000_000});
    let event = json!({"type": "mcp_tool_call_end", "call_id": id, "invocation": invocation, "duration": duration, "result": result});
    line("event_msg", event)
}

/// A thread's running total.
#[derive(Clone, Copy, Default)]
pub struct Meter([u64; 3]);

impl Meter {
    /// The count after a response. `input` includes `cached`.
    pub fn count(&mut self, input: u64, cached: u64, output: u64) -> Value {
        let last = [input, cached, output];
        self.0 = std::array::from_fn(|kind| self.0[kind] + last[kind]);
        let info = json!({"total_token_usage": counts(self.0), "last_token_usage": counts(last)});
        line("event_msg", json!({"type": "token_count", "info": info}))
    }
}

pub fn counts([input, cached, output]: [u64; 3]) -> Value {
    json!({"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output})
}
