//! Several clients in one history.

use crate::{
    claw_lines as claw, codex_lines as codex,
    home::{Home, assert_has, assert_warns},
    lines::{Line, jsonl, searches},
};
use serde_json::json;

const SECRET: &str = "sw0rdfish";

/// One search by each client, in the folders given for Claude Code, Claw Code and Codex.
fn put_searches(home: &Home, folders: [&str; 3]) {
    let input = json!({"q": SECRET});
    let by_claw = [
        claw::header(0),
        claw::prompt(1, SECRET),
        claw::user(SECRET),
        claw::call("b", "mcp__gh__search", input.clone()).usage(1, 1, 0, 0),
        claw::result("b", "mcp__gh__search", SECRET),
    ];
    let by_codex = [
        codex::header(0),
        codex::line(
            "event_msg",
            json!({"type": "user_message", "message": SECRET}),
        ),
        codex::call("c", "mcp__gh__search").with("payload/arguments", input.to_string()),
        codex::output("c", SECRET),
    ];
    let files = [searches("s1", ["a"]), jsonl(by_claw), jsonl(by_codex)];
    for (index, (folder, lines)) in folders.iter().zip(files).enumerate() {
        home.put(&format!("{folder}/{index}.jsonl"), lines);
    }
}

fn assert_one_search_each(home: &Home, flags: &[&str]) {
    let calls = |client: &[&str]| {
        home.json(&[&["report"], flags, client].concat())["records"][0]["calls"].take()
    };
    assert_eq!(calls(&[]), 3);
    for client in ["claude-code", "claw", "codex"] {
        assert_eq!(calls(&["--client", client]), 1, "{client}");
    }
}

#[test]
fn all_are_found_without_configuration_and_no_text_is_kept() {
    let home = Home::new();
    put_searches(
        &home,
        [".claude/projects/app", ".claw/sessions", ".codex/sessions"],
    );
    assert_one_search_each(&home, &[]);
    assert_eq!(
        home.json(&["summary"])["clients"].as_array().unwrap().len(),
        3
    );
    home.run(&["backup", "copy.db"]);
    let stored = std::fs::read(home.path.join("copy.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(SECRET));
}

#[test]
fn a_named_root_may_hold_any_clients_files() {
    let home = Home::new();
    put_searches(&home, ["mixed"; 3]);
    home.put("mixed/settings.json", "{\n}");
    home.put(".claw/sessions/0.jsonl", searches("outside", ["z"]));
    assert_one_search_each(&home, &["--root", "mixed"]);

    let home = Home::new();
    put_searches(&home, ["mixed"; 3]);
    home.configure("roots = ['~/mixed']");
    assert_one_search_each(&home, &[]);
}

#[test]
fn a_project_folder_under_a_root_is_read_once() {
    let home = Home::new();
    put_searches(&home, ["code/app/.claw/sessions"; 3]);
    home.configure("roots = ['~/code']");
    home.put(
        ".claude.json",
        json!({"projects": {home.path.join("code/app").to_str().unwrap(): {}}}).to_string(),
    );
    assert_has(
        &home.json(&["sync"]),
        json!({"files_seen": 3, "files_read": 3}),
    );
    assert_has(
        &home.json(&["sync"]),
        json!({"files_seen": 3, "files_read": 0}),
    );
}

#[test]
fn home_variables_replace_the_defaults_and_reach_the_crontab_line() {
    let mut home = Home::new();
    put_searches(
        &home,
        [".claude/projects/app", "claw/sessions", "codex/sessions"],
    );
    home.put(".codex/sessions/0.jsonl", searches("replaced", ["z"]));
    home.env.insert("CLAW_CONFIG_HOME", "~/claw".into());
    home.env.insert("CODEX_HOME", "~/codex".into());
    assert_one_search_each(&home, &[]);
    let status = home.run(&["status"]);
    assert!(
        status.contains("CLAW_CONFIG_HOME=~/claw CODEX_HOME=~/codex "),
        "{status}"
    );
}

#[test]
fn folders_of_absent_clients_do_not_crowd_the_output() {
    let home = Home::new();
    home.put(".codex/sessions/notes.txt", "");
    assert_warns(
        &home.report(),
        "found in ~/.claude/projects, ~/.codex/sessions; name",
    );
    let status = home.run(&["status"]);
    let lines = status
        .lines()
        .filter(|line| line.contains("~/.c") && !line.contains("Settings"));
    let lines: Vec<_> = lines
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        lines,
        [
            "Root ~/.codex/sessions (codex)",
            "Not found ~/.claude/projects (claude-code)",
            "Not found ~/.claw/sessions (claw)"
        ]
    );
}
