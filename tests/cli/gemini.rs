//! Gemini CLI's chats.

use crate::{
    gemini_lines::*,
    home::{Home, assert_has, assert_warns},
    lines::{Line, jsonl, tokens},
};
use serde_json::{Value, json};

pub fn chat(home: &Home, name: &str, parts: impl IntoIterator<Item = Vec<Value>>) {
    home.put(
        &format!("{CHATS}/{name}.jsonl"),
        jsonl(parts.into_iter().flatten()),
    );
}

pub fn search(id: &str, second: u32, input: u64) -> Vec<Value> {
    let call = ended(call(id, "gh", "search"), second + 2, "success", &tokens(10));
    statements(response(&format!("r-{id}"), second, input, 5), &[call])
}

#[test]
fn a_restated_message_counts_once_with_every_kind_of_token() {
    let home = Home::new();
    home.put(".gemini/tmp/app/.project_root", "/code/app\n");
    let billed = response("r", 1, 1000, 5)
        .with("tokens/cached", 600)
        .with("tokens/thoughts", 20)
        .with("tokens/tool", 7);
    let find = ended(
        call("a", "my_docs.v2", "find_all"),
        4,
        "success",
        &tokens(10),
    );
    chat(
        &home,
        "session-1",
        [
            vec![header("s1", 0)],
            statements(billed, &[find]),
            vec![response("last", 5, 1072, 1)],
        ],
    );
    assert_eq!(
        home.table("SELECT session_id, project, server, tool, result_tokens_est, result_tokens, duration_ms FROM tool_calls"),
        ["s1,/code/app,my_docs_v2,find_all,10,40,3000"]
    );
    assert_eq!(
        home.table("SELECT input_tokens, cache_read_input_tokens, output_tokens FROM responses"),
        ["407,600,25", "1072,0,1"]
    );
}

#[test]
fn growth_is_no_measure_where_thoughts_are_not_sent_again() {
    let home = Home::new();
    let billed = response("r", 1, 1000, 5).with("tokens/thoughts", 20);
    let call = ended(call("a", "gh", "search"), 2, "success", "x");
    let lines = [
        statements(billed, &[call]),
        vec![response("last", 5, 1072, 1)],
    ]
    .concat();
    let lines = lines
        .into_iter()
        .map(|line| line.with("model", "gemini-2.5-pro"));
    chat(&home, "session-1", [vec![header("s1", 0)], lines.collect()]);
    assert_eq!(home.table("SELECT is_measured FROM tool_calls"), ["0"]);
}

#[test]
fn outcomes_are_told_apart_and_a_batch_has_no_durations() {
    let home = Home::new();
    let end = |id, status, text: &str| ended(call(id, "gh", "search"), 3, status, text);
    let shell = built_in("f", "run_shell_command", json!({"command": "false"}));
    let read = built_in(
        "g",
        "read_file",
        json!({"file_path": "/a.rs", "start_line": 3, "end_line": 9}),
    );
    let calls = [
        end(
            "a",
            "error",
            "MCP tool failed for: {\"timeout\":1} with response: MCP error -32603",
        ),
        end("b", "error", "Tool execution denied by policy."),
        end("c", "cancelled", ""),
        end("d", "success", "Output too large. Showing some."),
        end("e", "success", "").with(
            "result/0/functionResponse/parts",
            json!([{"inlineData": {}}]),
        ),
        ended(
            shell,
            3,
            "success",
            "Output: \nExit Code: 1\nProcess Group PGID: 7",
        ),
        ended(read, 3, "success", ""),
    ];
    chat(
        &home,
        "session-1",
        [
            vec![header("s1", 0)],
            statements(response("r", 1, 9, 1), &calls),
        ],
    );
    assert_eq!(
        home.table("SELECT outcome, error_kind, oversized, result_images, first_line, line_count, duration_ms FROM call_facts ORDER BY call_id"),
        ["error,mcp -32603,0,0,,,", "denied,,0,0,,,", "denied,,0,0,,,", "ok,,1,0,,,", "ok,,0,1,,,", "error,,0,0,,,", "ok,,0,0,3,7,"]
    );
}

#[test]
fn an_import_counts_for_its_original_and_a_subagent_for_its_session() {
    let home = Home::new();
    let invoke =
        built_in("b", "invoke_agent", json!({"agent_name": "scout"})).with("agentId", "sub");
    let invoke = statements(
        response("r-b", 5, 200, 5),
        &[ended(invoke, 9, "success", "")],
    );
    chat(
        &home,
        "session-1",
        [vec![header("z", 0)], search("a", 1, 100), invoke],
    );
    chat(
        &home,
        "z/sub",
        [
            vec![header("sub", 6).with("kind", "subagent")],
            search("c", 6, 50),
        ],
    );
    chat(
        &home,
        "session-2",
        [
            vec![header("copy", 20), search("a", 1, 100).remove(3)],
            search("d", 21, 300),
        ],
    );
    assert_eq!(
        home.table(
            "SELECT id, session_id, agent_id, target, duration_ms FROM tool_calls ORDER BY id"
        ),
        [
            "a,z,,,2000",
            "b,z,,scout,4000",
            "c,z,sub,,2000",
            "d,copy,,,2000"
        ]
    );
    assert_eq!(home.table("SELECT count(*) FROM responses"), ["4"]);
}

#[test]
fn a_compression_keeps_the_opening_context_and_repeats_nothing() {
    let home = Home::new();
    let masked = search("a", 2, 1000).remove(3).with(
        "toolCalls/0/result/0/functionResponse/response/output",
        "x".repeat(99),
    );
    let kept = json!({"id": "kept", "type": "gemini", "content": [{"functionCall": {"id": "a"}}]});
    let compression = vec![
        json!({"$set": {"messages": [masked]}}),
        user("summary", 10, "<state_snapshot>Searched.</state_snapshot>"),
        user("again", 10, "Go."),
        kept.second(10),
        json!({"$patch": {"removeIds": ["r-a"]}}),
        user("next", 11, "More."),
        response("last", 12, 1010, 1),
    ];
    let opening = json!({"$set": {"messages": [context("idle", &tokens(60))]}});
    chat(
        &home,
        "session-1",
        [
            vec![header("s1", 0), opening, user("u", 1, "Go.")],
            search("a", 2, 1000),
            compression,
        ],
    );
    assert_eq!(
        home.table("SELECT after_compaction, user_chars FROM response_rows"),
        ["0,3", "1,5"]
    );
    assert_eq!(
        home.table("SELECT result_tokens_est, project FROM tool_calls"),
        ["10,/code/logged"]
    );
    assert_eq!(
        home.table("SELECT count(*) FROM attachment_rows WHERE cost > 0"),
        ["2"]
    );
    // Its instructions, and the 138 characters around them.
    assert_has(
        &home.server("idle"),
        json!({"never_called": true, "startup_tokens": 95}),
    );
}

#[test]
fn an_older_document_is_read_and_its_successor_adds_only_what_is_new() {
    let home = Home::new();
    home.put(
        ".gemini/projects.json",
        r#"{"projects": {"/code/app": "app"}}"#,
    );
    let read = built_in(
        "b",
        "read_file",
        json!({"absolute_path": "/a.rs", "offset": 0, "limit": 5}),
    );
    let uncounted =
        response("zeros", 3, 0, 0).with("toolCalls", json!([ended(read, 3, "success", "")]));
    let messages = vec![
        user("u", 0, "").with("content", "Go."),
        search("a", 1, 100).remove(3),
        uncounted,
    ];
    let document = header("s1", 0).with("messages", messages.clone());
    home.put(&format!("{CHATS}/session-1.json"), format!("{document:#}"));
    let calls = "SELECT id, project, target, duration_ms FROM tool_calls ORDER BY id";
    assert_eq!(home.table(calls), ["a,/code/app,,", "b,/code/app,/a.rs,"]);
    chat(
        &home,
        "session-1",
        [vec![header("s1", 0)], messages, search("c", 9, 200)],
    );
    assert_eq!(home.table(calls).len(), 3);
    assert_eq!(
        home.table("SELECT input_tokens FROM responses"),
        ["100", "200"]
    );
}

#[test]
fn what_lies_beside_the_chats_is_left_alone() {
    let home = Home::new();
    chat(&home, "session-1", [search("a", 1, 100)]);
    home.put(".gemini/tmp/app/logs/session-1.jsonl", "other\n");
    home.put(".gemini/tmp/app/logs.json", "[]");
    assert_has(
        &home.json(&["sync"]),
        json!({"files_seen": 1, "warnings": []}),
    );
    // Without its header, a chat is named after its file and is no fresh start.
    assert_eq!(
        home.table("SELECT session_id, block_tokens FROM thread_facts"),
        ["session-1,"]
    );
}

#[test]
fn a_changed_format_is_noticed() {
    for field in ["\"tokens\"", "\"toolCalls\"", "\"timestamp\""] {
        let home = Home::new();
        let lines = jsonl((0..12).flat_map(|n| search(&n.to_string(), n * 3, 100)));
        let lines = jsonl([header("s1", 0)]) + &lines.replace(field, "\"other\"");
        home.put(&format!("{CHATS}/session-1.jsonl"), lines);
        assert_warns(&home.report(), "format may have changed");
    }
}

#[test]
fn a_call_without_its_shown_name_still_has_its_server() {
    let home = Home::new();
    let call =
        ended(call("a", "gh", "search_code"), 2, "success", "x").with("displayName", Value::Null);
    let lines = [
        vec![header("s", 0)],
        statements(response("r", 1, 1000, 5), &[call]),
    ];
    home.put(
        ".gemini/tmp/app/chats/session-1.jsonl",
        jsonl(lines.concat()),
    );
    assert_eq!(
        home.query("SELECT server, tool FROM tool_calls"),
        json!([{"server": "gh", "tool": "search_code"}])
    );
}
