//! `startup` and `audit-config` list the instruction files that the client loads.

use crate::{
    codex_config,
    config_home::*,
    home::Home,
    startup::{RULE, busy_home},
};
use serde_json::json;

/// With each of `files`, and a session in `app/web`.
fn home(files: &[&str]) -> Home {
    let home = repository_home();
    files.iter().for_each(|file| put(&home, file, "Text."));
    home
}

fn loaded(home: &Home) -> Vec<String> {
    let files = home.json(&["startup", "--project", "app/web"])["instruction_files"].take();
    let paths = files
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].as_str().unwrap());
    paths.map(|path| path.replacen("~/", "", 1)).collect()
}

/// The names of the instruction files that `audit-config` gives to a client.
fn audited(home: &Home, client: &str) -> Vec<String> {
    let files = home.json(&["audit-config", "--project", "app/web"])["files"].take();
    let files = files.as_array().unwrap().iter().filter(|file| {
        !file["tokens_est"].is_null()
            && file["clients"].as_array().unwrap().contains(&json!(client))
    });
    files
        .map(|file| file["file"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn claude_code_loads_each_folder_above_with_its_rules_and_the_repositorys_memory() {
    let expected = [
        ".claude/CLAUDE.md",
        ".claude/rules/mine.md",
        "etc/claude-code/CLAUDE.md",
        "CLAUDE.md",
        "app/.claude/CLAUDE.md",
        "app/.claude/rules/team/style.md",
        "app/CLAUDE.local.md",
        "app/web/CLAUDE.md",
    ];
    let ignored = [
        "app/AGENTS.md",
        "app/web/MEMORY.md",
        "app/web/src/CLAUDE.md",
        "app/.claude/rules/a.txt",
    ];
    let home = home(&[&expected[..], &ignored].concat());
    home.put(
        "app/web/.claude/rules/ts.md",
        "---\npaths: **/*.ts\n---\nText.",
    );
    let slug = home
        .path
        .join("app")
        .to_str()
        .unwrap()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let memory = format!(".claude/projects/{slug}/memory/MEMORY.md");
    home.put(&memory, "Text.");
    assert_eq!(loaded(&home), [&expected[..], &[&memory]].concat());

    let audited = audited(&home, "Claude Code");
    assert_eq!(audited.len(), expected.len() + 2, "{audited:?}");
    assert!(
        audited.contains(&"~/app/CLAUDE.local.md".to_owned())
            && audited.contains(&".claude/rules/ts.md".to_owned())
    );

    let excludes = ["**/rules/**", "**/CLAUDE.md"];
    put(
        &home,
        LOCAL,
        json!({"claudeMdExcludes": excludes, "autoMemoryEnabled": false}),
    );
    assert_eq!(
        loaded(&home),
        ["etc/claude-code/CLAUDE.md", "app/CLAUDE.local.md"]
    );
}

#[test]
fn claude_code_reads_agents_md_only_without_a_file_of_its_own() {
    let home = home(&[
        ".claude/CLAUDE.md",
        "app/AGENTS.md",
        "app/web/AGENTS.override.md",
    ]);
    assert_eq!(loaded(&home), [".claude/CLAUDE.md", "app/AGENTS.md"]);
    assert_eq!(
        audited(&home, "Claude Code"),
        ["~/.claude/CLAUDE.md", "~/app/AGENTS.md"]
    );
    home.put("app/CLAUDE.local.md", "Text.");
    assert_eq!(loaded(&home), [".claude/CLAUDE.md", "app/CLAUDE.local.md"]);
    let both = json!({"options": {"instructionFiles": "claude-md-and-agents-md"}});
    put(
        &home,
        SETTINGS,
        json!({"pluginConfigs": {"agents-md@builtin": both}}),
    );
    assert_eq!(
        loaded(&home),
        [".claude/CLAUDE.md", "app/CLAUDE.local.md", "app/AGENTS.md"]
    );
}

#[test]
fn imports_go_four_deep_and_leave_the_project_only_with_permission() {
    let files = [
        "a b.md",
        "README",
        "code.md",
        "note.md",
        "logo.png",
        "5.md",
        "../out.md",
    ];
    let home = home(&["mine.md"]);
    files
        .iter()
        .for_each(|file| put(&home, &format!("app/web/{file}"), "Text."));
    for depth in 1..5 {
        home.put(
            &format!("app/web/{depth}.md"),
            format!("@{}.md @CLAUDE.md", depth + 1),
        );
    }
    home.put(".claude/CLAUDE.md", "@~/mine.md");
    let text = "See @1.md#top, **@README** and @a\\ b.md. `@code.md` me@note.md @logo.png @../out.md\n\n<!-- @note.md -->\n";
    home.put("app/web/CLAUDE.md", text);
    let own = [
        "CLAUDE.md",
        "1.md",
        "2.md",
        "3.md",
        "4.md",
        "README",
        "a b.md",
    ]
    .map(|it| format!("app/web/{it}"));
    let expected = [
        &[".claude/CLAUDE.md".to_owned(), "mine.md".to_owned()][..],
        &own,
    ]
    .concat();
    assert_eq!(loaded(&home), expected);
    let approved = json!({"hasClaudeMdExternalIncludesApproved": true});
    put(
        &home,
        ".claude.json",
        json!({"projects": {"{home}/app": approved}}),
    );
    assert_eq!(
        loaded(&home),
        [expected, vec!["app/out.md".to_owned()]].concat()
    );
}

#[test]
fn no_line_is_deleted_from_an_imported_file_that_people_read() {
    let home = busy_home();
    for file in [".claude/CLAUDE.md", "app/README.md", "app/docs/style.md"] {
        home.put(file, RULE);
    }
    home.put("app/CLAUDE.local.md", "@README.md @docs/style.md");
    assert_refuses(
        &home,
        "duplicateInstructions:app/README.md --force",
        "or people",
    );
    assert!(outcome(&home, "duplicateInstructions:app/docs/style.md")["trade_off"].is_string());
}

#[test]
fn codex_loads_one_file_from_each_folder_of_the_repository() {
    let home = codex_config::home();
    for file in [
        ".codex/AGENTS.md",
        "AGENTS.md",
        "app/AGENTS.md",
        "app/AGENTS.override.md",
        "app/web/TEAM.md",
    ] {
        home.put(file, "See @TEAM.md");
    }
    home.put(".codex/AGENTS.override.md", "\n");
    assert_eq!(
        loaded(&home),
        [".codex/AGENTS.md", "app/AGENTS.override.md"]
    );
    home.put(
        ".codex/config.toml",
        "project_doc_fallback_filenames = ['TEAM.md']",
    );
    assert_eq!(
        audited(&home, "Codex"),
        ["~/.codex/AGENTS.md", "~/app/AGENTS.override.md", "TEAM.md"]
    );
    put(
        &home,
        ".codex/config.toml",
        "projects.'{home}/app'.trust_level = 'untrusted'",
    );
    assert_eq!(loaded(&home), [".codex/AGENTS.md"]);
}

#[test]
fn no_line_is_deleted_from_a_file_that_another_agent_is_led_to() {
    for (other, content) in [
        ("app/GEMINI.md", "@CLAUDE.md"),
        (
            ".codex/config.toml",
            "project_doc_fallback_filenames = ['CLAUDE.md']",
        ),
    ] {
        let home = busy_home();
        for file in [".claude/CLAUDE.md", "app/CLAUDE.md"] {
            home.put(file, RULE);
        }
        let request = "duplicateInstructions:app/CLAUDE.md";
        assert_eq!(outcome(&home, request)["status"], "wouldApply");
        home.put(other, content);
        assert_refuses(&home, request, "other agents");
    }
}

#[test]
fn a_file_in_utf_16_is_named() {
    let home = Home::new();
    home.put("CLAUDE.md", b"\xFF\xFEh\0i\0");
    crate::home::assert_warns(&home.json(&["audit-config"]), "UTF-16");
}
