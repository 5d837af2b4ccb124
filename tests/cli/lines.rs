//! Builds Claude Code transcript lines.

use serde_json::{Value, json};

pub const AT: &str = "2026-10-02T10:00:00.000Z";
pub const MODEL: &str = "claude-sonnet-4-6";

pub trait Line: Sized {
    /// Sets a field by its path: `with("message/model", "x")`.
    fn with(self, path: &str, value: impl Into<Value>) -> Self;

    fn session(self, id: &str) -> Self {
        self.with("sessionId", id)
    }

    fn at(self, time: &str) -> Self {
        self.with("timestamp", time)
    }

    /// Moves the line to this many seconds after `AT`.
    fn second(self, second: u32) -> Self {
        self.at(&format!(
            "2026-10-02T10:{:02}:{:02}.000Z",
            second / 60,
            second % 60
        ))
    }

    fn usage(self, input: u64, output: u64, cache_write: u64, cache_read: u64) -> Self {
        let usage = json!({
            "input_tokens": input,
            "output_tokens": output,
            "cache_creation_input_tokens": cache_write,
            "cache_read_input_tokens": cache_read,
        });
        self.with("message/usage", usage)
    }

    /// Marks a result as an error.
    fn failed(self) -> Self {
        self.with("message/content/0/is_error", true)
    }
}

impl Line for Value {
    fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        let field = path
            .split('/')
            .fold(&mut self, |parent, step| match step.parse::<usize>() {
                Ok(index) => &mut parent[index],
                Err(_) => &mut parent[step],
            });
        *field = value.into();
        self
    }
}

pub fn line(kind: &str) -> Value {
    json!({"userType": "external", "cwd": "/code/app", "sessionId": "s1", "type": kind, "timestamp": AT})
}

pub fn prompt(text: &str) -> Value {
    line("user").with("message", json!({"role": "user", "content": text}))
}

/// A response without content or usage.
pub fn reply(id: &str) -> Value {
    let message = json!({"id": id, "role": "assistant", "model": MODEL, "content": [], "stop_reason": "end_turn"});
    line("assistant").with("message", message)
}

/// A response of its own that makes one call.
pub fn call(id: &str, tool: &str, input: Value) -> Value {
    let block = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
    reply(&format!("msg_{id}"))
        .with("message/content", json!([block]))
        .with("message/stop_reason", "tool_use")
}

/// A call to the server `gh`, of one token.
pub fn search(id: &str) -> Value {
    call(id, "mcp__gh__search", json!({}))
}

pub fn result(id: &str, content: impl Into<Value>) -> Value {
    let block = json!({"tool_use_id": id, "type": "tool_result", "content": content.into()});
    line("user").with("message", json!({"role": "user", "content": [block]}))
}

/// Text of this many estimated tokens.
pub fn tokens(count: usize) -> String {
    "word".repeat(count)
}

pub fn attachment(content: Value) -> Value {
    line("attachment").with("attachment", content)
}

pub fn jsonl(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

/// For each id, a search and its result of ten tokens.
pub fn searches<'a>(session: &str, ids: impl IntoIterator<Item = &'a str>) -> String {
    let pair = |id| [search(id).usage(1, 1, 0, 0), result(id, tokens(10))];
    jsonl(
        ids.into_iter()
            .flat_map(pair)
            .map(|line| line.session(session)),
    )
}
