//! Six events for each response, and totals when a run ends.

use super::{Format, PROJECT, Session, Turn, append_lines};
use anyhow::Result;
use mcp_usage::time::Time;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MODEL: &str = "gpt-5.5";

pub struct Logs(PathBuf);

impl Logs {
    pub fn new(home: &Path) -> Self {
        Self(home.join(".copilot/session-state"))
    }

    fn file(&self, session: &Session) -> PathBuf {
        self.0.join(&session.id).join("events.jsonl")
    }
}

impl Format for Logs {
    fn start(&mut self, session: &Session) -> Result<usize> {
        let start = json!({"sessionId": session.id, "startTime": session.now.to_string(), "context": {"cwd": PROJECT}});
        let system = json!({"role": "system", "content": "Work with care.\n".repeat(1400)});
        let lines = [("session.start", start), ("system.message", system)];
        let lines = lines.map(|(kind, data)| event(kind, &session.id, session.now, data));
        append_lines(&self.file(session), lines)
    }

    fn append(&mut self, session: &Session, turns: &[Turn]) -> Result<usize> {
        let sum = |count: fn(&Turn) -> usize| turns.iter().map(count).sum::<usize>();
        let usage = json!({
            "inputTokens": sum(|it| it.prompt_tokens), "outputTokens": sum(|it| it.output_tokens),
            "cacheReadTokens": sum(|it| it.cached_tokens), "cacheWriteTokens": 0,
        });
        let totals =
            json!({"modelMetrics": {MODEL: {"requests": {"count": turns.len()}, "usage": usage}}});
        let shutdown = event(
            "session.shutdown",
            &turns[0].id,
            session.now.plus_ms(900),
            totals,
        );
        append_lines(
            &self.file(session),
            turns.iter().flat_map(lines).chain([shutdown]),
        )
    }
}

fn event(kind: &str, within: &str, at: Time, data: Value) -> Value {
    json!({"type": kind, "data": data, "id": format!("{within}-{kind}"), "timestamp": at.to_string(), "parentId": within})
}

fn lines(turn: &Turn) -> Vec<Value> {
    let usage = json!({
        "model": MODEL, "inputTokens": turn.prompt_tokens, "outputTokens": turn.output_tokens,
        "cacheReadTokens": turn.cached_tokens, "cacheWriteTokens": 0, "reasoningTokens": 20, "duration": 1900,
        "timeToFirstTokenMs": 614.0222, "initiator": "agent", "interactionType": "conversation-agent",
        "maxPromptTokens": 272_000, "transport": "http", "apiCallId": turn.id, "apiEndpoint": "/responses",
        "accounting": {"sourceSessionId": turn.id, "sequence": 1, "usageId": turn.id},
        "availableToolCount": 54, "toolTokenCount": 8909, "numToolCalls": 1, "finishReason": "tool_calls",
    });
    let name = Vec::from_iter(turn.server.into_iter().chain([turn.tool])).join("-");
    let call = json!({
        "toolCallId": turn.id, "toolName": name, "arguments": turn.input, "model": MODEL,
        "mcpServerName": turn.server, "mcpToolName": turn.server.and(Some(turn.tool)),
    });
    let message = json!({"messageId": turn.id, "model": MODEL, "content": "", "reasoningText": turn.thought, "toolRequests": [call]});
    let metrics =
        json!({"mcp_result_content_bytes": turn.result.len(), "context_token_limit": 272_000.0});
    let result = json!({"toolCallId": turn.id, "success": true, "result": {"content": turn.result}, "toolTelemetry": {"metrics": metrics}});
    let said = turn.said.iter().map(|text| {
        (
            "user.message",
            0,
            json!({"content": text, "transformedContent": text}),
        )
    });
    let rest = [
        ("assistant.turn_start", 0, json!({"turnId": "0"})),
        ("session.usage_record", 0, json!({"usage": usage})),
        ("assistant.message", 0, message),
        ("tool.execution_start", 0, call),
        ("tool.execution_complete", 700, result),
        ("assistant.turn_end", 700, json!({"turnId": "0"})),
    ];
    let line = |(kind, ms, data)| event(kind, &turn.id, turn.at.plus_ms(ms), data);
    said.chain(rest).map(line).collect()
}
