//! An export removes from earlier ones only what was pruned or corrected.

use crate::{
    export::rows,
    home::{Home, assert_has},
    lines::*,
    moving::copied,
    stored::synced,
};
use serde_json::json;
use std::fs;

fn exported_ids(home: &Home) -> Vec<String> {
    let mut ids = Vec::from_iter(
        rows(home, "calls")
            .iter()
            .map(|row| row["id"].replace('"', "")),
    );
    ids.sort();
    ids
}

/// A session with one call, on the day of the others or the day before.
fn session(home: &Home, id: &str, day: u8) -> std::path::PathBuf {
    let line = search(id).session(id).with("cwd", format!("/{id}"));
    home.log(id, jsonl([line.at(&format!("2026-10-0{day}T10:00:00Z"))]))
}

/// Its export holds `b` and `c`, which the database has lost.
fn restored() -> Home {
    let home = synced(&["a"]);
    home.run(&["backup", "old.db"]);
    let expiring = [session(&home, "b", 2), session(&home, "c", 1)];
    home.run(&["export", "out"]);
    expiring
        .iter()
        .for_each(|file| fs::remove_file(file).unwrap());
    fs::copy(home.path.join("old.db"), home.db()).unwrap();
    home
}

#[test]
fn after_an_older_backup_is_restored_the_rows_since_stay_until_they_are_pruned() {
    let home = restored();
    session(&home, "d", 2);
    for written in [1, 0] {
        let calls = home.json(&["export", "out"])["tables"][0].take();
        assert_has(
            &calls,
            json!({"rows": 2, "rows_kept": 2, "files_written": written, "files_removed": 0}),
        );
        assert_eq!(exported_ids(&home), ["a", "b", "c", "d"]);
    }
    home.run(&["prune", "--before", "2026-10-02", "--write"]);
    home.run(&["export", "out"]);
    assert_eq!(exported_ids(&home), ["a", "b", "d"]);
}

#[test]
fn rows_that_stay_are_anonymized_too_and_only_once() {
    let home = restored();
    let projects = || {
        home.run(&["export", "out", "--anonymize"]);
        Vec::from_iter(
            rows(&home, "calls")
                .iter()
                .map(|row| row["project"].clone()),
        )
    };
    let hashes = projects();
    assert!(hashes.len() == 3 && !hashes.concat().contains('/'));
    assert_eq!(projects(), hashes);
}

#[test]
fn two_copies_with_one_id_unite_their_rows_in_a_shared_folder() {
    let first = synced(&["a"]);
    first.configure("machine_name = 'same'");
    first.run(&["sync"]);
    let second = copied(&first, "same");
    session(&first, "b", 2);
    session(&second, "c", 2);
    session(&second, "d", 1);
    for home in [&first, &second, &first] {
        home.run(&["export", first.path.join("out").to_str().unwrap()]);
    }
    assert_eq!(exported_ids(&first), ["a", "b", "c", "d"]);
}

#[test]
fn a_prune_reaches_the_files_from_before_a_move() {
    let old = synced(&["a"]);
    session(&old, "b", 2);
    old.run(&["export", "out"]);
    let new = copied(&old, "new");
    new.run(&["prune", "--project", "/b", "--write"]);
    new.run(&["export", "out"]);
    assert_eq!(exported_ids(&new), ["a", "a"]);
}

#[test]
fn a_row_that_has_moved_or_that_a_newer_parser_has_replaced_goes() {
    let home = Home::new();
    home.log(
        "fork",
        jsonl([
            search("a")
                .session("fork")
                .with("forkedFrom/sessionId", "a"),
            search("b").session("fork"),
        ]),
    );
    home.run(&["sync"]);
    home.execute(
        "UPDATE call_rows SET key = 7, parser_version = 1 WHERE call_id = 'b'; UPDATE threads SET oldest_parser = 1;
         DELETE FROM readings",
    );
    home.run(&["export", "out", "--no-sync"]);
    session(&home, "a", 1);
    home.run(&["sync", "--full"]);
    home.run(&["export", "out"]);
    assert_eq!(exported_ids(&home), ["a", "b"]);
}
