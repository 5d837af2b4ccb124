//! Builds Copilot CLI events.

use crate::lines::Line;
use serde_json::{Value, json};

pub fn path(session: &str) -> String {
    format!(".copilot/session-state/{session}/events.jsonl")
}

/// Its id follows from all else, as a copy's equals its original's.
pub fn event(kind: &str, second: u32, data: Value) -> Value {
    let id = xxhash_rust::xxh3::xxh3_64(format!("{kind}{second}{data}").as_bytes());
    json!({"type": kind, "data": data, "id": format!("{id:x}")}).second(second)
}

pub fn start(session: &str, second: u32) -> Value {
    let at = json!({}).second(second)["timestamp"].take();
    let data = json!({"sessionId": session, "startTime": at, "context": {"cwd": "/code/app"}});
    event("session.start", second, data)
}

pub fn counts(input: u64, cached: u64, output: u64) -> Value {
    json!({"model": "gpt-5.5", "inputTokens": input, "cacheReadTokens": cached, "outputTokens": output})
}

pub fn record(second: u32, input: u64, output: u64) -> Value {
    let usage = counts(input, 0, output).with("toolTokenCount", 500);
    event("session.usage_record", second, json!({"usage": usage}))
}

pub fn message(second: u32) -> Value {
    event("assistant.message", second, json!({"content": "Fine."}))
}

pub fn built_in(id: &str, second: u32, name: &str, arguments: Value) -> Value {
    let data = json!({"toolCallId": id, "toolName": name, "arguments": arguments});
    event("tool.execution_start", second, data)
}

pub fn call(id: &str, second: u32, server: &str, tool: &str) -> Value {
    built_in(id, second, &format!("{server}-{tool}"), json!({}))
        .with("data/mcpServerName", server)
        .with("data/mcpToolName", tool)
}

pub fn result(id: &str, second: u32, text: &str) -> Value {
    let result = json!({"content": text, "detailedContent": text.repeat(2)});
    let data = json!({"toolCallId": id, "success": true, "result": result});
    event("tool.execution_complete", second, data)
}

pub fn error(id: &str, second: u32, code: &str, text: &str) -> Value {
    let data =
        json!({"toolCallId": id, "success": false, "error": {"message": text, "code": code}});
    event("tool.execution_complete", second, data)
}

pub fn shutdown(second: u32, requests: u64, input: u64, output: u64) -> Value {
    let total = json!({"requests": {"count": requests}, "usage": counts(input, 0, output)});
    let data = json!({"modelMetrics": {"gpt-5.5": total}});
    event("session.shutdown", second, data)
}
