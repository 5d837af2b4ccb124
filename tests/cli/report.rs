//! The report as people read it: one cost for each server, the dearest first, on one screen.

use crate::{
    home::{Home, assert_has},
    lines::*,
    thread::Thread,
};
use serde_json::{Value, json};

pub fn dollars(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no amount"))
}

/// A call that only a relayed copy shows, and so has no cost.
fn relayed(id: &str) -> Value {
    line("progress").with(
        "data",
        json!({"type": "agent_progress", "agentId": "a", "message": search(id)}),
    )
}

#[test]
fn a_servers_cost_is_its_calls_and_its_definitions_and_all_of_them_are_mcps_share() {
    let home = Home::from_fixture("demo");
    let report = home.report();
    let servers = report["records"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|record| record["kind"] == "server");
    let mut sum = 0.0;
    for server in servers.filter(|server| !server["total_cost_usd"].is_null()) {
        let parts =
            dollars(&server["cost_usd"]) + server["startup_cost_usd"].as_f64().unwrap_or(0.0);
        assert!(
            (dollars(&server["total_cost_usd"]) - parts).abs() < 2e-6,
            "{server}"
        );
        sum += parts;
    }
    assert!(sum > 1.0 && (dollars(&report["mcp_cost_usd"]) - sum).abs() < 2e-5);
    assert_eq!(
        report["cost_usd"],
        home.json(&["summary", "--period", "all"])["cost_usd"]
    );
    assert!((dollars(&report["mcp_cost_share"]) - sum / dollars(&report["cost_usd"])).abs() < 2e-6);
}

#[test]
fn the_demo_on_one_screen() {
    insta::assert_snapshot!(Home::from_fixture("demo").run(&["report", "--period", "all"]));
}

#[test]
fn the_dearest_server_leads_even_if_another_has_more_tokens() {
    let home = Home::new();
    let mut thread = Thread::new("s1");
    thread.call("mcp__early__get", json!({}), &tokens(1000));
    (0..40).for_each(|_| _ = thread.shell("true", "ok"));
    thread
        .call("mcp__late__get", json!({}), &tokens(1500))
        .save(&home);
    let is_early_first = |args: &[&str]| {
        let text = home.run(args);
        text.find("\nearly").unwrap() < text.find("\nlate").unwrap()
    };
    assert!(is_early_first(&["report"]) && !is_early_first(&["report", "--sort", "share"]));
}

#[test]
fn a_screen_counts_what_it_leaves_out_and_other_formats_leave_out_nothing() {
    let mut home = Home::new();
    let mut thread = Thread::new("s1");
    let idle = Vec::from_iter((0..30).map(|n| format!("mcp__idle{n:02}__go")));
    thread.load(&Vec::from_iter(idle.iter().map(String::as_str)));
    (0..30).for_each(|n| _ = thread.call(&format!("mcp__busy{n:02}__go"), json!({}), "ok"));
    thread.save(&home);
    let rows = |text: &str, name| {
        text.lines()
            .filter(|line| line.contains(name) && !line.contains("--server"))
            .count()
    };

    let screen = home.run(&["report"]);
    assert!(screen.lines().count() < 24, "{screen}");
    for name in ["busy", "idle"] {
        assert!(
            screen.contains(&format!("\n{} more ", 30 - rows(&screen, name))),
            "{screen}"
        );
    }
    let mut wholes = vec![
        home.run(&["report", "--full"]),
        home.run(&["report", "--format", "markdown"]),
    ];
    home.env.remove("COLUMNS");
    wholes.push(home.run(&["report"]));
    for text in wholes {
        assert_eq!(
            (rows(&text, "busy"), rows(&text, "idle")),
            (30, 30),
            "{text}"
        );
    }
}

#[test]
fn without_an_mcp_call_it_still_gives_the_next_step() {
    let home = Home::new();
    home.log(
        "s1",
        jsonl([reply("msg")
            .usage(1_000_000, 0, 0, 0)
            .with("message/model", "claude-haiku-4-5")]),
    );
    let text = home.run(&[]);
    assert!(
        text.contains("Next  `mcp-usage summary` shows where the whole bill of $1.00 went.\n"),
        "{text}"
    );
}

#[test]
fn a_partial_sum_is_marked_and_never_subtracted() {
    let home = Home::new();
    let turn = |id: &str, at: &str| {
        [
            search(id).usage(0, 10, 100, 0),
            result(id, tokens(90_000)),
            reply(&format!("after_{id}")).usage(0, 1, 90_010, 100),
        ]
        .map(|line| line.at(at).session(id))
    };
    home.log("old", jsonl(turn("old", "2026-09-30T22:00:00Z")));
    home.log("new", jsonl(turn("new", AT)));
    let compared = ["report", "--days", "1", "--compare", "--format", "markdown"];
    let change = || {
        let text = home.run(&compared);
        let cells = |start| {
            Vec::from_iter(
                text.lines()
                    .find(|line| line.starts_with(start))
                    .unwrap()
                    .split(" | "),
            )
        };
        cells("| **gh")[cells("| SERVER")
            .iter()
            .position(|&title| title == "±COST")
            .unwrap()]
        .to_owned()
    };
    assert_eq!(change(), "$0.0000");

    home.append(
        "old",
        jsonl([relayed("lost")
            .session("old")
            .at("2026-09-30T22:00:01Z")
            .with("data/message/timestamp", "2026-09-30T22:00:01Z")]),
    );
    assert_eq!(change(), "-");
    assert_has(
        &home.report(),
        json!({"is_mcp_cost_partial": true, "is_cost_partial": false}),
    );
    assert_has(&home.server("gh"), json!({"is_cost_partial": true}));
    for question in [
        "report",
        "report --server gh",
        "report --by project",
        "trends --server gh",
        "summary --server gh",
    ] {
        let text = home.run(&Vec::from_iter(question.split(' ')));
        assert!(text.contains("≥$0.6"), "{question}: {text}");
    }
}

#[test]
fn definitions_that_an_unpriced_model_carried_make_the_cost_partial() {
    let home = Home::new();
    for (session, model) in [("priced", MODEL), ("unpriced", "house-model")] {
        let listing = json!({"type": "mcp_instructions_delta", "addedNames": ["idle"], "addedBlocks": [tokens(5000)]});
        let answer = reply(session)
            .usage(0, 1, 20_000, 0)
            .with("message/model", model);
        home.log(
            session,
            jsonl([attachment(listing), prompt("go"), answer].map(|line| line.session(session))),
        );
    }
    let idle = home.server("idle");
    assert!(
        idle["is_cost_partial"] == true && dollars(&idle["total_cost_usd"]) > 0.0,
        "{idle}"
    );
    let text = home.run(&["report"]);
    assert!(
        text.contains("; ≥$0.0")
            && text.contains("of the priced bill")
            && text.contains("house-model"),
        "{text}"
    );
}

#[test]
fn suggested_aliases_join_a_servers_names_when_pasted() {
    let home = Home::new();
    Thread::new("s1")
        .call("mcp__claude_ai_Atlas__find", json!({}), "ok")
        .call("mcp__plugin_kit_atlas__find", json!({}), "ok")
        .call("mcp__other__find", json!({}), "ok")
        .save(&home);
    let text = home.run(&["report", "--full"]);
    assert!(
        text.contains("claude.ai Atlas") && text.contains("plugin:kit:atlas"),
        "{text}"
    );
    home.configure(
        text[text.find("[aliases]").unwrap()..]
            .split("\n\n")
            .next()
            .unwrap(),
    );
    assert_has(&home.server("atlas"), json!({"calls": 2}));
    assert_eq!(home.report()["suggested_aliases"], json!([]));
}

#[test]
fn tools_that_wait_for_the_person_stand_apart_in_perf() {
    let home = Home::new();
    let timed = |tool: &str, seconds| {
        [
            call(tool, tool, json!({})),
            result(tool, "ok").second(seconds),
        ]
    };
    home.log(
        "s1",
        jsonl(
            [
                timed("AskUserQuestion", 600),
                timed("Bash", 5),
                timed("mcp__x__AskUserQuestion", 9),
            ]
            .concat(),
        ),
    );
    let tools = home.json(&["perf"])["tools"].take();
    let order = tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| json!([tool["p95_ms"], tool["waits_for_person"]]));
    assert_eq!(
        Value::from_iter(order),
        json!([[9000, false], [5000, false], [600_000, true]])
    );
    let text = home.run(&["perf"]);
    assert!(
        text.split("WAITS FOR YOU")
            .nth(1)
            .unwrap()
            .contains("\nAskUserQuestion"),
        "{text}"
    );
}
