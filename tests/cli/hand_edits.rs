//! People edit the database with other programs.

use crate::{
    home::{Home, assert_has},
    lines::*,
    stored::{assert_same_content, synced},
};
use serde_json::json;

#[test]
fn every_answer_and_sync_works_after_any_table_is_emptied() {
    let template = Home::from_fixture("worked-example");
    template.log(
        "s9",
        jsonl([call("r", "Read", json!({"file_path": "/a.rs"}))
            .session("s9")
            .usage(1, 1, 0, 0)]),
    );
    template.run(&["sync"]);
    let tables = template.column(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'sqlite_sequence'",
    );
    for table in tables
        .as_array()
        .unwrap()
        .iter()
        .map(|table| table.as_str().unwrap())
    {
        let home = Home::new();
        crate::home::copy_tree(&template.path, &home.path);
        home.execute(&format!("DELETE FROM {table}"));
        for command in ["report", "summary", "optimize"] {
            home.run(&[command, "--no-sync", "--period", "all"]);
        }
        Home::new().run(&["merge", home.db().to_str().unwrap()]);
        home.run(&["sync"]);
        home.run(&["sync", "--full"]);
        assert_eq!(home.call_ids(), template.call_ids(), "{table}");
        assert_eq!(
            home.report()["total_tokens_est"],
            template.report()["total_tokens_est"],
            "{table}"
        );
    }
}

#[test]
fn totals_follow_a_delete_and_its_row_numbers_are_not_given_out_again() {
    for delete in [
        "DELETE FROM session_rows WHERE session_id = 's2'",
        "DELETE FROM threads WHERE id = 2",
        "DELETE FROM call_rows WHERE call_id = 'b'",
    ] {
        let home = synced(&["a"]);
        let deleted = home.log("s2", searches("s2", ["b"]));
        home.run(&["sync"]);
        std::fs::remove_file(deleted).unwrap();
        home.execute(delete);
        assert_has(
            &home.json(&["report", "--no-sync"]),
            json!({"total_calls": 1}),
        );
        home.log("s3", searches("s3", ["c"]));
        assert_has(&home.server("gh"), json!({"calls": 2, "sessions": 2}));
        assert_eq!(
            home.column(
                "SELECT thread || ' ' || session FROM thread_facts WHERE session_id = 's3'"
            ),
            json!(["3 3"])
        );
    }
}

#[test]
fn a_copy_takes_the_place_of_a_deleted_row() {
    let home = synced(&["a"]);
    home.execute("DELETE FROM call_rows");
    for session in ["s2", "s3"] {
        home.log(session, searches(session, ["a"]));
        assert_eq!(
            home.query("SELECT session_id FROM tool_calls"),
            json!([{"session_id": "s2"}])
        );
    }
}

#[test]
fn a_lost_key_index_is_noticed_and_made_again() {
    let home = synced(&["a"]);
    home.execute("DELETE FROM call_keys");
    assert_has(
        &home.json(&["status"]),
        json!({"is_key_index_complete": false}),
    );
    home.log("s2", searches("s2", ["a"]));
    home.run(&["sync", "--full"]);
    assert_has(
        &home.json(&["status"]),
        json!({"is_key_index_complete": true, "calls": 1}),
    );
}

#[test]
fn a_further_column_stops_no_sync() {
    let (home, plain) = (synced(&["a"]), synced(&["a", "b"]));
    for table in [
        "call_rows",
        "response_rows",
        "session_rows",
        "threads",
        "sync_state",
        "names",
    ] {
        home.execute(&format!("ALTER TABLE {table} ADD COLUMN remark TEXT"));
    }
    home.append("s1", searches("s1", ["b"]));
    home.run(&["sync"]);
    assert_same_content(&home, &plain);
}

#[test]
fn deleted_totals_are_worked_out_again() {
    let home = Home::from_fixture("demo");
    let summary = || home.json(&["summary", "--period", "all"]);
    let before = summary();
    for table in [
        "thread_days",
        "contexts",
        "tool_totals",
        "spend",
        "rebuilds",
    ] {
        home.execute(&format!("DELETE FROM {table}"));
        assert_eq!(summary(), before, "{table}");
    }
}
