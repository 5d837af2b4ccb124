//! Builds Claw Code session records.

use crate::lines::{Line, MODEL};
use serde_json::{Value, json};

/// This many seconds after `lines::AT`.
pub fn millis(second: u32) -> u64 {
    1_790_935_200_000 + u64::from(second) * 1000
}

/// The id of the session that started at `second`.
pub fn id(second: u32) -> String {
    format!("session-{}-0", millis(second))
}

pub fn header(second: u32) -> Value {
    json!({
        "created_at_ms": millis(second), "model": MODEL, "session_id": id(second), "type": "session_meta",
        "updated_at_ms": millis(second), "version": 1, "workspace_root": "/code/app",
    })
}

pub fn prompt(second: u32, text: &str) -> Value {
    json!({"text": text, "timestamp_ms": millis(second), "type": "prompt_history"})
}

pub fn message(role: &str, block: Value) -> Value {
    json!({"message": {"blocks": [block], "role": role}, "type": "message"})
}

pub fn user(text: &str) -> Value {
    message("user", json!({"text": text, "type": "text"}))
}

/// A response without a call.
pub fn answer(input: u64, output: u64) -> Value {
    user("Done.")
        .with("message/role", "assistant")
        .usage(input, output, 0, 0)
}

pub fn call(id: &str, name: &str, input: Value) -> Value {
    message(
        "assistant",
        json!({"id": id, "input": input.to_string(), "name": name, "type": "tool_use"}),
    )
}

pub fn result(id: &str, name: &str, output: &str) -> Value {
    let block = json!({"is_error": false, "output": output, "tool_name": name, "tool_use_id": id, "type": "tool_result"});
    message("tool", block)
}
