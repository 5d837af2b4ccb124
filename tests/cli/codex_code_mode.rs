//! Today's Codex: scripts, usage records, connectors, tiers and loaded servers.

use crate::{
    codex_lines::*,
    home::{Home, assert_has},
    lines::{Line, jsonl, tokens},
};
use serde_json::{Value, json};

const FILE: &str = ".codex/sessions/rollout-1.jsonl";

fn home_with(lines: impl IntoIterator<Item = Value>) -> Home {
    let home = Home::new();
    home.put(FILE, jsonl([header(0), turn(0)].into_iter().chain(lines)));
    home
}

fn record(id: &str, input: u64, output: u64) -> Value {
    line(
        "token_usage_record",
        json!({"response_id": id, "usage": counts([input, 0, output])}),
    )
}

fn ended(item: Value) -> Value {
    line("event_msg", json!({"type": "item_completed", "item": item}))
}

fn inner(id: &str, server: &str, text: &str) -> Value {
    let result = json!({"content": [{"type": "text", "text": text}]});
    ended(
        json!({"type": "McpToolCall", "id": format!("exec-{id}"), "server": server, "tool": "find", "result": result}),
    )
}

fn printed(id: &str, header: &str, text: &str) -> Value {
    let blocks = [&format!("{header}\nOutput:\n"), text]
        .map(|text| json!({"type": "input_text", "text": text}));
    line(
        "response_item",
        json!({"type": "custom_tool_call_output", "call_id": id, "output": blocks}),
    )
}

fn script_with_two_servers() -> Vec<Value> {
    vec![
        call("a", "exec"),
        record("r1", 1000, 10),
        inner("x", "docs", &tokens(3000)),
        inner("y", "db", &tokens(1000)),
        printed("a", "Script completed", &tokens(400)),
        answer().second(1),
        record("r2", 1823, 10).second(1),
    ]
}

const SIZES: &str = "SELECT ifnull(server, tool) AS name, result_tokens_est AS est, result_tokens AS tokens, cost_usd > 0 AS paid FROM tool_calls ORDER BY 1";

#[test]
fn a_scripts_calls_share_what_it_printed_however_the_syncs_fall() {
    let expected = json!([
    {"name": "db", "est": 100, "tokens": 201, "paid": 1},
    {"name": "docs", "est": 300, "tokens": 600, "paid": 1},
    {"name": "exec", "est": 7, "tokens": 12, "paid": 1},
    ]);
    let (lines, home) = (script_with_two_servers(), home_with([]));
    for end in 0..=lines.len() {
        home.put(
            FILE,
            jsonl(
                [header(0), turn(0)]
                    .into_iter()
                    .chain(lines[..end].iter().cloned()),
            ),
        );
        home.run(&["sync"]);
    }
    assert_eq!(home.query(SIZES), expected);
    assert_eq!(home_with(lines).query(SIZES), expected);
}

#[test]
fn what_a_script_prints_of_its_own_is_no_servers() {
    let home = home_with([
        call("a", "exec"),
        inner("x", "docs", "ok"),
        printed("a", "Script completed", &tokens(5000)),
    ]);
    assert_has(&home.server("docs"), json!({"result_tokens_est": 26}));
}

#[test]
fn a_call_that_ends_after_its_script_yielded_shares_the_waits_output() {
    let home = home_with([
        call("a", "exec"),
        printed("a", "Script running with cell ID 1", ""),
        inner("x", "docs", &tokens(100)),
        call("b", "wait"),
        printed("b", "Script completed", &tokens(100)),
    ]);
    assert_has(
        &home.server("docs"),
        json!({"calls": 1, "result_tokens_est": 100}),
    );
}

#[test]
fn commands_and_failures_inside_a_script_count() {
    let command = json!({"type": "CommandExecution", "id": "exec-c", "command": ["sh", "-lc", "cat a.txt"], "cwd": "file:///code/app", "exit_code": 1, "aggregated_output": "no"});
    let refused = json!({"type": "McpToolCall", "id": "exec-r", "server": "docs", "tool": "find", "status": "failed", "error": {"message": "MCP tool call requires approval, but approval policy is never"}});
    let home = home_with([
        call("a", "exec"),
        ended(command),
        ended(refused),
        printed("a", "Script failed", ""),
    ]);
    assert_eq!(
        home.query("SELECT tool, outcome, target FROM tool_calls ORDER BY tool"),
        json!([
        {"tool": "exec", "outcome": "error", "target": null},
        {"tool": "exec_command", "outcome": "error", "target": "/code/app/a.txt"},
        {"tool": "find", "outcome": "denied", "target": null},
        ])
    );
}

#[test]
fn a_response_counts_once_by_its_record_its_count_or_both() {
    let mut meter = Meter::default();
    let home = home_with([
        answer(),
        record("r1", 100, 1),
        meter.count(100, 0, 1),
        answer(),
        record("r2", 200, 2),
        answer(),
        meter.count(400, 0, 4),
        record("r3", 800, 8),
        line("compacted", json!({"compaction_response_id": "r3"})),
    ]);
    assert_eq!(
        home.query("SELECT kind, sum(input_tokens) AS input FROM responses GROUP BY 1 ORDER BY 1"),
        json!([{"kind": "compaction", "input": 800}, {"kind": "turn", "input": 700}])
    );
}

#[test]
fn the_tier_holds_until_the_settings_change() {
    let settings = |settings| {
        line(
            "event_msg",
            json!({"type": "thread_settings_applied", "thread_settings": settings}),
        )
    };
    let home = home_with([
        settings(json!({"service_tier": "fast"})),
        answer(),
        record("r1", 1, 1),
        settings(json!({})),
        answer(),
        record("r2", 2, 1),
    ]);
    assert_eq!(
        home.query("SELECT tier FROM responses ORDER BY input_tokens"),
        json!([{"tier": "priority"}, {"tier": "standard"}])
    );
}

#[test]
fn each_connector_is_a_server_under_every_spelling() {
    let home = home_with([
        call("a", "_fetch").with("payload/namespace", "mcp__codex_apps__git_hub"),
        call("b", "x"),
        mcp_end("b", "codex_apps", json!({})).with("payload/invocation/tool", "git_hub.fetch"),
    ]);
    assert_has(
        &home.server("codex_apps__git_hub"),
        json!({"calls": 2, "tools_called": 1, "origin": "connector"}),
    );
}

#[test]
fn a_listed_server_is_loaded_and_pays_for_its_line() {
    let state =
        json!({"full": true, "state": {"tools": {"mcp__my_docs": tokens(20), "goals": "x"}}});
    let home = home_with([line("world_state", state), answer(), record("r1", 1000, 1)]);
    home.put(".codex/config.toml", "[mcp_servers.my-docs]\ncommand = 'x'");
    assert_has(
        &home.server("my-docs"),
        json!({"loaded_sessions": 1, "startup_tokens": 24, "startup_cost_usd": 0.00003}),
    );
}
