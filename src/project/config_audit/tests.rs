use super::*;
use crate::project::walk::sample_project;

const RULE: &str = "Write a failing test before you fix a bug.\n";

/// Audits `app` in a home made of `files`; one line for each finding.
fn findings(files: &[(&str, &str)]) -> Vec<String> {
    let home = sample_project(files);
    let project = home.path().join("app");
    let places = Places {
        project: &project,
        env: &Environment::at(home.path().to_owned()),
    };
    let tools = KnownTools(
        [
            ("my__db".into(), ["run_query".into()].into()),
            ("gh".into(), [].into()),
        ]
        .into(),
    );
    let found = audit(&places, tools).findings.into_iter();
    found
        .map(|one| format!("{}:{} {}; {}", one.file, one.line, one.message, one.fix))
        .collect()
}

#[test]
fn dead_paths_are_found_and_lookalikes_are_not() {
    let rules = "See `crates/x/src/lib.rs:10`, `x/src/lib.rs`, `crates/x/src/lib` and [it](crates/x/src/lib.rs#a).\n\
        Branch `feature/login`, type `text/html`, `github.com/a/b.git`, `/api/users`, `src/*.rs`.\n\
        Built: `dist/app.js`, `gen/api.ts`. Mail @someone, install @scope/pkg, [web](https://a.example/b.md).\n\
        Start at `crates/y/src/lib.rs`.\n\
        @docs/gone.md\n\
        Load `skills/pdf` and `skills/gone`.\n";
    let files = [
        ("app/CLAUDE.md", rules),
        ("app/crates/x/src/lib.rs", ""),
        ("app/.gitignore", "gen/\n"),
        (".claude/skills/pdf/SKILL.md", ""),
        (".claude/CLAUDE.md", "Tests go in `tests/unit.rs`."),
    ];
    assert_eq!(
        findings(&files),
        [
            "CLAUDE.md:4 `crates/y/src/lib.rs` does not exist; did you mean `crates/x/src/lib.rs`?",
            "CLAUDE.md:5 `docs/gone.md` does not exist; correct the path or delete the mention",
            "CLAUDE.md:6 `skills/gone` does not exist; correct the path or delete the mention",
        ]
    );
}

#[test]
fn examples_and_run_time_files_are_no_dead_paths() {
    let rules = "Number them, e.g.\n`src/0008_add.sql` or `addColumn`. The parser is `src/dead1.rs`.\n\n\
        Create `src/plugin.rs`, or copy `src/my-plugin.rs`. Read `src/local.md` if it exists.\n\n\
        It reads `~/.tool/notes.md`, `.tool/state.json` and `src/app.log`. `src/index.json` is written on exit.\n\n\
        Name them `src/YYYYMMDD_name.sql` and `src/ComponentName/index.ts`.\n\n\
        For example:\n\n- `src/one.rs`\n\n\
        Layout:\n\n- `src/dead2.rs` writes the index, like `src/two.rs`\n- `src/dead3.json`\n\n\
        | File | Is |\n|---|---|\n| `src/three.rs` | generated |\n| `src/dead4.rs` | ours |\n\n\
        ## Examples\n`src/four.rs`\n## Rules\n`src/dead5.rs`\n";
    let found = findings(&[("app/CLAUDE.md", rules), ("app/src/main.rs", "")]);
    let paths: Vec<_> = found
        .iter()
        .filter_map(|one| one.split('`').nth(1))
        .collect();
    assert_eq!(
        paths,
        [
            "src/dead1.rs",
            "src/dead2.rs",
            "src/dead3.json",
            "src/dead4.rs",
            "src/dead5.rs"
        ]
    );
}

#[test]
fn a_hint_is_related_or_absent() {
    for (path, namesakes, hint) in [
        (
            "src/cart.js",
            &["src/cart.ts", "old/cart.js"][..],
            Some("src/cart.ts"),
        ),
        ("src/cart.js", &["shop/cart.js"], Some("shop/cart.js")),
        ("src/cart.js", &["shop/cart.js", "till/cart.js"], None),
        ("src/cart.js", &["docs/cart.md", "src/cart"], None),
        (
            "tool/config.json",
            &["src/config.rs", "web/config.json"],
            None,
        ),
    ] {
        assert_eq!(hints::moved_to(path, namesakes.iter().copied()), hint);
    }
    for (name, known, is_related) in [
        ("parseHeader", "parseHaeder", true),
        ("load_file", "load_files", true),
        ("parse_line", "parseLine", false),
        ("getUser", "setUser", false),
        ("readLine", "readLink", false),
        ("useState", "useStore", false),
    ] {
        assert_eq!(
            hints::respelled(name, [known]).is_some(),
            is_related,
            "{name}"
        );
    }
}

#[test]
fn stale_names_are_checked_against_code_manifests_and_servers() {
    let rules = "Run `cargo`, call `loadUser()`, name things in `snake_case`, use `TodoWrite` and `run_query`.\n\
        Never use `oldHelper`.\n\
        Call `Store::loadUsers`.\n\
        ```sh\nnpm run build && pnpm install\npnpm test:units\n```\n\
        Prefer mcp__my__db__run_query, mcp__gh__anything, `mcp__gh__*` and mcp__<server>__<tool>.\n\
        Then mcp__my__db__run_queries or mcp__jira__search.\n";
    let files = [
        ("app/.cursor/rules/deep/a.mdc", rules),
        ("app/user.js", "function loadUser() {}"),
        (
            "app/package.json",
            r#"{"scripts": {"build": "x", "test:unit": "y"}}"#,
        ),
    ];
    let found: Vec<_> = findings(&files)
        .iter()
        .map(|one| one.replace(".cursor/rules/deep/a.mdc:", ""))
        .collect();
    assert_eq!(
        found,
        [
            "3 `loadUsers` is nowhere in the source; did you mean `loadUser`?",
            "6 no manifest has a script `test:units`; did you mean `test:unit`?",
            "9 no MCP server `jira` is configured or has been seen; update the name or delete the mention",
            "9 the server `my__db` has not offered a tool `run_queries`; did you mean `run_query`?",
        ]
    );
}

#[test]
fn config_is_checked_without_showing_a_value() {
    let settings = "{\"hooks\": [\n{\"command\": \"\\\"$CLAUDE_PROJECT_DIR\\\"/ok.sh\"},\n\
        {\"command\": \"bash .claude/SECRET.sh\"},\n{\"cwd\": \"C:\\\\Users\\\\SECRET\\\\app\"}]}";
    let found = findings(&[
        ("app/.claude/settings.json", settings),
        (
            "app/.claude/settings.local.json",
            r#"{"cwd": "/home/me/app"}"#,
        ),
        ("app/.mcp.json", "{\n\"token\": SECRET"),
        ("app/ok.sh", ""),
        (
            ".claude/CLAUDE.md",
            "Tools are in /home/me/.local/bin.\nThe shop is in /Users/me/shop.\n",
        ),
    ]);
    let places: Vec<_> = found
        .iter()
        .filter_map(|one| one.split(' ').next())
        .collect();
    assert_eq!(
        places,
        [
            ".claude/settings.json:3",
            ".mcp.json:2",
            ".claude/settings.json:4",
            "~/.claude/CLAUDE.md:2"
        ]
    );
    assert!(!found.concat().contains("SECRET"));
}

#[test]
fn only_files_that_one_client_loads_together_are_redundant() {
    assert_eq!(
        findings(&[("app/CLAUDE.md", RULE), ("app/AGENTS.md", RULE)]),
        [""; 0]
    );
    let found = findings(&[
        ("app/CLAUDE.md", "@AGENTS.md\n"),
        ("app/AGENTS.md", RULE),
        (".claude/CLAUDE.md", RULE),
    ]);
    assert_eq!(
        found,
        [
            "AGENTS.md:1 this line repeats ~/.claude/CLAUDE.md; keep one copy: both files are loaded together"
        ]
    );
    let scoped = format!("---\npaths: a/**\n---\n{RULE}");
    assert_eq!(
        findings(&[
            ("app/.claude/rules/a.md", &scoped),
            ("app/.claude/rules/b.md", &scoped)
        ]),
        [""; 0]
    );
}

#[test]
fn a_long_file_and_its_long_section_are_bloat() {
    let found = findings(&[(
        "app/AGENTS.md",
        &format!("## Short\n\n## Long\n{}", RULE.repeat(200)),
    )]);
    assert!(
        found[0].starts_with("AGENTS.md:1 this file is about 2155 tokens"),
        "{found:?}"
    );
    assert!(
        found[1].starts_with("AGENTS.md:3 this section is about 2152 tokens"),
        "{found:?}"
    );
}

#[test]
fn a_config_is_as_valid_as_its_client_finds_it() {
    let commented = "{\n// ours\n\"mcpServers\": {\"jira\": {},}}";
    let rules = ("app/AGENTS.md", "Use mcp__jira__search.");
    assert_eq!(
        findings(&[rules, ("app/.cursor/mcp.json", commented)]),
        [""; 0]
    );
    assert!(
        findings(&[("app/.mcp.json", commented)])[0]
            .starts_with(".mcp.json:2 the file is not valid JSON")
    );
    for valid in ["", r#"{"cut": "\ud83d"}"#] {
        assert_eq!(findings(&[("app/.claude/settings.json", valid)]), [""; 0]);
    }
}

#[test]
fn line_ends_and_odd_paths_change_nothing() {
    let rules = "# Café\n\nSee [it](.//gone.md),\nand `src/gone.rs`.\n";
    let [unix, windows, old_mac] =
        [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")].map(|(mark, end)| {
            let saved = mark.to_owned() + &rules.replace('\n', end);
            findings(&[("app/CLAUDE.md", &saved), ("app/.gitignore", "gen/\n")])
        });
    assert!(
        unix[0].starts_with("CLAUDE.md:3 ") && unix[1].starts_with("CLAUDE.md:4 "),
        "{unix:?}"
    );
    assert_eq!([&windows, &old_mac], [&unix; 2]);
}
