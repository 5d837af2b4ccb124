//! Claw Code's session files and config.

use crate::{
    claw_lines::*,
    home::{Home, assert_has},
    lines::{self, AT, Line, jsonl},
};
use serde_json::{Value, json};

fn name(stem: &str) -> String {
    format!(".claw/sessions/0123456789abcdef/{stem}.jsonl")
}

fn home_with(lines: impl IntoIterator<Item = Value>) -> Home {
    let home = Home::new();
    home.put(&name(&id(0)), jsonl([header(0)].into_iter().chain(lines)));
    home
}

/// A prompt that leads to a search and an answer, with `output` and `output + 1` tokens.
fn turn(call_id: &str, output: u64) -> Vec<Value> {
    vec![
        user("go on"),
        call(call_id, "mcp__gh__search", json!({})).usage(100 * output, output, 0, 0),
        result(call_id, "mcp__gh__search", "found"),
        answer(100 * output + 50, output + 1),
    ]
}

/// Each response's session, second and output tokens, in the order of its thread.
fn responses(home: &Home) -> Vec<(String, u32, u64)> {
    let rows = home.query(
        "SELECT s.session_id AS name, r.at / 1000 % 3600 AS second, r.output FROM response_rows r
         JOIN threads t ON t.id = r.thread JOIN session_rows s ON s.id = t.session ORDER BY name, r.position",
    );
    let row = |row: &Value| {
        serde_json::from_value(json!([row["name"], row["second"], row["output"]])).unwrap()
    };
    rows.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn wrapped_calls_are_the_servers_and_fail_in_their_output() {
    let failure = "{\n  \"error\": \"no such server\",\n  \"status\": \"error\"\n}";
    let home = home_with([
        call("a", "mcp__my_docs__find", json!({"q": 1})),
        result("a", "mcp__my_docs__find", failure),
        call(
            "b",
            "MCPTool",
            json!({"qualifiedName": "mcp__my_docs__find", "arguments": {"q": 1}}),
        ),
        result(
            "b",
            "MCPTool",
            "tool 'MCPTool' denied by user approval prompt",
        )
        .with("message/blocks/0/is_error", true),
        call(
            "c",
            "MCP",
            json!({"server": "my docs", "tool": "find", "arguments": {"q": 1}}),
        ),
        result("c", "MCP", failure),
    ]);
    let row = |outcome| json!({"server": "my_docs", "tool": "find", "input_tokens_est": 2, "outcome": outcome});
    assert_eq!(
        home.query("SELECT server, tool, input_tokens_est, outcome FROM tool_calls ORDER BY id"),
        json!([row("ok"), row("denied"), row("error")])
    );
}

#[test]
fn what_is_not_logged_is_unknown() {
    let home = home_with([
        prompt(30, "look"),
        user("look"),
        call("a", "ReadFile", json!({"path": "a.rs"})).usage(0, 0, 0, 0),
        result("a", "ReadFile", "fn a… [truncated for session JSONL]"),
    ]);
    assert_eq!(responses(&home), []);
    assert_has(
        &home.query("SELECT * FROM tool_calls")[0],
        json!({
            "tool": "read_file", "target": "/code/app/a.rs", "oversized": 1, "duration_ms": null,
            "called_at": "2026-10-02T10:00:30.000Z", "is_time_approximate": 1,
        }),
    );
    assert_has(
        &home.json(&["session"])["session"],
        json!({"cost_usd": null, "is_time_approximate": true}),
    );
    assert!(home.run(&["session"]).contains("Times are approximate"));
}

#[test]
fn rotation_and_compaction_neither_lose_nor_repeat_in_any_order() {
    let prompts = |count| [10, 20, 30].map(|second| prompt(second, "go on"))[..count].to_vec();
    let before = [vec![header(0)], prompts(2), turn("a", 10), turn("b", 20)].concat();
    let summary = vec![
        header(0),
        json!({"count": 1, "removed_message_count": 7, "summary": "…", "type": "compaction"}),
    ];
    let kept = vec![
        user("summary").with("message/role", "system"),
        answer(2050, 21),
    ];
    let after = [summary, prompts(3), kept, turn("c", 5)].concat();
    let (live, rotated) = (name(&id(0)), name(&format!("{}.rot-{}", id(0), millis(25))));
    for saves in [
        [(&live, &before), (&live, &after)],
        [(&live, &after), (&rotated, &before)],
        [(&rotated, &before), (&live, &after)],
    ] {
        let home = Home::new();
        for (name, lines) in saves {
            home.put(name, jsonl(lines.clone()));
            home.run(&["sync"]);
        }
        let expected = [(10, 10), (10, 11), (20, 20), (20, 21), (30, 5), (30, 6)];
        assert_eq!(
            responses(&home),
            expected.map(|(second, output)| (id(0), second, output))
        );
        assert_eq!(
            home.query("SELECT output FROM response_rows WHERE after_compaction"),
            json!([{"output": 5}])
        );
        assert_eq!(home.server("gh")["calls"], 3);
    }
}

#[test]
fn forks_count_once_in_any_order() {
    for call_ids in [["a", "b", "c"], ["call_0"; 3]] {
        let file = |depth: usize| {
            let mut header = header(100 * depth as u32);
            if depth > 0 {
                header["fork"] = json!({"parent_session_id": id(100 * (depth as u32 - 1))});
            }
            let prompts = (0..=depth).map(|turn| prompt(100 * turn as u32 + 5, "go on"));
            let turns =
                (0..=depth).flat_map(|index| turn(call_ids[index], 10 * (index as u64 + 1)));
            jsonl([header].into_iter().chain(prompts).chain(turns))
        };
        for order in [[0, 1, 2], [2, 1, 0]] {
            let home = Home::new();
            for depth in order {
                home.put(&name(&id(100 * depth as u32)), file(depth));
                home.run(&["sync"]);
            }
            let own =
                |start, output| [output, output + 1].map(|output| (id(start), start + 5, output));
            assert_eq!(
                responses(&home),
                [own(0, 10), own(100, 20), own(200, 30)].concat()
            );
            assert_eq!(home.server("gh")["calls"], 3);
        }
    }
}

#[test]
fn an_impossible_time_is_none() {
    let odd = prompt(0, "hi").with("timestamp_ms", i64::MAX);
    let home = home_with([odd, user("hi"), answer(9, 1), answer(20, 2)]);
    assert_eq!(responses(&home), [(id(0), 0, 1), (id(0), 0, 2)]);
}

#[test]
fn equal_answers_all_count() {
    let home = home_with([user("hi"), answer(9, 1), user("hi"), answer(9, 1)]);
    home.put(&name(&id(5)), jsonl([header(5), user("hi"), answer(9, 1)]));
    assert_eq!(
        responses(&home),
        [(id(0), 0, 1), (id(0), 0, 1), (id(5), 5, 1)]
    );
}

#[test]
fn a_legacy_file_counts_once_however_it_is_saved_again() {
    let mut lines = turn("a", 10);
    lines[1] = call("a", "bash", json!(0))
        .with("message/blocks/0/input", r#"{}{"command":"cat a.rs"}"#)
        .usage(1, 10, 0, 0);
    let legacy = json!({"messages": Value::from_iter(lines.iter().map(|line| line["message"].clone())), "version": 1});
    let stem = format!("session-{}", millis(0));
    let resumed = jsonl([header(50)].into_iter().chain(lines));
    let home = Home::new();
    for content in [format!("\u{feff}{legacy:#}"), legacy.to_string(), resumed] {
        home.put(&format!(".claw/sessions/{stem}.json"), content);
        assert_has(
            &home.json(&["sync"]),
            json!({"files_read": 1, "lines_skipped": 0}),
        );
        assert_eq!(
            responses(&home),
            [(stem.clone(), 0, 10), (stem.clone(), 0, 11)]
        );
        assert_eq!(
            home.query("SELECT action, called_at FROM tool_calls"),
            json!([{"action": "shell_read", "called_at": AT}])
        );
    }
}

#[test]
fn projects_are_found_through_other_clients_and_the_current_directory() {
    let home = Home::new();
    let folder = |name| home.path.join(name).display().to_string();
    let session = |second, name| {
        jsonl([
            header(second).with("workspace_root", folder(name)),
            answer(9, 1),
        ])
    };
    for (second, project) in [
        (1, "listed"),
        (2, "logged"),
        (3, "trusted"),
        (4, "current"),
        (5, "unknown"),
    ] {
        home.put(
            &format!("{project}/{}", name(&id(second))),
            session(second, project),
        );
    }
    home.put(
        ".claude.json",
        json!({"projects": {folder("listed"): {}}}).to_string(),
    );
    home.log(
        "s1",
        jsonl([lines::prompt("hi").with("cwd", folder("logged"))]),
    );
    home.put(
        ".codex/config.toml",
        format!("[projects.'{}']", folder("trusted")),
    );
    home.put(".claw/settings.json", r#"{"mcpServers": {"docs": {}}}"#);
    home.put("current/.claw.json", r#"{"mcpServers": {"db": {}}}"#);
    let synced = home
        .command(&["sync"])
        .current_dir(folder("current"))
        .output()
        .unwrap();
    assert!(synced.status.success());
    let sql = "SELECT count(*) AS found FROM sessions WHERE client = 'claw'";
    assert_eq!(
        home.json(&["query", "--no-sync", sql])["rows"],
        json!([{"found": 4}])
    );

    // Once known, a project is read from any directory.
    home.put(&format!("current/{}", name(&id(6))), session(6, "current"));
    assert_eq!(home.query(sql), json!([{"found": 5}]));
    assert_eq!(
        home.query("SELECT name, project FROM configured_servers WHERE client = 'claw' ORDER BY 1"),
        json!([{"name": "db", "project": "~/current"}, {"name": "docs", "project": null}])
    );
}
