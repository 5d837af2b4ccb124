//! The report's records: what counts as one call, how it is sized, and whose it is.

use crate::{
    home::{Home, assert_has, assert_warns},
    lines::*,
};
use serde_json::{Value, json};

fn worked_example() -> Home {
    let home = Home::from_fixture("worked-example");
    let config = std::fs::read_to_string(home.path.join(".claude.json")).unwrap();
    home.put(
        ".claude.json",
        config.replace("HOME", &crate::home::with_slashes(&home.path)),
    );
    home
}

fn loads(kind: &str, names: &[&str]) -> Value {
    attachment(json!({"type": kind, "addedNames": names}))
}

#[test]
fn the_worked_example_gives_its_figures() {
    let report = worked_example().json(&["report", "--since", "2026-10-01"]);
    assert_has(
        &report,
        json!({"total_tokens_est": 1642, "since": "2026-10-01T00:00:00.000Z", "until": null, "warnings": []}),
    );
    let expected = [
        json!({"kind": "server", "server": "claude_ai_Docs", "tool": null, "context_share": 0.914129, "config": "none", "origin": "connector"}),
        json!({"kind": "tool", "tool": "read", "result_tokens_est": 1500, "config": null, "loaded_sessions": null, "never_called": null}),
        json!({"server": "claude_ai_Gmail", "name": "claude.ai Gmail", "never_called": true, "config": "disabled", "disabled_projects": 1}),
        json!({"server": "docs_server", "never_called": true, "config": "enabled", "origin": "project", "loaded_sessions": 1, "first": null}),
        json!({"server": "gh", "calls": 2, "errors": 1, "input_tokens_est": 6, "result_tokens_est": 110, "context_share": 0.070646,
               "config": "enabled", "loaded_sessions": 1, "sessions": 1, "first": "2026-10-01T09:00:00.000Z", "never_called": false}),
        json!({"tool": "get_issue", "errors": 1}),
        json!({"tool": "search", "calls": 1}),
        json!({"server": "unused-db", "never_called": true, "origin": ".mcp.json", "loaded_sessions": 0}),
    ];
    let records = report["records"].as_array().unwrap();
    assert_eq!(records.len(), expected.len());
    records
        .iter()
        .zip(expected)
        .for_each(|(record, expected)| assert_has(record, expected));
}

#[test]
fn the_worked_example_in_each_format() {
    let home = worked_example();
    for format in ["text", "csv", "markdown"] {
        let shown = home.run(&["report", "--since", "2026-10-01", "--format", format]);
        insta::assert_snapshot!(format!("worked_example_{format}"), shown);
    }
}

#[test]
fn a_result_joins_its_call_in_either_order_and_across_syncs() {
    let home = Home::new();
    let late = jsonl([result("a", tokens(10)).failed()]);
    home.log(
        "s1",
        jsonl([
            result("b", tokens(10)),
            search("b"),
            search("a"),
            search("a"),
        ]) + &late[..50],
    );
    assert_has(
        &home.server("gh"),
        json!({"calls": 2, "result_tokens_est": 10, "errors": 0}),
    );
    home.append("s1", &late[50..]);
    assert_has(
        &home.server("gh"),
        json!({"calls": 2, "result_tokens_est": 20, "errors": 1}),
    );
}

#[test]
fn a_whole_last_line_needs_no_line_feed() {
    let home = Home::new();
    home.log("s1", searches("s1", ["a"]).trim_end());
    assert_has(
        &home.server("gh"),
        json!({"calls": 1, "result_tokens_est": 10}),
    );
    home.append("s1", format!("\n{}", searches("s1", ["b"])));
    assert_has(
        &home.server("gh"),
        json!({"calls": 2, "result_tokens_est": 20}),
    );
    assert_has(&home.json(&["status"]), json!({"lines_skipped": 0}));
}

#[test]
fn a_forks_copy_goes_to_the_parent_even_if_read_first() {
    let home = Home::new();
    let copy = search("a")
        .session("a-fork")
        .with("forkedFrom/sessionId", "s1");
    home.log("a-fork", jsonl([copy]) + &searches("a-fork", ["b"]));
    home.run(&["sync"]);
    home.log("s1", searches("s1", ["a"]));
    let owners = home.query("SELECT id, session_id FROM tool_calls ORDER BY id");
    assert_eq!(
        owners,
        json!([{"id": "a", "session_id": "s1"}, {"id": "b", "session_id": "a-fork"}])
    );
}

#[test]
fn subagents_count_once_and_as_their_parent() {
    let home = Home::new();
    let relayed = |id| {
        line("progress").with(
            "data",
            json!({"message": search(id).session("other"), "type": "agent_progress"}),
        )
    };
    let copy = search("copy").with("type", "api-request-blob");
    home.log("s1", jsonl([relayed("a"), relayed("b"), copy]));
    home.log(
        "s1/subagents/workflows/w/agent-1",
        searches("s1", ["a", "c"]),
    );
    assert_has(
        &home.server("gh"),
        json!({"calls": 3, "sessions": 1, "calls_without_cost": 1}),
    );
}

#[test]
fn a_call_is_in_the_window_of_its_earliest_copy_whichever_thread_it_stays_in() {
    let home = Home::new();
    home.log("s1", jsonl([search("a").second(30)]));
    home.log("s1/subagents/agent-x", jsonl([search("a")]));
    let early = home.json(&[
        "report",
        "--since",
        "2026-10-02",
        "--until",
        "2026-10-02T10:00:10Z",
    ]);
    assert_has(&early, json!({"total_calls": 1}));
}

#[test]
fn a_gateways_counters_are_unique_only_within_a_response() {
    let home = Home::new();
    for (session, second) in [("s1", 0), ("s2", 60)] {
        let call = search("call_0").with("message/id", "1").usage(5, 1, 0, 0);
        home.log(session, jsonl([call.session(session).second(second)]));
    }
    assert_has(&home.server("gh"), json!({"calls": 2, "sessions": 2}));
    assert_has(&home.json(&["summary"]), json!({"responses": 2}));
}

#[test]
fn a_server_name_learnt_later_corrects_earlier_calls() {
    let home = Home::new();
    let instructions = loads(
        "mcp_instructions_delta",
        &["claude.ai Foo (Bar)", "plugin:p:s"],
    );
    home.log(
        "s1",
        jsonl([call("a", "mcp__my__db__query", json!({})), instructions]),
    );
    assert_has(&home.server("my"), json!({"calls": 1}));
    home.put(".claude.json", r#"{"mcpServers": {"my__db": {}}}"#);
    assert_eq!(home.server("my"), Value::Null);
    assert_has(&home.server("my__db"), json!({"calls": 1}));
    assert_has(
        &home.server("claude_ai_Foo_Bar"),
        json!({"name": "claude.ai Foo (Bar)", "origin": "connector"}),
    );
    assert_has(
        &home.server("plugin_p_s"),
        json!({"never_called": true, "origin": "plugin"}),
    );
}

#[test]
fn a_hyphen_and_an_underscore_are_different_names() {
    let home = Home::new();
    home.put(".claude.json", r#"{"mcpServers": {"my-db": {}}}"#);
    home.log("s1", jsonl([call("a", "mcp__my_db__query", json!({}))]));
    assert_has(&home.server("my_db"), json!({"calls": 1, "config": "none"}));
}

#[test]
fn an_alias_makes_two_names_one_record() {
    let home = Home::new();
    let calls = [
        call("a", "mcp__1f2e__search", json!({})),
        search("b"),
        loads("mcp_instructions_delta", &["claude.ai Hub"]),
    ];
    home.log("s1", jsonl(calls));
    home.run(&["sync"]);
    home.configure("\u{feff}[aliases]\r\n1f2e = 'gh'\r\n'claude.ai Hub' = 'gh'\r\n");
    let report = home.json(&["report", "--server", "1f2e"]);
    assert_has(
        &report["records"][0],
        json!({"server": "gh", "calls": 2, "loaded_sessions": 1}),
    );
    assert_has(&report["records"][1], json!({"tool": "search", "calls": 2}));
    assert_eq!(home.report()["records"].as_array().unwrap().len(), 2);
}

#[test]
fn spacing_escapes_and_padding_change_nothing() {
    let home = Home::new();
    let call = call("a", "mcp__gh__search", json!({"q": "é/日本", "n": [1, 2]})).to_string();
    let call = call
        .replace('é', "\\u00e9")
        .replace('/', "\\/")
        .replace(":[", " : [ ")
        .replace("\"type\"", "\"typ\\u0065\"");
    let torn = result("a", "日本語😀".repeat(9) + "xy@#")
        .to_string()
        .replace('@', "\\ud83d");
    let torn: Vec<_> = torn
        .bytes()
        .map(|byte| if byte == b'#' { 0xff } else { byte })
        .collect();
    home.log(
        "é s1",
        [
            format!("\u{feff}{call}\r\n\r\n\0\0").as_bytes(),
            &torn,
            b"\0\r\n\0\0",
        ]
        .concat(),
    );
    home.put(".claude.json", "\u{feff}{\"mcpServers\": {\"gh\": {}}}\r\n");
    assert_has(
        &home.server("gh"),
        json!({"input_tokens_est": 7, "result_tokens_est": 10, "config": "enabled"}),
    );
    assert_has(&home.json(&["status"]), json!({"lines_skipped": 0}));
}

#[test]
fn settings_files_disable_servers_but_define_none() {
    let home = Home::new();
    home.put("app/.mcp.json", r#"{"mcpServers": {"db": {}}}"#);
    home.put(
        "app/.claude/settings.local.json",
        r#"{"disabledMcpjsonServers": ["db"], "mcpServers": {"ignored": {}}}"#,
    );
    home.put(
        ".claude/settings.json",
        r#"{"deniedMcpServers": [{"serverName": "gh"}, {"serverUrl": "x"}]}"#,
    );
    home.put(
        ".claude.json",
        json!({"projects": {home.path.join("app").to_str().unwrap(): {}}}).to_string(),
    );
    home.log("s1", searches("s1", ["a"]));
    assert_has(
        &home.server("db"),
        json!({"config": "disabled", "disabled_projects": 1, "disabled_everywhere": false}),
    );
    assert_has(
        &home.server("gh"),
        json!({"config": "disabled", "disabled_everywhere": true}),
    );
    assert_eq!(home.server("ignored"), Value::Null);
}

#[test]
fn other_roots_and_profiles_stay_out_of_my_history() {
    let mut home = Home::new();
    home.env.remove("MCP_USAGE_DB");
    home.log("s1", searches("s1", ["a"]));
    home.put("work/projects/app/s2.jsonl", searches("s2", ["b", "c"]));
    home.put("work/.claude.json", r#"{"mcpServers": {"gh": {}}}"#);
    assert_has(
        &home.json(&["report", "--root", "work/projects"])["records"][0],
        json!({"calls": 2}),
    );
    assert!(
        home.error(&["sync", "--root", "work/projects"], 2)
            .contains("--db")
    );
    home.env
        .insert("CLAUDE_CONFIG_DIR", home.path.join("work").into());
    assert_has(&home.server("gh"), json!({"calls": 2, "config": "enabled"}));
    // Windows has no cron, so the line is only in JSON there.
    let format = if cfg!(windows) { "json" } else { "text" };
    assert!(
        home.run(&["status", "--format", format])
            .contains("CLAUDE_CONFIG_DIR=~/work ")
    );
    home.env.remove("CLAUDE_CONFIG_DIR");
    assert_has(&home.server("gh"), json!({"calls": 1, "config": "none"}));
}

/// Windows takes no zone from `TZ`.
#[cfg(unix)]
#[test]
fn windows_are_local_days_and_half_open() {
    let mut home = Home::new();
    home.env.insert("TZ", "EST5".into());
    let times = [
        "2026-10-01T04:59:59.999Z",
        "2026-10-01T05:00:00.000Z",
        "2026-10-02T04:59:59.999Z",
        "2026-10-02T05:00:00.000Z",
    ];
    home.log("s1", jsonl(times.map(|time| search(time).at(time))));
    let report = home.json(&[
        "report",
        "--since",
        "2026-10-01",
        "--until",
        "2026-10-01",
        "--compare",
    ]);
    assert_has(
        &report["records"][0],
        json!({"calls": 2, "first": times[1], "last": times[2]}),
    );
    assert_has(&report["records"][0]["previous"], json!({"calls": 1}));
    assert_has(
        &home.json(&["report", "--period", "today"]),
        json!({"total_calls": 1}),
    );
}

#[test]
fn a_server_filter_leaves_the_total_alone_and_a_project_filter_narrows_it() {
    let home = Home::new();
    let in_worktree = search("a").with("cwd", "/code/app/.claude/worktrees/fix");
    home.log(
        "s1",
        jsonl([
            in_worktree,
            call("b", "Bash", json!({})).with("cwd", "/elsewhere"),
        ]),
    );
    home.log(
        "s2",
        jsonl([call("c", "mcp__db__query", json!({}))
            .session("s2")
            .with("cwd", "/code/application")]),
    );
    let by_server = home.json(&["report", "--server", "gh"]);
    assert_has(
        &by_server["records"][0],
        json!({"server": "gh", "context_share": 0.333333}),
    );
    for (project, total) in [("/code/app", 2), ("/code/", 3), ("/elsewhere", 0)] {
        assert_has(
            &home.json(&["report", "--project", project]),
            json!({"total_tokens_est": total}),
        );
    }
}

#[test]
fn without_transcripts_nothing_is_called_unused() {
    let home = Home::new();
    home.put(".claude.json", r#"{"mcpServers": {"gh": {}}}"#);
    let report = home.report();
    assert_has(&report, json!({"records": []}));
    assert_warns(&report, "no transcripts found in ~/.claude/projects");
    home.log("s1", jsonl([search("old").at("2020-01-01T00:00:00.000Z")]));
    assert!(!home.run(&["report"]).contains("Never called"));
}
