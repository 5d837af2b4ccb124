//! Which servers Claude Code's files define, and which of them load.

use crate::{
    config_home::*,
    home::{Home, assert_has, assert_warns},
    lines::*,
};
use serde_json::json;

/// With servers of the user's own.
fn home() -> Home {
    let home = repository_home();
    let servers = json!({"own": {"command": "run", "args": ["SECRET"]}, "far": {"url": "https://Api.example.com/mcp"}});
    put(
        &home,
        ".claude.json",
        json!({"mcpServers": servers, "projects": {"{home}/app": {}}}),
    );
    home
}

#[test]
fn every_shared_file_from_the_working_directory_upwards_is_read() {
    let home = home();
    for (folder, name) in [
        (".", "above"),
        ("app", "root"),
        ("app/web", "below"),
        ("app/api", "beside"),
    ] {
        put(
            &home,
            &format!("{folder}/.mcp.json"),
            json!({"mcpServers": {name: {}}}),
        );
    }
    assert_eq!(
        stored(&home),
        [
            "above defined .mcp.json ~",
            "below defined .mcp.json ~/app/web",
            "far defined user",
            "own defined user",
            "root defined .mcp.json ~/app"
        ]
    );
}

#[test]
fn each_switch_covers_what_it_does_in_the_client() {
    let state = |entry| json!({"mcpServers": {"own": {}}, "projects": entry});
    let toggled = json!({"disabledMcpServers": ["own"]});
    for (file, content, off) in [
        (
            SETTINGS,
            json!({"disabledMcpjsonServers": ["own", "shared"]}),
            &["shared disabled user"][..],
        ),
        (SETTINGS, toggled.clone(), &[]),
        (
            SETTINGS,
            json!({"deniedMcpServers": [{"serverName": "claude.ai Mail"}]}),
            &["claude.ai Mail disabled user"],
        ),
        (
            SETTINGS,
            json!({"deniedMcpServers": [{"serverCommand": ["run", "SECRET"]}]}),
            &["own disabled user"],
        ),
        (
            SETTINGS,
            json!({"deniedMcpServers": [{"serverCommand": ["run"]}, {"serverCommand": []}]}),
            &[],
        ),
        (
            SETTINGS,
            json!({"deniedMcpServers": [{"serverUrl": "https://*.example.com"}]}),
            &["far disabled user"],
        ),
        (
            SETTINGS,
            json!({"deniedMcpServers": [{"serverUrl": "https://api.example.com/MCP*"}]}),
            &[],
        ),
        (
            SETTINGS,
            json!({"allowedMcpServers": [{"serverName": "own"}, {"serverName": "far"}, {"serverCommand": ["db"]}]}),
            &["own disabled user"],
        ),
        (
            SETTINGS,
            json!({"allowedMcpServers": []}),
            &[
                "far disabled user",
                "own disabled user",
                "shared disabled user",
            ],
        ),
        (
            LOCAL,
            json!({"disabledMcpjsonServers": ["own", "shared"]}),
            &["shared disabled project ~/app"],
        ),
        (
            ".claude.json",
            state(json!({"{home}/app": toggled})),
            &["own disabled project ~/app"],
        ),
        (
            ".claude.json",
            state(json!({"{home}/app/web": toggled})),
            &[],
        ),
        (
            ".claude.json",
            state(json!({})).with("disabledMcpServers", json!(["own"])),
            &[],
        ),
    ] {
        let home = home();
        put(
            &home,
            "app/.mcp.json",
            json!({"mcpServers": {"shared": {"command": "db"}}}),
        );
        put(&home, file, &content);
        assert_eq!(switched(&home), off, "{file}: {content}");
        let database = std::fs::read(home.db()).unwrap();
        assert!(!String::from_utf8_lossy(&database).contains("SECRET"));
    }
}

#[test]
fn turning_down_a_shared_server_leaves_its_namesake_on() {
    let home = home();
    put(&home, "app/.mcp.json", json!({"mcpServers": {"own": {}}}));
    put(&home, LOCAL, json!({"disabledMcpjsonServers": ["own"]}));
    assert_has(&home.server("own"), json!({"config": "enabled"}));
}

#[test]
fn a_project_widens_the_users_allow_list_but_not_the_administrators() {
    let home = home();
    let allow = |name| json!({"allowedMcpServers": [{"serverName": name}]});
    put(&home, SETTINGS, allow("far"));
    put(&home, LOCAL, allow("own"));
    assert_eq!(
        switched(&home),
        [
            "own disabled user",
            "own reenabled project ~/app",
            "own reenabled project ~/app/web"
        ]
    );
    put(
        &home,
        MANAGED,
        allow("far").with("allowManagedMcpServersOnly", true),
    );
    assert_eq!(switched(&home), ["own disabled managed"]);
}

#[test]
fn an_administrator_adds_servers_and_shuts_others_out() {
    let home = home();
    put(
        &home,
        MANAGED,
        json!({"managedMcpServers": {"wiki": {"url": "https://wiki.example"}}}),
    );
    let drop_in = "etc/claude-code/managed-settings.d/10-deny.json";
    put(
        &home,
        drop_in,
        json!({"deniedMcpServers": [{"serverName": "far"}]}),
    );
    assert_eq!(switched(&home), ["far disabled managed"]);
    assert!(stored(&home).contains(&"wiki defined managed".to_owned()));

    put(
        &home,
        "etc/claude-code/managed-mcp.json",
        json!({"mcpServers": {"corp": {}}}),
    );
    put(
        &home,
        SETTINGS,
        json!({"allowedMcpServers": [], "deniedMcpServers": [{"serverName": "wiki"}]}),
    );
    assert_eq!(
        switched(&home),
        [
            "far disabled managed",
            "own disabled managed",
            "wiki disabled user"
        ]
    );
    assert_has(&home.server("corp"), json!({"config": "enabled"}));
}

#[test]
fn a_plugin_declares_servers_in_any_of_its_places() {
    let home = Home::new();
    install(&home, &["kit", "dormant", "local"]);
    let manifest =
        json!({"name": "inner", "mcpServers": ["./more.json", "./packed.mcpb", {"inline": {}}]});
    put(&home, "kit/.claude-plugin/plugin.json", manifest);
    put(&home, "kit/.mcp.json", json!({"mcpServers": {"usual": {}}}));
    put(&home, "kit/more.json", json!({"bare": {}}));
    home.put("kit/packed.mcpb", "PK");
    put(&home, "dormant/.mcp.json", json!({"never": {}}));
    put(&home, "local/.mcp.json", json!({"copied": {}}));
    let lab = json!({"source": {"source": "directory"}, "installLocation": "{home}/lab"});
    put(
        &home,
        ".claude/plugins/known_marketplaces.json",
        json!({"lab": lab}),
    );
    let entry = json!({"name": "local", "source": "./it", "mcpServers": {"listed": {}}});
    put(
        &home,
        "lab/.claude-plugin/marketplace.json",
        json!({"plugins": [entry]}),
    );
    put(&home, "lab/it/.mcp.json", json!({"original": {}}));
    let loose = json!({"name": "loose", "mcpServers": {"db": {}}});
    put(
        &home,
        ".claude/skills/any/.claude-plugin/plugin.json",
        loose,
    );
    put(
        &home,
        SETTINGS,
        json!({"enabledPlugins": {"kit@lab": true, "local@lab": true}}),
    );
    let servers = [
        "inner:bare",
        "inner:inline",
        "inner:usual",
        "local:listed",
        "local:original",
        "loose:db",
    ];
    let expected = servers.map(|name| format!("plugin:{name} defined plugin"));
    assert_eq!(stored(&home), expected);
    assert!(!home.report().to_string().contains("cannot read"));

    home.put(".claude/plugins/installed_plugins.json", "{\"plug");
    assert_warns(&home.report(), "installed_plugins.json");
    assert_eq!(stored(&home), expected);
}

#[test]
fn the_nearest_setting_decides_whether_a_plugin_loads() {
    let (on, off) = (json!(true), json!(false));
    let none = json!(null);
    for (user, shared, local, rows) in [
        (&none, &on, &none, &["defined plugin ~/app"][..]),
        (&off, &none, &none, &["defined plugin", "disabled user"]),
        (
            &off,
            &on,
            &none,
            &["defined plugin", "disabled user", "reenabled project ~/app"],
        ),
        (
            &on,
            &on,
            &off,
            &["defined plugin", "disabled project ~/app"],
        ),
    ] {
        let home = Home::new();
        install(&home, &["kit"]);
        put(&home, "kit/.mcp.json", json!({"db": {}}));
        put(
            &home,
            ".claude.json",
            json!({"projects": {"{home}/app": {}}}),
        );
        for (file, setting) in [
            (SETTINGS, user),
            ("app/.claude/settings.json", shared),
            (LOCAL, local),
        ] {
            if !setting.is_null() {
                put(&home, file, json!({"enabledPlugins": {"kit@lab": setting}}));
            }
        }
        assert_eq!(
            stored(&home),
            Vec::from_iter(rows.iter().map(|row| format!("plugin:kit:db {row}")))
        );
    }
}

#[test]
fn the_shortest_period_of_any_project_expires_all_transcripts() {
    let mut home = home();
    put(&home, SETTINGS, json!({"cleanupPeriodDays": 365}));
    put(&home, LOCAL, json!({"cleanupPeriodDays": 3}));
    home.run(&["sync"]);
    home.env
        .insert("MCP_USAGE_NOW", "2026-10-12T20:00:00Z".into());
    assert_warns(&home.report(), "may have expired");
}
