//! OpenCode's config, and the names of tools that only it explains.

use crate::{home::Home, opencode_rows::*};
use serde_json::json;
use std::fs;

const OWN: &str = ".config/opencode/opencode.json";

#[test]
fn a_tool_finds_its_server_whenever_config_names_it() {
    let home = Home::new();
    let names = [
        "my_docs_v2_find_all",
        "my_ping",
        "apply_patch",
        "read_mcp_resource",
        "todowrite",
    ];
    let calls = names.map(|name| call(name, name, ""));
    Database::open(&home, DATABASE)
        .session("s1", None, 0)
        .respond("s1", response(1, 100, 5), &calls);
    let tools = || home.table("SELECT server, tool FROM tool_calls ORDER BY id");
    let with = |docs| {
        [
            ",apply_patch",
            docs,
            "my,ping",
            ",read_mcp_resource",
            ",todowrite",
        ]
    };
    assert_eq!(tools(), with("my,docs_v2_find_all"));
    let server = json!({"type": "local"});
    let file = home.put(
        OWN,
        json!({"mcp": {"my": server, "my_docs.v2": server, "apply": server}}).to_string(),
    );
    assert_eq!(tools(), with("my_docs_v2,find_all"));
    fs::remove_file(file).unwrap();
    home.run(&["sync", "--full"]);
    home.run(&["prune", "--before", "2026-01-01"]);
    assert_eq!(tools(), with("my_docs_v2,find_all"));
}

/// A session has started in `~/app/web`, and servers are defined in every scope.
fn configured() -> Home {
    let home = Home::new();
    let (on, off) = (
        json!({"type": "local"}),
        json!({"type": "remote", "enabled": false}),
    );
    let database = Database::open(&home, DATABASE);
    database
        .session("s1", None, 0)
        .respond("s1", response(1, 100, 5), &[]);
    database.run(&format!(
        "UPDATE session SET directory = '{}/app/web'",
        home.path.display()
    ));
    home.put("app/.git/HEAD", "");
    home.put(
        OWN,
        json!({"mcp": {"gh": on, "off": off, "back": off}, "tools": {"off_*": false}}).to_string(),
    );
    home.put(
        &format!("{OWN}c"),
        r#"{"mcp": {"back": {"enabled": true}}, /* Mine. */}"#,
    );
    home.put(
        "app/opencode.json",
        json!({"mcp": {"off": {"enabled": true}, "gh": {"enabled": false}}}).to_string(),
    );
    home.put(
        "app/web/.opencode/opencode.json",
        json!({"mcp": {"db": on}}).to_string(),
    );
    home
}

#[test]
fn servers_are_found_in_every_scope_and_later_files_win() {
    assert_eq!(
        configured().table("SELECT n.name, scope, project, state FROM config_rows c JOIN names n ON n.id = c.server ORDER BY 1, 3, 4"),
        [
            "back,user,,defined", "db,project,~/app/web,defined",
            "gh,user,,defined", "gh,project,~/app/web,disabled",
            "off,user,,defined", "off,user,,disabled", "off,project,~/app/web,reenabled",
        ]
    );
}

#[test]
fn a_switch_goes_into_the_file_that_has_the_last_word_and_is_not_set_twice() {
    let home = configured();
    let apply = |args: &[&str]| {
        home.output(&[&["apply", "--force", "--write", "--allow-tracked"], args].concat())
            .stdout
    };
    let read = |name: &str| {
        fs::read_to_string(home.path.join(name))
            .unwrap()
            .replace(' ', "")
    };
    apply(&["unusedMcpServer:back"]);
    assert_eq!(
        read(&format!("{OWN}c")),
        r#"{"mcp":{"back":{"enabled":false}},/*Mine.*/}"#
    );
    apply(&["unusedMcpServer:off", "--project", "app"]);
    assert!(read("app/opencode.json").contains(r#""off":{"enabled":false}"#));
    apply(&["unusedTool:mcp__gh__rpc.error"]);
    assert!(read(OWN).contains(r#""permission":{"gh_rpc_error":"deny"}"#));
    for advice in [
        "unusedTool:mcp__gh__rpc.error",
        "unusedTool:mcp__off__any",
        "unusedMcpServer:back",
    ] {
        assert!(apply(&[advice]).contains("already off"), "{advice}");
    }
}

#[test]
fn switching_one_server_off_keeps_the_evidence_against_the_others() {
    let home = Home::new();
    let config = home.put(
        OWN,
        r#"{"mcp": {"idle": {"type": "local"}, "lazy": {"type": "local"}}}"#,
    );
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_700_000_000);
    fs::File::options()
        .write(true)
        .open(config)
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    let database = Database::open(&home, DATABASE);
    database
        .session("s", None, 0)
        .put("s", "u", &user(0), &[text("Go.")]);
    database.respond("s", response(1, 9000, 5), &[]);
    let reason = || home.json(&["apply", "unusedMcpServer:idle"])["outcomes"][0]["reason"].take();
    let before = reason();
    assert!(
        before.as_str().unwrap().contains("1 of 20 startups"),
        "{before}"
    );
    home.run(&["apply", "unusedMcpServer:lazy", "--force", "--write"]);
    assert_eq!(reason(), before);
}
