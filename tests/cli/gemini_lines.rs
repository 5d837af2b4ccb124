//! Builds Gemini CLI chat lines.

use crate::lines::Line;
use serde_json::{Value, json};

pub const CHATS: &str = ".gemini/tmp/app/chats";

pub fn header(session: &str, second: u32) -> Value {
    let at = json!({}).second(second)["timestamp"].take();
    json!({"sessionId": session, "projectHash": "0f", "startTime": at, "kind": "main"})
}

pub fn user(id: &str, second: u32, text: &str) -> Value {
    json!({"id": id, "type": "user", "content": [{"text": text}]}).second(second)
}

pub fn response(id: &str, second: u32, input: u64, output: u64) -> Value {
    let tokens = json!({"input": input, "output": output, "cached": 0, "thoughts": 0, "tool": 0});
    json!({"id": id, "type": "gemini", "content": "", "tokens": tokens, "model": "gemini-3.5-flash"})
        .second(second)
}

pub fn built_in(id: &str, name: &str, args: Value) -> Value {
    json!({"id": id, "name": name, "args": args, "status": "scheduled", "displayName": "Tool"})
}

pub fn call(id: &str, server: &str, tool: &str) -> Value {
    built_in(id, &format!("mcp_{server}_{tool}"), json!({}))
        .with("displayName", format!("{tool} ({server} MCP Server)"))
}

pub fn ended(call: Value, second: u32, status: &str, text: &str) -> Value {
    let field = if status == "success" {
        "output"
    } else {
        "error"
    };
    let result = json!([{"functionResponse": {"id": call["id"], "response": {field: text}}}]);
    call.with("status", status)
        .with("result", result)
        .with("resultDisplay", text.repeat(2))
        .second(second)
}

/// A response as the client writes it, given its ended calls: three times, and then the results again.
pub fn statements(response: Value, calls: &[Value]) -> Vec<Value> {
    let scheduled = calls.iter().map(|call| {
        let call = call.clone().with("result", Value::Null);
        call.with("status", "scheduled")
    });
    let results = calls.iter().map(|call| call["result"][0].clone());
    let id = format!("{}-results", response["id"].as_str().unwrap());
    let results = user(&id, 0, "")
        .with("content", Vec::from_iter(results))
        .with("timestamp", calls[0]["timestamp"].clone());
    vec![
        response.clone(),
        json!({"$set": {"lastUpdated": response["timestamp"]}}),
        response
            .clone()
            .with("toolCalls", Vec::from_iter(scheduled)),
        response.with("toolCalls", calls),
        results,
    ]
}

/// The message that opens a session, with one server's instructions.
pub fn context(server: &str, instructions: &str) -> Value {
    let text = format!(
        "<session_context>\n- **Workspace Directories:**\n  - /code/logged\n\n\
         The following are instructions provided by the tool server '{server}':\n\
         ---[start of server instructions]---\n{instructions}\n---[end of server instructions]---\n\
         </session_context>"
    );
    user("the-same-in-every-session", 0, &text)
}
