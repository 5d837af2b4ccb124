//! An answer comes and nothing is lost, whatever gets in the way of writing the database.

use crate::{
    home::{Home, assert_has, assert_warns},
    lines::*,
    stored::{many, synced},
};
use rusqlite::Connection;
use serde_json::json;
use std::fs::{self, File};

#[test]
fn killed_and_overlapping_syncs_finish_the_job() {
    let home = Home::new();
    // The first sync writes a draft, and later ones the write-ahead log.
    for (round, written) in (1..).zip(["usage.db.new", "usage.db-wal"]) {
        for file in 0..4 {
            home.log(
                &format!("{round}-{file}"),
                many(&format!("{round}x{file}x"), 2000),
            );
        }
        assert!(
            home.kill_when(&["sync"], || home.exceeds(written, 0)),
            "{written}"
        );
        let syncs = [(); 4].map(|()| home.command(&["sync"]).spawn().unwrap());
        assert!(
            syncs
                .into_iter()
                .all(|mut sync| sync.wait().unwrap().success())
        );
        assert_has(
            &home.server("gh"),
            json!({"calls": 8000 * round, "result_tokens_est": 80_000 * round}),
        );
    }
    assert_eq!(home.column("PRAGMA integrity_check"), json!(["ok"]));
    assert!(!home.path.join("usage.db.new").exists());
}

#[cfg(unix)]
#[test]
fn a_full_disk_loses_nothing() {
    let home = synced(&["a"]);
    home.log("s2", many("", 8000));
    let failed = home.with_files_up_to(100_000, &["sync"]);
    assert_eq!(failed.code, Some(1));
    assert!(
        failed.stderr.contains("the next sync will finish the job"),
        "{}",
        failed.stderr
    );
    for room in [100_000, 0] {
        let report = home.with_files_up_to(room, &["report", "--format", "json"]);
        assert!(
            report.stdout.contains("shows what earlier syncs stored"),
            "{}",
            report.stderr
        );
        assert_eq!(home.with_files_up_to(room, &["status"]).code, Some(0));
    }
    assert_has(&home.server("gh"), json!({"calls": 8001}));
}

#[test]
fn an_analysis_behind_another_sync_answers_from_what_is_stored() {
    let home = synced(&["a"]);
    home.append("s1", searches("s1", ["b"]));
    let lock = File::open(home.path.join("usage.db.lock")).unwrap();
    lock.lock().unwrap();
    let report = home.report();
    assert_has(&report, json!({"total_calls": 1}));
    assert_warns(&report, "another sync is still running");
}

#[cfg(unix)]
#[test]
fn an_analysis_answers_behind_a_suspended_first_sync() {
    let home = Home::new();
    home.log("s1", many("", 8000));
    let mut sync = home
        .start_until(&["sync"], || home.exceeds("usage.db.new", 0))
        .unwrap();
    let pid = sync.id().to_string();
    let signal = |name| {
        home.command_of("/bin/sh", &["-c", "kill -s $0 $1", name, &pid])
            .status()
            .unwrap()
    };
    signal("STOP");
    let report = home.output(&["report", "--format", "json"]);
    signal("CONT");
    assert!(sync.wait().unwrap().success());
    assert!(
        report.stdout.contains("another sync is still running"),
        "{}",
        report.stderr
    );
    assert_has(&home.report(), json!({"total_calls": 8000, "warnings": []}));
}

/// As a sync has it while it closes the file, or commits where there is no write-ahead log.
#[test]
fn an_analysis_and_a_backup_work_while_a_writer_has_the_file_to_itself() {
    for journal in ["WAL", "DELETE"] {
        let home = synced(&["a"]);
        let writer = Connection::open(home.db()).unwrap();
        let sql = format!(
            "PRAGMA journal_mode = {journal}; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM call_rows"
        );
        writer.execute_batch(&sql).unwrap();
        let report = home.report();
        assert_has(&report, json!({"total_calls": 1}));
        assert_warns(&report, "shows what earlier syncs stored");
        home.run(&["backup", "copy.db"]);
    }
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
    let lock = File::open(home.path.join("usage.db.lock")).unwrap();
    lock.lock().unwrap();
    assert_has(
        &home.json(&["report", "--no-sync"]),
        json!({"total_calls": 2}),
    );
    home.run(&["backup", "copy.db"]);
    assert_has(
        &home.json(&["report", "--no-sync", "--db", "copy.db"]),
        json!({"total_calls": 2}),
    );
}

#[cfg(unix)]
#[test]
fn a_read_only_database_still_answers() {
    use crate::home::Output;
    use std::{
        os::unix::{
            fs::{MetadataExt, PermissionsExt},
            process::CommandExt,
        },
        process::Command,
    };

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
        report.stdout.contains("1 of 1 tool call") && report.stderr.contains("cannot write"),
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
