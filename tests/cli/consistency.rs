//! What all commands have in common.

use crate::{
    home::{Home, assert_has, assert_warns},
    lines::*,
};
use serde_json::json;

const ANALYSES: [&str; 7] = [
    "report", "summary", "trends", "session", "perf", "startup", "optimize",
];

#[test]
fn an_empty_answer_has_the_columns_and_keys_of_a_full_one() {
    let (empty, demo) = (Home::new(), Home::from_fixture("demo"));
    demo.put("package.json", r#"{"dependencies": {"playwright": "1"}}"#);
    demo.put("CLAUDE.md", "Start from `src/gone.py`.\n");
    demo.put("main.rs", "fn main() { main() }\n");
    let mut questions = ANALYSES
        .map(|command| format!("{command} --period all"))
        .to_vec();
    questions.extend(
        [
            "report --days 30 --compare",
            "trends --server github",
            "coverage",
            "audit-config",
            "status",
            "sync",
            "prune --before 2026-09-20",
            "report --period all --by client",
            "report --days 14 --compare --server github",
        ]
        .map(String::from),
    );
    if cfg!(feature = "outlines") {
        questions.extend(
            [
                "savings --period all",
                "savings --period all --server github",
                "benchmark",
            ]
            .map(String::from),
        );
    }
    for question in questions {
        let args: Vec<_> = question.split(' ').collect();
        let shape = |home: &Home| {
            let csv = home.run(&[&args[..], &["--format", "csv"]].concat());
            let keys = Vec::from_iter(home.json(&args).as_object().unwrap().keys().cloned());
            (csv.lines().next().map(str::to_owned), keys)
        };
        assert_eq!(shape(&empty), shape(&demo), "{question}");
    }
    assert_eq!(
        empty.run(&["rollback", "--format", "csv"]),
        "path,status,reason\n"
    );
    assert!(
        empty
            .run(&["rollback", "--list", "--format", "csv"])
            .starts_with("id,")
    );
}

#[test]
fn a_longer_window_is_suggested_only_where_there_is_one() {
    let home = Home::new();
    for command in ANALYSES {
        let all = home.run(&[command, "--period", "all"]);
        assert!(all.contains("found. `mcp-usage status`"), "{all}");
        let week = home.run(&[command, "--period", "week"]);
        assert!(week.contains("in this window; --period all"), "{week}");
    }
}

#[test]
fn api_tokens_and_tool_tokens_each_have_one_name() {
    let home = Home::from_fixture("demo");
    let summary = home.json(&["summary", "--period", "all"]);
    let billed = summary["usage"].as_object().unwrap().values();
    let billed: u64 = billed.map(|tokens| tokens.as_u64().unwrap()).sum();
    let whole = home.json(&["trends", "--period", "all"]);
    assert_eq!(whole["total"]["api_tokens"], billed);
    assert_eq!(whole["total"].get("tokens"), None);

    let github = home.server("github");
    let of_calls = ["input_tokens", "result_tokens"].map(|key| github[key].as_u64().unwrap());
    let narrowed = home.json(&["trends", "--period", "all", "--server", "github"]);
    assert_eq!(narrowed["total"]["tokens"], of_calls[0] + of_calls[1]);
    assert_eq!(narrowed["total"].get("api_tokens"), None);

    let text = ["summary", "trends"]
        .map(|command| home.run(&[command, "--period", "all", "--format", "markdown"]));
    for line in text
        .concat()
        .lines()
        .filter(|line| line.contains(" TOKENS |"))
    {
        let is_of_bill = ["CACHE HITS", "| DAY", "| TOP SESSION"]
            .iter()
            .any(|title| line.contains(title));
        assert_eq!(line.contains("API TOKENS"), is_of_bill, "{line}");
    }
}

#[test]
fn a_session_counts_once_it_has_a_call_or_a_response() {
    let home = Home::new();
    home.log("billed", searches("billed", ["a"]));
    let unbilled = search("b").session("unbilled").with("cwd", "/code/other");
    home.log("unbilled", jsonl([unbilled.second(1)]));
    let skills = attachment(json!({"type": "skill_listing", "content": "- review: Reviews"}));
    home.log(
        "empty",
        jsonl([skills, prompt("hi")].map(|line| line.session("empty").second(9))),
    );

    let summary = home.json(&["summary"]);
    let projects = summary["projects"].as_array().unwrap().iter();
    let counts = [
        &home.report()["sessions"],
        &summary["sessions"],
        &home.json(&["trends"])["total"]["sessions"],
        &json!(
            projects
                .map(|it| it["sessions"].as_u64().unwrap())
                .sum::<u64>()
        ),
    ];
    assert_eq!(counts, [&json!(2); 4]);
    assert_has(
        &home.json(&["status"]),
        json!({"sessions": 2, "empty_sessions": 1}),
    );
    assert_eq!(home.json(&["session"])["session"]["id"], "unbilled");
    assert_eq!(home.json(&["session", "empty"])["session"]["id"], "empty");
}

#[test]
fn a_filter_that_names_nothing_is_pointed_out() {
    let home = Home::from_fixture("demo");
    for command in ANALYSES.into_iter().chain(["dashboard"]) {
        assert_warns(
            &home.json(&[command, "--server", "git"]),
            "no MCP server is named `git`",
        );
        assert_warns(
            &home.json(&[command, "--project", "/home/dev/sho"]),
            "no session has run in",
        );
        let known = home.json(&[command, "--server", "github", "--project", "/home/dev"]);
        assert_eq!(known["warnings"], json!([]), "{command}");
    }
}

#[test]
fn calls_that_one_server_narrows_are_said_to_be_its_own() {
    let home = Home::from_fixture("demo");
    for command in ["report", "summary", "session"] {
        let text = home.run(&[command, "--server", "github"]);
        assert!(text.contains(" to github"), "{text}");
    }
}

#[test]
fn text_fits_its_width_and_has_no_trailing_spaces() {
    let mut home = Home::from_fixture("demo");
    let others = [
        "report --full",
        "report --by project",
        "report --server playwright",
        "summary --full",
        "session --full",
    ];
    for width in [80, 140] {
        home.env.insert("COLUMNS", width.to_string().into());
        for question in ANALYSES.into_iter().chain(others) {
            let args = Vec::from_iter(question.split(' ').chain(["--period", "all"]));
            for line in home.run(&args).lines() {
                assert!(
                    line.chars().count() <= width && !line.ends_with(' '),
                    "{question}: {line:?}"
                );
            }
        }
    }
}

#[test]
fn an_answer_fits_the_screen_grows_with_it_and_ends_with_the_next_step() {
    let mut home = Home::from_fixture("demo");
    for question in [
        "report",
        "report --server playwright",
        "summary",
        "session b8bb0183",
        "perf",
    ] {
        let args = Vec::from_iter(question.split(' ').chain(["--period", "all"]));
        let [short, tall] = [24, 50].map(|height| {
            home.env.insert("LINES", height.to_string().into());
            let text = home.run(&args);
            assert!(text.lines().count() < height, "{text}");
            assert!(
                text.lines()
                    .rev()
                    .take(3)
                    .any(|line| line.starts_with("Next  ")),
                "{text}"
            );
            text.lines().count()
        });
        let whole = home.run(&[&args[..], &["--full"]].concat()).lines().count();
        assert!(
            short <= tall && tall <= whole,
            "{question}: {short} {tall} {whole}"
        );
    }
}

#[test]
fn json_is_short_for_its_format() {
    let home = Home::from_fixture("demo");
    for args in [&[][..], &["summary"], &["optimize"]] {
        let with = |flags: &[&str]| home.run(&[args, flags].concat());
        assert_eq!(with(&["--json"]), with(&["--format", "json"]));
    }
    home.error(&["report", "--json", "--format", "csv"], 2);
}

#[test]
fn a_session_has_its_own_waste() {
    let home = Home::from_fixture("demo");
    let answer = home.json(&["session", "b8bb0183"])["session"].take();
    let findings = answer["findings"].as_array().unwrap();
    assert_eq!(findings[0]["rule"], "repeated-file-read");
    for example in findings
        .iter()
        .flat_map(|it| it["examples"].as_array().unwrap())
    {
        assert_eq!(example["session"], answer["id"]);
    }
    assert!(
        home.run(&["session", "b8bb0183"])
            .contains("repeated-file-read")
    );
    assert!(
        home.run(&["session", "b8bb0183", "--full"])
            .contains("\nWaste\nRULE")
    );
}

#[test]
fn never_called_servers_have_a_disabled_column_only_if_one_is() {
    let mut home = Home::from_fixture("demo");
    home.env.remove("COLUMNS");
    assert!(home.run(&["report"]).contains("DISABLED IN"));
    home.put(".claude.json", "{}");
    let report = home.run(&["report"]);
    assert!(
        report.contains("TOKENS/START") && !report.contains("DISABLED IN"),
        "{report}"
    );
}

#[test]
fn audit_config_follows_each_clients_home_variable() {
    let (mut home, elsewhere) = (Home::new(), Home::new());
    home.put(".codex/AGENTS.md", "Not loaded.\n");
    let claw = elsewhere.put("claw/settings.json", "{}");
    let codex = elsewhere.put("codex/AGENTS.md", "Be brief.\n");
    home.env
        .insert("CLAW_CONFIG_HOME", claw.parent().unwrap().into());
    home.env
        .insert("CODEX_HOME", codex.parent().unwrap().into());
    let audit = home.json(&["audit-config"]);
    let files = audit["files"].as_array().unwrap().iter();
    let files: Vec<_> = files.map(|file| file["file"].as_str().unwrap()).collect();
    assert_eq!(files, [codex, claw].map(crate::home::with_slashes));
}

#[test]
fn bare_flags_are_the_reports_even_if_a_value_names_a_command() {
    let home = Home::from_fixture("demo");
    let flags = ["--period", "all", "--server", "status"];
    assert_eq!(
        home.run(&flags),
        home.run(&[&["report"], &flags[..]].concat())
    );
}

#[test]
fn findings_are_a_list_in_markdown() {
    let home = Home::new();
    home.put("CLAUDE.md", "Start from `src/gone.py`.\n");
    home.put("src/here.py", "");
    let page = home.run(&["audit-config", "--format", "markdown"]);
    assert!(
        page.contains("\n- CLAUDE.md:1: `src/gone.py` does not exist"),
        "{page}"
    );
}
