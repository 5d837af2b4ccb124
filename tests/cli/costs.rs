//! Tokens, dollars, outcomes and latency.

use crate::{
    home::{Home, assert_has},
    lines::*,
};
use serde_json::{Value, json};

fn cost_of(line: Value) -> Value {
    let home = Home::new();
    home.log("s1", jsonl([line]));
    home.json(&["summary"])["cost_usd"].take()
}

/// A call whose result of 600 estimated tokens grows the prompt by 1,000, with `between` after it.
fn measured_turn(first: Value, between: &[Value], next: Value) -> Value {
    let home = Home::new();
    home.log(
        "s1",
        jsonl([&[first, result("a", tokens(600))], between, &[next]].concat()),
    );
    home.server("gh")
}

fn first() -> Value {
    search("a").usage(0, 50, 20_000, 0)
}

fn next() -> Value {
    reply("msg_next").usage(0, 10, 1050, 20_000)
}

#[test]
fn a_streamed_response_counts_once_with_its_final_usage() {
    let home = Home::new();
    home.log(
        "s1",
        jsonl([reply("msg_0")
            .with("message/model", "<synthetic>")
            .usage(7, 7, 7, 7)]),
    );
    for output in [9, 10_000, 9] {
        let line = reply("msg_1").usage(1000, output, 150_000, 20_000);
        home.append(
            "s1",
            jsonl([line.with(
                "message/usage/cache_creation/ephemeral_1h_input_tokens",
                50_000,
            )]),
        );
        home.run(&["sync"]);
    }
    let summary = home.json(&["summary"]);
    assert_has(
        &summary["usage"],
        json!({"input_tokens": 1000, "output_tokens": 10_000}),
    );
    assert_has(
        &summary,
        json!({"responses": 1, "cost_usd": 0.834, "cache_hit_rate": 0.116959}),
    );
}

#[test]
fn each_surcharge_applies_per_response() {
    let million = |model| {
        reply("msg_1")
            .with("message/model", model)
            .usage(1_000_000, 0, 0, 0)
    };
    assert_eq!(
        cost_of(million("global.anthropic.claude-opus-4-8-v1:0")),
        5.0
    );
    assert_eq!(cost_of(million("us.anthropic.claude-opus-4-8-v1:0")), 5.5);
    assert_eq!(
        cost_of(million("claude-opus-4-8").with("message/usage/speed", "fast")),
        10.0
    );
    assert_eq!(
        cost_of(million("claude-opus-4-8").with("message/usage/inference_geo", "us")),
        5.5
    );
    assert_eq!(
        cost_of(
            million("claude-opus-4-8").with("message/usage/server_tool_use/web_search_requests", 3)
        ),
        5.03
    );
    assert_eq!(cost_of(million("claude-haiku-5-5")), 0.5);
    assert_eq!(
        cost_of(million("claude-haiku-5-5").usage(100_000, 0, 0, 0)),
        0.01
    );
    let steps = json!([{"type": "message", "input_tokens": 1_000_000}, {"type": "advisor_message", "model": "claude-opus-5", "output_tokens": 1_000_000}]);
    assert_eq!(
        cost_of(million(MODEL).with("message/usage/iterations", steps)),
        28.0
    );
}

#[test]
fn an_unknown_model_is_unpriced_until_the_user_prices_it() {
    let home = Home::new();
    let fast = reply("msg_2")
        .usage(5, 5, 0, 0)
        .with("message/usage/speed", "fast");
    home.log(
        "s1",
        jsonl([
            search("a")
                .with("message/model", "house-1")
                .usage(1_000_000, 10, 0, 0),
            fast,
        ]),
    );
    let unpriced =
        json!({"cost_usd": null, "unpriced_models": ["claude-sonnet-4-6 (fast)", "house-1"]});
    assert_has(&home.json(&["summary"]), unpriced);
    assert_has(
        &home.server("gh"),
        json!({"cost_usd": null, "calls_without_cost": 1}),
    );
    assert!(home.run(&["summary"]).contains("Unpriced"));
    home.configure("prices.house-1 = { input = 2, output = 0 }");
    assert_has(&home.json(&["summary"]), json!({"cost_usd": 2.0}));
    assert_eq!(
        home.query("SELECT sum(cost_usd) AS usd FROM responses"),
        json!([{"usd": 2.0}])
    );
}

#[test]
fn a_result_is_measured_only_when_nothing_else_grew_the_prompt() {
    assert_has(
        &measured_turn(first(), &[], next()),
        json!({"result_tokens": 1000, "measured_share": 1.0}),
    );
    let reminder = attachment(json!({"type": "task_reminder", "content": "x"}));
    for unmeasured in [
        measured_turn(
            first().with("message/stop_reason", Value::Null),
            &[],
            next(),
        ),
        measured_turn(
            first().with("message/usage/server_tool_use/web_search_requests", 1),
            &[],
            next(),
        ),
        measured_turn(first(), &[prompt("and also")], next()),
        measured_turn(first(), &[reminder], next()),
        measured_turn(
            first(),
            &[],
            next().with("message/model", "claude-opus-4-6"),
        ),
        measured_turn(first(), &[], next().usage(0, 10, 40, 20_000)),
    ] {
        assert_has(&unmeasured, json!({"measured_share": 0.0}));
        assert!(
            (700..900).contains(&unmeasured["result_tokens"].as_u64().unwrap()),
            "{unmeasured}"
        );
    }
}

#[test]
fn parallel_results_share_the_growth_by_size() {
    let home = Home::new();
    let sibling = search("b")
        .with("message/id", "msg_a")
        .usage(0, 50, 20_000, 0);
    home.log(
        "s1",
        jsonl([
            first(),
            result("a", tokens(100)),
            sibling,
            result("b", tokens(300)),
            next(),
        ]),
    );
    let sizes = home.query("SELECT result_tokens AS tokens FROM tool_calls ORDER BY id");
    assert_eq!(sizes, json!([{"tokens": 250}, {"tokens": 750}]));
}

#[test]
fn a_result_is_carried_in_file_order_until_compaction() {
    let home = Home::new();
    // The clock runs backwards after the first of these.
    let later = (2..6).map(|n| {
        reply(&format!("msg_{n}"))
            .usage(0, 10, 10, 21_030 + 10 * n)
            .second(1)
    });
    let compaction = [
        line("system").with("subtype", "compact_boundary"),
        reply("msg_9").usage(0, 10, 3000, 19_000),
    ];
    let start = [
        first().second(3),
        result("a", tokens(600)).second(5),
        next().second(6),
    ];
    home.log(
        "s1",
        jsonl(start.into_iter().chain(later).chain(compaction)),
    );
    // 1,001 tokens written once at $3.75 a million and read four times at $0.30; 1 of output at $15.
    assert_has(
        &home.server("gh"),
        json!({"carried_tokens": 5005, "cost_usd": 0.00497, "p50_ms": 2000}),
    );
}

#[test]
fn refusals_and_oversized_results_are_told_apart() {
    let home = Home::new();
    let results = [
        result("a", "The user doesn't want to proceed with this tool use.").failed(),
        result("b", "<tool_use_error>Cancelled: parallel tool call").failed(),
        result("c", "no")
            .failed()
            .with("toolDenialKind", "permission-rule"),
        result("d", "MCP error -32603").failed(),
        result("e", "<persisted-output>\nOutput too large"),
        result(
            "f",
            "Error: result (90,000 characters) exceeds maximum allowed tokens.",
        ),
        result("g", "Cancelled 3 orders"),
    ];
    home.log(
        "s1",
        jsonl(
            ["a", "b", "c", "d", "e", "f", "g"]
                .map(search)
                .into_iter()
                .chain(results),
        ),
    );
    assert_has(
        &home.server("gh"),
        json!({"errors": 4, "denied": 3, "oversized": 2}),
    );
}

#[test]
fn servers_show_their_offered_tools_and_their_trouble() {
    let home = Home::new();
    let listing = attachment(json!({
        "type": "deferred_tools_delta",
        "addedNames": ["mcp__gh__search", "mcp__gh__merge", "WebFetch"],
        "needsAuthMcpServers": ["claude.ai Drive"],
        "failedMcpServers": [{"name": "gh", "error": "timeout"}],
    }));
    home.log("s1", jsonl([listing, search("a")]));
    assert_has(
        &home.server("gh"),
        json!({"tools_called": 1, "tools_offered": 2, "failed_sessions": 1}),
    );
    assert_has(
        &home.report()["unavailable"][0],
        json!({"name": "claude.ai Drive", "needs_auth_sessions": 1}),
    );
}

#[test]
fn the_summary_names_files_subagents_and_skills() {
    let home = Home::new();
    home.log(
        "s1",
        jsonl([
            prompt(
                "<command-message>release</command-message>\n<command-name>/release</command-name>",
            ),
            prompt("what does <command-name>/quoted</command-name> mean?"),
            call("a", "Skill", json!({"skill": "release"})),
            call("b", "Read", json!({"file_path": "/code/app/a.rs"})),
            call("c", "Bash", json!({"command": "head -n 20 a.rs"})),
            call("d", "Edit", json!({"file_path": "/code/app/a.rs"})),
            call("e", "Agent", json!({"subagent_type": "Explore"})),
            result("b", "x"),
            result("c", "x"),
            result("d", "x"),
            result("e", "x").with("toolUseResult/agentId", "x1"),
        ]),
    );
    home.log(
        "s1/subagents/agent-x1",
        jsonl([reply("msg_x").usage(1_000_000, 0, 0, 0)]),
    );
    let summary = home.json(&["summary"]);
    assert_has(
        &summary,
        json!({"sessions": 1, "calls": 5, "skills": [{"name": "release", "calls": 1, "typed": 1}]}),
    );
    assert_has(
        &summary["top_files"][0],
        json!({"path": "/code/app/a.rs", "reads": 2}),
    );
    assert_has(
        &summary["subagents"][0],
        json!({"subagent_type": "Explore", "calls": 1, "cost_usd": 3.0}),
    );
}

#[test]
fn trends_include_idle_days() {
    let home = Home::new();
    home.log(
        "s1",
        jsonl([first().at("2026-09-30T23:59:00.000Z"), next()]),
    );
    let days = home.json(&["trends", "--since", "2026-09-30"])["periods"].take();
    assert_has(
        &days[0],
        json!({"date": "2026-09-30", "calls": 1, "api_tokens": 20_050}),
    );
    assert_has(
        &days[1],
        json!({"date": "2026-10-01", "sessions": 0, "cost_usd": 0.0}),
    );
    assert_has(
        &days[2],
        json!({"date": "2026-10-02", "sessions": 1, "calls": 0}),
    );
    let weeks = home.json(&[
        "trends",
        "--since",
        "2026-09-30",
        "--by",
        "week",
        "--server",
        "gh",
    ]);
    assert_has(
        &weeks["periods"][0],
        json!({"date": "2026-09-28", "calls": 1, "cost_usd": home.server("gh")["cost_usd"]}),
    );
}

#[test]
fn a_session_is_the_newest_or_named_by_its_start() {
    let home = Home::new();
    home.log(
        "one",
        jsonl([first(), result("a", "x"), next()].map(|line| line.session("abc-1"))),
    );
    home.log(
        "two",
        jsonl([reply("msg_2").usage(9, 1, 0, 0).session("abd-2").second(9)]),
    );
    assert_has(
        &home.json(&["session"])["session"],
        json!({"id": "abd-2", "context_tokens": 9}),
    );
    let named = home.json(&["session", "abc"])["session"].take();
    assert_has(
        &named,
        json!({"id": "abc-1", "context_tokens": 21_050, "calls": 1}),
    );
    assert_has(
        &named["costliest_calls"][0],
        json!({"tool": "search", "result_tokens": 1000}),
    );
    assert!(home.error(&["session", "ab"], 1).contains("2 sessions"));
}

#[test]
fn perf_ranks_tools_by_their_slow_calls() {
    let home = Home::new();
    let timed = (1..=20).flat_map(|second| {
        [
            search(&format!("t{second}")),
            result(&format!("t{second}"), "x").second(second),
        ]
    });
    home.log(
        "s1",
        jsonl(timed.chain([
            call("b", "Bash", json!({})),
            result("b", "x").failed().second(30),
        ])),
    );
    assert_has(
        &home.json(&["perf"])["tools"][0],
        json!({"tool": "Bash", "error_rate": 1.0}),
    );
    let only = home.json(&["perf", "--tool", "mcp__gh__search"]);
    assert_has(
        &only["tools"][0],
        json!({"calls": 20, "p50_ms": 10_000, "p95_ms": 19_000, "max_ms": 20_000}),
    );
}
