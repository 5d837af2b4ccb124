//! What all commands have in common.

use crate::home::Home;

const ANALYSES: [&str; 7] = [
    "report", "summary", "trends", "session", "perf", "startup", "optimize",
];

#[test]
fn an_empty_csv_has_the_header_of_a_full_one() {
    let (empty, demo) = (Home::new(), Home::from_fixture("demo"));
    for command in ANALYSES {
        let args = [command, "--period", "all", "--format", "csv"];
        let (none, some) = (empty.run(&args), demo.run(&args));
        let (none, some) = (none.lines().next().unwrap(), some.lines().next().unwrap());
        // The summary's one sheet gains columns with each kind of row.
        assert!(
            none == some || command == "summary" && some.starts_with(none),
            "{command}"
        );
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
        assert!(
            command == "session" || week.contains("in this window. Try a longer one"),
            "{week}"
        );
    }
}

#[test]
fn text_fits_80_columns_and_has_no_trailing_spaces() {
    let home = Home::from_fixture("demo");
    for command in ANALYSES {
        for line in home.run(&[command, "--period", "all"]).lines() {
            assert!(
                line.chars().count() <= 80 && !line.ends_with(' '),
                "{command}: {line:?}"
            );
        }
    }
}

#[test]
fn a_session_ends_with_its_own_waste() {
    let home = Home::from_fixture("demo");
    let answer = home.json(&["session", "b8bb0183"]);
    let findings = answer["findings"].as_array().unwrap();
    assert_eq!(findings[0]["rule"], "repeated-file-read");
    for example in findings
        .iter()
        .flat_map(|it| it["examples"].as_array().unwrap())
    {
        assert_eq!(example["session"], answer["id"]);
    }
    assert!(home.run(&["session", "b8bb0183"]).contains("\nWaste\nRULE"));
}

#[test]
fn never_called_servers_have_a_disabled_column_only_if_one_is() {
    let home = Home::from_fixture("demo");
    assert!(home.run(&["report"]).contains("DISABLED IN"));
    let linear = home.run(&["report", "--server", "claude.ai Linear"]);
    assert!(
        linear.contains("TOKENS/START") && !linear.contains("DISABLED IN"),
        "{linear}"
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
    assert_eq!(files, [claw.to_str().unwrap(), codex.to_str().unwrap()]);
}
