//! The remedies for a corrupt database work.

use crate::{
    home::{Home, assert_has},
    lines::*,
    stored::{assert_same_content, synced},
    upgrade::released,
};
use rusqlite::Connection;
use serde_json::json;
use std::{fs, process::Command};

const PAGE_BYTES: usize = 16_384;
const CALLS: u64 = 20 * 150;

/// Twenty sessions, whose transcripts are in the folder `saved`, where no sync looks.
fn expired() -> Home {
    let home = Home::new();
    for session in 0..20 {
        let ids = Vec::from_iter((0..150).map(|n| format!("toolu_{session}x{n}")));
        let name = format!("s{session}");
        home.log(&name, searches(&name, ids.iter().map(String::as_str)));
    }
    home.run(&["sync"]);
    fs::rename(home.path.join(".claude"), home.path.join("saved")).unwrap();
    home
}

/// Overwrites some of a table's leaf pages, picked by their order.
fn damage(home: &Home, table: &str, picked: &[usize]) {
    let conn = Connection::open(home.db()).unwrap();
    let sql = "SELECT pageno FROM dbstat WHERE name = ?1 AND pagetype = 'leaf' ORDER BY path";
    let pages: Vec<usize> = conn
        .prepare(sql)
        .unwrap()
        .query_map([table], |row| row.get(0))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    drop(conn);
    let mut bytes = fs::read(home.db()).unwrap();
    for &index in picked {
        bytes[(pages[index] - 1) * PAGE_BYTES..][..PAGE_BYTES].fill(0xAB);
    }
    fs::write(home.db(), bytes).unwrap();
}

/// Runs the command that the error of `args` advises.
fn follow_advice(home: &Home, args: &[&str]) -> serde_json::Value {
    let error = home.output(args).stderr;
    let advice = shlex::split(error.split('`').nth(1).expect(&error)).unwrap();
    home.json(&Vec::from_iter(advice.iter().skip(1).map(String::as_str)))["databases"][0].take()
}

fn calls(home: &Home) -> u64 {
    home.json(&["status"])["calls"].as_u64().unwrap()
}

#[test]
fn the_advised_command_loses_only_the_damaged_pages_and_a_sync_restores_those() {
    let whole = expired();
    for (table, pages, kept) in [
        ("call_rows", &[0, 4, 9][..], CALLS * 2 / 3..=CALLS - 1),
        ("call_keys", &[0], CALLS..=CALLS),
        ("session_rows", &[0], CALLS..=CALLS),
        ("threads", &[0], CALLS..=CALLS),
        ("names", &[0], CALLS..=CALLS),
        ("models", &[0], CALLS..=CALLS),
        ("meta", &[0], CALLS..=CALLS),
    ] {
        let home = Home::new();
        crate::home::copy_tree(&whole.path, &home.path);
        home.execute("CREATE TABLE notes (note); INSERT INTO notes VALUES ('mine')");
        damage(&home, table, pages);
        let damaged = fs::read(home.db()).unwrap();
        let hub = Home::new();
        hub.run(&["merge", "--salvage", home.db().to_str().unwrap()]);
        assert!(kept.contains(&calls(&hub)), "{table}: {}", calls(&hub));
        assert_has(
            &follow_advice(&home, &["status"]),
            json!({"damaged_tables": [table], "kept_as": "~/usage.db.damaged"}),
        );
        assert!(fs::read(home.path.join("usage.db.damaged")).unwrap() == damaged);
        assert!(kept.contains(&calls(&home)), "{table}: {}", calls(&home));
        assert_eq!(home.column("SELECT note FROM notes"), json!(["mine"]));
        home.run(&["summary"]);

        fs::rename(home.path.join("saved"), home.path.join(".claude")).unwrap();
        home.run(&["sync"]);
        // The stand-ins for lost sessions stay, though the real ones have taken their records back.
        assert_eq!(
            home.column("SELECT id FROM tool_calls WHERE client = 'unknown'"),
            json!([])
        );
        home.execute("DELETE FROM session_rows WHERE client = 'unknown'");
        assert_same_content(&home, &whole);
    }
}

#[test]
fn a_file_that_was_cut_short_gives_what_is_left_to_another_database() {
    let (other, hub) = (expired(), synced(&["a"]));
    let whole = fs::read(other.db()).unwrap();
    let cut = hub.put("a cut.db", &whole[..whole.len() - 10 * PAGE_BYTES - 100]);
    let merged = follow_advice(&hub, &["merge", "a cut.db"]);
    assert!(
        merged["new_calls"].as_u64().unwrap() > CALLS / 2,
        "{merged}"
    );
    assert!(whole.starts_with(&fs::read(cut).unwrap()));
}

#[test]
fn a_released_database_is_salvaged_with_its_machine_and_its_prune() {
    let home = released("usage");
    let (id, all) = (home.json(&["status"])["machine_id"].take(), calls(&home));
    damage(&home, "response_rows", &[0]);
    follow_advice(&home, &["sync"]);
    crate::home::copy_tree(
        &crate::stored::fixture("format-1/home/.claude/projects/-home-dev-forgotten"),
        &home.path.join(".claude/projects/a"),
    );
    home.run(&["sync"]);
    assert_has(
        &home.json(&["status"]),
        json!({"machine_id": id, "calls": all}),
    );
}

#[test]
fn a_file_with_nothing_to_read_is_left_untouched() {
    let home = synced(&["a"]);
    let bytes = fs::read(home.db()).unwrap()[..PAGE_BYTES].to_vec();
    home.put("usage.db", &bytes);
    assert!(
        home.error(&["merge", "--salvage", "usage.db"], 1)
            .contains("left untouched")
    );
    assert!(fs::read(home.db()).unwrap() == bytes);
}

#[test]
fn a_reload_of_sqlite3s_dump_opens() {
    if Command::new("sqlite3").arg("-version").output().is_err() {
        return eprintln!("skipped: sqlite3 is not installed");
    }
    for home in [synced(&["a"]), released("usage")] {
        let before = home.call_ids();
        for args in [
            &["usage.db", ".output dump.sql", ".dump"][..],
            &["reloaded.db", ".read dump.sql"],
        ] {
            let mut sqlite3 = home.command_of("sqlite3", args);
            sqlite3.env("PATH", std::env::var("PATH").unwrap());
            assert!(sqlite3.status().unwrap().success());
        }
        fs::rename(home.join("reloaded.db"), home.db()).unwrap();
        assert_eq!(home.call_ids(), before);
        home.run(&["sync"]);
        assert_eq!(home.call_ids(), before);
        assert_eq!(home.format(), 2);
    }
}
