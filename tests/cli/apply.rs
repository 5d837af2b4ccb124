//! `apply` and `rollback`.

use crate::{
    home::{Home, assert_has},
    lines::*,
    startup::{RULE, advice, busy_home, session, sessions},
};
use serde_json::{Value, json};
use std::fs;

fn read(home: &Home, name: &str) -> Option<String> {
    fs::read_to_string(home.path.join(name)).ok()
}

fn read_json(home: &Home, name: &str) -> Value {
    serde_json::from_str(&read(home, name).unwrap()).unwrap()
}

fn skip_reason(home: &Home, args: &[&str]) -> String {
    let outcome = home.json(&[&["apply", "--write"], args].concat())["outcomes"][0].take();
    assert_eq!(outcome["status"], "skipped");
    outcome["reason"].as_str().unwrap().to_owned()
}

#[test]
fn a_dry_run_then_a_write_then_a_rollback() {
    let home = busy_home();
    let before = "{\r\n\t\"env\": {\"KEY\": \"SECRET\"}\r\n}\r\n";
    home.put(".claude/settings.json", before);
    let requests = [
        "apply",
        "unusedMcpServer:idle",
        "unusedSkill:pdf",
        "unusedSkill:kit:lint",
        "unusedMcpServer:gh",
    ];
    insta::assert_snapshot!(home.run(&requests));
    assert_eq!(read(&home, ".claude/settings.json").unwrap(), before);

    let applied = home.json(&[&requests[..], &["--write"]].concat());
    assert_has(
        &applied["outcomes"][1],
        json!({"kind": "unusedSkill", "target": "pdf", "status": "applied"}),
    );
    assert!(!applied.to_string().contains("SECRET"));
    assert_has(
        &read_json(&home, ".claude/settings.json"),
        json!({
            "deniedMcpServers": [{"serverName": "idle"}],
            "skillOverrides": {"pdf": "user-invocable-only"},
        }),
    );
    assert_eq!(advice(&home, &[]), [""; 0]);

    assert_eq!(home.json(&["rollback"])["files"][0]["status"], "restored");
    assert_eq!(read(&home, ".claude/settings.json").unwrap(), before);
    assert_has(
        &home.json(&["rollback"]),
        json!({"backup_id": 1, "files": []}),
    );
    let listed = home.json(&["rollback", "--list"])["backups"][0].take();
    assert_has(
        &listed,
        json!({"applied": ["unusedMcpServer:idle", "unusedSkill:pdf"], "rolled_back_at": "2026-10-02T20:00:00.000Z"}),
    );
}

#[test]
fn a_shared_server_is_rejected_in_the_local_settings() {
    let home = busy_home();
    let state = json!({"projects": {home.path.join("app").to_str().unwrap(): {"history": "CUT"}}});
    home.put(".claude.json", state.to_string().replace("CUT", "\\ud83d"));
    home.put("app/.mcp.json", r#"{"mcpServers": {"idle": {}}}"#);
    home.run(&[
        "apply",
        "unusedMcpServer:idle",
        "--project",
        "app",
        "--write",
    ]);
    assert_eq!(
        read_json(&home, "app/.claude/settings.local.json"),
        json!({"disabledMcpjsonServers": ["idle"]})
    );
    home.run(&["rollback"]);
    assert!(!home.path.join("app/.claude").exists());
}

#[test]
fn one_project_loses_a_server_and_gets_it_back_after_the_client_has_written() {
    let home = busy_home();
    sessions(&home, "blog", 5..25, Vec::new());
    session(
        &home,
        "used",
        "shop",
        9,
        vec![call("t", "mcp__idle__query", json!({}))],
    );
    assert!(skip_reason(&home, &["unusedMcpServer:idle"]).contains("name one with --project"));
    assert!(
        skip_reason(&home, &["unusedMcpServer:idle", "--project", "blog"]).contains("run /mcp")
    );

    let mut before = read_json(&home, ".claude.json");
    let shown = home.run(&[
        "apply",
        "unusedMcpServer:idle",
        "--project",
        "app",
        "--write",
    ]);
    assert!(!shown.contains("SECRET"));
    let mut state = read_json(&home, ".claude.json");
    assert_eq!(
        state["projects"][home.path.join("app").to_str().unwrap()]["disabledMcpServers"],
        json!(["idle"])
    );

    home.put(".claude.json", "{\"torn");
    assert!(home.error(&["rollback"], 1).contains("incomplete"));
    (state["numStartups"], before["numStartups"]) = (json!(8), json!(8));
    home.put(".claude.json", state.to_string());
    assert_eq!(home.json(&["rollback"])["files"][0]["status"], "editUndone");
    assert_eq!(read_json(&home, ".claude.json"), before);
}

#[test]
fn a_server_is_denied_by_its_raw_name_or_not_at_all() {
    let home = Home::new();
    let tools = ["mcp__claude_ai_Gmail__send", "mcp__claude_ai_Drive__list"];
    let listing = json!({"type": "deferred_tools_delta", "addedNames": tools, "pendingMcpServers": ["claude.ai Gmail"]});
    sessions(&home, "app", 5..25, vec![attachment(listing)]);
    assert!(skip_reason(&home, &["unusedMcpServer:claude_ai_Drive"]).contains("/mcp"));
    assert!(
        skip_reason(
            &home,
            &["unusedMcpServer:claude_ai_Gmail", "--project", "app"]
        )
        .contains("every project")
    );
    assert_eq!(home.json(&["rollback"])["backup_id"], Value::Null);
    home.run(&["apply", "unusedMcpServer:claude_ai_Gmail", "--write"]);
    assert_eq!(
        read_json(&home, ".claude/settings.json"),
        json!({"deniedMcpServers": [{"serverName": "claude.ai Gmail"}]})
    );
}

#[test]
fn duplicate_lines_go_from_the_projects_file_only() {
    let home = busy_home();
    let before = format!("- {RULE}\r\n- Our own rule.\r\n");
    home.put(".claude/CLAUDE.md", RULE);
    home.put("app/CLAUDE.md", &before);
    skip_reason(&home, &["duplicateInstructions:.claude/CLAUDE.md"]);
    let outcome =
        home.json(&["apply", "duplicateInstructions:app/CLAUDE.md", "--write"])["outcomes"][0]
            .take();
    assert!(
        outcome["diff"]
            .as_str()
            .unwrap()
            .contains(&format!("-- {RULE}"))
    );
    assert_eq!(read(&home, "app/CLAUDE.md").unwrap(), "- Our own rule.\r\n");
    home.run(&["rollback", "1"]);
    assert_eq!(read(&home, "app/CLAUDE.md").unwrap(), before);
}

#[test]
fn wrong_requests_change_nothing() {
    let home = busy_home();
    assert!(home.error(&["apply", "idle"], 2).contains("KIND:TARGET"));
    assert!(
        home.error(
            &["apply", "unusedSkill:pdf", "--write", "--root", ".claude"],
            1
        )
        .contains("--root")
    );
    assert!(home.error(&["rollback", "7"], 1).contains("--list"));
    home.put(".claude/settings.json", "{\"key\": SECRET}");
    assert_eq!(
        skip_reason(&home, &["unusedSkill:pdf"]),
        "A hook in a file that cannot be read may use it (~/.claude/settings.json: not valid JSON \
         at line 1). To do it all the same, add --force."
    );
    assert_eq!(
        skip_reason(&home, &["unusedSkill:pdf", "--force"]),
        "~/.claude/settings.json: not valid JSON at line 1; repair it first"
    );
}
