//! The ranked list, taking it, and the proof that it helped.

use crate::{
    causes::shape,
    home::{Home, assert_has},
    lines::*,
    startup::session,
};
use serde_json::{Value, json};
use std::ops::Range;

const TOOLS: [(&str, usize); 5] = [
    ("Read", 1000),
    ("Workflow", 2000),
    ("mcp__gh__search", 500),
    ("mcp__gh__fork", 1500),
    ("mcp__idle__go", 1000),
];

/// A session a day that sends `tools` and 1,000 tokens of system prompt, after `first`, and calls `gh`.
fn days(
    home: &Home,
    days: Range<u32>,
    tools: &[(&str, usize)],
    first: &[Value],
    other_tokens: u64,
) {
    for day in days {
        let (id, prompt) = (
            format!("s{day}"),
            1000 + other_tokens + tools.iter().map(|tool| tool.1 as u64).sum::<u64>(),
        );
        session(
            home,
            &id,
            "app",
            day,
            [
                first,
                &shape("1", tools),
                &[search(&id).usage(0, 0, prompt, 0)],
            ]
            .concat(),
        );
    }
}

fn home() -> Home {
    let home = Home::new();
    home.put(".claude.json", r#"{"mcpServers": {"gh": {}, "idle": {}}}"#);
    days(&home, 5..25, &TOOLS, &[], 0);
    home
}

fn advice(answer: &Value) -> Vec<String> {
    let name = |one: &Value| {
        format!(
            "{}:{}",
            one["kind"].as_str().unwrap(),
            one["target"].as_str().unwrap()
        )
    };
    answer["advice"]
        .as_array()
        .unwrap()
        .iter()
        .map(name)
        .collect()
}

fn refusal(home: &Home, args: &[&str]) -> String {
    let outcome = home.json(&[&["apply"], args].concat())["outcomes"][0].take();
    outcome["reason"]
        .as_str()
        .unwrap_or_else(|| panic!("{outcome}"))
        .to_owned()
}

/// The main thread's turns, each with its minute, cache write and cache read.
fn turns(home: &Home, id: &str, turns: impl IntoIterator<Item = (u32, u64, u64)>) {
    let turn = |(index, (minute, write, read)): (usize, (u32, u64, u64))| {
        let at = format!("2026-10-01T{:02}:{:02}:00.000Z", minute / 60, minute % 60);
        reply(&format!("msg_{id}_{index}"))
            .usage(0, 0, write, read)
            .at(&at)
            .session(id)
    };
    home.log(id, jsonl(turns.into_iter().enumerate().map(turn)));
}

#[test]
fn the_list_is_ranked_by_what_a_replay_saves() {
    let answer = home().json(&["optimize"]);
    assert_eq!(
        advice(&answer),
        [
            "unusedTool:Workflow",
            "unusedTool:mcp__gh__fork",
            "unusedMcpServer:idle"
        ]
    );
    // 20 sessions write 2,000 tokens at $3.75 a million, of 7,000 in all.
    assert_has(
        &answer["advice"][0],
        json!({"client": "claude-code", "saving_usd": 0.15, "share": 0.285714, "severity": "high", "tokens_per_start": 2000, "trade_off": null}),
    );
    assert_has(
        &answer,
        json!({"saving_tokens_per_start": 4500, "saving_usd_without_trade_offs": 0.3375}),
    );
}

#[test]
fn tool_search_is_advised_only_where_it_pays_and_overlaps_count_once() {
    assert!(refusal(&home(), &["deferTools:all"]).starts_with("The searches would cost more"));
    let home = Home::new();
    days(&home, 5..25, &[TOOLS[0], ("mcp__idle__go", 9000)], &[], 0);
    for day in 5..25 {
        home.append(
            &format!("s{day}"),
            jsonl((0..30).map(|turn| {
                reply(&format!("m{day}_{turn}"))
                    .usage(0, 0, 0, 11_000)
                    .session(&format!("s{day}"))
            })),
        );
    }
    let answer = home.json(&["optimize"]);
    assert_eq!(advice(&answer), ["unusedMcpServer:idle", "deferTools:all"]);
    assert_eq!(
        answer["total_saving_usd"],
        answer["advice"][0]["saving_usd"]
    );
}

#[test]
fn the_list_at_80_columns() {
    insta::assert_snapshot!(home().run(&["optimize"]));
}

#[test]
fn all_is_one_step_that_is_measured_despite_drift_and_can_be_undone() {
    let mut home = home();
    let settings = home.put(".claude/settings.json", "{}\n");
    home.env
        .insert("MCP_USAGE_NOW", "2026-09-25T00:00:00Z".into());
    assert_has(
        &home.json(&["apply", "--all", "--write"]),
        json!({"backup_id": 1, "saving_tokens_per_start": 4500}),
    );
    let written: Value = serde_json::from_slice(&std::fs::read(&settings).unwrap()).unwrap();
    assert_eq!(
        written,
        json!({"permissions": {"deny": ["Workflow", "mcp__gh__fork"]}, "deniedMcpServers": [{"serverName": "idle"}]})
    );
    assert_has(
        &home.json(&["optimize"])["applied"][0],
        json!({"sessions": 0, "measured_tokens_per_start": null, "saved_usd": null}),
    );

    let notes = attachment(
        json!({"type": "instructions", "files": [{"path": "/x/CLAUDE.md", "content": tokens(6000)}]}),
    );
    days(&home, 26..28, &[TOOLS[0], TOOLS[2]], &[notes], 6000);
    home.env
        .insert("MCP_USAGE_NOW", "2026-09-29T00:00:00Z".into());
    let answer = home.json(&["optimize"]);
    assert_has(
        &answer["applied"][0],
        json!({"promised_tokens_per_start": 4500, "measured_tokens_per_start": 4500, "sessions": 2, "saved_usd": 0.03375, "is_worse": false}),
    );
    assert_eq!(answer["apply_all_command"], Value::Null);
    home.run(&["rollback"]);
    assert_eq!(std::fs::read_to_string(settings).unwrap(), "{}\n");
    assert_eq!(home.json(&["optimize"])["applied"], json!([]));
}

#[test]
fn a_change_that_made_things_worse_is_said_first() {
    let mut home = home();
    home.env
        .insert("MCP_USAGE_NOW", "2026-09-25T00:00:00Z".into());
    home.run(&["apply", "unusedTool:Workflow", "--write"]);
    days(
        &home,
        26..27,
        &[&[("Read", 4000)], &TOOLS[2..]].concat(),
        &[],
        0,
    );
    home.env
        .insert("MCP_USAGE_NOW", "2026-09-29T00:00:00Z".into());
    assert_has(
        &home.json(&["optimize"])["applied"][0],
        json!({"measured_tokens_per_start": -1000, "is_worse": true}),
    );
    let page = home.run(&["optimize"]);
    assert!(
        page.lines().nth(2).unwrap().contains("made things worse")
            && page.contains("mcp-usage rollback 1"),
        "{page}"
    );
}

#[test]
fn a_refusal_gives_its_one_reason_and_force_passes_it() {
    let home = home();
    for (args, reason) in [
        (&["unusedMcpServer:gh"][..], "It is in use: it was called."),
        (
            &["unusedMcpServer:idle", "--since", "2026-09-18"],
            "There is too little evidence: 7 of 20 startups.",
        ),
        (
            &["unusedMcpServer:idel"],
            "No session in the window, and no config",
        ),
        (
            &["unusedTool:mcp__idle__go"],
            "None of its server's tools is used",
        ),
        (
            &["cacheTtl:1h"],
            "Replayed on your requests, it would have cost more",
        ),
    ] {
        assert!(
            refusal(&home, args).starts_with(reason),
            "{}",
            refusal(&home, args)
        );
    }
    let forced = home.json(&[
        "apply",
        "unusedMcpServer:gh",
        "unusedTool:Read",
        "--force",
        "--write",
    ]);
    assert_has(
        &forced["outcomes"][0],
        json!({"status": "applied", "tokens_per_start": 2000}),
    );
    assert_has(
        &forced["outcomes"][1],
        json!({"status": "applied", "tokens_per_start": null}),
    );
    assert_eq!(
        refusal(&home, &["unusedMcpServer:gh", "--force"]),
        "It is already off."
    );
}

#[test]
fn a_scripts_sessions_are_no_evidence_about_a_persons() {
    let home = Home::new();
    let driven_by = |entrypoint| [prompt("").with("entrypoint", entrypoint)];
    days(&home, 5..25, &TOOLS, &driven_by("sdk-py"), 0);
    assert_eq!(advice(&home.json(&["optimize"]))[0], "unusedTool:Workflow");
    days(&home, 26..28, &TOOLS, &driven_by("cli"), 0);
    let answer = home.json(&["optimize"]);
    assert_has(
        &answer["too_little_evidence"][0],
        json!({"evidence": "2 of 20 startups"}),
    );
    assert_eq!(advice(&answer), [""; 0]);
}

#[test]
fn an_idle_plugin_stands_for_its_parts_until_one_is_used() {
    let home = Home::new();
    let folder = home
        .put("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#)
        .with_file_name("..");
    home.put(
        ".claude/plugins/installed_plugins.json",
        json!({"plugins": {"kit@lab": [{"scope": "user", "installPath": folder}]}}).to_string(),
    );
    home.put(
        ".claude/settings.json",
        r#"{"enabledPlugins": {"kit@lab": true}}"#,
    );
    let agents = attachment(
        json!({"type": "agent_listing_delta", "addedTypes": ["kit:a", "kit:b"], "addedLines": [&tokens(300)[1..], &tokens(100)[1..]]}),
    );
    days(&home, 5..25, &TOOLS[..1], &[agents], 400);
    let answer = home.json(&["optimize"]);
    assert_eq!(advice(&answer), ["unusedPlugin:kit@lab"]);
    assert_has(&answer, json!({"saving_tokens_per_start": 400}));
    session(
        &home,
        "used",
        "app",
        9,
        vec![call("t", "Agent", json!({"subagent_type": "kit:b"}))],
    );
    assert_eq!(advice(&home.json(&["optimize"])), ["unusedAgent:kit:a"]);
}

#[test]
fn the_cache_lifetime_follows_the_persons_own_pauses() {
    let home = Home::new();
    turns(&home, "paused", (0..5).map(|turn| (10 * turn, 100_000, 0)));
    // Five writes at $3.75 a million, against one at $6 and four reads at $0.30.
    assert_has(
        &home.json(&["optimize"])["advice"][0],
        json!({"target": "1h", "saving_usd": 1.155, "trade_off": null}),
    );
    turns(&home, "busy", (0..60).map(|turn| (turn, 10_000, 0)));
    assert!(!advice(&home.json(&["optimize"])).contains(&"cacheTtl:1h".to_owned()));
}

#[test]
fn earlier_compaction_is_a_trade_off_that_all_leaves_alone() {
    let home = Home::new();
    turns(
        &home,
        "long",
        (0..300).map(|turn| (turn, 2000, 2000 * u64::from(turn))),
    );
    let answer = home.json(&["optimize"]);
    let one = &answer["advice"][0];
    assert!(
        one["kind"] == "compactWindow"
            && one["trade_off"].is_string()
            && one["saving_usd"] == answer["total_saving_usd"],
        "{answer:#}"
    );
    assert_eq!(home.json(&["apply", "--all"])["outcomes"], json!([]));
    let forced = home.json(&["apply", "compactWindow:500000", "--force"]);
    assert_eq!(
        forced["outcomes"][0]["adds"],
        json!([{"autoCompactWindow": 500_000}])
    );
}

#[test]
fn habits_are_advised_without_a_command() {
    let home = Home::new();
    for id in ["a", "b", "c"] {
        turns(
            &home,
            id,
            [(0, 10_000, 0), (1, 100_000, 10_000), (120, 110_000, 0)],
        );
    }
    let file = home.put("CLAUDE.md", "rule\n".repeat(800));
    let notes = attachment(
        json!({"type": "instructions", "files": [{"path": file, "content": tokens(1000)}]}),
    );
    session(
        &home,
        "s",
        "app",
        20,
        vec![
            notes,
            search("a").usage(0, 0, 9000, 0),
            result("a", tokens(30_000)),
            reply("m").usage(0, 0, 30_000, 9000),
        ],
    );
    let answer = home.json(&["optimize"]);
    let of_kind = |kind| {
        answer["advice"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["kind"] == kind)
            .unwrap_or(&Value::Null)
    };
    // Each return writes 110,000 tokens. Instead they are read, 6,000 are output, and 30,000 written.
    assert_has(
        of_kind("expiredCache"),
        json!({"saving_usd": 0.531, "apply_command": null}),
    );
    assert_has(
        of_kind("largeInstructions"),
        json!({"tokens_per_start": 750, "apply_command": null}),
    );
    assert_has(
        of_kind("outsized-mcp-result"),
        json!({"target": "gh", "apply_command": null}),
    );
}

#[test]
fn a_little_growth_is_drift_and_a_setting_changed_again_is_not_blamed() {
    let mut home = Home::new();
    home.put(".claude.json", r#"{"mcpServers": {"idle": {}}}"#);
    days(&home, 5..25, &TOOLS[..3], &[], 0);
    home.env
        .insert("MCP_USAGE_NOW", "2026-09-25T00:00:00Z".into());
    home.run(&["apply", "unusedMcpServer:idle", "--force", "--write"]);
    for life in ["cacheTtl:1h", "cacheTtl:5m"] {
        home.run(&["apply", life, "--force", "--write"]);
    }
    days(&home, 26..27, &TOOLS[..3], &[], 50);
    home.env
        .insert("MCP_USAGE_NOW", "2026-09-29T00:00:00Z".into());
    let applied = home.json(&["optimize"])["applied"].take();
    assert_has(&applied[0], json!({"backup_id": 3}));
    assert_has(
        &applied[1],
        json!({"backup_id": 1, "measured_tokens_per_start": -50, "is_worse": false}),
    );
}

#[test]
fn a_saving_that_leaves_out_unpriced_requests_is_marked() {
    let home = home();
    let unpriced = search("x")
        .usage(0, 0, 7000, 0)
        .with("message/model", "house-1");
    session(
        &home,
        "x",
        "app",
        25,
        [&shape("1", &TOOLS)[..], &[unpriced]].concat(),
    );
    assert_has(
        &home.json(&["optimize"])["advice"][0],
        json!({"is_saving_partial": true}),
    );
    for command in [&["apply", "--all"][..], &["startup", "--days", "30"]] {
        assert!(home.run(command).contains("≥$"), "{command:?}");
    }
}
