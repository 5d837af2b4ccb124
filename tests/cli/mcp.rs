//! `serve`, spoken to line by line as a client would.

use crate::{
    home::{Home, assert_has},
    lines::*,
};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

pub struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    pub fn start(home: &Home) -> Self {
        let mut command = home.command(&["serve"]);
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, replies };
        let about = json!({"name": "test", "version": "1"});
        client.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}),
        );
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(
            json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params}),
        );
        self.receive()
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value, fails: bool) -> String {
        let reply = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(reply["result"]["isError"], fails, "{tool}: {reply}");
        reply["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments, false)).unwrap()
    }

    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        self.text(tool, arguments, true)
    }

    pub fn tools(&mut self) -> Value {
        self.ask("tools/list", json!({}))["result"]["tools"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes the server's input, which is what ends it.
        let status = self.server.wait().unwrap();
        assert!(status.success() || std::thread::panicking());
    }
}

fn estimated_tokens(text: &str) -> usize {
    text.chars().count().div_ceil(4)
}

#[test]
fn the_tool_list_is_small_and_says_which_tools_edit() {
    let tools = Client::start(&Home::new()).tools();
    let size = estimated_tokens(&tools.to_string());
    assert!(size < 1_500, "{size} tokens");
    let count = if cfg!(feature = "outlines") { 14 } else { 12 };
    assert_eq!(tools.as_array().unwrap().len(), count);
    let mut editors = Vec::new();
    for tool in tools.as_array().unwrap() {
        assert_ne!(tool["description"], "", "{tool}");
        if tool["annotations"]["readOnlyHint"] != true {
            assert_eq!(tool["annotations"]["destructiveHint"], true, "{tool}");
            editors.push(&tool["name"]);
        }
    }
    assert_eq!(
        editors,
        [
            "apply_startup_recommendations",
            "rollback_startup_recommendations"
        ]
    );
}

#[test]
fn each_call_syncs_and_only_missing_logs_are_a_warning() {
    let home = Home::new();
    let mut client = Client::start(&home);
    let answer = client.call("get_session_analytics", json!({}));
    assert!(
        answer["_warnings"][0]
            .as_str()
            .unwrap()
            .starts_with("no transcripts")
    );

    home.log(
        "old",
        jsonl([search("a").session("old").at("2026-09-20T10:00:00Z")]),
    );
    let answer = client.call("get_session_analytics", json!({}));
    assert_eq!(
        (&answer["calls"], answer.get("_warnings")),
        (&json!(0), None)
    );

    home.log("new", searches("new", ["b", "c"]));
    assert_has(
        &client.call("get_session_analytics", json!({})),
        json!({"calls": 2}),
    );

    home.configure("[aliases]\ngh = \"github\"\n");
    let answer = client.call("get_mcp_usage", json!({}));
    assert_eq!(answer["records"][0]["server"], "github");
}

#[test]
fn a_bad_argument_says_what_is_allowed_and_the_server_goes_on() {
    let home = Home::new();
    let mut client = Client::start(&home);
    let apply = "apply_startup_recommendations";
    for (tool, arguments, allowed) in [
        (
            "get_mcp_usage",
            json!({"period": "year"}),
            "`today`, `week`, `month`, `all`",
        ),
        (
            "get_mcp_usage",
            json!({"days": 3}),
            "unknown argument `days`; the arguments are {",
        ),
        (
            "get_mcp_usage",
            json!({"max_tokens": 5}),
            "from 1000 to 100000",
        ),
        ("get_usage_trends", json!({"days": 0}), "from 1 to 3650"),
        ("get_usage_trends", json!({"days": 1.5}), "whole number"),
        ("analyze_perf", json!({"window": "2h"}), "`24h`"),
        ("query_usage", json!({}), "missing field `sql`"),
        (
            "audit_config",
            json!({"project": "nowhere"}),
            "does not exist",
        ),
        (apply, json!({"requests": []}), "kind and target"),
        (
            apply,
            json!({"requests": [{"kind": "all", "target": "x"}]}),
            "`unusedMcpServer`",
        ),
        (apply, json!({"requests": [], "dry_run": "no"}), "boolean"),
    ] {
        let error = client.error(tool, arguments);
        assert!(error.contains(allowed), "{error}");
    }
    let unknown = client.ask("tools/call", json!({"name": "get_rich"}));
    assert!(
        unknown["error"]["message"]
            .as_str()
            .unwrap()
            .contains("get_mcp_usage")
    );
    let answer = client.call("get_usage_trends", json!({"days": "2"}));
    assert_eq!(answer["periods"][0]["date"], "2026-10-02");
}

#[test]
fn a_long_answer_keeps_its_totals_and_top_records_and_counts_the_rest() {
    let home = Home::new();
    let calls = (0..300).flat_map(|n| {
        let id = format!("call{n}");
        [
            call(&id, &format!("mcp__server{n}__run"), json!({})),
            result(&id, tokens(n)),
        ]
    });
    home.log("s1", jsonl(calls));
    let mut client = Client::start(&home);
    for tool in [
        "get_mcp_usage",
        "get_session_analytics",
        "get_usage_trends",
        "get_session_stats",
    ] {
        let text = client.text(tool, json!({}), false);
        assert!(
            estimated_tokens(&text) < 4_000 && text.contains("_omitted"),
            "{text}"
        );
    }

    let answer = client.call("get_mcp_usage", json!({}));
    let kept = answer["records"].as_array().unwrap().len();
    assert_eq!(answer["records"][0]["server"], "server299");
    assert_eq!(answer["mcp"]["calls"], 300);
    assert_eq!(
        answer["_omitted"]["records"],
        format!("the last {} of 600 items", 600 - kept)
    );
    let whole = client.call("get_mcp_usage", json!({"max_tokens": 100_000}));
    assert_eq!(
        (
            whole["records"].as_array().unwrap().len(),
            whole.pointer("/_omitted/records")
        ),
        (600, None)
    );
    let tools = client.call("get_mcp_usage", json!({"kind": "tool"}));
    assert_has(
        &tools["records"][0],
        json!({"server": "server299", "tool": "run"}),
    );
    let slowest = client.call("analyze_perf", json!({"top": 3}));
    assert_eq!(
        slowest["_omitted"],
        json!({"tools": "the last 297 of 300 items"})
    );
}

#[test]
fn the_current_session_is_the_newest_of_the_servers_folder() {
    let home = Home::new();
    let here = search("a").session("here").with("cwd", home.path.to_str());
    home.log(
        "elsewhere",
        jsonl([search("b").session("elsewhere").second(9)]),
    );
    let mut client = Client::start(&home);
    assert_eq!(
        client.call("get_session_stats", json!({}))["session"]["id"],
        "elsewhere"
    );
    home.log("here", jsonl([here]));
    assert_eq!(
        client.call("get_session_stats", json!({}))["session"]["id"],
        "here"
    );
    assert_eq!(
        client.call("get_session_stats", json!({"id": "else"}))["session"]["id"],
        "elsewhere"
    );
    let calls = |answer: Value| answer["tools"][0]["calls"].clone();
    assert_eq!(calls(client.call("analyze_perf", json!({}))), 1);
    assert_eq!(
        calls(client.call("analyze_perf", json!({"window": "24h"}))),
        2
    );
    assert_eq!(
        calls(client.call("analyze_perf", json!({"window": "1h"}))),
        Value::Null
    );
}

#[test]
fn the_session_is_the_one_that_asks_and_not_the_newest() {
    let mut home = Home::new();
    for (second, session) in (0..).zip(["started", "cleared", "newest"]) {
        home.log(
            session,
            jsonl([search(&format!("toolu_{session}"))
                .session(session)
                .second(second)]),
        );
    }
    home.env.insert("CLAUDE_CODE_SESSION_ID", "started".into());
    let mut client = Client::start(&home);
    assert_eq!(
        client.call("get_session_stats", json!({}))["session"]["id"],
        "started"
    );
    let reply = client.ask(
        "tools/call",
        json!({"name": "get_session_stats", "_meta": {"claudecode/toolUseId": "toolu_cleared"}}),
    );
    let answer: Value =
        serde_json::from_str(reply["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(answer["session"]["id"], "cleared");
}

#[test]
fn a_query_only_reads_and_is_limited() {
    let home = Home::new();
    home.log("s1", searches("s1", ["a"]));
    let mut client = Client::start(&home);
    let other = home.path.join("other.db");
    for sql in [
        "DELETE FROM call_rows".to_owned(),
        format!("ATTACH '{}' AS other", other.display()),
        format!("VACUUM INTO '{}'", other.display()),
    ] {
        let error = client.error("query_usage", json!({"sql": sql}));
        assert!(error.contains("can only read"), "{error}");
    }
    assert!(!other.exists());

    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT";
    let answer = client.call("query_usage", json!({"sql": format!("{endless} i FROM n")}));
    assert_eq!(answer["rows"].as_array().unwrap().len(), 200);
    assert_eq!(answer["truncated"], true);
    let error = client.error(
        "query_usage",
        json!({"sql": format!("{endless} max(i) FROM n")}),
    );
    assert!(error.contains("ran out of time"), "{error}");
    let answer = client.call(
        "query_usage",
        json!({"sql": "SELECT server FROM tool_calls"}),
    );
    assert_eq!(answer["rows"], json!([{"server": "gh"}]));
}

#[test]
fn apply_is_a_dry_run_unless_told_and_rollback_needs_no_database() {
    let home = Home::from_fixture("demo");
    let settings = home.put(".claude/settings.json", "{}\n");
    let read = || std::fs::read_to_string(&settings).unwrap();
    let mut client = Client::start(&home);
    let advice = &client.call("get_startup_context_audit", json!({}))["recommendations"][0];
    let requests = json!([{"kind": advice["kind"], "target": advice["target"]}]);

    let apply = "apply_startup_recommendations";
    let answer = client.call(apply, json!({"requests": requests}));
    assert_eq!(
        (&answer["outcomes"][0]["status"], &*read()),
        (&json!("wouldApply"), "{}\n")
    );
    let answer = client.call(apply, json!({"requests": requests, "dry_run": false}));
    assert_eq!(answer["outcomes"][0]["status"], "applied");
    assert_ne!(read(), "{}\n");

    home.put("usage.db", "not a database, ".repeat(100));
    assert!(
        client
            .error("get_mcp_usage", json!({}))
            .contains("usage.db")
    );
    client.call(
        "rollback_startup_recommendations",
        json!({"backup_id": answer["backup_id"]}),
    );
    assert_eq!(read(), "{}\n");
}
