//! The databases that release 0.1.0 made, in `fixtures/format-1`.

use crate::{
    home::{Home, assert_has, copy_tree},
    lines::*,
    stored::{assert_same_content, files_in, fixture, holds},
};
use rusqlite::Connection;
use serde_json::{Value, json};
use std::fs;

const COUNTS: &str = "SELECT (SELECT count(*) FROM sessions) || ' ' || (SELECT count(*) FROM tool_calls) || ' '
    || (SELECT count(*) FROM server_loads) || ' ' || count(*) || ' ' || sum(output_tokens) FROM responses";

/// What is worked out otherwise now: a server's part of the startup block is scaled to the measured prompt.
const CHANGED_SINCE: [&str; 1] = ["/startup_cost_usd: "];

fn home_of_2027() -> Home {
    let mut home = Home::new();
    home.env
        .insert("MCP_USAGE_NOW", "2027-01-01T00:00:00Z".into());
    home
}

pub fn released(name: &str) -> Home {
    let (home, packed) = (
        home_of_2027(),
        fs::read(fixture(&format!("format-1/{name}.db.zst"))).unwrap(),
    );
    home.put("usage.db", zstd::decode_all(&*packed).unwrap());
    home
}

fn with_transcripts(home: Home, folders: &[&str]) -> Home {
    folders
        .iter()
        .for_each(|folder| copy_tree(&fixture(folder), &home.path));
    home
}

fn counts_as_released(home: &Home) -> Value {
    let counts: String = Connection::open(home.db())
        .unwrap()
        .query_row(COUNTS, [], |row| row.get(0))
        .unwrap();
    json!([counts])
}

#[test]
fn it_opens_whole_and_gives_the_released_report() {
    let home = released("usage");
    let (counts, bytes) = (counts_as_released(&home), fs::read(home.db()).unwrap());
    let frozen: Value =
        serde_json::from_slice(&fs::read(fixture("format-1/report.json")).unwrap()).unwrap();
    let check = || {
        let report = home.json(&["report", "--period", "all", "--no-sync"]);
        let mut changed = differences(&frozen, &report, String::new());
        changed.retain(|change| !CHANGED_SINCE.iter().any(|key| change.contains(key)));
        assert_eq!(changed, [""; 0]);
        assert_eq!(home.column(COUNTS), counts);
    };
    check();
    let hub = home_of_2027();
    hub.run(&["merge", home.db().to_str().unwrap()]);
    assert_eq!(hub.column(COUNTS), counts);
    assert!(
        fs::read(home.db()).unwrap() == bytes,
        "reading has changed it"
    );
    assert_eq!(files_in(&home.path), [home.db()]);

    // A merge upgrades it, and unlike a sync leaves its config as it was.
    home.run(&["merge", "usage.db"]);
    assert_eq!(home.format(), 2);
    check();
    assert_same_content(&hub, &home);
}

/// Where `actual` lacks a value of `frozen`. It may have further keys.
fn differences(frozen: &Value, actual: &Value, path: String) -> Vec<String> {
    let below = |(key, frozen, actual): (String, &Value, &Value)| {
        differences(frozen, actual, format!("{path}/{key}"))
    };
    match frozen {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), value, &actual[key]))
            .flat_map(below)
            .collect(),
        Value::Array(items)
            if actual
                .as_array()
                .is_some_and(|all| all.len() == items.len()) =>
        {
            (0..)
                .zip(items)
                .map(|(index, item)| (format!("{index}"), item, &actual[index]))
                .flat_map(below)
                .collect()
        }
        _ => {
            Vec::from_iter((frozen != actual).then(|| format!("{path}: {frozen} is now {actual}")))
        }
    }
}

#[test]
fn urls_and_words_after_a_skills_name_leave_it_and_its_backups() {
    let home = released("usage");
    assert!(holds(&home.db(), "PLANTED"));
    let targets = "SELECT target FROM tool_calls WHERE session_id = 'links' ORDER BY called_at";
    assert_eq!(home.column(targets), json!([null, null, "deploy"]));
    home.run(&["backup", "before.db"]);
    home.run(&["sync"]);
    assert_eq!(
        home.traces_of("PLANTED"),
        [""; 0].map(std::path::PathBuf::from)
    );
    assert_eq!(home.column(targets), json!([null, null, "deploy"]));

    let backup = Connection::open(home.path.join("usage.db.v1.backup")).unwrap();
    let sql = format!("SELECT user_version, ({COUNTS}) FROM pragma_user_version");
    let (version, counts): (u8, String) = backup.query_row(&sql, [], |row| row.try_into()).unwrap();
    assert_eq!((version, json!([counts])), (1, home.column(COUNTS)));
}

#[test]
fn with_its_transcripts_it_equals_a_fresh_one_and_its_prune_holds() {
    let folders = ["demo", "format-1/home"];
    let [upgraded, moved, fresh] = [released("usage"), home_of_2027(), home_of_2027()]
        .map(|home| with_transcripts(home, &folders));
    fresh.run(&["prune", "--project", "/home/dev/forgotten", "--write"]);
    let old = released("usage");
    let merge_old = |home: &Home| home.run(&["merge", old.db().to_str().unwrap()]);
    merge_old(&moved);
    for home in [&upgraded, &moved] {
        home.run(&["sync"]);
        assert_same_content(home, &fresh);
        assert!(!holds(&home.db(), "forgotten"));
        merge_old(home);
        assert_same_content(home, &fresh);
    }
    // Release 0.1.0 took these three for one call.
    let calls = "SELECT result_tokens_est FROM tool_calls WHERE id = 'call_0' ORDER BY called_at";
    assert_eq!(upgraded.column(calls), json!([10, 20, 30]));
}

#[test]
fn forks_count_once_though_their_keys_have_changed_and_whichever_files_are_gone() {
    for gone in [&[][..], &["parent"], &["fork"], &["parent", "fork"]] {
        let old = released("forks");
        let [upgraded, merged] = [released("forks"), home_of_2027()].map(|home| {
            let home = with_transcripts(home, &["format-1/forks"]);
            for name in gone {
                fs::remove_file(
                    home.path
                        .join(format!(".codex/sessions/rollout-{name}.jsonl")),
                )
                .unwrap();
            }
            home.run(&["sync"]);
            home
        });
        merged.run(&["merge", old.db().to_str().unwrap()]);
        for (home, again) in [(&upgraded, &["sync", "--full"][..]), (&merged, &["sync"])] {
            for _ in 0..2 {
                for sql in [
                    "SELECT session_id || ' ' || output_tokens FROM responses WHERE client = 'codex' ORDER BY 1",
                    "SELECT session_id || ' ' || id FROM tool_calls WHERE client = 'codex' ORDER BY 1",
                ] {
                    assert_eq!(home.column(sql), old.column(sql), "without {gone:?}");
                }
                home.run(again);
            }
        }
    }
}

#[test]
fn no_fork_brings_its_pruned_calls_back_and_lines_cut_from_a_transcript_stay() {
    let home = with_transcripts(released("forks"), &["format-1/forks"]);
    let before = home.call_ids();
    assert!(
        before.to_string().contains("toolu_middle")
            && !before.to_string().contains("toolu_private")
    );
    let edited = home.path.join(".claude/projects/shop/edited.jsonl");
    let text = fs::read_to_string(&edited).unwrap();
    fs::write(
        edited,
        String::from_iter(
            text.split_inclusive('\n')
                .filter(|line| !line.contains("middle")),
        ),
    )
    .unwrap();
    home.run(&["sync"]);
    assert_eq!(home.call_ids(), before);
    fs::remove_dir_all(home.path.join(".claude/projects/private")).unwrap();
    home.run(&["sync", "--full"]);
    assert_eq!(home.call_ids(), before);
}

#[test]
fn a_kill_at_any_stage_loses_nothing_and_leaves_no_secret() {
    let counts = counts_as_released(&released("usage"));
    let stages: [fn(&Home) -> bool; 4] = [
        |home| {
            fs::read_dir(&home.path).unwrap().flatten().any(|file| {
                let name = file.file_name().into_string().unwrap();
                name.starts_with(".tmp") && home.exceeds(&name, 0)
            })
        },
        |home| home.exceeds("usage.db.v1.backup", 0),
        |home| home.exceeds("usage.db-wal", 0),
        |home| home.exceeds("usage.db-wal", 1_000_000),
    ];
    for (number, has_begun) in stages.into_iter().enumerate() {
        // A busy computer may miss a short stage.
        let mut homes = std::iter::repeat_with(|| released("usage")).take(50);
        let home = homes.find(|home| home.kill_when(&["sync"], || has_begun(home)));
        let home = home.unwrap_or_else(|| panic!("stage {number} never came"));
        assert_eq!(home.column(COUNTS), counts);
        home.run(&["sync"]);
        assert_eq!(home.column(COUNTS), counts);
        assert_eq!(home.column("PRAGMA integrity_check"), json!(["ok"]));
        assert!(home.traces_of("PLANTED").is_empty(), "stage {number}");
    }
}

#[cfg(unix)]
#[test]
fn without_room_for_the_upgrade_it_stays_as_it_is() {
    let home = released("usage");
    let counts = counts_as_released(&home);
    assert_eq!(home.with_files_up_to(200_000, &["sync"]).code, Some(1));
    assert_eq!(home.with_files_up_to(200_000, &["report"]).code, Some(0));
    assert_eq!(counts_as_released(&home), counts);
}

#[test]
fn peoples_own_tables_and_views_survive() {
    let home = released("usage");
    home.execute(
        "CREATE VIEW busiest AS SELECT server FROM tool_calls WHERE server IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC LIMIT 1;
         CREATE VIEW raw AS SELECT count(*) FROM call_rows;
         CREATE TABLE notes (session INTEGER REFERENCES session_rows (id) ON DELETE CASCADE, note TEXT);
         INSERT INTO notes VALUES (1, 'slow');
         CREATE TABLE clients (name TEXT); INSERT INTO clients VALUES ('Acme');
         CREATE VIEW customers AS SELECT name FROM clients;
         CREATE VIEW Spend AS SELECT 7;",
    );
    let own = ["busiest", "raw", "notes", "customers"];
    let conn = Connection::open(home.db()).unwrap();
    let expected = own.map(|name| {
        let value = conn.query_row(&format!("SELECT * FROM {name}"), [], |row| row.get(0));
        match value.unwrap() {
            rusqlite::types::Value::Text(text) => json!([text]),
            rusqlite::types::Value::Integer(number) => json!([number]),
            other => panic!("{other:?}"),
        }
    });
    drop(conn);
    for command in ["status", "sync"] {
        home.run(&[command]);
        assert_eq!(
            own.map(|name| home.column(&format!("SELECT * FROM {name}"))),
            expected
        );
        assert_eq!(
            home.column("SELECT * FROM my_clients UNION ALL SELECT * FROM my_spend"),
            json!(["Acme", 7])
        );
    }
}

#[test]
fn absurd_times_and_rows_deleted_by_hand_do_not_stop_it() {
    let home = released("usage");
    home.execute(
        "UPDATE call_rows SET at = -62135596800000 WHERE id = 'toolu_url';
         UPDATE call_rows SET at = 8e15, position = 8e15 WHERE id = 'toolu_cat';
         DELETE FROM session_rows WHERE name = 'gateway';
         DELETE FROM names WHERE name = 'Skill'",
    );
    home.log("s1", searches("s1", ["a"]));
    assert_has(&home.json(&["sync"]), json!({"warnings": []}));
    assert_eq!(
        home.column(
            "SELECT day FROM tool_calls WHERE session_id IN ('links', 'gateway') ORDER BY 1"
        ),
        json!(["2020-01-01", "2026-10-02", "2100-01-01"])
    );
    home.run(&["summary", "--period", "all"]);
}
