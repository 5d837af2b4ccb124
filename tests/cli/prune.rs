//! A prune forgets what it names, for good, and nothing else.

use crate::{
    codex_lines as codex,
    durability::synced,
    home::{Home, assert_has},
    lines::*,
};
use serde_json::json;
use std::fs;

#[test]
fn pruned_rows_stay_away_and_later_ones_arrive() {
    let mut home = Home::new();
    let read = call("r", "Read", json!({"file_path": "/secret/plan.md"}));
    home.log(
        "s1",
        jsonl([search("old").at("2026-09-01T00:00:00.000Z"), search("new")]),
    );
    home.log("s2", jsonl([read.session("s2").with("cwd", "/secret/sub")]));
    assert_has(
        &home.json(&["prune", "--before", "2026-10-01"]),
        json!({"calls": 1, "sessions": 0, "written": false}),
    );
    assert_has(&home.report(), json!({"total_calls": 3}));

    home.run(&["prune", "--before", "2026-10-01", "--write"]);
    assert_has(
        &home.json(&["prune", "--project", "/secret", "--write"]),
        json!({"calls": 1, "sessions": 1}),
    );
    assert!(!String::from_utf8_lossy(&fs::read(home.db()).unwrap()).contains("plan.md"));
    home.env
        .insert("MCP_USAGE_NOW", "2026-10-04T00:00:00Z".into());
    home.log(
        "s3",
        jsonl([search("later")
            .session("s3")
            .with("cwd", "/secret")
            .at("2026-10-03T00:00:00.000Z")]),
    );
    home.run(&["sync", "--full"]);
    assert_eq!(
        home.query("SELECT id FROM tool_calls ORDER BY id"),
        json!([{"id": "later"}, {"id": "new"}])
    );
    assert_eq!(home.json(&["status"])["is_key_index_complete"], true);
}

#[test]
fn a_session_resumed_after_a_prune_keeps_its_project() {
    let home = synced(&["a"]);
    home.run(&["prune", "--project", "/code", "--write"]);
    let later = search("b").at("2026-10-03T00:00:00.000Z");
    // The marker must find a line from before it, whichever sync reads that.
    let lines = [search("late"), later].map(|line| line.with("cwd", "/elsewhere"));
    home.append("s1", jsonl(lines));
    assert_eq!(
        home.query("SELECT id, project FROM tool_calls"),
        json!([{"id": "b", "project": "/code/app"}])
    );
}

#[test]
fn costs_are_the_same_whether_a_prune_comes_before_or_after_a_sync() {
    let turn = |n: u32, written, read| {
        let id = format!("toolu_{n}");
        let call = search(&id).usage(0, 10, written, read);
        jsonl([call, result(&id, tokens(500))].map(|line| line.second(n)))
    };
    // The last request has lost part of its cache.
    let start = turn(0, 1000, 0) + &turn(1, 500, 1000) + &turn(2, 500, 1500);
    let end = turn(3, 1300, 1200);
    let costs = |before: &str, after: &str| {
        let home = Home::new();
        home.log("s1", before);
        home.run(&["prune", "--before", "2026-10-02T10:00:01Z", "--write"]);
        home.append("s1", after);
        home.query("SELECT id, carried_tokens, cost_usd FROM tool_calls ORDER BY id")
    };
    assert_eq!(costs(&(start.clone() + &end), ""), costs(&start, &end));
}

#[test]
fn a_response_that_began_before_the_date_stays_away_when_its_later_lines_arrive() {
    let (start, end) = (
        reply("msg_a").usage(1, 1, 0, 0),
        search("a").usage(1, 9, 0, 0),
    );
    let home = Home::new();
    home.log("s1", jsonl([start]));
    let mut meter = codex::Meter::default();
    let rollout = format!(".codex/sessions/rollout-{}.jsonl", codex::id(0));
    let mut lines = vec![codex::header(0), codex::turn(0), codex::call("b", "shell")];
    home.put(&rollout, jsonl(lines.clone()));
    home.run(&["prune", "--before", "2026-10-02T10:00:05Z", "--write"]);

    home.append("s1", jsonl([end.second(9)]));
    lines.push(meter.count(100, 0, 9).second(9));
    home.put(&rollout, jsonl(lines));
    assert_eq!(home.query("SELECT client FROM responses"), json!([]));
    assert_eq!(
        home.query("SELECT id FROM tool_calls"),
        json!([{"id": "a"}])
    );
}
