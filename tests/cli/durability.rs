//! History is never lost or counted twice, whatever happens to the transcripts.

use crate::{
    home::{Home, assert_has, assert_warns},
    lines::*,
    stored::{many, synced},
};
use serde_json::json;
use std::{
    fs::{self, File},
    io::{Seek, SeekFrom, Write},
    process::Stdio,
};

#[test]
fn history_outlives_its_transcript() {
    let home = synced(&["a", "b"]);
    fs::remove_dir_all(home.path.join(".claude")).unwrap();
    home.run(&["sync", "--full"]);
    assert_has(&home.server("gh"), json!({"calls": 2}));
    assert_has(&home.json(&["status"]), json!({"files": 0}));
}

#[test]
fn an_append_reads_only_the_tail() {
    let home = Home::new();
    let log = home.log("s1", many("", 2000));
    home.run(&["sync"]);
    assert_has(
        &home.json(&["sync"]),
        json!({"files_seen": 1, "files_read": 0, "bytes_read": 0}),
    );
    let tail = searches("s1", ["z"]) + "{torn\n";
    home.append("s1", &tail);
    let done = home.json(&["sync"]);
    assert_has(&done, json!({"bytes_read": tail.len(), "lines_skipped": 1}));
    assert_warns(&done, "line 4003: not a JSON object");
    let size = log.metadata().unwrap().len();
    assert_eq!(
        home.query("SELECT byte_offset FROM sync_state"),
        json!([{"byte_offset": size}])
    );
    assert_has(&home.json(&["sync", "--full"]), json!({"bytes_read": size}));
}

#[test]
fn a_file_truncated_and_regrown_past_its_offset_is_read_again() {
    let home = Home::new();
    home.log("s1", many("", 100) + &searches("s1", ["b"]));
    home.run(&["sync"]);
    home.log("s1", many("", 100) + &searches("s1", ["c", "d"]));
    assert_has(
        &home.server("gh"),
        json!({"calls": 103, "result_tokens_est": 1030}),
    );
}

#[cfg(unix)]
#[test]
fn a_rewrite_with_the_same_size_and_mtime_is_noticed() {
    use std::os::unix::fs::MetadataExt;

    let home = Home::new();
    let around = |id| many("x", 50) + &searches("s1", [id]) + &many("y", 50);
    let log = home.log("s1", around("a"));
    let before = log.metadata().unwrap();
    home.run(&["sync"]);
    while (
        log.metadata().unwrap().ctime(),
        log.metadata().unwrap().ctime_nsec(),
    ) == (before.ctime(), before.ctime_nsec())
    {
        home.log("s1", around("b"));
        File::options()
            .write(true)
            .open(&log)
            .unwrap()
            .set_modified(before.modified().unwrap())
            .unwrap();
    }
    assert_has(&home.server("gh"), json!({"calls": 102}));
}

#[test]
fn links_loops_and_overlapping_roots_count_each_file_once() {
    let home = synced(&["a"]);
    let projects = home.path.join(".claude/projects");
    fs::rename(projects.join("app"), projects.join("moved")).unwrap();
    let outside = home.put("elsewhere/s2.jsonl", searches("s2", ["b"]));
    home.link(".claude/projects/linked", outside.parent().unwrap());
    home.link(".claude/projects/file.jsonl", &outside);
    home.link(".claude/projects/moved/loop", &projects);
    home.link(".claude/projects/dangling.jsonl", "nowhere");
    home.configure("roots = ['~/.claude', '~/elsewhere']");
    assert_has(
        &home.json(&["sync"]),
        json!({"files_seen": 2, "warnings": []}),
    );
    assert_has(&home.server("gh"), json!({"calls": 2, "sessions": 2}));
}

#[test]
fn a_config_file_caught_mid_write_keeps_its_names() {
    let home = synced(&["a"]);
    let app = home
        .put("app/.mcp.json", r#"{"mcpServers": {"shared": {}}}"#)
        .with_file_name("");
    home.put(
        ".claude.json",
        json!({"mcpServers": {"idle": {}}, "projects": {app.to_str().unwrap(): {}}}).to_string(),
    );
    home.run(&["sync"]);
    home.put(".claude.json", r#"{"mcpServers": {"id"#);
    assert_warns(&home.report(), ".claude.json");
    assert_has(&home.server("idle"), json!({"config": "enabled"}));
    assert_has(&home.server("shared"), json!({"config": "enabled"}));
    home.put(".claude.json", "{}");
    assert!(home.server("idle").is_null() && home.server("shared").is_null());
}

#[test]
fn lines_past_the_limits_are_named_and_the_rest_is_read() {
    let home = Home::new();
    let deep = format!("{{\"a\":{}{}}}\n", "[".repeat(5000), "]".repeat(5000));
    home.log(
        "deep",
        deep + &jsonl([search("a"), result("a", tokens(200_000))]),
    );
    let mut huge = File::options()
        .write(true)
        .open(home.log("huge", "{"))
        .unwrap();
    huge.seek(SeekFrom::Start(257 << 20)).unwrap();
    write!(huge, "\n{}", searches("s1", ["b"])).unwrap();
    if cfg!(unix) {
        let mut mkfifo = home.command_of("mkfifo", &[".claude/projects/pipe.jsonl"]);
        assert!(mkfifo.status().unwrap().success());
    }

    let done = home.json(&["sync"]);
    assert_has(
        &done,
        json!({"lines_skipped": 2, "files_unreadable": u8::from(cfg!(unix))}),
    );
    if cfg!(unix) {
        assert_warns(&done, "pipe.jsonl is not a regular file");
    }
    for named in [
        "deep.jsonl (line 1: nested deeper",
        "huge.jsonl (line 1: longer than",
    ] {
        assert_warns(&done, named);
    }
    assert_has(
        &home.server("gh"),
        json!({"calls": 2, "result_tokens_est": 200_010}),
    );
}

#[test]
fn a_changed_format_is_reported() {
    let changes = [
        ("\"usage\"", "\"billing\""),
        ("\"output_tokens\":1", "\"output_tokens\":\"1\""),
        ("\"tool_use_id\"", "\"tool_use_id"),
        ("\"type\":\"tool_use\"", "\"type\":\"call\""),
        ("\"message\"", "\"msg\""),
    ];
    for (old, new) in changes {
        let home = Home::new();
        home.log("s1", many("old", 100));
        assert_has(&home.report(), json!({"warnings": []}));
        home.append("s1", many("new", 20).replace(old, new));
        assert_warns(&home.report(), "format may have changed");
        assert_warns(&home.json(&["status"]), "format may have changed");
    }
}

#[test]
fn a_long_pause_between_syncs_is_reported() {
    let mut home = Home::new();
    home.put(".claude/settings.json", r#"{"cleanupPeriodDays": 10}"#);
    home.log("s1", searches("s1", ["a"]));
    home.run(&["sync"]);
    home.env
        .insert("MCP_USAGE_NOW", "2026-10-09T20:00:00Z".into());
    assert_has(&home.report(), json!({"warnings": []}));
    home.env
        .insert("MCP_USAGE_NOW", "2026-10-18T20:00:00Z".into());
    for answer in [home.json(&["status"]), home.report(), home.report()] {
        assert_warns(&answer, "no sync ran from 2026-10-09 to 2026-10-18");
    }
}

#[test]
fn a_sync_is_silent_for_cron_and_a_closed_pipe_is_no_error() {
    let home = synced(&["a"]);
    home.append("s1", searches("s1", ["b"]));
    let quiet = home.output(&["sync"]);
    assert_eq!((quiet.stdout.as_str(), quiet.stderr.as_str()), ("", ""));
    let mut report = home
        .command(&["report"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    drop(report.stdout.take());
    assert!(report.wait().unwrap().success());
}

#[test]
fn a_file_of_which_no_line_can_be_read_is_named_with_the_cause_until_it_is_mended() {
    let text = many("", 10);
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let files: [(Vec<u8>, _); 5] = [
        (text.replace('\n', "\r").into(), "lines end in CR"),
        (
            utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
            "saved as UTF-16",
        ),
        (utf16(&text, u16::to_be_bytes), "saved as UTF-16"),
        (text.replace("}\n", "},\n").into(), "not a JSON object"),
        (format!("[{}]", search("a")).into(), "not a JSON object"),
    ];
    for (content, cause) in files {
        let home = Home::new();
        home.log("s1", content);
        assert_warns(&home.json(&["sync"]), cause);
        let report = home.report();
        assert_warns(&report, &format!("s1.jsonl (line 1: {cause}"));
        assert_warns(&report, "empty, unreadable or pruned");
        assert!(!report.to_string().contains("format may have changed"));
        home.log("s1", &text);
        assert_has(&home.report(), json!({"total_calls": 10, "warnings": []}));
    }
}

#[test]
fn a_first_line_that_is_still_being_written_is_no_fault() {
    let home = synced(&["a"]);
    home.log("s2", &searches("s2", ["b"])[..40]);
    assert_has(&home.report(), json!({"warnings": []}));
}

#[test]
fn a_long_pause_is_no_fault_without_claude_code() {
    let mut home = Home::new();
    home.put("logs/s1.jsonl", searches("s1", ["a"]));
    home.configure("roots = ['~/logs']");
    home.run(&["sync"]);
    home.env
        .insert("MCP_USAGE_NOW", "2026-12-01T00:00:00Z".into());
    assert_has(&home.report(), json!({"total_calls": 1, "warnings": []}));
}

#[test]
fn a_typed_command_counts_once_in_a_fork_that_names_no_parent() {
    let home = Home::new();
    let typed = prompt("<command-name>/review</command-name>").with("uuid", "u1");
    home.log("s1", jsonl([typed.clone()]));
    home.log("s2", jsonl([typed.session("s2")]));
    assert_has(
        &home.json(&["summary"])["skills"][0],
        json!({"name": "review", "typed": 1}),
    );
}

#[test]
fn an_absurd_time_costs_only_its_line() {
    let home = synced(&["a"]);
    let times = [
        "0001-01-01T00:00:00Z",
        "-262143-01-01T00:00:00",
        "9999-12-31T23:59:59Z",
    ];
    home.append(
        "s1",
        jsonl(times.map(|time| search(time).at(time))) + &searches("s1", ["b"]),
    );
    assert_warns(&home.json(&["sync"]), "skipped 3 lines");
    assert_eq!(home.call_ids(), json!(["a", "b"]));
    assert!(home.run(&["trends", "--period", "all"]).lines().count() < 30);
    home.run(&["dashboard", "--period", "all", "--output", "page.html"]);
}

#[test]
fn absurd_counts_are_capped_and_every_answer_still_comes() {
    let home = Home::new();
    let turn = |n: u32| {
        let id = format!("toolu_{n}");
        let call = search(&id).usage(u64::MAX, u64::MAX, u64::MAX, u64::from(n) << 24);
        [call.with("costUSD", 1e300), result(&id, "found")].map(|line| line.second(n))
    };
    home.log("s1", jsonl((0..200).flat_map(turn)));
    assert_has(&home.json(&["sync"]), json!({"warnings": []}));
    assert_eq!(
        home.column("SELECT DISTINCT output_tokens FROM responses"),
        json!([u32::MAX])
    );
    for command in [
        "report", "summary", "trends", "session", "perf", "optimize", "startup",
    ] {
        home.run(&[command]);
    }
}

#[cfg(unix)]
#[test]
fn a_fifo_in_place_of_a_config_file_is_not_opened() {
    let home = synced(&["a"]);
    for folder in [".codex", ".claw", "app/.claude"] {
        fs::create_dir_all(home.path.join(folder)).unwrap();
    }
    let app = home.path.join("app");
    home.log(
        "s2",
        jsonl([search("b").session("s2").with("cwd", app.to_str())]),
    );
    home.put(
        ".claude.json",
        json!({"projects": {app.to_str().unwrap(): {}}}).to_string(),
    );
    let fifos = [
        ".claude/settings.json",
        ".codex/config.toml",
        ".claw/settings.json",
        "app/.mcp.json",
        "app/.claude/settings.local.json",
        "app/.git",
        "pipe.db",
    ];
    assert!(
        home.command_of("mkfifo", &fifos)
            .status()
            .unwrap()
            .success()
    );
    let report = home.report();
    assert_has(&report, json!({"total_calls": 2}));
    assert_warns(&report, ".mcp.json");
    for args in [
        &["merge", "pipe.db"][..],
        &["backup", "pipe.db"],
        &["report", "--db", "pipe.db"],
    ] {
        assert!(home.error(args, 1).contains("pipe.db"));
    }
}
