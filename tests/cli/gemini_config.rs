//! Gemini CLI's settings and extensions.

use crate::{
    gemini::{chat, search},
    gemini_lines::header,
    home::Home,
};
use serde_json::json;

#[test]
fn a_pause_as_long_as_chats_are_kept_is_warned_of() {
    for (retention, warns) in [
        (json!({}), false),
        (json!({"maxAge": "1w"}), true),
        (json!({"maxAge": "1w", "enabled": false}), false),
    ] {
        let mut home = Home::new();
        chat(
            &home,
            "session-1",
            [vec![header("s1", 0)], search("a", 1, 100)],
        );
        home.put(
            ".gemini/settings.json",
            json!({"general": {"sessionRetention": retention}}).to_string(),
        );
        home.run(&["sync"]);
        home.env
            .insert("MCP_USAGE_NOW", "2026-10-12T00:00:00Z".into());
        assert_eq!(
            home.report()["warnings"]
                .to_string()
                .contains("Gemini CLI keeps"),
            warns,
            "{retention}"
        );
        home.env
            .insert("MCP_USAGE_NOW", "2026-11-12T00:00:00Z".into());
        assert_eq!(
            home.report()["warnings"]
                .to_string()
                .contains("Gemini CLI keeps"),
            retention["enabled"] != false
        );
    }
}

/// Sessions have started in `~/app`, and servers are defined in every scope.
fn configured() -> Home {
    let mut home = Home::new();
    let (app, server) = (home.path.join("app"), json!({"command": "x"}));
    home.put(".gemini/tmp/app/.project_root", app.to_str().unwrap());
    chat(
        &home,
        "session-1",
        [vec![header("s1", 0)], search("a", 1, 100)],
    );
    let own = json!({"mcp": {"excluded": ["off"]}, "mcpServers": {"gh": server, "off": server, "Muted": server}});
    home.put(".gemini/settings.json", format!("// Mine.\n{own}"));
    home.put(
        ".gemini/mcp-server-enablement.json",
        r#"{"muted": {"enabled": false}}"#,
    );
    let shared = json!({"mcp": {"allowed": ["gh", "db", "Muted", "off", "kit"]}, "mcpServers": {"db": server}});
    home.put("app/.gemini/settings.json", shared.to_string());
    let manifest = json!({"name": "Kit", "mcpServers": {"kit": server}});
    home.put(
        ".gemini/extensions/kit/gemini-extension.json",
        manifest.to_string(),
    );
    // The client puts a slash before a drive's letter too.
    let rule = |folder| {
        format!(
            "/{}/*",
            crate::home::with_slashes(folder).trim_start_matches('/')
        )
    };
    let rules = [format!("!{}", rule(&home.path)), rule(&app)];
    home.put(
        ".gemini/extensions/extension-enablement.json",
        json!({"Kit": {"overrides": rules}}).to_string(),
    );
    let system = home.put(
        "system.json",
        json!({"mcpServers": {"corp": server}}).to_string(),
    );
    home.env
        .insert("GEMINI_CLI_SYSTEM_SETTINGS_PATH", system.into());
    home
}

#[test]
fn servers_are_found_in_every_scope() {
    assert_eq!(
        configured().table("SELECT n.name, scope, project, state FROM config_rows c JOIN names n ON n.id = c.server ORDER BY 1, 3, 4"),
        [
            "Muted,user,,defined", "Muted,user,,disabled",
            "corp,managed,,defined", "corp,project,~/app,disabled",
            "db,project,~/app,defined", "gh,user,,defined",
            "kit,plugin,,defined", "kit,user,,disabled", "kit,project,~/app,reenabled",
            "off,user,,defined", "off,user,,disabled",
        ]
    );
}

#[test]
fn switches_keep_comments_and_are_not_set_twice() {
    let home = configured();
    let apply = |args: &[&str]| {
        home.output(&[&["apply", "--force", "--write"], args].concat())
            .stdout
    };
    let read = |name: &str| {
        std::fs::read_to_string(home.path.join(name))
            .unwrap()
            .replace(' ', "")
    };
    apply(&["unusedTool:mcp__gh__spare"]);
    apply(&["unusedMcpServer:gh", "--project", "app"]);
    let (own, shared) = (
        read(".gemini/settings.json"),
        read("app/.gemini/settings.json"),
    );
    assert!(
        own.starts_with("//Mine.") && own.contains(r#""excludeTools":["spare"]"#),
        "{own}"
    );
    assert!(shared.contains(r#""excluded":["gh"]"#), "{shared}");
    assert!(
        apply(&["unusedTool:mcp__gh__spare"]).contains("No definition of its server offers it")
    );
    assert!(apply(&["unusedMcpServer:Muted"]).contains("already off"));
    assert!(apply(&["unusedTool:mcp__corp__spare"]).contains("administrator"));
    assert_eq!(read(".gemini/settings.json"), own);
}
