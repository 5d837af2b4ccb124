//! Requests that an MCP client cancels.

use crate::{home::Home, mcp::Client, startup::busy_home};
use serde_json::{Value, json};

const APPLY: &str = "apply_startup_recommendations";

fn start(client: &mut Client, id: u32, tool: &str, arguments: Value) {
    let params = json!({"name": tool, "arguments": arguments});
    client.send(json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
}

fn cancel(client: &mut Client, id: u32) {
    let params = json!({"requestId": id});
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
}

fn switch_off() -> Value {
    json!({"requests": [{"kind": "unusedMcpServer", "target": "idle"}], "dry_run": false})
}

#[test]
fn a_cancelled_request_that_was_waiting_does_not_run() {
    let home = busy_home();
    let mut client = Client::start(&home);
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
    start(&mut client, 1, "query_usage", json!({"sql": endless}));
    start(&mut client, 2, APPLY, switch_off());
    cancel(&mut client, 2);
    cancel(&mut client, 1);
    let answer = client.call("query_usage", json!({"sql": "SELECT 1 AS one"}));
    assert_eq!(answer["rows"], json!([{"one": 1}]));
    assert!(!home.path.join(".claude/settings.json").exists());
}

#[test]
fn a_client_that_cancels_too_late_is_told_of_the_edit() {
    let home = busy_home();
    let mut client = Client::start(&home);
    start(&mut client, 1, APPLY, switch_off());
    client.receive();
    cancel(&mut client, 1);
    let told = "a request was cancelled too late: apply 1 was written; rollback_startup_recommendations undoes it";
    assert_eq!(
        client.receive()["params"],
        json!({"level": "warning", "data": told})
    );
    let mut next_answer = || client.call("query_usage", json!({"sql": "SELECT 1"}));
    assert_eq!(next_answer()["_warnings"][0], told);
    assert!(!next_answer().to_string().contains(told));
}

#[test]
fn no_tool_reaches_beyond_this_machine() {
    for tool in Client::start(&Home::new()).tools().as_array().unwrap() {
        assert_eq!(tool["annotations"]["openWorldHint"], false, "{tool}");
    }
}
