//! Merges in any order give what one sync of all the transcripts does.

use crate::{home::Home, lines::*, merge::merge, scripts::config};
use proptest::prelude::*;
use serde_json::{Value, json};

/// One of three related transcripts: a session, its fork, and one that repeats a call of it.
fn transcript(which: usize) -> Vec<Value> {
    let load = json!({"type": "mcp_instructions_delta", "addedNames": ["gh", "idle"]});
    let original = vec![
        attachment(load).with("uuid", "n1"),
        search("a").usage(10, 1, 100, 0).second(1),
        search("a").usage(10, 9, 100, 0).second(2),
        result("a", tokens(40)).second(3),
        call("b", "Bash", json!({})).usage(5, 5, 60, 100).second(4),
        result("b", tokens(7)).failed().second(5),
    ];
    let own = |session: &str, start| {
        [
            search(session).usage(1, 1, 20, 160).second(start),
            result(session, tokens(3)).second(start + 1),
            reply(&format!("msg_end_{session}"))
                .usage(1, 1, 9, 180)
                .second(start + 2),
        ]
    };
    let (session, mut lines) = match which {
        0 => ("s0", original),
        1 => (
            "s1",
            original
                .into_iter()
                .map(|line| line.with("forkedFrom/sessionId", "s0"))
                .collect(),
        ),
        _ => (
            "s2",
            vec![search("a").second(9), result("a", tokens(50)).second(10)],
        ),
    };
    lines.extend(own(session, 20));
    lines
        .into_iter()
        .map(|line| line.session(session))
        .collect()
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn a_merge_gives_the_views_of_one_sync_of_all_the_files(
        lengths in prop::array::uniform2(prop::array::uniform3(0..10_usize)),
    ) {
        let (machines, whole) = ([Home::new(), Home::new()], Home::new());
        for (index, (machine, lengths)) in machines.iter().zip(lengths).enumerate() {
            for (which, length) in lengths.into_iter().enumerate() {
                let start = jsonl(transcript(which).into_iter().take(length));
                machine.log(&format!("s{which}"), &start);
                whole.log(&format!("{index}/s{which}"), &start);
            }
            machine.run(&["sync"]);
        }
        merge(&machines[0], &machines[1]);
        for view in ["tool_calls ORDER BY id", "responses ORDER BY responded_at, session_id", "server_loads ORDER BY session_id, server"] {
            let sql = format!("SELECT * FROM {view}");
            prop_assert_eq!(machines[0].query(&sql), whole.query(&sql));
        }
    }

    /// Each of three machines has synced some start of each transcript.
    #[test]
    fn merges_in_any_order_twice_or_both_ways_give_one_report(
        lengths in prop::array::uniform3(prop::array::uniform3(0..10_usize)),
        order in Just(vec![0_usize, 1, 2, 0, 1, 2]).prop_shuffle(),
        exchanges in prop::collection::vec((0..3_usize, 0..3_usize), 0..4),
    ) {
        let machines = lengths.map(|lengths| {
            let home = Home::new();
            for (which, length) in lengths.into_iter().enumerate() {
                home.log(&format!("s{which}"), jsonl(transcript(which).into_iter().take(length)));
            }
            home.put(".claude.json", json!({"mcpServers": {format!("server{}", lengths[0]): {}}}).to_string());
            home.run(&["sync"]);
            home
        });
        let answers = |home: &Home| ["report", "summary"].map(|command| {
            let mut answer = home.json(&[command, "--no-sync"]);
            answer["warnings"].take();
            answer
        });
        let hub = |order: &[usize]| {
            let hub = Home::new();
            for &other in order {
                merge(&hub, &machines[other]);
            }
            answers(&hub)
        };

        let expected = hub(&[0, 1, 2]);
        prop_assert_eq!(&hub(&order), &expected);
        for (into, other) in exchanges.into_iter().chain([(0, 1), (0, 2), (1, 0), (2, 1)]) {
            merge(&machines[into], &machines[other]);
        }
        for machine in &machines {
            prop_assert_eq!(&answers(machine), &expected);
        }
    }
}
