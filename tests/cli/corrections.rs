//! A stored figure can be replaced, by a newer parser or by a full sync, in any order of events.

use crate::{
    home::{Home, assert_has},
    lines::*,
    merge::merge,
    scripts::{CLIENTS, config, turns, written},
    stored::{assert_same_content, files_in},
};
use proptest::prelude::*;
use serde_json::{Value, json};

/// Makes a database look as if a faulty earlier parser had filled it: its figures are too high, and
/// where `{rekeyed}` holds, its keys are others. The `DELETE` has the totals worked out again.
const AS_AN_OLDER_PARSER: &str = "
    UPDATE response_rows SET parser_version = 1, output = output + 1000, key = iif({rekeyed}, ~key, key);
    UPDATE call_rows SET parser_version = 1, result_parser_version = min(result_parser_version, 1), result_chars = result_chars + 4000,
        outcome = iif(outcome IS NULL, NULL, 'denied'), key = iif({rekeyed}, ~key, key);
    UPDATE attachment_rows SET parser_version = 1, key = iif({rekeyed}, ~key, key);
    UPDATE threads SET oldest_parser = 1;
    UPDATE readings SET parser_version = 1;
    UPDATE sync_state SET stamp = NULL;
    DELETE FROM cursors;
    INSERT INTO machines VALUES ('gone', 'gone', 0); DELETE FROM machines WHERE id = 'gone'";

#[derive(Clone, Copy, Debug)]
enum Step {
    Sync,
    FullSync,
    MergeOlder,
    MergeFresh,
}

proptest! {
    #![proptest_config(config(6))]

    #[test]
    fn a_newer_parsers_reading_replaces_the_older_in_any_order(
        turns in turns(),
        starts_older: bool,
        steps in prop::sample::subsequence(vec![Step::Sync, Step::FullSync, Step::MergeFresh], 1..=3)
            .prop_flat_map(|steps| Just([steps, vec![Step::MergeOlder; 2]].concat()).prop_shuffle()),
    ) {
        for client in CLIENTS {
            let [fresh, older, home] = [(); 3].map(|()| written(client, &turns));
            // Without times of their own, records can be corrected only under their old keys.
            let as_older = AS_AN_OLDER_PARSER.replace("{rekeyed}", if client.has_times { "key % 3 = 0" } else { "0" });
            fresh.run(&["sync"]);
            for home in [&older, &home].into_iter().take(1 + usize::from(starts_older)) {
                home.run(&["sync"]);
                home.execute(&as_older);
            }
            for step in &steps {
                match step {
                    Step::Sync => _ = home.run(&["sync"]),
                    Step::FullSync => _ = home.run(&["sync", "--full"]),
                    Step::MergeOlder => _ = merge(&home, &older),
                    Step::MergeFresh => _ = merge(&home, &fresh),
                }
            }
            assert_same_content(&home, &fresh);
        }
    }

    #[test]
    fn a_full_sync_takes_lowered_figures_and_no_merge_raises_them_again(turns in turns(), share in 1..4_usize) {
        let lowered = Vec::from_iter(turns.iter().map(|turns| Vec::from_iter(turns.iter().map(|turn| turn.with_smaller_result(share)))));
        for client in CLIENTS {
            let [home, hub] = [(); 2].map(|()| written(client, &turns));
            let fresh = written(client, &lowered);
            for home in [&home, &hub, &fresh] {
                home.run(&["sync"]);
            }
            home.run(&["backup", "before.db"]);
            for file in files_in(&fresh.path).iter().filter(|file| file.extension().is_some_and(|kind| kind == "jsonl")) {
                std::fs::copy(file, home.path.join(file.strip_prefix(&fresh.path).unwrap())).unwrap();
            }
            home.run(&["sync", "--full"]);
            assert_same_content(&home, &fresh);
            home.run(&["merge", "before.db"]);
            merge(&hub, &home);
            assert_same_content(&home, &fresh);
            assert_same_content(&hub, &fresh);
        }
    }
}

#[test]
fn a_row_that_only_an_older_parser_made_goes_also_if_its_line_is_the_last() {
    let home = Home::new();
    home.log("s1", jsonl([search("a"), search("b").second(9)]));
    home.run(&["sync"]);
    home.execute(&AS_AN_OLDER_PARSER.replace("{rekeyed}", "0"));
    home.log("s1", jsonl([search("a"), line("system").second(9)]));
    home.run(&["sync"]);
    assert_eq!(home.call_ids(), json!(["a"]));
}

fn figures(home: &Home) -> Value {
    home.column("SELECT outcome || ' ' || result_tokens_est FROM tool_calls UNION ALL SELECT output_tokens FROM responses")
}

#[test]
fn only_a_full_sync_takes_a_rewritten_transcripts_lower_figures() {
    let home = Home::new();
    home.log(
        "s1",
        jsonl([
            search("a").usage(1, 900, 0, 0),
            result("a", tokens(1000)).failed(),
        ]),
    );
    home.run(&["sync"]);
    home.log(
        "s1",
        jsonl([search("a").usage(1, 9, 0, 0), result("a", tokens(10))]),
    );
    home.run(&["sync"]);
    assert_eq!(figures(&home), json!(["error 1000", 900]));
    home.run(&["sync", "--full"]);
    assert_eq!(figures(&home), json!(["ok 10", 9]));
    assert_has(
        &home.server("gh"),
        json!({"errors": 0, "result_tokens_est": 10}),
    );
}

#[test]
fn a_cut_transcript_a_stale_copy_and_a_fork_lower_nothing() {
    let start = reply("msg_a")
        .with("message/stop_reason", Value::Null)
        .usage(1, 1, 0, 0);
    let whole = jsonl([
        start.clone(),
        search("a").usage(1, 900, 0, 0),
        result("a", tokens(1000)),
    ]);
    let short = [search("a").usage(1, 9, 0, 0), result("a", tokens(10))];
    let fork = short
        .clone()
        .map(|line| line.session("s2").with("forkedFrom/sessionId", "s1"));
    for files in [
        vec![jsonl([start])],
        vec![whole.clone(), jsonl(short)],
        vec![jsonl(fork)],
    ] {
        let home = Home::new();
        home.log("0", &whole);
        home.run(&["sync"]);
        for (number, content) in files.iter().enumerate() {
            home.log(&number.to_string(), content);
        }
        home.run(&["sync", "--full"]);
        assert_eq!(figures(&home), json!(["ok 1000", 900]));
    }
}
