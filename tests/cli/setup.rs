//! `setup` and `statusline`.

use crate::{
    home::{Home, assert_has},
    lines::*,
    thread::Thread,
};
use serde_json::{Value, json};
use std::{fs, io::Write, path::Path, process::Stdio};

const OWN: &str = "{\n\t\"hooks\": {\"SessionEnd\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"SECRET\"}]}]}\n}\n";

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_hook_is_added_once_and_can_be_undone() {
    let home = Home::new();
    let settings = home.put(".claude/settings.json", OWN);
    assert!(!home.run(&["setup", "--statusline"]).contains("SECRET"));
    assert_eq!(fs::read_to_string(&settings).unwrap(), OWN);
    assert_has(
        &home.json(&["setup", "--statusline", "--write"]),
        json!({"backup_id": 1}),
    );
    assert_has(
        &home.json(&["setup", "--statusline", "--write"]),
        json!({"backup_id": null}),
    );
    let written = read(&settings);
    assert_has(
        &written["hooks"]["SessionEnd"][1]["hooks"][0],
        json!({"async": true}),
    );
    assert!(
        written["statusLine"]["command"]
            .as_str()
            .unwrap()
            .contains("mcp-usage"),
        "{written}"
    );
    assert_eq!(home.json(&["optimize"])["applied"], json!([]));
    home.run(&["rollback"]);
    assert_eq!(fs::read_to_string(&settings).unwrap(), OWN);
}

#[test]
fn a_persons_own_status_line_stays() {
    let home = Home::new();
    let settings = home.put(
        ".claude/settings.json",
        r#"{"statusLine": {"type": "command", "command": "mine"}}"#,
    );
    assert!(
        home.run(&["setup", "--statusline", "--write"])
            .contains("of your own")
    );
    assert_eq!(read(&settings)["statusLine"]["command"], "mine");
}

#[cfg(unix)]
#[test]
fn the_hook_outlives_a_package_runners_cache() {
    use crate::home::Output;

    let home = Home::new();
    home.log("s1", searches("s1", ["a"]));
    let cached = home
        .put(".npm/_npx/0f/node_modules/x/README", "")
        .with_file_name("mcp-usage");
    // Another process writes it: a test that forks meanwhile would hold this one's handle open.
    assert_eq!(
        Output::of(&mut home.command_of(
            "/bin/cp",
            &[env!("CARGO_BIN_EXE_mcp-usage"), cached.to_str().unwrap()]
        ))
        .code,
        Some(0)
    );
    for args in [
        &["status", "--format", "json"][..],
        &["setup", "--write", "--statusline"],
    ] {
        let output = Output::of(&mut home.command_of(&cached, args));
        assert!(
            output.code == Some(0) && !output.stdout.contains("_npx"),
            "{}{}",
            output.stdout,
            output.stderr
        );
    }
    fs::remove_dir_all(home.path.join(".npm")).unwrap();
    let hook = read(&home.path.join(".claude/settings.json"))["hooks"]["SessionEnd"][0]["hooks"][0]
        ["command"]
        .take();
    let mut shell = home.command_of("/bin/sh", &["-c", hook.as_str().unwrap()]);
    assert_eq!(Output::of(shell.env_remove("MCP_USAGE_DB")).code, Some(0));
    assert_has(&home.json(&["summary", "--no-sync"]), json!({"calls": 1}));
}

fn status_line(home: &Home, input: &str, columns: &str) -> String {
    let mut child = home
        .command(&["statusline"])
        .env("COLUMNS", columns)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_status_line_follows_the_context_and_fits() {
    let home = Home::new();
    let input = json!({"transcript_path": home.log("s1", "")}).to_string();
    let mut thread = Thread::new("s1");
    thread
        .call("mcp__browser__look", json!({}), &tokens(60_000))
        .read("/a", &tokens(39_000))
        .save(&home);
    assert_eq!(
        status_line(&home, &input, "80"),
        "100k: browser 60% · Read 39% · $0.03 a request\n"
    );
    assert_eq!(
        status_line(&home, &input, "40"),
        "100k: browser 60% · $0.03 a request\n"
    );
    assert_eq!(status_line(&home, &input, "6"), "100k\n");
    home.append(
        "s1",
        jsonl([line("system").with("subtype", "compact_boundary")]),
    );
    assert_eq!(status_line(&home, &input, "80"), "no context yet\n");
    home.append(
        "s1",
        jsonl([
            search("b").usage(10_000, 0, 0, 0).second(99),
            result("b", tokens(8750)),
        ]),
    );
    let appended = status_line(&home, &input, "80");
    assert!(
        appended.contains("gh ") && !appended.contains("browser"),
        "{appended}"
    );
    fs::remove_dir_all(home.data_dir().join("statusline")).unwrap();
    assert_eq!(status_line(&home, &input, "80"), appended);
    assert!(!home.db().exists());
}

#[test]
fn bad_input_gets_a_short_line() {
    let home = Home::new();
    for input in [
        "",
        "{",
        "[]",
        r#"{"transcript_path": "/nowhere"}"#,
        r#"{"transcript_path": "/"}"#,
    ] {
        assert_eq!(status_line(&home, input, "80"), "no context yet\n");
    }
    home.configure("not toml");
    assert_eq!(status_line(&home, "{}", "80"), "no context yet\n");
}

#[test]
fn report_mentions_setup_while_nothing_syncs_by_itself() {
    let mentions = |home: &Home| home.run(&["report"]).contains("mcp-usage setup");
    let [hooked, mut scheduled] = [(); 2].map(|()| Home::from_fixture("demo"));
    assert!(mentions(&hooked) && mentions(&scheduled));
    hooked.run(&["setup", "--write"]);
    scheduled
        .env
        .insert("MCP_USAGE_NOW", "2026-10-01T20:00:00Z".into());
    scheduled.run(&["sync"]);
    assert!(mentions(&scheduled));
    scheduled
        .env
        .insert("MCP_USAGE_NOW", crate::home::NOW.into());
    scheduled.run(&["sync"]);
    assert!(!mentions(&hooked) && !mentions(&scheduled));
}

#[test]
fn a_hook_counts_only_while_it_would_sync_this_database() {
    let steps_with = |program: &str, flags: &str| {
        let home = Home::new();
        let hook = json!({"command": format!("{program} sync {flags}")});
        let line = json!({"command": format!("{program} statusline {flags}")});
        let settings = json!({"hooks": {"SessionEnd": [{"hooks": [hook]}]}, "statusLine": line});
        home.put(".claude/settings.json", settings.to_string());
        let steps = home.json(&["setup", "--statusline"])["steps"].take();
        [0, 1].map(|step| steps[step]["status"] == "wouldApply")
    };
    let gone = Home::new()
        .path
        .join("mcp-usage")
        .display()
        .to_string()
        .replace('\\', "/");
    assert_eq!(steps_with("mcp-usage", ""), [false; 2]);
    assert_eq!(steps_with(&gone, ""), [true; 2]);
    assert_eq!(steps_with("mcp-usage", "--db other.db"), [true; 2]);
    assert_eq!(
        Home::new().json(&["setup", "--statusline", "--write"])["steps"],
        json!([])
    );
}
