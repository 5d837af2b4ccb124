//! Where the money and the limits went: top sessions, limit hits, and a session's context.

use crate::{
    home::{Home, assert_has},
    lines::*,
    mcp::Client,
    report::dollars,
};
use serde_json::{Value, json};

fn at(minute: u32) -> String {
    format!("2026-10-02T{:02}:{:02}:00.000Z", minute / 60, minute % 60)
}

/// A response that costs 30 cents for each unit.
fn spend(session: &str, minute: u32, units: u64) -> Value {
    let response = reply(&format!("msg_{session}_{minute}")).usage(0, 20_000 * units, 0, 0);
    response.session(session).at(&at(minute))
}

fn refusal(session: &str, minute: u32, notice: &str) -> Value {
    reply(&format!("limit_{session}_{minute}"))
        .with("message/model", "<synthetic>")
        .with("message/content", json!([{"type": "text", "text": notice}]))
        .with("error", "rate_limit")
        .with("isApiErrorMessage", true)
        .session(session)
        .at(&at(minute))
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|one| one[key].clone())
        .collect()
}

#[test]
fn top_sessions_are_the_dearest_and_ties_go_by_id() {
    let home = Home::new();
    for (session, units) in [("c", 1), ("b", 2), ("a", 1)] {
        home.log(session, jsonl([spend(session, 60, units)]));
        home.run(&["sync"]);
    }
    let top = home.json(&["summary"])["top_sessions"].take();
    assert_eq!(column(&top, "id"), json!(["b", "a", "c"]));
    assert_has(
        &top[0],
        json!({"cost_usd": 0.6, "share": 0.5, "main_cause": "modelOutput", "project": "/code/app"}),
    );
    assert!(
        home.run(&["summary"])
            .contains("Next  `mcp-usage session b`")
    );
}

#[test]
fn a_hit_has_what_filled_its_window_in_any_project() {
    let home = Home::new();
    let lookup = [
        search("q").usage(0, 10, 1000, 0),
        result("q", tokens(5000)),
        reply("read").usage(0, 0, 5010, 1000),
    ];
    let lookup = lookup.map(|line| line.session("small").at(&at(590)));
    home.log(
        "small",
        jsonl(lookup)
            + &jsonl([
                refusal("small", 600, "Limit reached"),
                refusal("small", 601, "Limit reached"),
            ]),
    );
    let elsewhere = [
        spend("big", 290, 50),
        spend("big", 400, 9),
        refusal("big", 680, "Limit reached"),
        spend("big", 800, 50),
    ];
    home.log(
        "big",
        jsonl(elsewhere.map(|line| line.with("cwd", "/code/other"))),
    );

    let hits = home.json(&["summary"])["limit_hits"].take();
    assert_eq!(column(&hits, "refusals"), json!([3]));
    assert_has(
        &hits[0],
        json!({"at": at(600), "since": at(300), "last_refusal_at": at(680), "session": "small", "window_minutes": 300}),
    );
    assert_eq!(column(&hits[0]["sessions"], "id"), json!(["big", "small"]));
    assert_eq!(hits[0]["sessions"][0]["cost_usd"], 2.7);
    assert_eq!(hits[0]["causes"][0]["cause"], "modelOutput");
    assert_has(&hits[0]["servers"][0], json!({"server": "gh", "calls": 1}));
    let causes: f64 = hits[0]["causes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| dollars(&one["cost_usd"]))
        .sum();
    assert!((causes - dollars(&hits[0]["cost_usd"])).abs() < 1e-5);

    let narrowed = home.json(&["summary", "--project", "/code/app"]);
    assert_eq!(narrowed["limit_hits"][0]["cost_usd"], hits[0]["cost_usd"]);
    let text = home.run(&["summary"]);
    assert!(
        text.contains("session big 99%") && text.contains("gh $0.02"),
        "{text}"
    );
}

#[test]
fn a_window_that_was_filled_again_is_another_hit_and_so_is_another_limit() {
    let (home, full) = (Home::new(), |minute| refusal("s1", minute, "Limit reached"));
    let weekly = refusal("s1", 761, "Weekly limit reached");
    home.log(
        "s1",
        jsonl([
            spend("s1", 500, 10),
            full(600),
            spend("s1", 610, 1),
            full(670),
            spend("s1", 700, 8),
            full(760),
            weekly,
            full(1100),
        ]),
    );
    let hits = home.json(&["summary"])["limit_hits"].take();
    assert_eq!(column(&hits, "at"), json!([1100, 761, 760, 600].map(at)));
    assert_eq!(
        column(&hits, "window_minutes"),
        json!([300, 10_080, 300, 300])
    );
    assert_eq!(column(&hits, "cost_usd"), json!([null, 5.7, 2.4, 3.0]));
    assert!(
        home.run(&["summary", "--full"])
            .contains("limit for 7 days hit at 2026-10-02 12:41")
    );
}

/// Thirty requests: a large result before the 6th, a pause before the 11th, a refusal after the 15th,
/// and a compaction before the 21st.
fn eventful() -> Home {
    let (home, mut lines, mut held) = (Home::new(), vec![prompt("go").at(&at(0))], 0);
    for n in 1..=30 {
        let (id, time) = (format!("toolu_{n}"), at(if n > 10 { n + 60 } else { n }));
        let (write, read) = match n {
            1 | 21 => (20_000, 0),
            6 => (40_010, held),
            11 => (held + 2010, 0),
            _ => (2010, held),
        };
        held = write + read;
        lines.extend(
            (n == 21).then(|| line("system").with("subtype", "compact_boundary").at(&time)),
        );
        let tool = if n == 5 { "mcp__gh__search" } else { "Bash" };
        lines.extend([
            call(&id, tool, json!({}))
                .usage(0, 10, write, read)
                .at(&time),
            result(&id, tokens(1000)).at(&time),
        ]);
        lines.extend((n == 15).then(|| refusal("s1", 75, "Limit reached")));
    }
    home.log("s1", jsonl(lines));
    home
}

#[test]
fn a_sessions_context_has_each_prompt_and_what_happened_to_it() {
    let home = eventful();
    let context = home.json(&["session"])["session"]["context"].take();
    assert_eq!(context["points"].as_array().unwrap().len(), 30);
    assert_eq!(
        context["points"][5],
        json!({"request": 6, "at": at(6), "tokens": 68_050})
    );
    assert_eq!(context["peak_tokens"], 96_190);
    let marks = context["marks"].as_array().unwrap();
    for expected in [
        json!({"request": 6, "kind": "largeResult", "server": "gh", "tokens": 40_000}),
        json!({"request": 11, "kind": "rebuild", "cause": "ttlExpiry", "tokens": 76_090}),
        json!({"request": 15, "kind": "limitHit"}),
        json!({"request": 21, "kind": "compaction", "tokens": 76_190}),
    ] {
        let is_it = |mark: &&Value| {
            ["request", "kind"]
                .iter()
                .all(|key| mark[key] == expected[key])
        };
        assert_has(
            marks
                .iter()
                .find(is_it)
                .unwrap_or_else(|| panic!("no {expected} in {marks:?}")),
            expected.clone(),
        );
    }
}

#[test]
fn the_session_and_the_summary_on_one_screen() {
    let mut home = eventful();
    home.env.insert("LINES", "36".into());
    insta::assert_snapshot!(home.run(&["session"]) + "\n" + &home.run(&["summary"]));
}

#[test]
fn an_agent_gets_the_latest_of_the_context_and_the_hits() {
    let home = eventful();
    let mut client = Client::start(&home);
    let session = client.call("get_session_stats", json!({"id": "s1"}))["session"].take();
    assert_has(
        &session["context"]["points"][0],
        json!({"request": 30, "tokens": 38_090}),
    );
    let summary = client.call("get_session_analytics", json!({}));
    assert_eq!(
        summary["limit_hits"][0]["sessions"][0]["id"],
        summary["top_sessions"][0]["id"]
    );
    assert_eq!(summary["top_sessions"][0]["id"], "s1");
}

#[test]
fn the_smallest_budget_keeps_the_lists_that_come_first() {
    let home = Home::from_fixture("demo");
    let summary = Client::start(&home).call(
        "get_session_analytics",
        json!({"period": "all", "max_tokens": 1000}),
    );
    assert!(summary.to_string().len() < 4000, "{summary}");
    assert!(
        summary["top_sessions"][0]["id"].is_string() && summary["causes"][0]["cause"].is_string(),
        "{summary}"
    );
}
