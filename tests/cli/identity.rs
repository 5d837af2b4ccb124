//! Which records are one, and whose they are.

use crate::{
    codex_lines as codex,
    home::{Home, assert_has, assert_warns},
    lines::*,
    stored::synced,
};
use serde_json::json;

/// Keys are stored and exported. Whoever changes one must raise that parser's version.
#[test]
fn keys_are_what_other_databases_hold() {
    let home = Home::from_fixture("format-1/home");
    home.run(&["sync"]);
    let keys = |table| {
        format!(
            "SELECT client, session_id, parser_version, key FROM {table} JOIN thread_facts USING (thread) ORDER BY 1, 2, position, key"
        )
    };
    let listed = ["call_rows", "response_rows", "attachment_rows"]
        .map(|table| home.run(&["query", "--format", "csv", &keys(table)]));
    insta::assert_snapshot!(listed.concat());
}

#[test]
fn a_gateways_counter_is_another_call_in_each_response_and_each_thread() {
    let home = Home::new();
    let turn = |(n, tool): (u32, &str)| {
        let call = call("call_0", tool, json!({}))
            .with("message/id", "relay")
            .usage(100 * u64::from(n), 1, 0, 0);
        [call, result("call_0", tokens(n as usize))].map(|line| line.second(n))
    };
    home.log(
        "s1",
        jsonl(
            [(1, "mcp__gh__search"), (2, "mcp__db__query"), (3, "Read")]
                .into_iter()
                .flat_map(turn),
        ),
    );
    home.log("s1/subagents/agent-a", jsonl(turn((4, "Grep"))));
    home.run(&["sync"]);
    assert_eq!(
        home.column("SELECT tool || ' ' || result_tokens_est FROM tool_calls ORDER BY called_at"),
        json!(["search 1", "query 2", "Read 3", "Grep 4"])
    );
    assert_eq!(home.column("SELECT count(*) FROM responses"), json!([4]));
}

#[test]
fn one_clients_names_and_switches_are_not_anothers() {
    let home = Home::new();
    home.put(".claude.json", r#"{"mcpServers": {"my-db": {}, "gh": {}}}"#);
    home.put(
        ".codex/config.toml",
        "[mcp_servers.gh]\ncommand = 'gh'\nenabled = false\n",
    );
    home.log(
        "s1",
        jsonl([call("a", "mcp__my_db__query", json!({})), search("b")]),
    );
    let rollout = [codex::header(0), codex::turn(0), codex::call("c", "shell")];
    home.put(".codex/sessions/rollout.jsonl", jsonl(rollout));
    assert_has(&home.server("my_db"), json!({"calls": 1, "config": "none"}));
    assert_has(&home.server("gh"), json!({"disabled_everywhere": false}));
}

#[test]
fn a_tool_that_starts_with_an_underscore_is_its_servers() {
    let home = Home::new();
    home.put(".claude.json", r#"{"mcpServers": {"gh": {}}}"#);
    home.log("s1", jsonl([call("a", "mcp__gh___fetch", json!({}))]));
    home.put("app/CLAUDE.md", "Use `mcp__gh___fetch` for issues.\n");
    assert_has(
        &home.json(&["audit-config", "--project", "app"]),
        json!({"findings": []}),
    );
    assert_eq!(
        home.column("SELECT server || ' ' || tool FROM tool_calls"),
        json!(["gh _fetch"])
    );
}

#[test]
fn a_file_of_no_known_format_is_named_and_not_stored() {
    let home = Home::new();
    let tick = |n| json!({"sessionId": "x", "timestamp": AT, "type": "tick", "reading": n});
    home.put("other/ticks.jsonl", jsonl((0..20).map(tick)));
    assert_warns(
        &home.json(&["sync", "--root", "other"]),
        "ticks.jsonl (line 1: not in the format",
    );
    assert_eq!(home.column("SELECT id FROM sessions"), json!([]));
}

#[test]
fn a_client_of_a_later_release_is_kept_and_shown_also_after_a_merge() {
    let (home, hub) = (synced(&["a"]), Home::new());
    home.put(".claude.json", r#"{"mcpServers": {"idle": {}}}"#);
    home.run(&["sync"]);
    home.execute("INSERT INTO clients VALUES ('future', 'Future', 1)");
    for table in ["session_rows", "names", "config_rows", "cursors"] {
        home.execute(&format!("UPDATE {table} SET client = 'future'"));
    }
    std::fs::remove_dir_all(home.path.join(".claude")).unwrap();
    home.put(".claude.json", "{}");
    home.run(&["sync", "--full"]);
    hub.run(&["merge", home.db().to_str().unwrap()]);
    for home in [home, hub] {
        assert_has(
            &home.json(&["report", "--client", "future"]),
            json!({"total_calls": 1}),
        );
        assert_has(&home.server("idle"), json!({"config": "enabled"}));
        assert_eq!(
            home.column("SELECT client || is_time_approximate FROM tool_calls"),
            json!(["future1"])
        );
        assert!(home.run(&["status"]).to_lowercase().contains("future"));
        for command in [
            "summary", "session", "optimize", "startup", "trends", "perf",
        ] {
            home.run(&[command]);
        }
    }
}
