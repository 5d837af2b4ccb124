//! Homes with config in them, and short forms of what the program makes of it.

use crate::{causes::shape, home::Home, lines::*, startup::session};
use serde_json::{Value, json};

pub const SETTINGS: &str = ".claude/settings.json";
pub const LOCAL: &str = "app/.claude/settings.local.json";
pub const MANAGED: &str = "etc/claude-code/managed-settings.json";

/// Writes a file in which `{home}` stands for the home folder.
pub fn put(home: &Home, name: &str, content: impl ToString) {
    let folder = crate::home::with_slashes(&home.path);
    home.put(name, content.to_string().replace("{home}", &folder));
}

/// Installs plugins from the marketplace `lab`, each with its files in the folder of its name.
pub fn install(home: &Home, names: &[&str]) {
    let record = |name| {
        (
            format!("{name}@lab"),
            json!([{"installPath": home.path.join(name)}]),
        )
    };
    let plugins = Value::from_iter(names.iter().map(record));
    put(
        home,
        ".claude/plugins/installed_plugins.json",
        json!({"plugins": plugins}),
    );
}

/// `server state scope project`, for each row of config that is stored.
pub fn stored(home: &Home) -> Vec<String> {
    let sql =
        "SELECT DISTINCT rtrim(n.name || ' ' || state || ' ' || scope || ' ' || project) AS row
               FROM config_rows c JOIN names n ON n.id = c.server ORDER BY 1";
    let rows = home.query(sql);
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row["row"].as_str().unwrap().to_owned())
        .collect()
}

/// The rows that switch a server off, or on again.
pub fn switched(home: &Home) -> Vec<String> {
    let mut rows = stored(home);
    rows.retain(|row| !row.contains(" defined "));
    rows
}

/// Twenty sessions in the repository `app`, which call only `gh` of all that they are offered.
pub fn idle_home() -> Home {
    let tools = [
        "Read",
        "Workflow",
        "Monitor",
        "Skill",
        "EnterWorktree",
        "ExitWorktree",
        "mcp__gh__search",
        "mcp__gh__fork",
        "mcp__idle__go",
        "mcp__plugin_kit_db__query",
    ];
    let skills =
        "- pdf: Reads.\n- git:push: Pushes.\n- kit:tips: Hints.\n- workflow-authoring: Scripts.\n";
    let agents = ["Plan", "reviewer", "kit:tester"];
    let lines = agents.map(|agent| format!("- {agent}: Works."));
    let listings = [
        attachment(json!({"type": "skill_listing", "content": skills})),
        attachment(
            json!({"type": "agent_listing_delta", "addedTypes": agents, "addedLines": lines}),
        ),
    ];
    let home = Home::new();
    for day in 5..25 {
        let id = format!("s{day}");
        let turn = [search(&id).usage(0, 0, 12_000, 0)];
        let lines = [
            &listings[..],
            &shape("1", &tools.map(|tool| (tool, 1000))),
            &turn,
        ];
        session(&home, &id, "app", day, lines.concat());
    }
    home.put("app/.git/HEAD", "");
    let servers = json!({"gh": {"command": "gh"}, "idle": {"command": "idle", "args": ["SECRET"]}});
    put(
        &home,
        ".claude.json",
        json!({"mcpServers": servers, "projects": {"{home}/app": {}}}),
    );
    install(&home, &["kit"]);
    put(
        &home,
        "kit/.mcp.json",
        json!({"mcpServers": {"db": {"command": "db"}}}),
    );
    settings(&home, json!({}));
    home
}

/// The user's settings, with `kit` on unless they say otherwise.
pub fn settings(home: &Home, mut settings: Value) {
    if settings["enabledPlugins"].is_null() {
        settings["enabledPlugins"] = json!({"kit@lab": true});
    }
    put(home, SETTINGS, settings);
}

/// The outcome of a dry run. The words of `request` are its arguments.
pub fn outcome(home: &Home, request: &str) -> Value {
    let args = Vec::from_iter(
        ["apply", "--allow-tracked"]
            .into_iter()
            .chain(request.split(' ')),
    );
    let answer = home.json(&args);
    assert!(!answer.to_string().contains("SECRET"), "{answer}");
    answer["outcomes"][0].clone()
}

#[track_caller]
pub fn assert_adds(home: &Home, request: &str, file: &str, adds: Value) -> Value {
    let outcome = outcome(home, request);
    assert_eq!(
        (&outcome["file"], &outcome["adds"]),
        (&json!(format!("~/{file}")), &adds),
        "{outcome}"
    );
    outcome
}

#[track_caller]
pub fn assert_refuses(home: &Home, request: &str, reason: &str) {
    let outcome = outcome(home, request);
    let given = outcome["reason"].as_str().unwrap_or_default();
    assert!(given.contains(reason), "no `{reason}` in {outcome}");
}

/// The repository `app`, with a session in `app/web`.
pub fn repository_home() -> Home {
    let home = Home::new();
    home.put("app/.git/HEAD", "");
    session(
        &home,
        "s",
        "app/web",
        9,
        vec![reply("m").usage(0, 1, 9000, 0)],
    );
    home
}
