//! History is never lost or counted twice, whatever happens to files and to the database.

use crate::{
    home::{Home, Output, assert_has, assert_warns},
    lines::*,
};
use rusqlite::Connection;
use serde_json::json;
use std::{
    fs::{self, File},
    io::{Seek, SeekFrom, Write},
    os::unix::{
        fs::{MetadataExt, PermissionsExt, symlink},
        process::CommandExt,
    },
    process::{Command, Stdio},
    time::Duration,
};

fn many(prefix: &str, count: usize) -> String {
    let ids: Vec<_> = (0..count).map(|n| format!("toolu_{prefix}{n}")).collect();
    searches("s1", ids.iter().map(String::as_str))
}

pub fn synced(ids: &[&'static str]) -> Home {
    let home = Home::new();
    home.log("s1", searches("s1", ids.iter().copied()));
    home.run(&["sync"]);
    home
}

#[test]
fn history_outlives_its_transcript() {
    let home = synced(&["a", "b"]);
    fs::remove_dir_all(home.path.join(".claude")).unwrap();
    home.run(&["sync", "--full"]);
    assert_has(&home.server("gh"), json!({"calls": 2}));
    assert_has(&home.json(&["status"]), json!({"files": 0}));
}

#[test]
fn a_copy_takes_the_place_of_a_row_that_was_deleted_by_hand() {
    let home = synced(&["a"]);
    let conn = Connection::open(home.db()).unwrap();
    conn.execute("DELETE FROM call_rows", []).unwrap();
    for session in ["s2", "s3"] {
        home.log(session, searches(session, ["a"]));
        let calls = home.query("SELECT session_id FROM tool_calls");
        assert_eq!(calls, json!([{"session_id": "s2"}]));
    }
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

#[test]
fn a_rewrite_with_the_same_size_and_mtime_is_noticed() {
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
fn a_parser_upgrade_rereads_what_still_exists() {
    let home = synced(&["a"]);
    let gone = home.log("s2", searches("s2", ["b"]));
    home.run(&["sync"]);
    fs::remove_file(gone).unwrap();
    // Both hashes hold the parser's version, so under a new one neither matches.
    let older = "UPDATE sync_state SET stamp = 1; UPDATE cursors SET fingerprint = 1";
    Connection::open(home.db())
        .unwrap()
        .execute_batch(older)
        .unwrap();
    home.append("s1", "\n");
    assert_has(
        &home.json(&["sync"]),
        json!({"bytes_read": searches("s1", ["a"]).len() + 1}),
    );
    assert_has(&home.server("gh"), json!({"calls": 2}));
}

#[test]
fn links_loops_and_overlapping_roots_count_each_file_once() {
    let home = synced(&["a"]);
    let projects = home.path.join(".claude/projects");
    fs::rename(projects.join("app"), projects.join("moved")).unwrap();
    let outside = home.put("elsewhere/s2.jsonl", searches("s2", ["b"]));
    symlink(outside.parent().unwrap(), projects.join("linked")).unwrap();
    symlink(&outside, projects.join("file.jsonl")).unwrap();
    symlink(&projects, projects.join("moved/loop")).unwrap();
    symlink("nowhere", projects.join("dangling.jsonl")).unwrap();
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
fn killed_and_overlapping_syncs_finish_the_job() {
    let home = Home::new();
    for file in 0..8 {
        home.log(&format!("f{file}"), many(&format!("{file}x"), 1000));
    }
    for wait in [2, 10, 50, 300] {
        let mut sync = home.command(&["sync"]).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(wait));
        sync.kill().unwrap();
        sync.wait().unwrap();
    }
    let syncs: Vec<_> = (0..4)
        .map(|_| home.command(&["sync"]).spawn().unwrap())
        .collect();
    assert!(
        syncs
            .into_iter()
            .all(|mut sync| sync.wait().unwrap().success())
    );
    assert_has(
        &home.server("gh"),
        json!({"calls": 8000, "result_tokens_est": 80_000}),
    );
    assert_eq!(
        home.query("PRAGMA integrity_check"),
        json!([{"integrity_check": "ok"}])
    );
}

#[test]
fn a_full_disk_loses_nothing() {
    let home = synced(&["a"]);
    home.log("s2", many("", 8000));
    // A limit on file size fails writes as a full disk does.
    let limited = |command: &str| {
        let script = format!("trap '' XFSZ; ulimit -f 200; exec \"$0\" {command}");
        Output::of(
            &mut home.command_of("/bin/sh", &["-c", &script, env!("CARGO_BIN_EXE_mcp-usage")]),
        )
    };
    let failed = limited("sync");
    assert_eq!(failed.code, Some(1));
    assert!(
        failed.stderr.contains("the next sync will finish the job"),
        "{}",
        failed.stderr
    );
    assert!(
        limited("report")
            .stderr
            .contains("shows what earlier syncs stored")
    );
    assert_has(&home.server("gh"), json!({"calls": 8001}));
}

#[test]
fn readers_and_a_sync_do_not_wait_for_each_other() {
    let home = synced(&["a"]);
    let other = Connection::open(home.db()).unwrap();
    other
        .execute_batch("BEGIN; SELECT count(*) FROM call_rows")
        .unwrap();
    other
        .query_row("SELECT 1 FROM tool_calls", [], |_| Ok(()))
        .unwrap();
    home.append("s1", searches("s1", ["b"]));
    assert_has(&home.server("gh"), json!({"calls": 2}));

    other
        .execute_batch("COMMIT; BEGIN IMMEDIATE; DELETE FROM call_rows")
        .unwrap();
    let turn = File::open(home.path.join("usage.db.lock")).unwrap();
    turn.lock().unwrap();
    assert_has(
        &home.json(&["report", "--no-sync"]),
        json!({"total_calls": 2}),
    );
    home.run(&["backup", "copy.db"]);
    assert_has(
        &home.json(&["report", "--no-sync", "--db", "copy.db"]),
        json!({"total_calls": 2}),
    );
    assert!(
        home.error(&["backup", "copy.db"], 1)
            .contains("exists already")
    );
}

#[test]
fn a_read_only_database_still_answers() {
    let home = synced(&["a"]);
    home.append("s1", searches("s1", ["b"]));
    let locked = home.log("locked", searches("s2", ["c"]));
    let program = home.path.join("mcp-usage");
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_mcp-usage"))
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    let set_mode = |path: &std::path::Path, mode| {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap()
    };
    // Permissions do not bind root.
    let as_a_user = |args: &[&str]| {
        let mut command = home.command_of(&program, args);
        if home.path.metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        Output::of(&mut command)
    };
    set_mode(&home.db(), 0o444);
    set_mode(&locked, 0o000);
    set_mode(&home.path, 0o555);
    let (report, sync) = (as_a_user(&["report"]), as_a_user(&["sync"]));
    set_mode(&home.path, 0o777);
    let elsewhere = as_a_user(&["report", "--db", "other.db"]);

    assert!(
        report.stdout.contains("1 tool call,") && report.stderr.contains("cannot write"),
        "{}",
        report.stderr
    );
    assert_eq!(sync.code, Some(1));
    assert!(
        elsewhere.stdout.contains("2 tool calls") && elsewhere.stderr.contains("locked.jsonl"),
        "{}",
        elsewhere.stderr
    );
}

#[test]
fn strange_databases_are_refused_and_left_untouched() {
    let home = synced(&["a"]);
    let ours = fs::read(home.db()).unwrap();
    let altered = |name: &str, content: &[u8], sql: &str| {
        Connection::open(home.put(name, content))
            .unwrap()
            .execute_batch(sql)
            .unwrap();
    };
    altered("newer.db", &ours, "PRAGMA user_version = 999");
    altered("foreign.db", b"", "CREATE TABLE recipes (name)");
    home.put("cut.db", &ours[..ours.len() / 2]);
    home.put(
        "notes.db",
        "some notes that are long enough to be taken for a header ".repeat(9),
    );
    for (name, cause) in [
        ("newer.db", "upgrade"),
        ("foreign.db", "another program"),
        ("cut.db", "corrupt"),
        ("notes.db", "not a database"),
    ] {
        let before = fs::read(home.path.join(name)).unwrap();
        for command in [&["sync"][..], &["report"], &["report", "--no-sync"]] {
            assert!(
                home.error(&[command, &["--db", name]].concat(), 1)
                    .contains(cause),
                "{name}"
            );
        }
        assert!(
            fs::read(home.path.join(name)).unwrap() == before,
            "{name} was changed"
        );
    }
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
    assert!(
        Command::new("mkfifo")
            .arg(home.path.join(".claude/projects/pipe.jsonl"))
            .status()
            .unwrap()
            .success()
    );

    let done = home.json(&["sync"]);
    assert_has(&done, json!({"lines_skipped": 2, "files_unreadable": 1}));
    for named in [
        "deep.jsonl (line 1: nested deeper",
        "huge.jsonl (line 1: longer than",
        "pipe.jsonl is not a regular file",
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
