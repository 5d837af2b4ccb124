//! Copilot CLI's events and config.

use crate::{
    copilot_lines::*,
    home::{Home, assert_has, assert_warns},
    lines::{Line, jsonl, tokens},
};
use serde_json::{Value, json};

fn log(home: &Home, session: &str, parts: impl IntoIterator<Item = Vec<Value>>) {
    home.put(&path(session), jsonl(parts.into_iter().flatten()));
}

fn search(id: &str, second: u32, input: u64) -> Vec<Value> {
    vec![
        record(second, input, 5).with("data/usage/numToolCalls", 1),
        message(second),
        call(id, second, "gh", "search"),
        result(id, second + 2, &tokens(10)),
    ]
}

#[test]
fn calls_have_their_outcomes_sizes_and_own_durations() {
    let home = Home::new();
    let view = json!({"path": "a.rs", "view_range": [3, -1]});
    let lines = vec![
        start("s1", 0),
        record(1, 1000, 5)
            .with("data/usage/cacheReadTokens", 600)
            .with("data/usage/cacheWriteTokens", 100),
        message(1),
        call("a", 1, "my-docs.v2", "find-all"),
        call("b", 1, "gh", "search"),
        call("c", 1, "gh", "search"),
        built_in("d", 1, "bash", json!({"command": "false"})),
        built_in("e", 1, "view", view),
        error("b", 2, "denied", "No."),
        error("c", 3, "failure", "MCP error -32603"),
        result("d", 3, "").with("data/shellExecution/exitCode", 1),
        result("e", 3, "").with(
            "data/result/binaryResultsForLlm",
            json!([{"type": "image"}]),
        ),
        result("a", 5, "Output too large to read at once"),
        shutdown(9, 1, 1000, 5),
    ];
    log(&home, "s1", [lines]);
    assert_eq!(
        home.table("SELECT server, tool, outcome, error_kind, oversized, result_tokens_est, duration_ms, target FROM tool_calls ORDER BY id"),
        [
            "my-docs_v2,find-all,ok,,1,8,4000,",
            "gh,search,denied,,0,1,1000,",
            "gh,search,error,mcp -32603,0,4,2000,",
            ",bash,error,,0,0,2000,",
            ",view,ok,,0,1500,2000,/code/app/a.rs",
        ]
    );
    assert_eq!(
        home.table("SELECT input_tokens, cache_read_input_tokens, cache_creation_input_tokens, output_tokens FROM responses"),
        ["300,600,100,5"]
    );
}

#[test]
fn subagents_forks_and_compactions_count_once_and_where_they_belong() {
    let home = Home::new();
    let in_agent = |line: Value| line.with("agentId", "sub");
    let task = vec![
        record(1, 100, 5),
        message(1),
        built_in("call_0", 1, "task", json!({"agent_type": "scout"})),
        in_agent(event(
            "subagent.started",
            2,
            json!({"toolCallId": "call_0"}),
        )),
    ];
    let child = Vec::from_iter(search("call_0", 3, 50).into_iter().map(in_agent));
    let summary = json!({"success": true, "compactionTokensUsed": counts(150, 0, 9)});
    let rest = vec![
        result("call_0", 6, "Found."),
        record(7, 135, 1),
        event("session.compaction_complete", 8, summary),
    ];
    let history = [task, child, rest].concat();
    log(&home, "z", [vec![start("z", 0)], history.clone()]);
    log(
        &home,
        "fork",
        [vec![start("fork", 20)], history, search("b", 21, 60)],
    );
    assert_eq!(
        home.table("SELECT session_id, agent, subagent, measured_tokens, duration_ms FROM call_facts JOIN thread_facts USING (thread) ORDER BY at"),
        ["z,,sub,30,5000", "z,sub,,,2000", "fork,,,,2000"]
    );
    assert_eq!(
        home.table("SELECT session_id, agent, kind, after_compaction FROM response_facts JOIN thread_facts USING (thread) ORDER BY at"),
        ["z,,,0", "z,sub,,0", "z,,,0", "z,,compaction,0", "fork,,,1"]
    );
}

#[test]
fn startup_shows_the_system_prompt_and_the_total_of_the_tools() {
    let home = Home::new();
    let system = event("system.message", 0, json!({"content": tokens(300)}));
    log(
        &home,
        "s1",
        [
            vec![start("s1", 0), system],
            search("a", 1, 1000),
            search("b", 5, 1100),
        ],
    );
    let sources = home.json(&["startup"])["sources"].take();
    assert_has(
        &sources[0]["parts"][0],
        json!({"name": "tool definitions", "mean_tokens": 500}),
    );
    assert_has(
        &sources[1],
        json!({"source": "systemPrompt", "mean_tokens": 300}),
    );
    assert_eq!(home.table("SELECT count(*) FROM attachment_rows"), ["1"]);
}

#[test]
fn older_releases_totals_count_once_whether_they_run_on_or_start_again() {
    for second_total in [shutdown(9, 3, 3301, 30), shutdown(9, 5, 3501, 40)] {
        let home = Home::new();
        let first = vec![
            start("s1", 0),
            message(1),
            call("a", 1, "gh", "search"),
            message(2),
            shutdown(3, 2, 200, 10),
        ];
        let second = vec![message(4), message(5), message(6), second_total];
        let recorded = vec![record(10, 7, 7), message(10), shutdown(11, 6, 3508, 47)];
        log(&home, "s1", [first, second, recorded]);
        assert_eq!(
            home.table("SELECT kind, count(*), sum(input_tokens), sum(output_tokens), max(input_tokens) FROM responses GROUP BY 1"),
            ["aside,5,3501,40,1101", "turn,1,7,7,7"]
        );
        assert_has(&home.report(), json!({"total_calls": 1, "warnings": []}));
    }
}

#[test]
fn a_changed_format_is_noticed_and_the_agents_own_files_are_left_alone() {
    for field in [
        "inputTokens",
        "toolName",
        "tool.execution_start",
        "\"timestamp\"",
    ] {
        let home = Home::new();
        home.put(".copilot/session-state/s1/files/rows.jsonl", "other\n");
        let lines = jsonl((0..12).flat_map(|n| search(&n.to_string(), n * 3, 100)));
        let lines = lines
            .replace("mcpServerName", "x")
            .replace(field, &field.to_uppercase());
        home.put(&path("s1"), jsonl([start("s1", 0)]) + &lines);
        assert_has(&home.json(&["sync"]), json!({"files_seen": 1}));
        assert_warns(&home.report(), "format may have changed");
    }
}

/// A session has started in `~/app/web`, and servers are defined in every scope.
fn configured() -> Home {
    let home = Home::new();
    let (web, server) = (home.path.join("app/web"), json!({"command": "x"}));
    home.put("app/.git/HEAD", "");
    log(
        &home,
        "s1",
        [
            vec![start("s1", 0).with("data/context/cwd", web.to_str())],
            search("a", 1, 100),
        ],
    );
    let own =
        json!({"mcpServers": {"gh": server, "off": server, "few": {"url": "x", "tools": ["one"]}}});
    home.put(".copilot/mcp-config.json", format!("// Mine.\n{own}"));
    home.put(
        ".copilot/settings.json",
        r#"{"disabledMcpServers": ["off",]}"#,
    );
    home.put("app/.github/mcp.json", json!({"db": server}).to_string());
    home.put(
        "app/.github/copilot/settings.json",
        r#"{"disabledMcpServers": ["few"]}"#,
    );
    let plugins = [("kit", true), ("old", false)].map(|(name, is_on)| {
        let file = home.put(
            &format!("{name}/.mcp.json"),
            json!({"mcpServers": {name: server}}).to_string(),
        );
        json!({"name": name, "enabled": is_on, "cache_path": file.parent()})
    });
    home.put(
        ".copilot/config.json",
        json!({"installedPlugins": plugins}).to_string(),
    );
    home
}

#[test]
fn servers_are_found_in_every_scope() {
    assert_eq!(
        configured()
            .table("SELECT name, scope, project, state FROM configured_servers ORDER BY 1, 4"),
        [
            "db,.mcp.json,~/app/web,enabled",
            "few,project,~/app/web,disabled",
            "few,user,,enabled",
            "gh,user,,enabled",
            "kit,plugin,,enabled",
            "off,user,,disabled",
            "off,user,,enabled",
            "old,plugin,,disabled",
            "old,plugin,,enabled",
        ]
    );
}

#[test]
fn switches_go_where_the_client_reads_them_and_are_not_set_twice() {
    let home = configured();
    let apply = |args: &[&str]| {
        home.output(&[&["apply", "--force", "--write", "--allow-tracked"], args].concat())
            .stdout
    };
    let read = |name: &str| -> Value {
        serde_json::from_slice(&std::fs::read(home.path.join(name)).unwrap()).unwrap()
    };
    apply(&["unusedMcpServer:gh", "--project", "app"]);
    assert_eq!(
        read("app/.github/copilot/settings.local.json"),
        json!({"disabledMcpServers": ["gh"]})
    );
    apply(&["unusedTool:mcp__db__spare"]);
    assert_eq!(
        read("app/.github/mcp.json")["db"]["excludeTools"],
        json!(["spare"])
    );
    assert!(apply(&["unusedMcpServer:few", "--project", "app"]).contains("already off"));
    assert!(apply(&["unusedTool:mcp__few__two"]).contains("No definition of its server offers it"));
    assert!(apply(&["unusedTool:mcp__kit__spare"]).contains("A plugin defines it"));
}

#[test]
fn loads_that_are_never_logged_are_unknown() {
    let home = Home::new();
    home.put(
        &path("s"),
        jsonl([start("s", 0), call("a", 1, "gh", "search")]),
    );
    assert_has(
        &home.server("gh"),
        json!({"calls": 1, "loaded_sessions": null, "failed_sessions": null}),
    );
}
