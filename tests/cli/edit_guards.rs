//! Files that `apply` must leave alone.

use crate::{
    home::Home,
    startup::{RULE, busy_home},
};
use std::fs;

const SERVER: &str = "unusedMcpServer:idle";
const LINES: &str = "duplicateInstructions:app/CLAUDE.md";

fn run(home: &Home, program: &str, args: &[&str]) {
    assert!(home.command_of(program, args).status().unwrap().success());
}

#[track_caller]
fn assert_skipped(home: &Home, request: &str, reason: &str) {
    let outcome = home.json(&["apply", "--write", request])["outcomes"][0].take();
    assert_eq!(outcome["status"], "skipped");
    assert!(
        outcome["reason"].as_str().unwrap().contains(reason),
        "{outcome}"
    );
}

/// The settings are a link into a repository, which does not track them yet.
fn home_with_dotfiles() -> Home {
    let home = busy_home();
    let settings = home.put("dotfiles/claude/settings.json", "{}\n");
    home.link(".claude/settings.json", settings);
    run(&home, "git", &["init", "-q", "dotfiles"]);
    home
}

#[test]
fn a_tracked_file_needs_permission_wherever_git_is_pointed() {
    let mut home = home_with_dotfiles();
    assert_eq!(
        home.json(&["apply", SERVER])["outcomes"][0]["status"],
        "wouldApply"
    );
    run(&home, "git", &["-C", "dotfiles", "add", "."]);
    run(&home, "git", &["init", "-q", "other"]);
    assert_skipped(&home, SERVER, "Git tracks this file");
    home.env
        .insert("GIT_DIR", home.path.join("other/.git").into());
    home.env
        .insert("GIT_INDEX_FILE", home.path.join("other/index").into());
    assert_skipped(&home, SERVER, "Git tracks this file");
    assert_eq!(
        home.json(&["apply", SERVER, "--write", "--allow-tracked"])["backup_id"],
        1
    );
}

#[test]
fn a_file_in_a_repository_is_spared_when_git_cannot_answer() {
    let mut home = home_with_dotfiles();
    home.env.insert("PATH", home.path.join("bin").into());
    assert_skipped(&home, SERVER, "git does not run");
    #[cfg(unix)]
    for (script, reason) in [
        ("exit 128", "fails there"),
        ("exec /bin/sleep 600", "does not answer"),
    ] {
        let git = home.put("bin/git", format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(git, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        assert_skipped(&home, SERVER, reason);
    }
}

#[track_caller]
fn assert_lines_stay(file: &str, make_link: impl Fn(&Home)) {
    let home = busy_home();
    home.put(".claude/CLAUDE.md", RULE);
    home.put("app/.github/CODEOWNERS", "");
    let file = home.put(file, RULE);
    make_link(&home);
    assert_skipped(&home, LINES, "other agents may read");
    assert_eq!(fs::read_to_string(file).unwrap(), RULE);
}

#[test]
fn lines_stay_in_a_file_that_has_another_name() {
    for (file, link, target) in [
        ("app/AGENTS.md", "app/CLAUDE.md", "AGENTS.md"),
        ("app/CLAUDE.md", "app/AGENTS.md", "CLAUDE.md"),
        (
            "app/CLAUDE.md",
            "app/.github/copilot-instructions.md",
            "../CLAUDE.md",
        ),
    ] {
        assert_lines_stay(file, |home| home.link(link, target));
    }
}

#[test]
fn lines_stay_in_a_file_that_has_a_hard_link() {
    assert_lines_stay("app/CLAUDE.md", |home| {
        fs::hard_link(home.join("app/CLAUDE.md"), home.join("app/AGENTS.md")).unwrap()
    });
}

#[cfg(unix)]
#[test]
fn a_fifo_in_place_of_settings_is_refused() {
    let home = busy_home();
    home.run(&["apply", "--write", "unusedSkill:pdf"]);
    fs::remove_file(home.path.join(".claude/settings.json")).unwrap();
    run(&home, "mkfifo", &[".claude/settings.json"]);
    assert_skipped(&home, SERVER, "not a regular file");
    assert!(home.error(&["rollback"], 1).contains("incomplete"));
}
