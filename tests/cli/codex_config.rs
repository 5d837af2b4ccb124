//! Codex's layers of config, and the edits that `apply` makes in them.

use crate::{
    codex_lines::*,
    config_home::{assert_adds, assert_refuses, put, stored, switched},
    home::{Home, assert_has},
    lines::{Line, jsonl},
};
use serde_json::{Value, json};
use std::fs;

const USER: &str = ".codex/config.toml";
const PROJECT: &str = "app/.codex/config.toml";
const MANAGED: &str = if cfg!(windows) {
    ".codex/managed_config.toml"
} else {
    "etc/codex/managed_config.toml"
};
const BASE: &str = "# Mine\nprojects.\"{home}/app\".trust_level = \"trusted\"\n\n\
    [mcp_servers.docs] # the wiki\ncommand = \"SECRET\"\n";
const OFF: &str = "unusedMcpServer:docs --force";

/// The trusted repository `app`, with a session in `app/web`.
pub fn home() -> Home {
    let home = Home::new();
    home.put("app/.git/HEAD", "");
    home.put("app/web/README.md", "");
    let folder = home.path.join("app/web");
    let lines = [header(0), turn(1)].map(|line| line.with("payload/cwd", folder.to_str()));
    let rest = [answer(), Meter::default().count(9000, 0, 10)];
    home.put(
        &format!(".codex/sessions/rollout-{}.jsonl", id(0)),
        jsonl(lines.into_iter().chain(rest)),
    );
    user(&home, "");
    home
}

fn user(home: &Home, more: &str) {
    put(home, USER, format!("{BASE}{more}"));
}

fn docs(key: &str, value: impl Into<Value>) -> Value {
    json!({"mcp_servers": {"docs": {key: value.into()}}})
}

#[test]
fn a_trusted_projects_layers_win_key_by_key() {
    let home = home();
    user(&home, "[mcp_servers.off]\ncommand = 'x'\nenabled = false\n");
    home.put(
        PROJECT,
        "mcp_servers.docs.enabled = false\nmcp_servers.off.enabled = true\n",
    );
    home.put(
        "app/web/.codex/config.toml",
        "mcp_servers.docs.enabled = true\nmcp_servers.web.url = 'x'\n",
    );
    assert_eq!(
        stored(&home),
        [
            "docs defined user",
            "docs disabled project ~/app",
            "docs reenabled project ~/app/web",
            "off defined user",
            "off disabled user",
            "off reenabled project ~/app",
            "off reenabled project ~/app/web",
            "web defined project ~/app/web",
        ]
    );
    assert_has(&home.server("off"), json!({"disabled_everywhere": false}));
    put(&home, USER, BASE.replace("/app", ""));
    assert_eq!(stored(&home), ["docs defined user"]);
}

#[test]
fn profiles_and_an_administrators_files_are_layers_too() {
    let home = home();
    user(
        &home,
        "enabled = false\n[mcp_servers.corp]\nenabled = true\n",
    );
    home.put(
        ".codex/work.config.toml",
        "mcp_servers.docs.enabled = true\nmcp_servers.jira.command = 'x'\n",
    );
    home.put(
        "etc/codex/config.toml",
        "mcp_servers.corp.command = 'corp'\n",
    );
    home.put(MANAGED, "mcp_servers.corp.enabled = false\n");
    assert_eq!(
        stored(&home),
        [
            "corp defined managed",
            "corp disabled managed",
            "docs defined user",
            "docs disabled user",
            "docs reenabled profile",
            "jira defined profile",
        ]
    );
    home.put(MANAGED, "");
    user(&home, "");
    let admit = |name| format!("mcp_servers.{name}.identity.command = 'corp'\n");
    home.put(
        "etc/codex/requirements.toml",
        admit("corp") + &admit("docs"),
    );
    assert_eq!(switched(&home), ["docs disabled managed"]);
}

#[test]
fn a_plugins_server_is_read_and_switched_off_under_its_plugin() {
    let home = home();
    for (version, server) in [("1.9.0", "old"), ("1.10.0", "db")] {
        let root = format!(".codex/plugins/cache/lab/kit/{version}");
        put(
            &home,
            &format!("{root}/.codex-plugin/plugin.json"),
            json!({"mcpServers": "./m.json"}),
        );
        put(
            &home,
            &format!("{root}/m.json"),
            json!({"mcpServers": {server: {}, "docs": {}}}),
        );
    }
    user(&home, "[plugins.'kit@lab']\n");
    assert_eq!(stored(&home), ["db defined plugin", "docs defined user"]);
    let off = json!({"plugins": {"kit@lab": {"mcp_servers": {"db": {"enabled": false}}}}});
    assert_adds(&home, "unusedMcpServer:db --force", USER, json!([off]));
    user(&home, "[plugins.'kit@lab']\nenabled = false\n");
    assert_eq!(switched(&home), ["db disabled user"]);
}

#[test]
fn a_server_is_switched_off_with_comments_kept_and_comes_back() {
    let home = home();
    let read = || fs::read_to_string(home.path.join(USER)).unwrap();
    let before = read();
    home.run(&["apply", "unusedMcpServer:docs", "--force", "--write"]);
    assert_eq!(read(), format!("{before}enabled = false\n"));
    assert_refuses(&home, OFF, "already off");
    home.run(&["rollback"]);
    assert_eq!(read(), before);
}

#[test]
fn every_layer_that_would_keep_a_server_on_is_edited() {
    let home = home();
    let off = docs("enabled", false);
    home.put(
        ".codex/work.config.toml",
        "mcp_servers.docs.enabled = true\n",
    );
    assert_eq!(
        assert_adds(&home, OFF, USER, json!([off, off]))["trade_off"],
        Value::Null
    );
    home.put(PROJECT, "mcp_servers.docs.enabled = true\n");
    assert!(assert_adds(&home, OFF, USER, json!([off, off, off]))["trade_off"].is_string());
    home.put(MANAGED, "mcp_servers.docs.enabled = true\n");
    assert_refuses(&home, OFF, "Your administrator");
}

/// Codex refuses to start if its layers together leave a server without a command or a URL.
#[test]
fn no_edit_goes_below_a_servers_definition() {
    let home = home();
    home.put(
        ".codex/work.config.toml",
        "mcp_servers.jira.command = 'x'\n",
    );
    home.put("app/web/.codex/config.toml", "mcp_servers.web.url = 'x'\n");
    let off = |name: &str| json!([{"mcp_servers": {name: {"enabled": false}}}]);
    assert_adds(
        &home,
        "unusedMcpServer:jira --force",
        ".codex/work.config.toml",
        off("jira"),
    );
    assert_adds(
        &home,
        "unusedMcpServer:web --force --project app",
        "app/web/.codex/config.toml",
        off("web"),
    );

    let here = format!("{OFF} --project app");
    let outcome = assert_adds(&home, &here, PROJECT, off("docs"));
    assert!(
        outcome["trade_off"]
            .as_str()
            .unwrap()
            .contains("will not start")
    );
    put(&home, USER, BASE.replace("\"trusted", "\"untrusted"));
    assert_refuses(&home, &here, "trust the project");
}

#[test]
fn a_tool_is_disabled_only_on_request_and_promises_nothing() {
    let home = home();
    let request = "unusedTool:mcp__docs__rpc.error --force";
    assert_refuses(
        &home,
        "unusedTool:mcp__docs__rpc.error",
        "No transcript shows that its schema",
    );
    let outcome = assert_adds(
        &home,
        request,
        USER,
        json!([docs("disabled_tools", ["rpc.error"])]),
    );
    assert_eq!(outcome["tokens_per_start"], Value::Null);
    home.put(
        "etc/codex/config.toml",
        "mcp_servers.docs = { command = 'x', disabled_tools = ['drop'] }\n",
    );
    assert_adds(
        &home,
        request,
        USER,
        json!([docs("disabled_tools", ["drop", "rpc.error"])]),
    );
    user(&home, "enabled_tools = ['find']\n");
    assert_refuses(&home, request, "already off");
}

#[test]
fn the_compaction_limit_goes_above_the_first_table() {
    let home = home();
    assert_refuses(&home, "compactWindow:9000 --force", "little but compact");
    home.run(&["apply", "compactWindow:150000", "--force", "--write"]);
    let text = fs::read_to_string(home.path.join(USER)).unwrap();
    assert!(
        text.contains(
            "\nmodel_auto_compact_token_limit = 150000\n\n[mcp_servers.docs] # the wiki\n"
        ),
        "{text}"
    );
    assert_refuses(&home, "compactWindow:150000 --force", "already set");
}

#[test]
fn a_server_that_a_hook_calls_is_in_use() {
    let home = home();
    let hook = json!({"type": "command", "command": "mcp-cli call docs/find"});
    put(
        &home,
        ".codex/hooks.json",
        json!({"hooks": {"Stop": [{"hooks": [hook]}]}}),
    );
    assert_refuses(&home, "unusedMcpServer:docs", "a hook calls it");
}
