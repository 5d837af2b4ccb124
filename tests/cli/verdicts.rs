//! The one word on each server, and the evidence that it needs.

use crate::{
    causes::shape,
    home::{Home, assert_has},
    lines::*,
    startup::session,
};
use serde_json::{Value, json};
use std::ops::Range;

const UUID: &str = "00000000-0000-4000-8000-000000000000";

/// A session a day in `project`, which starts with `first` and calls `tool`.
fn days(home: &Home, project: &str, days: Range<u32>, first: &[Value], tool: &str) {
    for day in days {
        let id = format!("{project}{day}");
        let work = [
            call(&id, tool, json!({})).usage(0, 10, 9000, 0),
            result(&id, "ok"),
        ];
        session(home, &id, project, day, [first, &work].concat());
    }
}

fn lists(tools: &[&str]) -> [Value; 1] {
    [attachment(
        json!({"type": "deferred_tools_delta", "addedNames": tools, "addedLines": tools}),
    )]
}

fn fails(server: &str) -> [Value; 1] {
    [attachment(
        json!({"type": "deferred_tools_delta", "failedMcpServers": [server]}),
    )]
}

#[track_caller]
fn assert_verdict(home: &Home, server: &str, verdict: Option<&str>, reason: &str) {
    assert_has(
        &home.server(server),
        json!({"verdict": verdict, "verdict_reason": reason}),
    );
}

#[test]
fn an_idle_server_is_dropped_only_on_enough_evidence() {
    let (home, listed) = (
        Home::new(),
        lists(&["mcp__gh__search", "mcp__gh__fork", "mcp__idle__go"]),
    );
    days(&home, "app", 5..12, &listed, "mcp__gh__search");
    assert_verdict(&home, "idle", None, "too early: 7 of 20 startups");
    days(&home, "app", 12..25, &listed, "mcp__gh__search");
    assert_verdict(&home, "idle", Some("drop"), "unused in 20 startups");
    // A tool that is listed by name alone costs too little to hide.
    assert_verdict(&home, "gh", Some("keep"), "called in 20 sessions");
    let recent = home.json(&["report", "--since", "2026-09-23", "--server", "idle"]);
    assert_has(
        &recent["records"][0],
        json!({"loaded_sessions": 2, "verdict": "drop"}),
    );
    assert!(
        home.run(&["report", "--period", "all"])
            .contains("Next  `mcp-usage optimize`")
    );
}

#[test]
fn a_server_whose_schemas_mostly_go_unused_is_trimmed() {
    let home = Home::new();
    let tools = ["mcp__gh__search", "mcp__gh__fork", "mcp__gh__star"].map(|tool| (tool, 500));
    days(&home, "app", 5..25, &shape("1", &tools), "mcp__gh__search");
    assert_verdict(&home, "gh", Some("trim"), "2 of 3 tools unused");
}

#[test]
fn a_server_that_one_project_never_calls_is_scoped() {
    let (home, listed) = (Home::new(), lists(&["mcp__gh__search"]));
    days(&home, "app", 5..25, &listed, "mcp__gh__search");
    days(&home, "blog", 5..25, &listed, "Bash");
    assert_verdict(&home, "gh", Some("scope"), "idle in 1 project");
    let page = home.run(&["report", "--period", "all", "--server", "gh"]);
    assert!(page.contains("app (20 calls), blog (idle)"), "{page}");
}

#[test]
fn one_failing_tool_is_not_hidden_by_the_others_and_refusals_are_no_fault() {
    let home = Home::new();
    let calls = |tool: &str, count: usize, text: &str, has_failed: bool| {
        jsonl((0..count).flat_map(|n| {
            let id = format!("{tool}{n}{has_failed}");
            [
                call(&id, tool, json!({})),
                result(&id, text).with("message/content/0/is_error", has_failed),
            ]
        }))
    };
    let refusal = "The user doesn't want to proceed with this tool use.";
    let all = [
        calls("mcp__gh__search", 40, "ok", false),
        calls("mcp__gh__fork", 5, "no", true),
        calls("mcp__web__upload", 4, "no", true),
        calls("mcp__web__upload", 9, "ok", false),
        calls("mcp__db__drop", 5, refusal, true),
    ];
    home.log("s1", all.concat());
    assert_verdict(&home, "gh", Some("fix"), "5 of 5 calls failed in fork");
    assert_verdict(&home, "db", Some("keep"), "called in 1 session");
    assert_verdict(&home, "web", Some("keep"), "called in 1 session");
}

#[test]
fn a_server_is_judged_by_its_latest_connections() {
    let (home, listed) = (Home::new(), lists(&["mcp__jira__find"]));
    days(&home, "app", 1..11, &fails("jira"), "Bash");
    let report = home.report();
    assert_has(
        &report["unavailable"][0],
        json!({"server": "jira", "verdict": "fix", "verdict_reason": "failed in 10 sessions"}),
    );
    for flags in [&[][..], &["--server", "jira"]] {
        let text = home.run(&[&["report", "--period", "all"], flags].concat());
        assert!(text.contains("fix: failed in 10 sessions"), "{text}");
    }

    days(&home, "app", 11..26, &listed, "mcp__jira__find");
    days(&home, "app", 26..28, &fails("jira"), "Bash");
    assert_verdict(&home, "jira", Some("keep"), "called in 15 sessions");
    days(&home, "app", 28..29, &fails("jira"), "Bash");
    assert_verdict(&home, "jira", Some("fix"), "failed in 13 sessions");
}

#[test]
fn a_server_that_only_offers_sign_in_is_not_idle() {
    let (home, [listed]) = (Home::new(), lists(&["mcp__crm__authenticate"]));
    days(
        &home,
        "app",
        5..25,
        &[listed.with("attachment/needsAuthMcpServers", json!(["crm"]))],
        "Bash",
    );
    assert_verdict(&home, "crm", Some("fix"), "signed out in 20 sessions");
}

#[test]
fn a_server_whose_resources_are_read_is_kept() {
    let home = Home::new();
    days(&home, "app", 5..25, &lists(&["mcp__wiki__edit"]), "Bash");
    session(
        &home,
        "reader",
        "app",
        6,
        vec![call("r", "ReadMcpResourceTool", json!({"server": "wiki"}))],
    );
    assert_has(
        &home.server("wiki"),
        json!({"never_called": true, "verdict": "keep"}),
    );
    let text = home.run(&["report", "--period", "all"]);
    assert!(text.contains("keep: one of its"), "{text}");
}

#[test]
fn a_connector_is_not_idle_under_one_name_while_called_under_the_other() {
    let tools =
        |server: &str| ["find", "read", "edit"].map(|tool| format!("mcp__{server}__{tool}"));
    let (by_id, by_name) = (tools(UUID), tools("claude_ai_Wiki"));
    let listed = lists(&Vec::from_iter(
        by_id.iter().chain(&by_name).map(String::as_str),
    ));

    let home = Home::new();
    days(&home, "app", 5..25, &listed, &by_id[0]);
    assert_eq!(home.server("claude_ai_Wiki")["verdict"], "keep");

    let home = Home::new();
    days(&home, "app", 5..25, &listed, &by_name[0]);
    assert_verdict(&home, UUID, None, "probably called as claude.ai Wiki");
    let page = home.json(&["report", "--period", "all", "--server", UUID]);
    assert_eq!(page["records"][0]["verdict"], Value::Null);
}
