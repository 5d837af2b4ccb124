//! What each request held, and what the bill is made of, on today's Claude Code.

use crate::{
    home::{Home, assert_has},
    lines::*,
    thread::Thread,
};
use serde_json::{Value, json};

/// Its tools each have a description of this many tokens.
pub fn shape(hash: &str, tools: &[(&str, usize)]) -> [Value; 2] {
    let tool = |&(name, size): &(&str, usize)| json!({"name": name, "description": &tokens(size)[name.len() + 2..], "input_schema": {}});
    let shape = json!({"system": [{"type": "text", "text": tokens(1000)}], "tools": Vec::from_iter(tools.iter().map(tool))});
    [
        line("api-request-shape")
            .with("shapeHash", hash)
            .with("shape", shape),
        line("api-request").with("shapeHash", hash),
    ]
}

fn cause(answer: &Value, cause: &str) -> f64 {
    let mut causes = answer["causes"].as_array().unwrap().iter();
    causes.find(|one| one["cause"] == cause).unwrap()["cost_usd"]
        .as_f64()
        .unwrap()
}

#[test]
fn a_server_that_connects_late_pays_from_then_and_voids_the_measurement() {
    let home = Home::new();
    let first = [search("a").usage(0, 10, 2000, 0), result("a", "ok")];
    let later = [
        reply("m2").usage(0, 10, 6000, 0).second(1),
        reply("m3").usage(0, 10, 10, 6000).second(2),
    ];
    let lines = [
        &shape("1", &[("Read", 1000)])[..],
        &first,
        &shape("2", &[("Read", 1000), ("mcp__slow__go", 3000)]),
        &later,
    ];
    home.log("s1", jsonl(lines.concat()));
    // Written once at $3.75 a million, and read once at $0.30.
    assert_has(
        &home.server("slow"),
        json!({"startup_tokens": 3000, "startup_cost_usd": 0.01215}),
    );
    assert_eq!(
        home.query("SELECT is_measured FROM tool_calls"),
        json!([{"is_measured": 0}])
    );
    assert_has(
        &home.json(&["summary"])["rebuilds"][0],
        json!({"session": "s1", "cause": "toolsChanged", "tokens": 2000, "cost_usd": 0.0069}),
    );
}

#[test]
fn a_subagent_pays_for_the_servers_that_it_was_given() {
    let home = Home::new();
    let lines = |id: &str| {
        [
            &shape("1", &[("mcp__db__go", 1000)])[..],
            &[reply(id).usage(0, 1, 2000, 0)],
        ]
        .concat()
    };
    home.log("s1", jsonl(lines("m1")));
    home.log(
        "s1/subagents/agent-a",
        jsonl(
            lines("m2")
                .into_iter()
                .map(|line| line.with("agentId", "a").with("isSidechain", true)),
        ),
    );
    assert_has(
        &home.server("db"),
        json!({"startup_tokens": 1000, "startup_cost_usd": 0.0075}),
    );
}

#[test]
fn a_fork_without_a_link_leaves_history_with_its_parent() {
    let home = Home::new();
    let own = [search("a").usage(1, 1, 0, 0), result("a", "ok")];
    home.log(
        "z-parent",
        jsonl(own.clone().map(|line| line.session("z-parent"))),
    );
    let [call, result] = own.map(|line| line.session("a-fork"));
    home.log(
        "a-fork",
        jsonl([call.with("requestSessionId", "z-parent"), result]),
    );
    assert_eq!(
        home.query("SELECT session_id FROM tool_calls"),
        json!([{"session_id": "z-parent"}])
    );
}

#[test]
fn the_causes_add_up_and_each_has_its_own_tokens() {
    let home = Home::new();
    Thread::new("s1")
        .call("mcp__gh__search", json!({}), &tokens(10_000))
        .read("/a", &tokens(2000))
        .save(&home);
    let answer = home.json(&["summary"]);
    let sum: f64 = answer["causes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["cost_usd"].as_f64().unwrap())
        .sum();
    assert!(
        (sum - answer["cost_usd"].as_f64().unwrap()).abs() < 1e-5,
        "{answer:#}"
    );
    // The block is written once and read twice, and the search's result written once and read once.
    assert_eq!(cause(&answer, "startupBlock"), 0.00435);
    assert!(
        (cause(&answer, "mcpCalls") - 0.0405).abs() < 1e-4
            && (cause(&answer, "builtInCalls") - 0.0076).abs() < 1e-4,
        "{answer:#}"
    );
    assert_eq!(cause(&answer, "other"), 0.0);
    assert_eq!(
        home.json(&["session"])["session"]["causes"],
        answer["causes"]
    );
}

#[test]
fn a_window_that_cuts_a_run_takes_only_its_own_responses() {
    let home = Home::new();
    home.log(
        "s1",
        jsonl([0, 60, 120].map(|second| {
            reply(&format!("m{second}"))
                .usage(1_000_000, 0, 0, 0)
                .second(second)
        })),
    );
    let answer = home.json(&[
        "summary",
        "--since",
        "2026-10-02T10:00:30Z",
        "--until",
        "2026-10-02T10:01:30Z",
    ]);
    assert_has(&answer, json!({"responses": 1, "cost_usd": 3.0}));
    assert_eq!(cause(&answer, "startupBlock"), 3.0);
}

#[test]
fn a_summarys_request_and_a_fallbacks_first_attempt_are_billed() {
    let home = Home::new();
    let usage = |input: u64| json!({"input_tokens": input, "output_tokens": 0});
    let steps = json!([
        usage(1_000_000)
            .with("type", "message")
            .with("model", "claude-opus-4-8")
            .with("output_tokens", 4000),
        usage(1_000_000)
            .with("type", "fallback_message")
            .with("model", MODEL)
    ]);
    home.log(
        "s1",
        jsonl([reply("m1")
            .usage(1_000_000, 0, 0, 0)
            .with("message/usage/iterations", steps)]),
    );
    let side = |part: Value| attachment(part.with("type", "model_call").with("source", "compact"));
    let lines = [
        side(json!({"sent": {"model": MODEL}})),
        side(json!({"came": {"requestId": "r", "usage": usage(100_000)}})),
    ];
    home.put(
        ".claude/projects/app/s1/subagents/model-calls/calls.jsonl.record",
        jsonl(lines),
    );
    let answer = home.json(&["summary"]);
    assert_has(&answer, json!({"cost_usd": 8.4, "responses": 2}));
    assert_eq!(cause(&answer, "compaction"), 0.3);
}

#[test]
fn the_clients_total_shows_what_is_unlogged_and_prices_an_unknown_model() {
    let home = Home::new();
    let total = |model: &str, input: u64, usd: f64| json!({"type": "cost-state", "modelUsage": {model: {"inputTokens": input, "costUSD": usd}}});
    home.log("s1", jsonl([reply("m1").usage(1_000_000, 0, 0, 0)]));
    assert_has(&home.json(&["summary"]), json!({"unlogged_cost_usd": null}));
    home.append("s1", jsonl([total(MODEL, 1_500_000, 4.5).session("s1")]));
    assert_has(
        &home.json(&["summary"]),
        json!({"cost_usd": 3.0, "unlogged_cost_usd": 1.5}),
    );
    let lines = [
        reply("m2")
            .usage(500, 0, 0, 0)
            .with("message/model", "house-1"),
        total("house-1", 1000, 2.0),
    ];
    home.log("s2", jsonl(lines.map(|line| line.session("s2"))));
    assert_has(
        &home.json(&["summary"]),
        json!({"cost_usd": 4.0, "unlogged_cost_usd": 2.5, "client_priced_models": ["house-1"]}),
    );
}
