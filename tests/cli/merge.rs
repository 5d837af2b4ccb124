//! Other machines' databases count once, in any order, and are left as they were.

use crate::{
    home::{Home, assert_has},
    lines::*,
    startup::busy_home,
};
use rusqlite::Connection;
use serde_json::{Value, json};
use std::{collections::BTreeMap, fs, path::PathBuf};

fn machine(name: &str, session: &str, ids: &[&'static str]) -> Home {
    let home = Home::new();
    home.configure(format!("machine_name = '{name}'"));
    home.log(session, searches(session, ids.iter().copied()));
    home.run(&["sync"]);
    home
}

fn path(home: &Home) -> String {
    home.db().display().to_string()
}

pub fn merge(into: &Home, other: &Home) -> Value {
    into.json(&["merge", &path(other)])["databases"][0].take()
}

/// A backup of the database, kept in its home.
fn backup(home: &Home, name: &str) -> String {
    home.run(&["backup", name]);
    home.path.join(name).display().to_string()
}

fn files(home: &Home) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(&home.path)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.clone(), fs::read(path).ok()))
        .collect()
}

#[test]
fn a_shared_transcript_counts_once_under_the_smaller_id() {
    let (ada, bob) = (
        machine("ada", "s1", &["a"]),
        machine("bob", "s1", &["a", "b"]),
    );
    let id = |home: &Home| {
        home.json(&["status"])["machine_id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (smaller, idle) = if id(&ada) < id(&bob) {
        (id(&ada), "bob")
    } else {
        (id(&bob), "ada")
    };

    assert_has(
        &merge(&ada, &bob),
        json!({"machine": "bob", "new_sessions": 0, "new_calls": 1}),
    );
    assert_has(
        &merge(&ada, &bob),
        json!({"new_calls": 0, "new_responses": 0}),
    );
    merge(&bob, &ada);
    for home in [&ada, &bob] {
        let calls = |machine| home.json(&["report", "--machine", machine])["total_calls"].take();
        assert_eq!((calls(&smaller), calls(idle)), (json!(2), json!(0)));
    }
}

#[test]
fn machines_are_picked_by_name_and_an_unknown_one_is_an_error() {
    let (ada, bob) = (
        machine("ada", "s1", &["a"]),
        machine("bob", "s2", &["b", "c"]),
    );
    bob.put(".claude.json", r#"{"mcpServers": {"bobs": {}}}"#);
    bob.run(&["sync"]);
    merge(&ada, &bob);
    let picked = |name| {
        let report = ada.json(&["report", "--machine", name]);
        (
            report["total_calls"].clone(),
            report["records"][0]["server"].clone(),
        )
    };
    assert_eq!(picked("ada"), (json!(1), json!("gh")));
    assert_eq!(picked("bob"), (json!(2), json!("bobs")));
    for command in ["report", "summary", "trends", "perf"] {
        let error = ada.error(&[command, "--machine", "bbo"], 1);
        assert!(
            error.contains("no machine `bbo`") && error.contains("bob ("),
            "{error}"
        );
    }
    let local = ada.query("SELECT session_id AS name FROM session_rows WHERE is_local");
    assert_eq!(local, json!([{"name": "s1"}]));
}

#[test]
fn a_machines_latest_name_and_config_stand_in_any_order() {
    let ada = machine("old name", "s1", &["a"]);
    ada.put(".claude.json", r#"{"mcpServers": {"my__db": {}}}"#);
    ada.run(&["sync"]);
    let old = backup(&ada, "old.db");
    ada.put(".claude.json", "{}");
    ada.configure("machine_name = 'new name'");
    ada.run(&["sync"]);
    let new = path(&ada);

    for order in [&[&*old, &*new][..], &[&new, &old], &[&new]] {
        let hub = Home::new();
        hub.log(
            "s2",
            jsonl([call("b", "mcp__my__db__query", json!({})).session("s2")]),
        );
        hub.run(&[&["merge"], order].concat());
        assert_has(&hub.server("my__db"), json!({"calls": 1, "config": "none"}));
        let named = hub.query("SELECT machine FROM sessions WHERE id = 's1'");
        assert_eq!(named, json!([{"machine": "new name"}]));
    }
}

#[test]
fn a_prune_holds_against_merges_and_does_not_travel() {
    let ada = machine("ada", "s1", &["a"]);
    let bob = machine("bob", "s2", &["b"]);
    bob.append("s2", jsonl([search("c").session("s2").second(600)]));
    bob.run(&["sync"]);
    merge(&bob, &ada);
    ada.run(&["prune", "--before", "2026-10-02T10:05:00Z", "--write"]);

    assert_has(
        &merge(&ada, &bob),
        json!({"new_calls": 1, "pruned_sessions": 2}),
    );
    merge(&bob, &ada);
    assert_eq!(ada.query("SELECT id FROM tool_calls"), json!([{"id": "c"}]));
    assert_eq!(bob.server("gh")["calls"], 3);
}

#[test]
fn a_backup_restores_local_history_and_the_database_itself_adds_nothing() {
    let ada = machine("ada", "s1", &["a"]);
    let old = backup(&ada, "old.db");
    let transcript = ada.log("s2", searches("s2", ["b"]));
    ada.run(&["sync"]);
    let new = backup(&ada, "new.db");
    fs::remove_file(transcript).unwrap();
    fs::copy(old, ada.db()).unwrap();

    let merged = ada.json(&["merge", "usage.db", &new]);
    assert_has(
        &merged["databases"][0],
        json!({"is_own": true, "new_calls": 0}),
    );
    assert_has(
        &merged["databases"][1],
        json!({"is_own": true, "new_calls": 1}),
    );
    let local = ada.query("SELECT sum(is_local) AS sessions FROM session_rows");
    assert_eq!(local, json!([{"sessions": 2}]));
}

#[test]
fn content_hashes_are_this_databases_own_whichever_came_first() {
    let kinds = "SELECT count(DISTINCT input_hash) AS inputs, count(DISTINCT result_hash) AS results FROM call_rows";
    // The local copy has the merged one's position, or another.
    for local in [&["a"][..], &["y", "a"]] {
        let (ada, bob) = (machine("ada", "s0", &["z"]), machine("bob", "s1", &["a"]));
        merge(&ada, &bob);
        ada.log("s1", searches("s1", local.iter().copied()));
        assert_eq!(ada.query(kinds), json!([{"inputs": 1, "results": 1}]));
        merge(&ada, &bob);
        assert_eq!(ada.query(kinds), json!([{"inputs": 1, "results": 1}]));
    }
}

#[test]
fn the_other_database_is_read_with_its_log_and_nothing_beside_it_changes() {
    let (ada, bob) = (machine("ada", "s1", &["a"]), machine("bob", "s2", &["b"]));
    let before = files(&bob);
    merge(&ada, &bob);
    assert_eq!(files(&bob), before);

    // While a reader has it open, a sync's rows stay in the log.
    let reader = Connection::open(bob.db()).unwrap();
    reader.execute_batch("BEGIN; SELECT * FROM meta").unwrap();
    bob.append("s2", searches("s2", ["c"]));
    bob.run(&["sync"]);
    let before = files(&bob);
    assert!(bob.path.join("usage.db-wal").metadata().unwrap().len() > 0);
    assert_eq!(merge(&ada, &bob)["new_calls"], 1);
    assert_eq!(files(&bob), before);
    assert!(!ada.path.join("usage.db.merging").exists());
}

#[test]
fn strange_files_are_refused_and_hold_up_no_other() {
    let (ada, bob) = (machine("ada", "s1", &["a"]), machine("bob", "s2", &["b"]));
    let changed = |name, sql| {
        Connection::open(backup(&bob, name))
            .unwrap()
            .execute_batch(sql)
            .unwrap()
    };
    changed("newer.db", "PRAGMA user_version = 999");
    changed("foreign.db", "PRAGMA application_id = 7");
    changed("unknown.db", "UPDATE call_rows SET outcome = 'postponed'");
    let whole = fs::read(bob.db()).unwrap();
    bob.put("cut.db", &whole[..whole.len() / 2]);
    bob.put("text.db", "not a database, ".repeat(100));
    bob.put("empty.db", "");
    let (theirs, ours) = (files(&bob), ada.report());

    for (name, cause) in [
        ("newer.db", "newer mcp-usage"),
        ("foreign.db", "another program's"),
        ("unknown.db", "cannot read"),
        ("cut.db", "corrupt"),
        ("text.db", "not a database"),
        ("empty.db", "is empty"),
        ("missing.db", "cannot read"),
        (".claude", "not a file"),
    ] {
        let error = ada.error(&["merge", bob.path.join(name).to_str().unwrap()], 1);
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
    assert_eq!((files(&bob), ada.report()), (theirs, ours));

    let error = ada.error(&["merge", "missing.db", &path(&bob)], 1);
    assert!(error.contains("were merged"), "{error}");
    assert_eq!(ada.server("gh")["calls"], 2);
}

#[test]
fn a_session_longer_than_a_batch_costs_the_same_after_a_merge() {
    let (bob, hub) = (Home::new(), Home::new());
    let turn = |n: u64| {
        let id = format!("toolu_{n}");
        [
            search(&id).usage(1, 5, 20, 1000 + 20 * n),
            result(&id, tokens(10)),
        ]
    };
    bob.log("s1", jsonl((0..600).flat_map(turn)));
    let expected = bob.server("gh");
    merge(&hub, &bob);
    assert!(expected["carried_tokens"].as_u64().unwrap() > 0);
    assert_eq!(hub.server("gh"), expected);
}

#[test]
fn advice_rests_on_this_machine_alone() {
    let (ada, bob, hub) = (busy_home(), Home::new(), Home::new());
    let advice = |home: &Home| home.json(&["startup"])["recommendations"].take();
    let before = advice(&ada);
    assert!(before.to_string().contains("idle"), "{before}");

    let call = call("b", "mcp__idle__query", json!({}));
    bob.log("s2", jsonl([call.session("s2")]));
    bob.run(&["sync"]);
    merge(&ada, &bob);
    merge(&hub, &ada);
    assert_eq!((advice(&ada), advice(&hub)), (before, json!([])));
}

#[test]
fn a_killed_merge_stores_all_or_nothing_and_the_next_finishes() {
    let (ada, bob) = (machine("ada", "s1", &["a"]), Home::new());
    let ids: Vec<_> = (0..3000).map(|n| format!("toolu_{n}")).collect();
    bob.log("s2", searches("s2", ids.iter().map(String::as_str)));
    bob.run(&["sync"]);

    let scratch = ada.path.join("usage.db.merging");
    assert!(ada.kill_when(&["merge", &path(&bob)], || {
        scratch.join("copy.db-shm").exists()
    }));

    let calls = ada.server("gh")["calls"].take();
    assert!(calls == 1 || calls == 3001, "{calls}");
    merge(&ada, &bob);
    assert_eq!(ada.server("gh")["calls"], 3001);
    assert!(!scratch.exists());
}
