//! A prune forgets what it names, for good, and nothing else.

use crate::{
    codex_lines as codex,
    home::{Home, assert_has, assert_warns},
    lines::*,
    stored::{holds, synced},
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

/// A project that leaves the word SECRET wherever a name can stand, beside one that is kept.
fn with_a_secret_project() -> Home {
    let home = synced(&["a"]);
    home.put(
        ".claude.json",
        r#"{"projects": {"/SECRET": {"mcpServers": {"SECRET-db": {}}}}}"#,
    );
    let lines = [
        attachment(json!({"type": "mcp_instructions_delta", "addedNames": ["SECRET-docs"]})),
        call("toolu_SECRET", "mcp__SECRET__SECRET", json!({}))
            .with("message/model", "SECRET-model")
            .usage(9, 9, 0, 0),
        call("r", "Read", json!({"file_path": "SECRET.md"})),
        call("k", "Skill", json!({"skill": "SECRET-skill"})),
    ];
    let lines = lines.map(|line| line.session("SECRET-session").with("cwd", "/SECRET/sub"));
    home.put(".claude/projects/-SECRET/SECRET.jsonl", jsonl(lines));
    home.run(&["sync"]);
    home
}

#[test]
fn no_name_of_a_pruned_project_stays_in_any_file_or_comes_back() {
    let home = with_a_secret_project();
    let elsewhere = Home::new();
    let earlier = elsewhere.db().display().to_string();
    home.run(&["backup", &earlier]);
    home.run(&["dashboard"]);
    // As a merge that was killed leaves it.
    home.put("usage.db.merging/copy.db", fs::read(&earlier).unwrap());
    let config = [home.path.join(".claude.json")];
    assert_eq!(home.traces_of("SECRET").len(), 4);

    let pruned = home.json(&["prune", "--project", "/SECRET", "--write"]);
    assert_eq!(pruned["files"].as_array().unwrap().len(), 2);
    assert_eq!(home.traces_of("SECRET"), config);
    for args in [
        &["sync", "--full"][..],
        &["merge", &earlier],
        &["backup", "copy.db"],
        &["dashboard"],
    ] {
        home.run(args);
        assert_eq!(home.traces_of("SECRET"), config, "{args:?}");
    }
    assert_eq!(home.call_ids(), json!(["a"]));
}

#[test]
fn no_fork_brings_pruned_calls_back_in_another_project_or_under_a_later_time() {
    for flags in [&[][..], &["--no-sync"]] {
        let home = synced(&["a"]);
        home.append("s1", searches("s1", ["b"]));
        home.run(&[&["prune", "--project", "/code", "--write"], flags].concat());
        let fork = ["a", "b", "own"].map(|id| {
            let line = search(id)
                .session("s2")
                .with("cwd", "/other")
                .at("2026-10-03T00:00:00Z");
            line.with(
                "forkedFrom",
                (id != "own").then(|| json!({"sessionId": "s1"})),
            )
        });
        home.log("s2", jsonl(fork));
        home.run(&["sync"]);
        assert_eq!(home.call_ids(), json!(["own"]));
    }
}

#[test]
fn pruning_a_fork_leaves_its_parent() {
    let home = synced(&["a"]);
    home.log(
        "s2",
        jsonl(["a", "own"].map(|id| search(id).session("s2").with("cwd", "/other"))),
    );
    home.run(&["prune", "--project", "/other", "--write"]);
    home.append("s1", jsonl([result("a", tokens(50))]));
    assert_eq!(
        home.query("SELECT id, result_tokens_est FROM tool_calls"),
        json!([{"id": "a", "result_tokens_est": 50}])
    );
}

#[test]
fn a_project_is_found_through_a_link_on_either_side() {
    for (logged, typed) in [("real", "link"), ("link", "real")] {
        let home = Home::new();
        home.put("real/file", "");
        home.link("link", "real");
        home.log(
            "s1",
            jsonl([search("a").with("cwd", home.path.join(logged).to_str())]),
        );
        assert_has(
            &home.json(&["prune", "--project", typed, "--write"]),
            json!({"calls": 1}),
        );
    }
}

#[test]
fn a_prune_that_removes_nothing_claims_nothing() {
    let mut home = synced(&["a"]);
    assert!(
        home.error(&["prune", "--project", "/cod", "--write"], 1)
            .contains("no session has run")
    );
    assert!(
        home.run(&["prune", "--before", "2026-01-01", "--write"])
            .starts_with("Nothing to remove")
    );
    let named = home.env.remove("MCP_USAGE_DB").unwrap();
    assert!(
        home.error(
            &[
                "prune",
                "--project",
                "/code",
                "--root",
                ".claude",
                "--write"
            ],
            2
        )
        .contains("--db")
    );
    home.env.insert("MCP_USAGE_DB", named);
    assert_eq!(home.call_ids(), json!(["a"]));
}

#[cfg(unix)]
#[test]
fn short_of_disk_space_it_says_how_far_it_came_and_the_next_sync_finishes() {
    let home = with_a_secret_project();
    home.log("large", crate::stored::many("", 20_000));
    home.run(&["sync"]);
    let prune = ["prune", "--project", "/SECRET", "--write"];
    let not_begun = home.with_files_up_to(40_000, &prune);
    assert!(
        not_begun.stderr.contains("nothing was pruned"),
        "{}",
        not_begun.stderr
    );
    assert_has(&home.json(&["status"]), json!({"calls": 20_004}));

    let not_compacted = home.with_files_up_to(2_000_000, &prune);
    assert!(
        not_compacted.stderr.contains("the next sync will finish"),
        "{}",
        not_compacted.stderr
    );
    assert_eq!((not_begun.code, not_compacted.code), (Some(1), Some(1)));
    home.run(&["sync"]);
    assert_eq!(home.traces_of("SECRET"), [home.path.join(".claude.json")]);
}

#[test]
fn a_reader_that_keeps_the_old_pages_is_named() {
    let home = with_a_secret_project();
    let reader = rusqlite::Connection::open(home.db()).unwrap();
    reader.execute_batch("BEGIN").unwrap();
    reader
        .query_row("SELECT 1 FROM meta", [], |_| Ok(()))
        .unwrap();
    assert_warns(
        &home.json(&["prune", "--project", "/SECRET", "--write"]),
        "keeps traces",
    );
    drop(reader);
    assert!(!holds(&home.db(), "SECRET"));
}

#[test]
fn a_worktree_is_not_taken_for_its_whole_repository() {
    let home = Home::new();
    let repository = home.path.join("app");
    home.log("s1", jsonl([search("a").with("cwd", repository.to_str())]));
    let error = home.error(
        &["prune", "--project", "app/.claude/worktrees/fix", "--write"],
        2,
    );
    assert!(error.contains("to forget all of that project"), "{error}");
    assert_eq!(home.report()["total_calls"], 1);
}

#[test]
fn a_pruned_projects_config_stays_away_after_a_merge_on_a_new_computer() {
    let home = Home::new();
    let project = home.path.join("secret").display().to_string();
    home.log("s1", jsonl([search("a").with("cwd", &*project)]));
    home.put(
        ".claude.json",
        json!({"projects": {&project: {"mcpServers": {"vault": {}}}}}).to_string(),
    );
    home.run(&["prune", "--project", &project, "--write"]);
    home.run(&["backup", "old.db"]);
    std::fs::remove_file(home.db()).unwrap();
    home.run(&["merge", "old.db"]);
    assert_eq!(home.query("SELECT name FROM configured_servers"), json!([]));
}
