//! A database that is copied, restored or renamed, and the machine that it stands for.

use crate::{
    home::{Home, assert_has, copy_tree},
    lines::*,
    stored::synced,
};
use serde_json::{Value, json};
use std::fs;

fn id_after_sync(home: &Home) -> Value {
    home.run(&["sync"]);
    home.json(&["status"])["machine_id"].take()
}

/// A copy of the home on a computer of that name.
pub fn copied(home: &Home, name: &str) -> Home {
    let copy = Home::new();
    copy_tree(&home.path, &copy.path);
    copy.configure(format!("machine_name = '{name}'"));
    copy
}

#[test]
fn each_copy_of_a_home_is_another_machine_and_takes_no_session_from_the_first() {
    let old = synced(&["a"]);
    old.put(".claude.json", r#"{"mcpServers": {"gh": {}}}"#);
    old.configure("machine_name = 'old'");
    let first = id_after_sync(&old);
    let [new, third] = ["new", "third"].map(|name| copied(&old, name));
    new.log("s2", searches("s2", ["b"]));
    let ids = [&new, &third].map(id_after_sync);
    assert!(ids[0] != ids[1] && !ids.contains(&first));
    assert_eq!([&old, &new].map(id_after_sync), [first, ids[0].clone()]);
    assert_eq!(
        new.column("SELECT machine FROM configured_servers"),
        json!(["new"])
    );

    old.run(&["merge", new.db().to_str().unwrap()]);
    assert_eq!(
        old.column("SELECT machine FROM sessions ORDER BY id"),
        json!(["old", "new"])
    );
}

#[test]
fn a_restored_backup_and_a_new_name_keep_the_id() {
    let home = synced(&["a"]);
    let id = id_after_sync(&home);
    home.run(&["backup", "copy.db"]);
    fs::rename(home.path.join("copy.db"), home.db()).unwrap();
    assert_eq!(id_after_sync(&home), id);
    home.configure("machine_name = 'renamed'");
    assert_eq!(id_after_sync(&home), id);
}

#[test]
fn a_prune_moves_with_a_backup_or_a_merge() {
    let old = synced(&["a"]);
    old.log(
        "s2",
        jsonl([search("b").session("s2").with("cwd", "/secret")]),
    );
    old.run(&["prune", "--project", "/secret", "--write"]);
    old.run(&["backup", "copy.db"]);
    let [restored, merged, merged_late] = [(); 3].map(|()| {
        let new = copied(&old, "new");
        fs::remove_file(new.db()).unwrap();
        new
    });
    restored.run(&["sync"]);
    fs::copy(restored.path.join("copy.db"), restored.db()).unwrap();
    merged.run(&["merge", "copy.db"]);
    for new in [restored, merged] {
        new.run(&["sync"]);
        assert_eq!(new.call_ids(), json!(["a"]));
        assert!(new.traces_of("/secret").is_empty());
    }

    // A merge removes nothing, and says so.
    merged_late.run(&["sync"]);
    assert_has(
        &merged_late.json(&["merge", "copy.db"])["databases"][0],
        json!({"sessions_pruned_there": 1}),
    );
    assert!(
        merged_late
            .run(&["merge", "copy.db"])
            .contains("has pruned 1 session")
    );
}
