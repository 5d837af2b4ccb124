//! A backup replaces an earlier one of the same database, and nothing else.

use crate::{home::Home, lines::*, stored::synced, upgrade::released};
use serde_json::json;
use std::fs;

fn calls_in_backup(home: &Home) -> serde_json::Value {
    home.json(&["report", "--no-sync", "--period", "all", "--db", "copy.db"])["total_calls"].take()
}

#[test]
fn it_replaces_its_own_earlier_copy_also_after_a_prune_or_an_upgrade() {
    let home = synced(&["a"]);
    home.run(&["backup", "copy.db"]);
    home.log("s2", jsonl([search("b").session("s2").second(60)]));
    for (args, calls) in [
        (&["sync"][..], 2),
        (&["prune", "--before", "2026-10-02T10:00:30Z", "--write"], 1),
    ] {
        home.run(args);
        home.run(&["backup", "copy.db"]);
        assert_eq!(calls_in_backup(&home), calls);
    }

    let old = released("forks");
    for args in [
        &["backup", "copy.db"][..],
        &["backup", "copy.db"],
        &["sync"],
        &["backup", "copy.db"],
    ] {
        old.run(args);
    }
    assert_eq!(calls_in_backup(&old), json!(7));
}

#[test]
fn any_other_file_is_left_untouched() {
    let (home, other) = (synced(&["a"]), synced(&["a"]));
    other.run(&["backup", home.path.join("others.db").to_str().unwrap()]);
    home.put(
        "notes.db",
        "my notes, which are long enough to have a header",
    );
    home.put("empty.db", "");
    home.run(&["backup", "in-use.db"]);
    home.run(&["sync", "--db", "in-use.db"]);
    home.link("link.db", "usage.db");
    for name in [
        "others.db",
        "notes.db",
        "empty.db",
        "in-use.db",
        "usage.db",
        "link.db",
    ] {
        let before = fs::read(home.path.join(name)).unwrap();
        assert!(
            home.error(&["backup", name], 1).contains("exists already"),
            "{name}"
        );
        assert!(fs::read(home.path.join(name)).unwrap() == before, "{name}");
    }
}

#[test]
fn a_newer_backup_is_kept_until_the_database_has_its_sessions_again() {
    let home = synced(&["a"]);
    home.run(&["backup", "old.db"]);
    let expired = home.log("s2", searches("s2", ["b"]));
    home.run(&["sync"]);
    home.run(&["backup", "copy.db"]);
    fs::remove_file(expired).unwrap();
    fs::copy(home.path.join("old.db"), home.db()).unwrap();
    assert!(
        home.error(&["backup", "copy.db"], 1)
            .contains("merge it in first")
    );
    home.run(&["merge", "copy.db"]);
    home.run(&["backup", "copy.db"]);
    assert_eq!(calls_in_backup(&home), 2);
}
