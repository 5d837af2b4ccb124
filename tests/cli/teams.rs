//! Answers about several machines and several clients.

use crate::{
    codex_lines as codex,
    home::{Home, assert_has},
    lines::*,
    report::dollars,
    thread::Thread,
};
use serde_json::{Value, json};

/// Three machines that load `gh` and two that call it, one of them from Codex; a fourth has been silent for weeks.
fn hub() -> Home {
    let hub = Home::new();
    for name in ["caller", "idler", "coder", "silent"] {
        let home = Home::new();
        home.configure(format!("machine_name = \"{name}\""));
        match name {
            "caller" => Thread::new(name)
                .load(&["mcp__gh__search"])
                .call("mcp__gh__search", json!({}), "ok")
                .save(&home),
            "idler" => Thread::new(name).load(&["mcp__gh__search"]).save(&home),
            "coder" => {
                _ = home.put(
                    ".codex/sessions/rollout-1.jsonl",
                    jsonl([
                        codex::header(0),
                        codex::turn(1),
                        codex::call("c", "mcp__gh__search"),
                    ]),
                )
            }
            _ => {
                _ = home.log(
                    name,
                    jsonl([reply("old").usage(1, 1, 0, 0).at("2026-09-01T10:00:00Z")]),
                )
            }
        }
        home.run(&["sync"]);
        hub.run(&["merge", home.db().to_str().unwrap()]);
    }
    hub
}

#[test]
fn a_server_is_one_row_that_counts_machines_and_splits_by_client_or_machine() {
    let hub = hub();
    let gh = hub.server("gh");
    assert_has(
        &gh,
        json!({"calls": 2, "machines_calling": 2, "machines_loading": 3, "clients": ["claude-code", "codex"]}),
    );
    assert!(hub.run(&["report"]).contains(" 2 of 3 "));
    let split = |by| {
        hub.json(&["report", "--by", by])["splits"]
            .take()
            .as_array()
            .unwrap()
            .clone()
    };
    let figures = |by| {
        Value::from_iter(
            split(by)
                .iter()
                .map(|one| json!([one["name"], one["calls"], one["loaded_sessions"]])),
        )
    };
    assert_eq!(
        figures("client"),
        json!([["claude-code", 1, 2], ["codex", 1, 0]])
    );
    assert_eq!(
        figures("machine"),
        json!([["caller", 1, 1], ["idler", 0, 1], ["coder", 1, 0]])
    );
    let cost: f64 = split("machine")
        .iter()
        .filter_map(|one| one["total_cost_usd"].as_f64())
        .sum();
    assert!((cost - dollars(&gh["total_cost_usd"])).abs() < 3e-6);
    assert!(
        hub.run(&["report", "--by", "client"])
            .contains("\n  codex ")
    );
}

#[test]
fn a_machine_that_stopped_sending_is_listed_with_its_last_data() {
    let hub = hub();
    let machines = hub.json(&["summary"])["machines"].take();
    assert_eq!(machines.as_array().unwrap().len(), 4);
    let silent = machines
        .as_array()
        .unwrap()
        .iter()
        .find(|one| one["name"] == "silent")
        .unwrap();
    assert_has(
        silent,
        json!({"sessions": 0, "last_data": "2026-09-01T10:00:00.000Z"}),
    );
    assert!(
        hub.run(&["summary"])
            .contains("Last data  silent 2026-09-01, ")
    );
    assert!(hub.run(&["status"]).contains("2026-09-01 10:00"));
}

#[test]
fn a_shared_database_gets_no_crontab_line() {
    let hub = hub();
    let has_line = |flags: &[&str]| hub.json(&[&["status"], flags].concat())["crontab"].is_string();
    assert!(!has_line(&[]) && hub.run(&["status"]).contains("--no-sync"));
    hub.log("own", searches("own", ["z"]));
    hub.run(&["sync"]);
    // It is now this person's usual database, unless it has to be named.
    assert!(has_line(&[]) && !has_line(&["--db", "usage.db"]));
}

#[test]
fn optimize_says_that_other_machines_settings_are_left_out() {
    let answer = hub().json(&["optimize", "--period", "all"]);
    assert_has(&answer, json!({"merged_sessions": 4}));
    crate::home::assert_warns(&answer, "4 sessions from other machines");
}

#[test]
fn machines_of_one_name_are_told_apart_by_their_ids() {
    let hub = Home::new();
    let ids = ["a", "b"].map(|session| {
        let home = Home::new();
        home.configure("machine_name = 'twin'");
        Thread::new(session).read("/a", "text").save(&home);
        let id = home.json(&["summary"])["machines"][0]["id"].take();
        hub.run(&["merge", home.db().to_str().unwrap()]);
        id
    });
    let text = hub.run(&["summary", "--format", "markdown"]);
    assert!(
        ids.iter().all(|id| text.contains(id.as_str().unwrap())),
        "{text}"
    );
}
