//! Codex CLI's rollouts and config.

use crate::{
    codex_lines::*,
    home::{Home, assert_has, assert_warns},
    lines::{AT, Line, jsonl, tokens},
};
use serde_json::{Value, json};

fn name(thread: u32) -> String {
    format!(".codex/sessions/2026/10/02/rollout-{}.jsonl", id(thread))
}

fn home_with(lines: impl IntoIterator<Item = Value>) -> Home {
    let home = Home::new();
    home.put(
        &name(0),
        jsonl([header(0), turn(1)].into_iter().chain(lines)),
    );
    home
}

/// Each response's thread and output tokens.
fn outputs(home: &Home) -> Vec<(String, u64)> {
    let rows = home.query(
        "SELECT ifnull(agent_id, session_id) AS id, output_tokens FROM responses ORDER BY 2, 1",
    );
    let pair = |row: &Value| {
        (
            row["id"].as_str().unwrap().to_owned(),
            row["output_tokens"].as_u64().unwrap(),
        )
    };
    rows.as_array().unwrap().iter().map(pair).collect()
}

#[test]
fn every_generation_of_names_is_one_tool() {
    let in_namespace = |id, space| call(id, "find").with("payload/namespace", space);
    let home = home_with([
        call("a", "my-docs__OAI_CODEX_MCP__find"),
        call("b", "my-docs__find"),
        call("c", "mcp__my-docs__find"),
        in_namespace("d", "mcp__my_docs__"),
        in_namespace("e", "mcp__my_docs"),
        in_namespace("f", "my_docs"),
        mcp_end("f", "my-docs", json!({"Ok": {"content": []}})),
        call("g", "mcp__my_docs__fi0a1b2c3d4e5f"),
        mcp_end("g", "my-docs", json!({"Ok": {"content": []}})),
        in_namespace("h", "codex_app"),
    ]);
    home.put(".codex/config.toml", "[mcp_servers.my-docs]");
    assert_eq!(
        home.query("SELECT server, tool, count(*) AS calls FROM tool_calls GROUP BY 1, 2"),
        json!([{"server": null, "tool": "codex_app.find", "calls": 1}, {"server": "my-docs", "tool": "find", "calls": 7}])
    );
}

#[test]
fn the_event_gives_name_and_outcome_and_the_output_the_size() {
    let failed =
        json!({"Ok": {"content": [{"type": "text", "text": tokens(900)}], "isError": true}});
    let item = json!({"type": "McpToolCall", "id": "c", "server": "docs", "tool": "find", "status": "failed", "error": {"message": "x"}});
    let lines = [
        call("a", "find").with("payload/namespace", "docs"),
        mcp_end("a", "docs", failed).second(3),
        output("a", &tokens(10)).second(3),
        call("b", "mcp__docs__find"),
        mcp_end("b", "docs", json!({"Err": "user rejected MCP tool call"})).second(3),
        output("b", &tokens(10)).second(3),
        call("c", "mcp__docs__find"),
        line("event_msg", json!({"type": "item_completed", "item": item})).second(3),
        output("c", &tokens(10)).second(3),
    ];
    let home = Home::new();
    for end in 0..=lines.len() {
        home.put(
            &name(0),
            jsonl([header(0)].into_iter().chain(lines[..end].iter().cloned())),
        );
        home.run(&["sync"]);
    }
    let row = |outcome, ms| json!({"server": "docs", "outcome": outcome, "result_tokens_est": 10, "duration_ms": ms});
    assert_eq!(
        home.query(
            "SELECT server, outcome, result_tokens_est, duration_ms FROM tool_calls ORDER BY id"
        ),
        json!([row("error", 2500), row("denied", 2500), row("error", 3000)])
    );
}

#[test]
fn a_result_is_measured_wherever_the_count_stands() {
    for slot in 0..3 {
        let mut meter = Meter::default();
        let mut lines = vec![
            call("a", "mcp__docs__find"),
            output("a", tokens(10).as_str()),
        ];
        let first = meter.count(1000, 400, 30);
        lines.insert(slot, first.clone());
        lines.extend([turn(1), first, answer(), meter.count(1100, 1000, 5)]);
        let home = home_with(lines);
        assert_eq!(
            home.query("SELECT result_tokens, is_measured, duration_ms FROM tool_calls"),
            json!([{"result_tokens": 70, "is_measured": 1, "duration_ms": (slot > 0).then_some(0)}])
        );
        let sql = "SELECT count(*) AS n, sum(input_tokens) AS input, sum(cache_read_input_tokens) AS cached,
                   round(sum(cost_usd) * 1e6) AS micros FROM responses";
        // 700 at $1.25, 1,400 at $0.125 and 35 at $10 a million.
        assert_eq!(
            home.query(sql),
            json!([{"n": 2, "input": 700, "cached": 1400, "micros": 1400.0}])
        );
        // Its input of one token was written at $10, and read with the result at $1.25.
        let cost = home.server("docs")["cost_usd"].as_f64().unwrap();
        assert!(
            (cost * 1e6 - (10.0 + 71.0 * 1.25)).abs() < 1.0,
            "{slot}: {cost}"
        );
    }
}

/// A parent, its fork and that one's fork, each with a response of its own.
fn family(has_turn_ids: bool) -> [Vec<Value>; 3] {
    let (mut meter, mut copied, mut repeat) = (Meter::default(), Vec::<Value>::new(), None);
    [0, 100, 200].map(|start: u32| {
        let mut lines = vec![header(start)];
        if start > 0 && has_turn_ids {
            lines[0]["payload"]["forked_from_id"] = id(start - 100).into();
        }
        lines.extend(copied.iter().map(|line| line.clone().second(start)));
        let mut opening = turn(start + 5);
        if !has_turn_ids {
            opening["payload"]["turn_id"].take();
        }
        let (call_id, count) = (
            format!("call_x{start}y"),
            meter.count(1000, 0, u64::from(start) + 1),
        );
        let own = [
            Some(opening),
            repeat.replace(count.clone()),
            Some(call(&call_id, "mcp__docs__find")),
            Some(count),
        ];
        lines.extend(own.into_iter().flatten().map(|line| line.second(start + 5)));
        lines.push(output(&call_id, "found").second(start + 7));
        copied = lines.clone();
        lines
    })
}

#[test]
fn forks_count_once_in_any_order_and_over_any_syncs() {
    for has_turn_ids in [true, false] {
        let files = family(has_turn_ids);
        for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
            let home = Home::new();
            for index in order {
                for end in 1..=files[index].len() {
                    home.put(
                        &name(index as u32 * 100),
                        jsonl(files[index][..end].iter().cloned()),
                    );
                    home.run(&["sync"]);
                }
            }
            assert_eq!(outputs(&home), [(id(0), 1), (id(100), 101), (id(200), 201)]);
            let call = |start| json!({"session_id": id(start), "duration_ms": 2000});
            assert_eq!(
                home.query("SELECT session_id, duration_ms FROM tool_calls ORDER BY called_at"),
                json!([call(0), call(100), call(200)])
            );
        }
    }
}

#[test]
fn a_fork_without_its_parent_keeps_the_copies_but_not_their_durations() {
    let home = Home::new();
    let [_, fork, _] = family(true);
    home.put(&name(100), jsonl(fork));
    assert_eq!(outputs(&home), [(id(100), 1), (id(100), 101)]);
    assert_eq!(
        home.query("SELECT duration_ms FROM tool_calls ORDER BY called_at"),
        json!([{"duration_ms": null}, {"duration_ms": 2000}])
    );
}

#[test]
fn equal_counts_in_unrelated_threads_both_count() {
    let home = Home::new();
    for start in [0, 100] {
        home.put(
            &name(start),
            jsonl([header(start), answer(), Meter::default().count(10, 0, 1)]),
        );
    }
    assert_eq!(outputs(&home), [(id(0), 1), (id(100), 1)]);
}

#[test]
fn subagents_and_threads_with_a_base_do_not_repeat_their_parents_total() {
    let mut meter = Meter::default();
    let parents = meter.count(1000, 0, 1);
    let home = home_with([answer(), parents.clone()]);
    let subagent = header(100).with("payload/forked_from_id", id(0)).with(
        "payload/source/subagent/thread_spawn/parent_thread_id",
        id(0),
    );
    let own = meter.clone().count(1000, 0, 2);
    home.put(
        &name(100),
        jsonl([
            subagent,
            answer(),
            parents.clone(),
            turn(101),
            answer(),
            own,
        ]),
    );
    let based = header(200).with("payload/history_base/thread_id", id(0));
    home.put(
        &name(200),
        jsonl([based, turn(201), parents, answer(), meter.count(1000, 0, 3)]),
    );
    assert_eq!(outputs(&home), [(id(0), 1), (id(100), 2), (id(200), 3)]);
    assert_eq!(
        home.query("SELECT id FROM sessions ORDER BY 1"),
        json!([{"id": id(0)}, {"id": id(200)}])
    );
}

#[test]
fn usage_records_add_only_the_compaction_that_the_total_leaves_out() {
    let record = |id, output| {
        line(
            "token_usage_record",
            json!({"response_id": id, "usage": counts([1000, 0, output])}),
        )
    };
    let compacted = line("compacted", json!({"compaction_response_id": "resp_2"}));
    let count = Meter::default().count(1000, 0, 1);
    let home = home_with([
        answer(),
        record("resp_1", 1),
        count.clone(),
        record("resp_2", 2),
        compacted,
        count,
    ]);
    assert_eq!(outputs(&home), [(id(0), 1), (id(0), 2)]);
}

#[test]
fn commands_are_classed_and_their_failures_read_from_the_output() {
    let with_input =
        |id, tool, input: Value| call(id, tool).with("payload/arguments", input.to_string());
    let home = home_with([
        with_input(
            "a",
            "shell",
            json!({"command": ["bash", "-lc", "cat a.rs"], "workdir": "src"}),
        ),
        output(
            "a",
            r#"{"output":"Exit code: 1","metadata":{"exit_code":0}}"#,
        ),
        with_input("b", "exec_command", json!({"cmd": "rg secret"})),
        output(
            "b",
            "Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code 1\nOutput:\n",
        ),
        call("c", "apply_patch").with(
            "payload/arguments",
            "*** Begin Patch\n*** Update File: b.rs\n+secret",
        ),
        output("c", "patch rejected by user"),
    ]);
    assert_eq!(
        home.query("SELECT action, target, outcome FROM tool_calls ORDER BY id"),
        json!([
            {"action": "shell_read", "target": "/code/app/src/a.rs", "outcome": "ok"},
            {"action": "shell_search", "target": null, "outcome": "error"},
            {"action": "edit", "target": "/code/app/b.rs", "outcome": "denied"},
        ])
    );
}

#[test]
fn the_oldest_files_have_no_envelope_and_no_durations() {
    let home = Home::new();
    let items =
        [call("a", "docs__find"), output("a", "found")].map(|mut line| line["payload"].take());
    let head = [
        json!({"id": "old", "timestamp": AT, "instructions": null}),
        json!({"record_type": "state"}),
    ];
    home.put(&name(0), jsonl(head.into_iter().chain(items)));
    assert_eq!(
        home.query("SELECT session_id, client, server, called_at, duration_ms FROM tool_calls"),
        json!([{"session_id": "old", "client": "codex", "server": "docs", "called_at": AT, "duration_ms": null}])
    );
}

#[test]
fn a_compressed_file_is_read_once_and_a_damaged_one_up_to_the_damage() {
    let home = Home::new();
    let [parent, fork, _] =
        family(true).map(|lines| zstd::encode_all(jsonl(lines).as_bytes(), 1).unwrap());
    home.put(".codex/archived_sessions/rollout-a.jsonl.zst", &parent);
    assert_eq!(outputs(&home), [(id(0), 1)]);
    assert_has(
        &home.json(&["sync"]),
        json!({"files_seen": 1, "files_read": 0}),
    );

    home.put(
        ".codex/sessions/rollout-b.jsonl.zst",
        [&fork[..], &parent[..20]].concat(),
    );
    assert_warns(
        &home.json(&["sync"]),
        "cannot read ~/.codex/sessions/rollout-b.jsonl.zst",
    );
    assert_eq!(outputs(&home), [(id(0), 1), (id(100), 101)]);
}

#[test]
fn counts_or_times_in_a_new_form_raise_a_warning() {
    let home = Home::new();
    home.put(&name(0), jsonl(vec![answer().at("yesterday"); 10]));
    assert_warns(&home.report(), "format may have changed");

    let renamed = line(
        "event_msg",
        json!({"type": "token_count", "info": {"tokens": 5}}),
    );
    assert_warns(
        &home_with(vec![renamed; 10]).report(),
        "format may have changed",
    );
}

#[test]
fn config_gives_names_and_survives_a_broken_file() {
    let home = Home::new();
    let trust = |name, level| {
        format!(
            "[projects.'{}']\r\ntrust_level = '{level}'\r\n",
            home.path.join(name).display()
        )
    };
    let servers =
        "\u{feff}[mcp_servers.docs]\r\nurl = 'secret'\r\n[mcp_servers.old]\r\nenabled = false\r\n";
    home.put(
        ".codex/config.toml",
        [
            servers,
            &trust("my äpp", "trusted"),
            &trust("other", "untrusted"),
        ]
        .concat(),
    );
    home.put("my äpp/.codex/config.toml", "[mcp_servers.db]");
    home.put("other/.codex/config.toml", "[mcp_servers.ignored]");
    let sql = "SELECT name || ' ' || state || ifnull(' ' || project, '') AS entry FROM configured_servers WHERE client = 'codex' ORDER BY 1";
    let expected = [
        "db enabled ~/my äpp",
        "docs enabled",
        "old disabled",
        "old enabled",
    ];
    let expected = Value::from_iter(expected.map(|entry| json!({"entry": entry})));
    assert_eq!(home.query(sql), expected);

    home.put(".codex/config.toml", "\ntoken = secret");
    let report = home.report();
    assert_warns(&report, "not valid TOML at line 2");
    assert!(!report.to_string().contains("secret"));
    assert_eq!(home.query(sql), expected);
}

#[test]
fn another_programs_log_with_payloads_is_named_and_not_stored() {
    let home = Home::new();
    home.configure("roots = ['~/logs']");
    home.put(
        "logs/app.jsonl",
        jsonl([json!({"type": "event", "timestamp": "2026-10-02T10:00:00Z", "payload": 1})]),
    );
    crate::home::assert_warns(&home.json(&["sync"]), "app.jsonl");
    assert_eq!(home.query("SELECT id FROM sessions"), json!([]));
}
