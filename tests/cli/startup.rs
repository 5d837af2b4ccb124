//! `startup` and `audit-config`.

use crate::{
    home::{Home, assert_has},
    lines::*,
};
use serde_json::{Value, json};
use std::ops::Range;

pub const RULE: &str = "Search the index before you open a file.";

/// The start of a session that has the servers `gh`, `idle` and `ide`, and three skills.
fn loads() -> Vec<Value> {
    let blocks = [
        format!("## gh\n{RULE}"),
        format!(
            "## idle\nQuery the replica with great care. {}.",
            tokens(89)
        ),
    ];
    let skills = "- pdf: Reads PDF files.\n- kit:lint: Lints.\n- deploy: Ships it.\n";
    vec![
        attachment(
            json!({"type": "mcp_instructions_delta", "addedNames": ["gh", "idle"], "addedBlocks": blocks}),
        ),
        attachment(
            json!({"type": "deferred_tools_delta", "addedNames": ["WebFetch", "mcp__ide__getDiagnostics"]}),
        ),
        attachment(json!({"type": "skill_listing", "content": skills})),
        attachment(
            json!({"type": "hook_success", "hookName": "SessionStart:startup", "content": tokens(50)}),
        ),
    ]
}

/// Logs `lines` as a session in the folder `project`, on a day of September.
pub fn session(home: &Home, id: &str, project: &str, day: u32, lines: Vec<Value>) {
    let folder = home
        .put(&format!("{project}/README.md"), "")
        .with_file_name("");
    let place = |line: Value| {
        line.session(id)
            .at(&format!("2026-09-{day:02}T10:00:00.000Z"))
            .with("cwd", folder.to_str())
    };
    home.log(id, jsonl(lines.into_iter().map(place)));
}

/// A fresh session on each day, which calls `gh` and types `/deploy`, after the lines `first`.
pub fn sessions(home: &Home, project: &str, days: Range<u32>, first: Vec<Value>) {
    for day in days {
        let id = format!("{project}-{day}").replace('/', "-");
        let turns = vec![
            prompt(&tokens(3)),
            search(&id).usage(3, 10, 10_000, 0),
            prompt("<command-name>/deploy</command-name>"),
            reply(&format!("msg_{id}-2")).usage(0, 10, 100, 10_000),
        ];
        session(
            home,
            &id,
            project,
            day,
            [first.clone(), loads(), turns].concat(),
        );
    }
}

/// Twenty sessions in `app`, with `gh` and `idle` as the user's servers.
pub fn busy_home() -> Home {
    let home = Home::new();
    let projects = json!({home.path.join("app").to_str().unwrap(): {"history": "SECRET"}});
    let state =
        json!({"mcpServers": {"gh": {}, "idle": {"env": {"KEY": "SECRET"}}}, "projects": projects});
    home.put(".claude.json", format!("{state:#}"));
    sessions(&home, "app", 5..25, Vec::new());
    home
}

/// `target`, or `target in project`.
pub fn advice(home: &Home, flags: &[&str]) -> Vec<String> {
    let answer = home.json(&[&["startup"], flags].concat());
    let describe = |one: &Value| {
        let project = one["project"]
            .as_str()
            .map(|project| format!(" in {project}"));
        format!(
            "{}{}",
            one["target"].as_str().unwrap(),
            project.unwrap_or_default()
        )
    };
    answer["recommendations"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

#[test]
fn the_audit_reads_well() {
    let home = busy_home();
    let rules = format!(
        "# Rules\n\n- {RULE}\n- Query the replica with great care.\n- Search the index after you open a file.\n"
    );
    home.put("app/CLAUDE.md", rules);
    let mut command = home.command(&["startup", "--project", "app"]);
    let shown = home.shorten(&crate::home::Output::of(command.env("COLUMNS", "200")).stdout);
    let words: Vec<_> = shown.split_whitespace().collect();
    for text in [
        "Block median 10.0k tokens",
        "Switch off server idle apply unusedMcpServer:idle",
        "Line 3 is delivered by MCP server gh",
        "~/app/CLAUDE.md:5 stays, but resembles",
    ] {
        assert!(words.join(" ").contains(text), "no `{text}` in {shown}");
    }
    assert!(
        !shown.contains("Line 4"),
        "a server that should go is no evidence"
    );
    insta::assert_snapshot!(home.run(&["startup"]));
}

#[test]
fn the_block_is_sized_split_and_priced() {
    let home = busy_home();
    let answer = home.json(&["startup"]);
    assert_has(
        &answer["size"],
        json!({"p10": 10_000, "median": 10_000, "max": 10_000, "mean": 10_000}),
    );
    let sources = answer["sources"].as_array().unwrap().iter();
    assert_eq!(
        sources
            .map(|source| source["mean_tokens"].as_u64().unwrap())
            .sum::<u64>(),
        10_000
    );
    // Each session writes the block at $3.75 a million and reads it once at $0.30.
    assert_has(
        &answer["cost"],
        json!({"startup_usd": 0.81, "input_side_usd": 0.81768}),
    );
    assert_has(
        &answer["servers"][0],
        json!({"server": "idle", "startups": 20, "calls": 0, "tokens_per_start": 100, "cost_usd": 0.008136}),
    );
    assert_has(
        &home.server("idle"),
        json!({"startup_tokens": 100, "startup_cost_usd": 0.008136}),
    );
    assert_has(
        &home.json(&["startup", "--days", "1"])["size"],
        json!({"median": null}),
    );
}

#[test]
fn the_reports_remembered_costs_follow_every_change() {
    let home = busy_home();
    let seen = std::cell::RefCell::new(Vec::new());
    let agree = |server: &str, flags: &[&str]| {
        let flags = [&["--server", server, "--since", "2026-09-01"], flags].concat();
        let record = home.json(&[&["report"], &flags[..]].concat())["records"][0].take();
        let audited = home.json(&[&["startup"], &flags[..]].concat())["servers"][0].take();
        let figures = json!({"tokens_per_start": record["startup_tokens"], "cost_usd": record["startup_cost_usd"]});
        assert_has(&audited, figures.clone());
        assert!(
            !seen
                .borrow()
                .contains(&(server.to_owned(), figures.clone())),
            "nothing changed"
        );
        seen.borrow_mut().push((server.to_owned(), figures));
    };
    agree("idle", &[]);
    let later = |id| jsonl([reply(id).usage(0, 1, 20_000, 0).session("app-24")]);
    home.append("app-24", later("msg_later"));
    home.run(&["sync"]);
    agree("idle", &["--no-sync"]);
    home.append("app-24", later("msg_last"));
    agree("idle", &[]);
    agree("idle", &["--until", "2026-09-20"]);
    let price = format!("[prices.\"{MODEL}\"]\ninput = 1\noutput = 2\n");
    home.configure(&price);
    agree("idle", &[]);
    home.configure(format!("{price}[aliases]\nidle = \"gh\""));
    agree("gh", &[]);
    home.run(&["prune", "--before", "2026-09-10", "--write"]);
    agree("gh", &["--no-sync"]);
}

#[test]
fn a_server_that_the_desktop_app_names_otherwise_is_in_use() {
    let home = Home::new();
    let tools = [
        "mcp__claude_ai_Docs__find",
        "mcp__claude_ai_Mail__send",
        "mcp__claude-in-chrome__click",
    ];
    sessions(
        &home,
        "app",
        5..25,
        vec![attachment(
            json!({"type": "deferred_tools_delta", "addedNames": tools}),
        )],
    );
    let calls = [
        "mcp__01234567-89ab-cdef-0123-456789abcdef__find",
        "mcp__Claude_in_Chrome__click",
    ];
    session(
        &home,
        "desktop",
        "app",
        9,
        calls.map(|tool| call(tool, tool, json!({}))).into(),
    );
    assert_eq!(advice(&home, &[]), ["idle", "claude_ai_Mail", "pdf"]);
}

#[test]
fn a_server_has_one_name_in_every_command() {
    let home = Home::new();
    let tool = "mcp__claude_ai_Stripe__list";
    let listing = json!({"type": "deferred_tools_delta", "addedNames": [tool], "pendingMcpServers": ["claude.ai Stripe"]});
    sessions(&home, "app", 5..25, vec![attachment(listing)]);
    home.put("app/package.json", r#"{"dependencies": {"stripe": "1"}}"#);
    let check = |args: &[&str]| {
        let page = home.run(&[args, &["--period", "all", "--format", "markdown"]].concat());
        // Only a command to type has the name as it stands in tools' names.
        let shown = page
            .replace('\\', "")
            .replace("unusedMcpServer:claude_ai_Stripe", "")
            .replace("--server claude_ai_Stripe", "");
        assert!(
            shown.contains("claude.ai Stripe") && !shown.contains("claude_ai_"),
            "{args:?}: {page}"
        );
    };
    check(&["report"]);
    check(&["startup"]);
    let failures = ["a", "b", "c"].map(|id| [call(id, tool, json!({})), result(id, "no").failed()]);
    session(&home, "used", "app", 26, failures.concat());
    for command in ["report", "startup", "summary", "perf", "session"] {
        check(&[command]);
    }
    for command in ["report", "trends"] {
        check(&[command, "--server", "claude_ai_Stripe"]);
    }
    check(&["coverage", "--project", "app"]);

    home.configure("[aliases]\n\"claude.ai Stripe\" = \"pay\"");
    assert!(!home.run(&["report", "--period", "all"]).contains("Stripe"));
}

#[test]
fn logged_parts_count_once_and_are_scaled_to_the_measured_prompt() {
    let home = Home::new();
    let tool = |name: &str, schema: Value| json!({"name": name, "description": tokens(100), "schema": schema});
    let schema = json!({"description": tokens(100)});
    let tools = [
        tool("mcp__db__run", schema),
        tool(
            "mcp__lazy__go_on",
            json!({"description": tokens(100), "defer_loading": true}),
        ),
    ];
    let snapshot = |tools: &[Value]| {
        attachment(
            json!({"type": "prompt_snapshot", "systemPrompt": [tokens(500)], "tools": tools}),
        )
    };
    let files = json!([{"path": "/code/app/CLAUDE.md", "type": "Project", "content": tokens(200)}]);
    let entries =
        json!([{"name": "mcp__lazy__go_on", "description": tokens(100), "input_schema": {}}]);
    home.log(
        "s1",
        jsonl([
            attachment(json!({"type": "instructions", "files": files})),
            attachment(json!({"type": "deferred_tools_record", "entries": entries})),
            snapshot(&[]),
            reply("msg_1").usage(0, 1, 2000, 0),
            snapshot(&tools),
        ]),
    );
    let answer = home.json(&["startup"]);
    let sources = answer["sources"].as_array().unwrap().iter();
    let sources: Vec<_> = sources
        .map(|source| json!([source["source"], source["mean_tokens"]]))
        .collect();
    assert_eq!(
        json!(sources),
        json!([
            ["systemPrompt", 1100],
            ["mcpServers", 460],
            ["instructionFiles", 440],
            ["residual", 0]
        ])
    );
    assert_has(
        &home.server("db"),
        json!({"loaded_sessions": 1, "startup_tokens": 230}),
    );
    assert_has(&home.server("lazy"), json!({"startup_tokens": 230}));
}

#[test]
fn a_rebuild_is_lost_cache_and_not_a_large_result() {
    let home = Home::new();
    let turn = |second: u32, write, read| {
        reply(&format!("msg_{second}"))
            .usage(0, 1, write, read)
            .second(second)
    };
    home.log(
        "s1",
        jsonl([
            turn(0, 10_000, 0),
            turn(1, 30_000, 10_000),
            turn(400, 41_000, 0),
            attachment(json!({"type": "deferred_tools_delta", "addedNames": ["X"]})),
            turn(401, 36_000, 5_000),
            line("system").with("subtype", "compact_boundary"),
            turn(402, 3_000, 9_000),
        ]),
    );
    assert_eq!(
        home.json(&["startup"])["cache_rebuilds"],
        json!([
            {"cause": "ttlExpiry", "count": 1, "rewritten_tokens": 40_000, "extra_cost_usd": 0.138},
            {"cause": "toolsChanged", "count": 1, "rewritten_tokens": 36_000, "extra_cost_usd": 0.1242},
            {"cause": "compact", "count": 1, "rewritten_tokens": 3_000, "extra_cost_usd": 0.01035},
        ])
    );
}

#[test]
fn advice_needs_twenty_startups_a_week_and_the_latest_session() {
    let home = busy_home();
    assert_eq!(advice(&home, &[]), ["idle", "pdf"]);
    assert_eq!(advice(&home, &["--since", "2026-09-06"]), [""; 0]);
    session(
        &home,
        "bare",
        "app",
        28,
        vec![reply("msg_bare").usage(0, 1, 9000, 0)],
    );
    assert_eq!(advice(&home, &[]), [""; 0]);

    let hurried = Home::new();
    ["a", "b", "c", "d"]
        .into_iter()
        .for_each(|project| sessions(&hurried, project, 5..11, Vec::new()));
    assert_eq!(advice(&hurried, &[]), [""; 0]);
}

#[test]
fn any_use_in_a_transcript_vetoes_advice() {
    let typed = |name: &str| prompt(&format!("<command-name>/{name}</command-name>"));
    for (used, line) in [
        (
            "idle",
            call("t", "mcp__idle__query", json!({}))
                .with("isSidechain", true)
                .with("agentId", "a"),
        ),
        ("idle", call("t", "mcp__0b1c__query", json!({}))),
        (
            "idle",
            call("t", "ReadMcpResourceTool", json!({"server": "idle"})),
        ),
        (
            "idle",
            attachment(json!({"type": "mcp_resource", "server": "idle"})),
        ),
        ("idle", typed("mcp__idle__plan")),
        ("idle", typed("idle:plan (MCP)")),
        ("pdf", call("t", "Skill", json!({"skill": "pdf"}))),
        (
            "pdf",
            call("t", "Read", json!({"file_path": "/x/skills/pdf/SKILL.md"})),
        ),
        ("pdf", typed("kit:pdf")),
    ] {
        let home = busy_home();
        home.configure("[aliases]\n0b1c = \"idle\"");
        session(&home, "late", "app/src", 30, vec![line.clone()]);
        let mut left = vec!["idle", "pdf"];
        left.retain(|name| *name != used);
        assert_eq!(advice(&home, &["--until", "2026-09-25"]), left, "{line}");
    }
}

#[test]
fn any_use_in_config_vetoes_advice() {
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "mcp_tool", "server": "idle", "tool": "log"}]}]}}).to_string();
    for (used, file, content) in [
        ("idle", ".claude/settings.json", &*hooks),
        ("idle", "app/.claude/settings.local.json", &hooks),
        ("idle", "kit/hooks/hooks.json", &hooks),
        (
            "pdf",
            "app/.claude/agents/team/a.md",
            "\u{feff}---\r\nskills:\r\n  - pdf\r\n---\r\n",
        ),
    ] {
        let home = busy_home();
        let plugins = json!({"plugins": {"kit@market": [{"installPath": home.path.join("kit")}]}});
        home.put(
            ".claude/plugins/installed_plugins.json",
            plugins.to_string(),
        );
        home.put(file, content);
        let advice = advice(&home, &[]);
        assert!(
            advice.len() == 1 && !advice.contains(&used.to_owned()),
            "{file}: {advice:?}"
        );
    }
}

#[test]
fn a_server_used_in_one_project_is_advised_off_only_in_the_others() {
    let home = busy_home();
    sessions(&home, "shop", 5..25, Vec::new());
    home.put("shop/.git/HEAD", "");
    session(
        &home,
        "used",
        "shop/web",
        9,
        vec![call("t", "mcp__idle__query", json!({}))],
    );
    assert_eq!(advice(&home, &["--server", "idle"]), ["idle in ~/app"]);
    assert_eq!(advice(&home, &["--project", "shop"]), ["pdf"]);
}

#[test]
fn a_global_file_is_cut_only_if_every_active_project_has_the_evidence() {
    let home = busy_home();
    home.put(".claude/CLAUDE.md", RULE);
    let saved =
        || home.json(&["startup", "--project", "app"])["text_compression"]["tokens_saved"].take();
    assert_eq!(saved(), 11);
    session(
        &home,
        "bare",
        "shop",
        9,
        vec![reply("msg_bare").usage(0, 1, 9000, 0)],
    );
    assert_eq!(saved(), 0);
    let stored = std::fs::read(home.db()).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("Search the index"));
}

#[test]
fn audit_config_knows_the_servers_that_were_seen() {
    let home = busy_home();
    home.put("app/.cursor/mcp.json", r#"{"mcpServers": {"new one": {}}}"#);
    home.put("app/CLAUDE.md", "Use mcp__gh__other and mcp__new_one__x.\nSee `src/gone.rs`, mcp__idel__query and mcp__ide__getDiagnostic.\n");
    let findings = home.json(&["audit-config", "--project", "app"])["findings"].take();
    assert_has(
        &findings[0],
        json!({"file": "CLAUDE.md", "line": 2, "category": "dead_path", "severity": "error"}),
    );
    let shown = home.run(&["audit-config", "--project", "app"]);
    insta::assert_snapshot!(shown);
    home.error(&["audit-config", "--project", "nowhere"], 1);
}
