//! `report --server`: what a server's author needs.

use crate::{
    causes::shape,
    home::{Home, assert_has},
    lines::*,
    mcp::Client,
    startup::session,
};
use serde_json::{Value, json};

/// A session on a day of September, with a search for each result: its text, and whether it is an error.
fn searching(home: &Home, project: &str, day: u32, results: &[(&str, bool)]) {
    let tools = [
        ("mcp__gh__search", 500),
        ("mcp__gh__fork", 1500),
        ("mcp__gh__star", 200),
    ];
    let mut lines = shape("1", &tools).to_vec();
    lines.push(reply(&format!("msg_{day}")).usage(0, 0, 3200, 0));
    for (n, &(text, has_failed)) in results.iter().enumerate() {
        let id = format!("toolu_{day}_{n}");
        lines.extend([
            search(&id).with("message/model", "house-model"),
            result(&id, text).with("message/content/0/is_error", has_failed),
        ]);
    }
    session(home, &format!("s{day}"), project, day, lines);
}

fn home() -> Home {
    let (home, small, large) = (Home::new(), tokens(99), tokens(999));
    let invalid = ("MCP error -32602: PLANTED", true);
    searching(
        &home,
        "app",
        20,
        &[(&large, false), (&large, false), invalid, invalid],
    );
    searching(
        &home,
        "blog",
        28,
        &[
            (&small, false),
            (&small, false),
            (&small, false),
            ("PLANTED broke", true),
        ],
    );
    home
}

#[test]
fn the_page_has_sizes_kinds_of_error_unused_tools_and_users() {
    let home = home();
    let page = home.json(&["report", "--period", "all", "--server", "gh"]);
    assert_eq!(page["records"][0]["unused_tools"], json!(["fork", "star"]));
    assert_has(
        &page["records"][1],
        json!({"tool": "search", "failure_rate": 0.375, "overflow_rate": 0.0, "p50_tokens": 100, "p95_tokens": 1000,
               "error_kinds": [{"kind": "mcp -32602", "calls": 2}, {"kind": null, "calls": 1}]}),
    );
    let pairs = |list: &str, keys: [&str; 2]| {
        Value::from_iter(
            page[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|one| json!(keys.map(|key| &one[key]))),
        )
    };
    assert_eq!(
        pairs("definitions", ["tool", "tokens"]),
        json!([["fork", 1500], ["search", 500], ["star", 200]])
    );
    assert_eq!(
        pairs("splits", ["by", "calls"]),
        json!([
            ["client", 8],
            ["project", 4],
            ["project", 4],
            ["machine", 8]
        ])
    );

    for flags in [&[][..], &["--full"]] {
        let text = home.run(&[&["report", "--period", "all", "--server", "gh"], flags].concat());
        let has_all = ["mcp -32602", "fork", "star", "blog", "claude-code"]
            .iter()
            .all(|word| text.contains(word));
        assert!(has_all && !text.contains("PLANTED"), "{text}");
    }
    let whole = home.report();
    assert!(whole.get("definitions").is_none() && whole["records"][0].get("p50_tokens").is_none());
}

#[test]
fn comparing_shows_rates_where_the_volume_is_the_same() {
    let (home, args) = (
        home(),
        ["report", "--days", "7", "--compare", "--server", "gh"],
    );
    let search = home.json(&args)["records"][1].take();
    assert_has(
        &search,
        json!({"calls": 4, "failure_rate": 0.25, "p95_tokens": 100}),
    );
    assert_has(
        &search["previous"],
        json!({"calls": 4, "failure_rate": 0.5, "p95_tokens": 1000}),
    );
    let text = home.run(&args);
    assert!(
        text.contains("50%→25%") && text.contains("1.0k→100"),
        "{text}"
    );
}

#[test]
fn an_agent_gets_the_page_and_the_verdicts_within_its_budget() {
    let home = Home::from_fixture("demo");
    let mut client = Client::start(&home);
    let all = client.call("get_mcp_usage", json!({"period": "all"}));
    let servers = all["records"].as_array().unwrap().iter().take(3);
    let verdicts = servers.map(|record| json!([record["server"], record["verdict"]]));
    assert_eq!(
        Value::from_iter(verdicts),
        json!([
            ["playwright", "keep"],
            ["github", "keep"],
            ["claude_ai_Linear", "drop"]
        ])
    );
    let page = client.call(
        "get_mcp_usage",
        json!({"period": "all", "server": "playwright"}),
    );
    assert_eq!(
        page["records"][0]["unused_tools"],
        json!(["browser_close", "browser_type"])
    );
    assert!(
        page["records"][1]["p95_tokens"].is_u64() && page["splits"][0]["calls"] == 49,
        "{page}"
    );
}
