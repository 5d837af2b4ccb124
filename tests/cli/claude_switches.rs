//! The edits that `apply` offers for Claude Code, and those that it does not.

use crate::{
    causes::shape,
    config_home::*,
    home::{Home, assert_has},
    lines::*,
    startup::session,
};
use serde_json::{Value, json};

const PLUGIN: &str = "unusedPlugin:kit@lab";

fn deny(rule: &str) -> Value {
    json!({"permissions": {"deny": [rule]}})
}

#[test]
fn only_what_ordinary_work_does_without_is_advised() {
    let home = idle_home();
    home.put("app/.claude/commands/git/push.md", "Push.");
    let advice = home.json(&["apply", "--all"])["outcomes"].take();
    let targets = advice.as_array().unwrap().iter();
    let mut targets = Vec::from_iter(targets.map(|one| one["target"].as_str().unwrap()));
    targets.sort_unstable();
    assert_eq!(
        targets,
        [
            "EnterWorktree",
            "Monitor",
            "Workflow",
            "git:push",
            "idle",
            "kit@lab",
            "mcp__gh__fork",
            "pdf",
            "reviewer"
        ]
    );
    assert_refuses(&home, "unusedTool:Skill", "more room");
    assert_refuses(&home, "unusedAgent:Plan", "built into");
    assert_refuses(&home, "unusedSkill:kit:tips --force", PLUGIN);
    assert_adds(
        &home,
        "unusedAgent:kit:tester --force",
        SETTINGS,
        json!([deny("Agent(kit:tester)")]),
    );
}

#[test]
fn what_serves_another_tool_can_go_after_it() {
    let home = idle_home();
    assert_refuses(
        &home,
        "unusedTool:ExitWorktree",
        "as long as it has EnterWorktree",
    );
    assert_refuses(&home, "unusedSkill:workflow-authoring", "lengthens");
    settings(
        &home,
        json!({"permissions": {"deny": ["EnterWorktree", "Workflow"]}}),
    );
    assert_adds(
        &home,
        "unusedTool:ExitWorktree",
        SETTINGS,
        json!([deny("ExitWorktree")]),
    );
    assert_eq!(
        outcome(&home, "unusedSkill:workflow-authoring")["status"],
        "wouldApply"
    );
}

#[test]
fn what_is_off_by_any_rule_in_any_scope_is_already_off() {
    let home = idle_home();
    let fork = "unusedTool:mcp__gh__fork";
    for (request, setting, is_off) in [
        (fork, deny("mcp__gh__f*"), true),
        (fork, deny("mcp__gh"), true),
        (fork, deny("mcp__g"), false),
        (fork, deny("mcp__gh__fork(*)"), false),
        ("unusedTool:Workflow", deny("Work*"), true),
        ("unusedTool:Workflow", deny("Workflow(*)"), true),
        ("unusedAgent:reviewer", deny("Task(reviewer)"), true),
        ("unusedAgent:reviewer", deny("Agent(*)"), true),
        ("unusedAgent:reviewer", deny("Agent(rev*)"), false),
        (
            "unusedSkill:pdf",
            json!({"skillOverrides": {"pdf": "off"}}),
            true,
        ),
        ("unusedSkill:pdf", deny("Skill(pdf)"), false),
        (
            "unusedMcpServer:idle",
            json!({"deniedMcpServers": [{"serverCommand": ["idle", "SECRET"]}]}),
            true,
        ),
        (PLUGIN, json!({"enabledPlugins": {"kit@lab": false}}), true),
    ] {
        for file in [LOCAL, MANAGED] {
            put(&home, file, &setting);
            let reason = outcome(&home, &format!("{request} --force"))["reason"].take();
            assert_eq!(
                reason,
                json!(is_off.then_some("It is already off.")),
                "{file}: {setting}"
            );
            put(&home, file, "{}");
        }
    }
}

#[test]
fn what_an_administrator_decides_is_not_offered() {
    let home = idle_home();
    let managed = json!({"allowManagedPermissionRulesOnly": true, "enabledPlugins": {"kit@lab": true}, "promptCacheTtl": "5m"});
    put(&home, MANAGED, managed);
    for request in [
        "unusedTool:Workflow",
        "unusedAgent:reviewer",
        PLUGIN,
        "cacheTtl:1h",
    ] {
        assert_refuses(&home, &format!("{request} --force"), "Your administrator");
    }
}

#[test]
fn nothing_is_promised_while_a_plugins_twin_would_take_over() {
    let home = idle_home();
    let twin = json!({"command": "idle", "args": ["SECRET"], "env": {"OTHER": "1"}});
    put(
        &home,
        "kit/.mcp.json",
        json!({"db": {"command": "db"}, "twin": twin}),
    );
    assert_refuses(
        &home,
        "unusedMcpServer:idle",
        "plugin:kit:twin is the same server",
    );
    assert_has(
        &outcome(&home, "unusedMcpServer:idle --force"),
        json!({"status": "wouldApply", "tokens_per_start": null}),
    );
    settings(
        &home,
        json!({"deniedMcpServers": [{"serverName": "plugin:kit:twin"}]}),
    );
    assert_eq!(
        outcome(&home, "unusedMcpServer:idle")["status"],
        "wouldApply"
    );

    install(&home, &["kit", "other"]);
    put(&home, "other/.mcp.json", json!({"same": {"command": "db"}}));
    settings(
        &home,
        json!({"enabledPlugins": {"kit@lab": true, "other@lab": true}}),
    );
    assert_refuses(&home, PLUGIN, "plugin:other:same");
}

#[test]
fn a_shared_server_with_a_namesake_is_switched_off_by_name() {
    let home = idle_home();
    put(&home, "app/.mcp.json", json!({"mcpServers": {"idle": {}}}));
    let toggled = json!({"projects": {"~/app": {"disabledMcpServers": ["idle"]}}});
    assert_adds(
        &home,
        "unusedMcpServer:idle --project app --force",
        ".claude.json",
        json!([toggled]),
    );
}

#[test]
fn a_plugin_is_switched_off_in_the_scope_that_turns_it_on() {
    let home = idle_home();
    let off = json!({"enabledPlugins": {"kit@lab": false}});
    assert_adds(&home, PLUGIN, SETTINGS, json!([off]));
    put(
        &home,
        "app/.claude/settings.json",
        json!({"enabledPlugins": {"kit@lab": true}}),
    );
    assert_adds(&home, PLUGIN, SETTINGS, json!([off, off]));
    put(&home, SETTINGS, "{}");
    assert_adds(&home, PLUGIN, LOCAL, json!([off]));
}

#[test]
fn a_plugins_passive_parts_are_a_trade_off() {
    let home = idle_home();
    put(
        &home,
        "kit/hooks/hooks.json",
        json!({"description": "None yet", "hooks": {"Stop": []}}),
    );
    assert_eq!(outcome(&home, PLUGIN)["trade_off"], Value::Null);
    put(&home, "kit/.lsp.json", json!({"go": {"command": "gopls"}}));
    home.put("kit/bin/kit", "");
    assert_eq!(
        outcome(&home, PLUGIN)["trade_off"],
        "You also lose what works without a call: its language servers, programs."
    );
}

#[test]
fn no_skill_is_advised_off_while_the_listing_is_full() {
    for (described, setting, is_full) in [
        (22, json!({}), true),
        (115, json!({}), true),
        (115, json!({"skillOverrides": {"bare": "name-only"}}), false),
        (3, json!({}), false),
        (3, json!({"skillListingBudgetFraction": 0.001}), true),
    ] {
        let entries = (0..described).map(|n| format!("- s{n}: {}\n", tokens(63)));
        let listing = String::from_iter(entries) + "- bare\n";
        let home = Home::new();
        put(&home, SETTINGS, &setting);
        let listing = attachment(json!({"type": "skill_listing", "content": listing}));
        session(
            &home,
            "s",
            "app",
            9,
            vec![listing, reply("m").usage(0, 1, 20_000, 0)],
        );
        let reason = if is_full {
            "listing is full"
        } else {
            "too little evidence"
        };
        assert_refuses(&home, "unusedSkill:s1", reason);
    }
}

#[test]
fn tool_search_is_turned_on_unless_something_keeps_it_off() {
    let mut home = idle_home();
    let request = "deferTools:all --force";
    let on = json!([{"env": {"ENABLE_TOOL_SEARCH": "true"}}]);
    home.env
        .insert("ANTHROPIC_BASE_URL", "http://localhost/SECRET".into());
    let outcome = assert_adds(&home, request, SETTINGS, on);
    assert!(outcome["trade_off"].as_str().unwrap().contains("gateway"));
    home.env
        .insert("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "1".into());
    assert_refuses(&home, request, "keeps tool search off");
}

#[test]
fn always_load_is_taken_back_where_it_is_set() {
    let home = Home::new();
    let searched = attachment(json!({"type": "deferred_tools_delta", "addedNames": ["WebFetch"]}));
    let lines = [
        &[searched][..],
        &shape("1", &[("mcp__db__go", 1000)]),
        &[reply("m").usage(0, 1, 3000, 0)],
    ];
    session(&home, "s", "app", 9, lines.concat());
    let servers = |is_loaded| json!({"mcpServers": {"db": {"alwaysLoad": is_loaded}}});
    let request = "deferTools:db --force";
    put(&home, ".claude.json", servers(false));
    assert_refuses(&home, request, "No config of yours sets alwaysLoad");
    put(&home, ".claude.json", servers(true));
    assert_adds(&home, request, ".claude.json", json!([servers(false)]));
    put(&home, "app/.mcp.json", servers(true));
    assert_adds(&home, request, "app/.mcp.json", json!([servers(false)]));
    put(
        &home,
        ".claude.json",
        json!({"projects": {"{home}/app": servers(true)}}),
    );
    assert_adds(
        &home,
        request,
        ".claude.json",
        json!([{"projects": {"~/app": servers(false)}}]),
    );
}

#[test]
fn a_cache_lifetime_is_set_unless_something_wins_over_it() {
    let mut home = idle_home();
    let (long, short) = ("cacheTtl:1h --force", "cacheTtl:subagents:5m --force");
    home.env.insert("ENABLE_PROMPT_CACHING_1H", "1".into());
    assert_adds(&home, long, SETTINGS, json!([{"promptCacheTtl": "1h"}]));
    assert_adds(
        &home,
        short,
        SETTINGS,
        json!([{"subagentPromptCacheTtl": "5m"}]),
    );
    put(&home, LOCAL, json!({"promptCacheTtl": "5m"}));
    assert_refuses(&home, "cacheTtl:1h", "A project's own setting wins");
    home.env.insert("CLAUDE_CODE_PROMPT_CACHE_TTL", "5m".into());
    assert_refuses(&home, long, "Set CLAUDE_CODE_PROMPT_CACHE_TTL to 1h");
    settings(&home, json!({"env": {"FORCE_PROMPT_CACHING_5M": "1"}}));
    assert_refuses(&home, long, "Unset FORCE_PROMPT_CACHING_5M");
    assert_refuses(&home, short, "already set");
}

#[test]
fn a_window_is_set_within_the_clients_range_and_for_each_model_that_has_one() {
    let mut home = idle_home();
    let request = "compactWindow:100000 --force";
    assert_refuses(&home, "compactWindow:99999 --force", "100000 to 1000000");
    let of_model = |window| json!({"modelSettings": {MODEL: {"autoCompactWindow": window}}});
    settings(&home, of_model(500_000));
    assert_adds(
        &home,
        request,
        SETTINGS,
        json!([{"autoCompactWindow": 100_000}, of_model(100_000)]),
    );
    home.env
        .insert("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "300000".into());
    assert_refuses(&home, request, "CLAUDE_CODE_AUTO_COMPACT_WINDOW wins");
    put(&home, ".claude.json", json!({"autoCompactEnabled": false}));
    assert_refuses(&home, request, "turned automatic compaction off");
}

#[test]
fn a_hook_that_runs_a_skill_or_cannot_be_read_holds_advice_back() {
    let home = idle_home();
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"command": "claude -p /pdf"}]}]}});
    put(&home, "app/.claude/settings.local.json", hooks);
    assert_refuses(&home, "unusedSkill:pdf", "in use");
    assert_eq!(
        outcome(&home, "unusedMcpServer:idle")["status"],
        "wouldApply"
    );
    put(
        &home,
        "app/.claude/settings.local.json",
        r#"{"hooks": {},}"#,
    );
    assert_refuses(
        &home,
        "unusedMcpServer:idle",
        "settings.local.json: not valid JSON",
    );
}

#[test]
fn sessions_without_a_listing_do_not_count_as_full_ones() {
    let home = idle_home();
    let entries = (0..115).map(|n| format!("- s{n}: {}\n", tokens(63)));
    let full = json!({"type": "skill_listing", "content": String::from_iter(entries) + "- bare\n"});
    for day in 1..5 {
        let mut lines = Vec::from_iter((day == 4).then(|| attachment(full.clone())));
        lines.push(reply(&format!("old{day}")).usage(0, 1, 20_000, 0));
        session(&home, &format!("old{day}"), "old", day, lines);
    }
    assert_eq!(outcome(&home, "unusedSkill:pdf")["status"], "wouldApply");
}

#[test]
fn an_agent_that_a_session_ran_as_is_in_use() {
    let home = idle_home();
    assert_eq!(
        outcome(&home, "unusedAgent:reviewer")["status"],
        "wouldApply"
    );
    let setting = json!({"type": "agent-setting", "agentSetting": "reviewer", "sessionId": "own"});
    home.log("own", jsonl([setting, reply("m").usage(1, 1, 0, 0)]));
    assert_refuses(&home, "unusedAgent:reviewer", "in use");
}
