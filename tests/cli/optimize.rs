//! What each rule flags, and what it must leave alone.

use crate::{
    home::{Home, assert_has},
    lines::*,
    thread::{Thread, python_module},
};
use proptest::prelude::*;
use serde_json::{Value, json};

const FILE: &str = "/code/app/a.py";

fn optimize(build: impl for<'a> FnOnce(&'a mut Thread, &Home) -> &'a mut Thread) -> Value {
    let home = Home::new();
    build(&mut Thread::new("s1"), &home).save(&home);
    home.json(&["optimize"])
}

/// Each finding's rule and occurrences.
fn found(answer: &Value) -> String {
    let findings = answer["findings"].as_array().unwrap().iter();
    let mut found: Vec<_> = findings
        .map(|it| format!("{} {}", it["rule"].as_str().unwrap(), it["occurrences"]))
        .collect();
    found.sort();
    found.join(", ")
}

#[test]
fn a_large_file_read_three_times_is_saved_twice_not_230_percent() {
    let text = tokens(2000);
    let answer = optimize(|thread, _| thread.read(FILE, &text).read(FILE, &text).read(FILE, &text));
    assert_eq!(found(&answer), "large-file-read 1, repeated-file-read 2");
    let each = answer["tool_tokens"].as_u64().unwrap() / 3;
    let repeats = &answer["findings"][0];
    assert_has(
        repeats,
        json!({"severity": "high", "current_tokens": 2 * each, "saving_tokens": 2 * each, "basis": "measured"}),
    );
    assert_eq!(repeats["saving_usd"], repeats["cost_usd"]);
    assert_has(
        &repeats["examples"][0],
        json!({"subject": FILE, "session": "s1", "occurrences": 2}),
    );
    // The file is not on this machine, so there is nothing to count.
    assert_has(
        &answer["findings"][1],
        json!({"current_tokens": each, "saving_tokens": null, "basis": null}),
    );
}

#[test]
fn a_reread_with_a_reason_is_not_waste() {
    type Interlude = for<'a> fn(&'a mut Thread, &Home) -> &'a mut Thread;
    let (text, other) = (tokens(200), tokens(201));
    let between: [Interlude; 4] = [
        |thread, _| thread.edit(FILE, 1),
        |thread, _| thread.edit(FILE, 1).failed(),
        |thread, _| thread.compact(),
        |thread, home| thread.delegate(home, "a1", |agent| _ = agent.edit(FILE, 1)),
    ];
    for reason in between {
        assert_eq!(
            found(&optimize(|thread, home| reason(
                thread.read(FILE, &text),
                home
            )
            .read(FILE, &text))),
            ""
        );
    }
    assert_eq!(
        found(&optimize(|thread, _| thread
            .read(FILE, &text)
            .read(FILE, &other))),
        ""
    );
    assert_eq!(
        found(&optimize(|thread, _| thread
            .read(FILE, "no")
            .failed()
            .read(FILE, "no")
            .failed())),
        ""
    );
}

#[test]
fn ranges_repeat_only_where_they_overlap_and_nothing_ran_between() {
    let (whole, part, other) = (tokens(1000), tokens(100), tokens(101));
    let after_whole =
        optimize(|thread, _| thread.read(FILE, &whole).read_lines(FILE, 10, 10, &part));
    assert_eq!(found(&after_whole), "repeated-file-read 1");
    let next_page = optimize(|thread, _| {
        thread
            .read_lines(FILE, 1, 10, &part)
            .read_lines(FILE, 9, 10, &other)
    });
    assert_eq!(found(&next_page), "");
    let shifted = optimize(|thread, _| {
        thread
            .read_lines(FILE, 1, 10, &part)
            .read_lines(FILE, 3, 10, &other)
    });
    let share = |key: &str| shifted["total"][key].as_f64().unwrap();
    assert!((share("saving_tokens") / share("current_tokens") - 0.8).abs() < 0.02);
    let formatted = optimize(|thread, _| {
        thread
            .read(FILE, &whole)
            .shell("ruff format", "")
            .read_lines(FILE, 10, 10, &part)
    });
    assert_eq!(found(&formatted), "");
    let past_a_cut = optimize(|thread, _| {
        thread
            .read(FILE, &tokens(10_000))
            .read_lines(FILE, 1500, 10, &part)
    });
    assert_eq!(found(&past_a_cut), "large-file-read 1");
}

#[test]
fn only_shell_commands_that_read_or_search_are_flagged() {
    let long = tokens(2000);
    let answer = optimize(|thread, _| {
        thread
            .shell("cargo test | tail", &long)
            .shell("cargo test | grep ok", &long)
            .shell("cat > a.py", "");
        thread
            .shell("tail -50 server.log", &long)
            .shell("sed -n 1,200p data.csv", &long)
            .shell("cat README.md", &long)
            .read("/code/app/PLAN.md", &long);
        thread
            .shell("cat a.py", &long)
            .shell("rg todo | sort", &long)
            .shell("grep -c x a.py", "1")
    });
    assert_eq!(found(&answer), "shell-read 1, shell-search 1");
    assert_has(
        &answer["findings"][0],
        json!({"saving_tokens": 1500, "basis": "modelled"}),
    );
}

#[test]
fn ide_and_file_servers_are_known_by_their_tools_and_the_catalog_adds_more() {
    let home = Home::new();
    Thread::new("s1")
        .call(
            "mcp__phpstorm__get_file_text_by_path",
            json!({"pathInProject": "a.php"}),
            &tokens(900),
        )
        .call(
            "mcp__phpstorm__search_in_files_by_text",
            json!({}),
            &tokens(900),
        )
        .call("mcp__own__lookAround", json!({}), &tokens(900))
        .save(&home);
    assert_eq!(
        found(&home.json(&["optimize"])),
        "server-read 1, server-search 1"
    );
    home.put_config("catalog.toml", "tools.search = ['look around']");
    assert_eq!(
        found(&home.json(&["optimize"])),
        "server-read 1, server-search 2"
    );
    assert_eq!(
        found(&home.json(&["optimize", "--server", "own"])),
        "server-search 1"
    );
}

#[test]
fn advice_names_only_tools_that_the_person_has() {
    let advice = |answer: Value| answer["findings"][0]["advice"].as_str().unwrap().to_owned();
    let text = tokens(900);
    assert_eq!(
        advice(optimize(|thread, _| thread.shell("cat a.py", &text))),
        "Find the place first, then read only those lines."
    );
    let with_grep =
        optimize(|thread, _| thread.shell("cat a.py", &text).call("Grep", json!({}), ""));
    assert!(advice(with_grep).contains("with Grep"));
    let with_server = optimize(|thread, _| {
        thread
            .load(&["mcp__serena__find_symbol"])
            .shell("cat a.py", &text)
    });
    assert!(advice(with_server).starts_with("Ask serena"));
}

#[test]
fn an_idle_navigation_server_is_evidence_without_a_saving() {
    let tool = "mcp__serena__find_symbol";
    let idle = optimize(|thread, _| thread.load(&[tool, "mcp__gh__search"]).read(FILE, "x"));
    assert_eq!(found(&idle), "unused-navigation-server 1");
    assert_has(
        &idle["findings"][0]["examples"][0],
        json!({"subject": "serena", "saving_tokens": null}),
    );
    let used = optimize(|thread, home| {
        thread
            .load(&[tool])
            .read(FILE, "x")
            .delegate(home, "a1", |agent| _ = agent.call(tool, json!({}), "x"))
    });
    assert_eq!(found(&used), "");
}

#[test]
fn a_read_only_subagent_saves_only_what_its_parent_read_again() {
    let text = tokens(300);
    let answer = optimize(|thread, home| {
        thread.delegate(home, "a1", |agent| {
            _ = agent.read(FILE, &text).read("/code/app/b.py", &text)
        });
        thread.delegate(home, "a2", |agent| {
            _ = agent
                .read("/code/app/c.py", &text)
                .edit("/code/app/c.py", 1)
        });
        thread
            .read(FILE, &text)
            .read("/code/app/b.py", &"else".repeat(300))
    });
    assert_eq!(found(&answer), "read-only-subagent 1");
    let example = &answer["findings"][0]["examples"][0];
    assert_has(
        example,
        json!({"subject": "Explore a1", "saving_tokens": example["current_tokens"].as_u64().unwrap() / 2}),
    );
}

#[test]
fn an_mcp_call_repeats_only_with_the_same_result_and_no_change_between() {
    let answer = optimize(|thread, _| {
        let (get, click) = ("mcp__web__snapshot", "mcp__web__browser_click");
        thread
            .call(get, json!({}), "one")
            .call(get, json!({}), "one")
            .call(get, json!({}), "two");
        thread.call(get, json!({"full": true}), "two");
        thread
            .call(click, json!({}), "ok")
            .call(click, json!({}), "ok")
            .call(get, json!({}), "two")
    });
    assert_eq!(found(&answer), "repeated-mcp-call 1");
}

#[test]
fn a_tool_keeps_failing_when_it_does_so_often_and_by_its_own_fault() {
    let answer = optimize(|thread, _| {
        for n in 0..3 {
            thread
                .call("mcp__db__broken", json!({"n": n}), "no")
                .failed();
            thread.call("mcp__db__huge", json!({"n": n}), "<persisted-output>");
            thread
                .call(
                    "mcp__db__refused",
                    json!({"n": n}),
                    "The user doesn't want to proceed",
                )
                .failed();
            thread.call("mcp__db__busy", json!({"n": n}), "no").failed();
        }
        (0..10).fold(thread, |thread, n| {
            thread.call("mcp__db__busy", json!({"n": n}), "ok")
        })
    });
    assert_eq!(found(&answer), "failing-mcp-tool 6");
    assert_has(&answer["total"], json!({"calls_without_saving": 3}));
}

#[test]
fn an_unpriced_saving_is_null_even_beside_a_priced_zero() {
    let home = Home::new();
    Thread::new("s1").shell("rg x", "short").save(&home);
    assert_has(
        &home.json(&["optimize"])["findings"][0],
        json!({"severity": "low", "saving_usd": 0.0}),
    );
    // No request has carried the last result of a thread, so a shorter one saves no money.
    let last = [
        call("b", "Bash", json!({"command": "rg z"})).usage(10, 10, 0, 0),
        result("b", tokens(9000)),
    ];
    home.log("s3", jsonl(last.map(|line| line.session("s3"))));
    assert_has(
        &home.json(&["optimize"])["total"],
        json!({"saving_usd": 0.0}),
    );
    let unlogged = [
        call("a", "Bash", json!({"command": "rg y"})),
        result("a", tokens(9000)),
    ];
    home.log("s2", jsonl(unlogged.map(|line| line.session("s2"))));
    assert_has(
        &home.json(&["optimize"])["total"],
        json!({"saving_usd": null, "calls_without_cost": 1}),
    );
}

#[test]
fn a_cost_that_leaves_calls_out_never_passes_for_the_whole() {
    let (home, text) = (Home::new(), tokens(90_000));
    let (search, file) = (
        "mcp__fs__search_in_files_by_text",
        home.put("a.py", python_module()),
    );
    let file = file.to_str().unwrap();
    Thread::new("s1")
        .call(search, json!({}), &text)
        .read(file, &text)
        .shell("ls", "")
        .save(&home);
    let pages = || ["optimize", "report", "summary"].map(|command| home.run(&[command]));
    assert!(pages().iter().all(|page| !page.contains('≥')));

    let unlogged = [
        call("a", search, json!({})),
        result("a", tokens(900)),
        call("b", "Read", json!({"file_path": file})),
        result("b", tokens(900)),
    ];
    home.log("s2", jsonl(unlogged.map(|line| line.session("s2"))));
    assert!(pages().iter().all(|page| page.contains("≥$")));
    let answer = home.json(&["optimize", "--server", "fs"]);
    let unpriced = &answer["findings"][0]["examples"][1];
    assert_has(unpriced, json!({"session": "s2", "saving_usd": null}));
    assert_has(
        &answer["total"],
        json!({"calls_without_cost": 1, "unpriced_saving_tokens": unpriced["saving_tokens"]}),
    );
    let advice = answer["advice"].as_array().unwrap();
    assert!(
        advice
            .iter()
            .any(|one| one["kind"] == "server-search" && one["is_saving_partial"] == true),
        "{advice:?}"
    );
    if cfg!(feature = "outlines") {
        assert!(home.run(&["savings"]).contains("(part)"));
    }
}

#[test]
fn a_rule_holds_to_the_limit_that_its_description_names() {
    let limit = |answer: &Value| -> usize {
        let mut words = answer["findings"][0]["description"]
            .as_str()
            .unwrap()
            .split(' ');
        words.find_map(|word| word.parse().ok()).unwrap()
    };
    let search = optimize(|thread, _| thread.shell("rg x", &tokens(2000)));
    assert_eq!(search["total"]["saving_tokens"], 2000 - limit(&search));
    let read = |chars: usize| optimize(|thread, _| thread.read(FILE, &"x".repeat(chars)));
    let large = limit(&read(20_000));
    assert_eq!(
        [large, large + 1].map(|chars| found(&read(chars))),
        ["", "large-file-read 1"]
    );
}

#[test]
fn sessions_add_up_and_only_the_largest_are_examples() {
    let home = Home::new();
    for n in 1..=8 {
        // One failure a session, so only the window as a whole shows that the tool keeps failing.
        Thread::new(&format!("s{n}"))
            .call("mcp__db__get", json!({}), &tokens(100 * n))
            .failed()
            .save(&home);
    }
    let answer = home.json(&["optimize"]);
    assert_eq!(found(&answer), "failing-mcp-tool 8");
    assert_eq!(answer["total"]["saving_tokens"], answer["tool_tokens"]);
    let examples = answer["findings"][0]["examples"].as_array().unwrap().iter();
    let sessions: Vec<_> = examples.map(|example| &example["session"]).collect();
    assert_eq!(sessions, ["s8", "s7", "s6", "s5", "s4"]);
}

#[test]
fn text_at_80_columns() {
    let (home, text) = (Home::new(), tokens(900));
    assert!(home.run(&["optimize"]).contains("No sessions"));
    Thread::new("s1")
        .read(FILE, &text)
        .read(FILE, &text)
        .shell("rg x", &text)
        .save(&home);
    let page = home.run(&["optimize"]);
    insta::assert_snapshot!(page.split("\nA call counts").next().unwrap());
}

#[cfg(not(feature = "outlines"))]
#[test]
fn commands_that_need_outlines_say_so() {
    for command in ["savings", "benchmark"] {
        assert!(
            Home::new()
                .error(&[command], 1)
                .contains("`outlines` feature")
        );
    }
}

/// What to do, to which of two files, and with how long a result.
type Move = (u8, usize, usize);

fn play(thread: &mut Thread, files: &[String; 2], moves: &[Move]) {
    for &(kind, file, size) in moves {
        let (file, text) = (&files[file], tokens(size));
        match kind {
            0..=2 => thread.read(file, &text),
            3 => thread.read_lines(file, size as u64 / 100, 25, &text),
            4 => thread.shell(&format!("cat '{file}'"), &text),
            5 => thread.shell("rg x", &text),
            6 => thread.call("mcp__serena__read_file", json!({"path": file}), &text),
            7 => thread.call("mcp__db__get", json!({}), &text),
            8 => thread.call("mcp__db__get", json!({}), &text).failed(),
            9 => thread.edit(file, size as u64 / 10),
            _ => thread.compact(),
        };
    }
}

fn moves(most: usize) -> impl Strategy<Value = Vec<Move>> {
    let sizes = prop::sample::select(vec![0, 30, 700, 1300, 9000]);
    prop::collection::vec((0..11u8, 0..2usize, sizes), 0..most)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_saving_exceeds_its_cost_and_no_total_the_windows_tokens(delegated in moves(6), own in moves(25)) {
        let home = Home::new();
        let files = [("a.py", python_module()), ("b.py", "x = 1\n".into())].map(|(name, text)| home.put(name, text).display().to_string());
        let mut thread = Thread::new("s1");
        thread.load(&["mcp__serena__read_file"]).delegate(&home, "a1", |agent| play(agent, &files, &delegated));
        play(&mut thread, &files, &own);
        thread.save(&home);

        let number = |value: &Value| value.as_f64().unwrap_or(0.0);
        let window = number(&home.query("SELECT total(input_tokens + ifnull(result_tokens, 0)) AS n FROM tool_calls")[0]["n"]);
        let answer = home.json(&["optimize"]);
        let findings = answer["findings"].as_array().unwrap();
        let examples = findings.iter().flat_map(|finding| finding["examples"].as_array().unwrap());
        for waste in findings.iter().chain(examples).chain([&answer["total"]]) {
            prop_assert!(number(&waste["saving_tokens"]) <= number(&waste["current_tokens"]));
            prop_assert!(number(&waste["saving_usd"]) <= number(&waste["cost_usd"]));
        }
        let credited: f64 = findings.iter().map(|finding| number(&finding["current_tokens"])).sum();
        prop_assert_eq!(credited, number(&answer["total"]["current_tokens"]));
        prop_assert_eq!(number(&answer["tool_tokens"]), window);
        prop_assert!(credited <= window);
        prop_assert!(number(&answer["total"]["cost_usd"]) <= number(&answer["tool_cost_usd"]));

        if cfg!(feature = "outlines") {
            let answer = home.json(&["savings"]);
            for figures in answer["files"].as_array().unwrap().iter().chain([&answer["total"]]) {
                let rising = ["saving_tokens_low", "saving_tokens_high", "outlined_tokens", "current_tokens"];
                prop_assert!(rising.map(|key| number(&figures[key])).is_sorted(), "{}", figures);
                prop_assert!(number(&figures["current_tokens"]) <= window);
            }
        }
    }
}
