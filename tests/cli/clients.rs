//! Several clients in one history.

use crate::{
    claw_lines as claw, codex_lines as codex, copilot_lines as copilot, gemini_lines as gemini,
    home::{Home, assert_has, assert_warns},
    lines::{Line, jsonl, searches},
    opencode_rows::{self as opencode, Database},
};
use serde_json::json;

const SECRET: &str = "sw0rdfish";

const CLIENTS: [&str; 6] = [
    "claude-code",
    "claw",
    "codex",
    "gemini",
    "copilot",
    "opencode",
];
const USUAL: [&str; 6] = [
    ".claude/projects/app",
    ".claw/sessions",
    ".codex/sessions",
    gemini::CHATS,
    ".copilot/session-state",
    ".local/share/opencode",
];

/// One search by each of `CLIENTS`, in its folder.
fn put_searches(home: &Home, folders: [&str; 6]) {
    let input = json!({"q": SECRET});
    let by_claw = [
        claw::header(0),
        claw::prompt(1, SECRET),
        claw::user(SECRET),
        claw::call("b", "mcp__gh__search", input.clone()).usage(1, 1, 0, 0),
        claw::result("b", "mcp__gh__search", SECRET),
    ];
    let by_codex = [
        codex::header(0),
        codex::line(
            "event_msg",
            json!({"type": "user_message", "message": SECRET}),
        ),
        codex::call("c", "mcp__gh__search").with("payload/arguments", input.to_string()),
        codex::output("c", SECRET),
    ];
    let call = gemini::call("d", "gh", "search").with("args", input.clone());
    let by_gemini = [
        vec![
            gemini::header("s1", 0),
            gemini::context("gh", SECRET),
            gemini::user("u", 0, SECRET),
        ],
        gemini::statements(
            gemini::response("r", 1, 900, 1),
            &[gemini::ended(call, 2, "error", SECRET)],
        ),
    ];
    let by_copilot = [
        copilot::start("s1", 0),
        copilot::event("system.message", 0, json!({"content": SECRET})),
        copilot::event("user.message", 0, json!({"content": SECRET})),
        copilot::record(1, 900, 1),
        copilot::call("e", 1, "gh", "search").with("data/arguments", input.clone()),
        copilot::error("e", 2, SECRET, SECRET),
        copilot::built_in(
            "f",
            2,
            "bash",
            json!({"command": format!("grep {SECRET} .")}),
        ),
    ];
    let by_opencode = [
        opencode::error("g", "gh_search", SECRET).with("state/input", input),
        opencode::call("h", "bash", SECRET).with("state/input/command", SECRET),
    ];
    Database::open(home, &format!("{}/opencode.db", folders[5]))
        .session("s1", None, 0)
        .put("s1", "u", &opencode::user(0), &[opencode::text(SECRET)])
        .respond("s1", opencode::response(1, 900, 1), &by_opencode)
        .run(&format!(
            "INSERT INTO credential VALUES ('{SECRET}'); UPDATE session SET title = '{SECRET}'"
        ));
    let files = [
        searches("s1", ["a"]),
        jsonl(by_claw),
        jsonl(by_codex),
        jsonl(by_gemini.concat()),
        jsonl(by_copilot),
    ];
    for (index, (folder, lines)) in folders.iter().zip(files).enumerate() {
        home.put(&format!("{folder}/{index}.jsonl"), lines);
    }
}

fn assert_one_search_each(home: &Home, flags: &[&str]) {
    let calls = |client: &[&str]| {
        home.json(&[&["report"], flags, client].concat())["records"][0]["calls"].take()
    };
    assert_eq!(calls(&[]), 6);
    for client in CLIENTS {
        assert_eq!(calls(&["--client", client]), 1, "{client}");
    }
}

#[test]
fn all_are_found_without_configuration_and_no_text_is_kept() {
    let home = Home::new();
    put_searches(&home, USUAL);
    let servers = json!({"gh": {"type": "local", "command": SECRET, "env": {"KEY": SECRET}}});
    let config = json!({"mcpServers": servers, "mcp": servers}).to_string();
    for file in [
        ".gemini/settings.json",
        ".copilot/mcp-config.json",
        ".config/opencode/opencode.json",
    ] {
        home.put(file, &config);
    }
    home.put(".copilot/settings.json", format!("{{\"key\": \"{SECRET}"));
    assert_one_search_each(&home, &[]);
    assert_eq!(home.table("SELECT count(*) FROM configured_servers"), ["3"]);
    for command in ["summary", "status"] {
        assert_eq!(
            home.json(&[command])["clients"].as_array().unwrap().len(),
            6
        );
    }
    for command in [
        "report", "summary", "session", "status", "optimize", "startup",
    ] {
        let output = home.output(&[command, "--format", "json"]);
        assert_eq!(output.code, Some(0), "{}", output.stderr);
        assert!(
            !(output.stdout + &output.stderr).contains(SECRET),
            "{command}"
        );
    }
    home.run(&["backup", "copy.db"]);
    let stored = std::fs::read(home.path.join("copy.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(SECRET));
}

#[test]
fn a_named_root_may_hold_any_clients_files() {
    let home = Home::new();
    put_searches(&home, ["mixed"; 6]);
    home.put("mixed/settings.json", "{\n}");
    home.put(".claw/sessions/0.jsonl", searches("outside", ["z"]));
    assert_one_search_each(&home, &["--root", "mixed"]);

    let home = Home::new();
    put_searches(&home, ["mixed"; 6]);
    home.configure("roots = ['~/mixed']");
    assert_one_search_each(&home, &[]);
}

#[test]
fn a_project_folder_under_a_root_is_read_once() {
    let home = Home::new();
    put_searches(&home, ["code/app/.claw/sessions"; 6]);
    home.configure("roots = ['~/code']");
    home.put(
        ".claude.json",
        json!({"projects": {home.path.join("code/app").to_str().unwrap(): {}}}).to_string(),
    );
    assert_has(
        &home.json(&["sync"]),
        json!({"files_seen": 6, "files_read": 6}),
    );
    assert_has(
        &home.json(&["sync"]),
        json!({"files_seen": 6, "files_read": 0}),
    );
}

#[test]
fn home_variables_replace_the_defaults_and_reach_the_crontab_line() {
    let mut home = Home::new();
    let folders = [
        USUAL[0],
        "claw/sessions",
        "codex/sessions",
        "gemini/.gemini/tmp/app/chats",
        "copilot/session-state",
        "data/opencode",
    ];
    put_searches(&home, folders);
    home.put(".codex/sessions/0.jsonl", searches("replaced", ["z"]));
    let variables = [
        ("CLAW_CONFIG_HOME", "~/claw"),
        ("CODEX_HOME", "~/codex"),
        ("GEMINI_CLI_HOME", "~/gemini"),
        ("COPILOT_HOME", "~/copilot"),
        ("XDG_DATA_HOME", "~/data"),
    ];
    home.env
        .extend(variables.map(|(name, path)| (name, path.into())));
    assert_one_search_each(&home, &[]);
    let crontab = home.json(&["status"])["crontab"].to_string();
    for (name, path) in variables {
        assert!(crontab.contains(&format!(" {name}={path} ")), "{crontab}");
    }
}

#[test]
fn opencodes_other_databases_are_read_too() {
    let mut home = Home::new();
    for name in [
        ".local/share/opencode/opencode-dev.db",
        ".local/share/opencode/work.db",
        "any name",
    ] {
        let call = opencode::call(&name.replace('/', ""), "gh_search", "");
        Database::open(&home, name).session("s1", None, 0).respond(
            "s1",
            opencode::response(1, 9, 1),
            &[call],
        );
    }
    home.env.insert("OPENCODE_DB", "~/any name".into());
    assert_has(&home.report(), json!({"total_calls": 3, "warnings": []}));
}

#[test]
fn a_variable_may_list_several_folders() {
    let mut home = Home::new();
    for (index, folder) in ["work", "own"].into_iter().enumerate() {
        home.put(
            &format!("{folder}/projects/app/s.jsonl"),
            searches(folder, [folder]),
        );
        let rollout = [
            codex::header(index as u32),
            codex::call(&folder.repeat(2), "mcp__gh__search"),
        ];
        home.put(
            &format!("{folder}/sessions/rollout-1.jsonl"),
            jsonl(rollout),
        );
    }
    for variable in ["CLAUDE_CONFIG_DIR", "CODEX_HOME"] {
        home.env.insert(variable, "~/work, ~/own".into());
    }
    assert_has(&home.report(), json!({"total_calls": 4, "warnings": []}));
}

#[test]
fn cowork_tasks_and_the_folder_under_config_are_read_but_no_audit_log() {
    let mut home = Home::new();
    // It lays out the system's folders as on Linux.
    home.env.insert("MCP_USAGE_HOME", home.path.clone().into());
    home.put(
        ".config/claude/projects/app/s.jsonl",
        searches("xdg", ["a"]),
    );
    for (app, id) in [
        (".config/Claude", "b"),
        (".cache/Packages/Claude_x1/LocalCache/Roaming/Claude", "c"),
    ] {
        let task = format!("{app}/local-agent-mode-sessions/account/organisation/local_1");
        home.put(
            &format!("{task}/.claude/projects/task/s.jsonl"),
            searches(id, [id]),
        );
        home.put(&format!("{task}/audit.jsonl"), searches("audit", ["z"]));
    }
    assert_eq!(
        home.table("SELECT id FROM tool_calls ORDER BY id"),
        ["a", "b", "c"]
    );
}

#[test]
fn the_default_models_of_each_client_have_prices() {
    let home = Home::new();
    let models = [
        "gemini-2.5-pro",
        "gemini-3-pro-preview",
        "gemini-3-flash-preview",
        "gemini-3.1-pro-preview",
        "gemini-3.1-pro-preview-customtools",
        "gemini-3.1-flash-lite",
        "gemini-3.5-flash",
        "gemini-3.5-flash-lite",
        "gemini-3.8-flash",
        "claude-haiku-4.5",
        "claude-sonnet-4.6",
        "claude-sonnet-5.5",
        "claude-opus-4.8",
        "claude-opus-5.5",
        "gpt-4.1",
        "gpt-5-mini",
        "gpt-5.3-codex",
        "gpt-5.4-mini",
        "gpt-5.6-sol",
        "gpt-6.1-sol",
    ];
    let response = |model| gemini::response(model, 1, 9, 1).with("model", model);
    home.put(
        &format!("{}/session-1.jsonl", gemini::CHATS),
        jsonl(models.map(response)),
    );
    assert_eq!(home.table("SELECT count(cost_usd), group_concat(iif(cost_usd IS NULL, model, NULL)) FROM responses"), ["20,"]);
}

#[test]
fn with_no_transcripts_the_agents_are_named_and_absent_folders_are_not() {
    let home = Home::new();
    home.put(".codex/sessions/notes.txt", "");
    assert_warns(
        &home.report(),
        "found in ~/.claude/projects, ~/.codex/sessions; mcp-usage reads those of Claude Code, \
         Codex CLI, Gemini CLI, OpenCode, Copilot CLI, Claw Code,",
    );
    assert_eq!(
        home.json(&["status"])["clients"],
        json!([{"client": "codex", "label": "Codex CLI", "sessions": 0}])
    );
}
