//! What must not get in, what must not get out, and what wrong input is told.

use crate::{
    home::{Home, assert_private},
    lines::*,
};
use serde_json::json;
use std::fs;

const SECRET: &str = "PLANTED0SECRET";
const ANALYSES: [&str; 8] = [
    "report", "summary", "trends", "session", "perf", "status", "optimize", "coverage",
];
const FORMATS: [&str; 4] = ["text", "json", "csv", "markdown"];

fn everything_shown(home: &Home, format: &str) -> String {
    let outputs = ANALYSES.map(|command| home.output(&[command, "--format", format]));
    assert!(outputs.iter().all(|output| output.code == Some(0)));
    outputs
        .map(|output| output.stdout + &output.stderr)
        .concat()
}

#[test]
fn no_conversation_command_or_config_value_is_stored_or_shown() {
    let home = Home::new();
    home.put(
        ".claude.json",
        json!({"mcpServers": {"gh": {"command": SECRET, "env": {"K": SECRET}}}}).to_string(),
    );
    home.put(".claude/settings.json", format!("{{\"env\": \"{SECRET}"));
    let lines = jsonl([
        attachment(
            json!({"type": "hook_success", "hookName": "SessionStart", "command": SECRET, "content": SECRET}),
        ),
        attachment(
            json!({"type": "skill_listing", "content": format!("- deploy: {SECRET}\n- use {SECRET} here")}),
        ),
        attachment(
            json!({"type": "deferred_tools_delta", "failedMcpServers": [{"name": "gh", "error": SECRET}]}),
        ),
        prompt(SECRET),
        prompt(&format!(
            "<command-name>/login</command-name><command-args>{SECRET}</command-args>"
        )),
        call(
            "a",
            "mcp__gh__fetch",
            json!({"path": SECRET, "command": SECRET, "server": SECRET}),
        ),
        result("a", SECRET).failed(),
        call(
            "b",
            "Bash",
            json!({"command": format!("TOKEN={SECRET} curl x")}),
        ),
        call(
            "c",
            "Bash",
            json!({"command": format!("grep -r {SECRET} .")}),
        ),
        call("d", "Grep", json!({"pattern": SECRET})),
        call(
            "e",
            "SlashCommand",
            json!({"command": format!("/login {SECRET}")}),
        ),
    ]);
    home.log("s1", format!("{lines}{{\"torn\": \"{SECRET}\n"));
    assert!(
        FORMATS
            .iter()
            .all(|format| !everything_shown(&home, format).contains(SECRET))
    );
    assert!(!String::from_utf8_lossy(&fs::read(home.db()).unwrap()).contains(SECRET));
    assert_private(&home.db());
}

#[test]
fn names_stay_text_in_every_format() {
    let mut home = Home::new();
    home.env.remove("COLUMNS");
    let name = "mcp__=cmd()__\u{1b}[2J\u{9b}\u{202e}|<b>*x*\n'); DROP TABLE names; --";
    home.log("s1", jsonl([call("a", name, json!({})).usage(1, 1, 0, 0)]));
    for format in FORMATS {
        assert!(
            !everything_shown(&home, format).contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{format}"
        );
    }
    assert!(
        home.run(&["report", "--format", "csv"])
            .contains("server,'=cmd(),")
    );
    assert!(
        home.run(&["report", "--format", "markdown"])
            .contains(r"\|\<b\>\*x\*")
    );
    assert_eq!(
        home.report()["records"][1]["tool"],
        name["mcp__=cmd()__".len()..]
    );
    assert_eq!(
        home.json(&["report", "--project", "' OR 1 --"])["total_calls"],
        0
    );
}

#[test]
fn a_query_can_only_read() {
    let home = Home::new();
    home.log("s1", searches("s1", ["a"]));
    for sql in [
        "DELETE FROM call_rows",
        "ATTACH 'x.db' AS x",
        "VACUUM INTO 'x.db'",
        "PRAGMA query_only = 0",
        "COMMIT",
        "SELECT 1; SELECT 2",
        "",
    ] {
        assert!(
            home.error(&["query", sql], 1).contains("can only read"),
            "{sql}"
        );
    }
    assert!(!home.path.join("x.db").exists());
    assert!(
        home.error(&["query", "SELECT * FROM calls"], 1)
            .contains("the views are tool_calls")
    );
    assert_eq!(
        home.query("SELECT count(*) AS n, -1 AS n FROM tool_calls"),
        json!([{"n": 1, "n_": -1}])
    );
    assert_eq!(
        home.run(&["query", "SELECT 1 AS n WHERE 0", "--format", "csv"]),
        "n\n"
    );
}

#[test]
fn wrong_input_gets_one_line_with_cause_and_remedy() {
    let mut home = Home::new();
    home.put("file", "");
    let mut said = String::new();
    for (args, code) in [
        (&["report", "--dyas", "3"][..], 2),
        (&["reprot"], 2),
        (&["--days", "0"], 2),
        (&["report", "--since", "02/10/2026"], 2),
        (
            &["report", "--since", "2026-10-02", "--until", "2026-10-01"],
            2,
        ),
        (&["report", "--days", "3", "--period", "all"], 2),
        (&["report", "--format", "xml"], 2),
        (&["prune"], 2),
        (&["help", "reprot"], 2),
        (&["report", "--period", "all", "--compare"], 2),
        (&["report", "--db", "."], 1),
        (&["report", "--db", "file/usage.db"], 1),
        (&["report", "--root", "missing"], 1),
    ] {
        said += &home.error(args, code);
    }
    for config in [
        "[aliases",
        "\nroot = []",
        "aliases = { a = 'b', b = 'a' }",
        "prices.m.input = 1",
    ] {
        home.configure(config);
        said += &home
            .error(&["report"], 1)
            .replace("Library/Application Support", ".config");
    }
    home.env.insert("MCP_USAGE_NOW", "noon".into());
    said += &home.error(&["report"], 1);
    if cfg!(windows) {
        let not_found = std::io::Error::from_raw_os_error(3).to_string();
        said = said.replace(&not_found, "Not a directory (os error 20)");
    }
    insta::assert_snapshot!(said);
}
