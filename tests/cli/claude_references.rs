//! Uses that only Claude Code's config shows.

use crate::{config_home::*, home::Home, lines::Line};
use serde_json::{Value, json};

const SERVER: &str = "unusedMcpServer:idle";
const TOOL: &str = "unusedTool:mcp__gh__fork";
const SKILL: &str = "unusedSkill:pdf";
const AGENT: &str = "unusedAgent:reviewer";
const PLUGIN: &str = "unusedPlugin:kit@lab";
const MONITOR: &str = "unusedTool:Monitor";
const ALL: [&str; 6] = [SERVER, TOOL, SKILL, AGENT, PLUGIN, MONITOR];

fn in_use(home: &Home) -> Vec<&'static str> {
    let outcomes = home.json(&[&["apply"], &ALL[..]].concat())["outcomes"].take();
    let is_used = |outcome: &Value| match outcome["reason"].as_str() {
        Some(reason) => {
            assert!(reason.starts_with("It is in use"), "{outcome}");
            true
        }
        None => false,
    };
    let all = ALL.into_iter().zip(outcomes.as_array().unwrap());
    all.filter(|(_, outcome)| is_used(outcome))
        .map(|(request, _)| request)
        .collect()
}

/// Some files, and all that they show to be in use.
type Case<'a> = (&'a [(&'a str, String)], &'a [&'a str]);

/// `other` is a second plugin.
#[track_caller]
fn check(cases: &[Case]) {
    let home = idle_home();
    install(&home, &["kit", "other"]);
    settings(
        &home,
        json!({"enabledPlugins": {"kit@lab": true, "other@lab": true}}),
    );
    for (files, used) in cases {
        files
            .iter()
            .for_each(|(name, content)| put(&home, name, content));
        assert_eq!(in_use(&home), *used, "{files:?}");
        for (name, _) in *files {
            std::fs::remove_file(home.path.join(name)).unwrap();
        }
    }
}

fn hooks(handler: Value) -> Value {
    json!({"hooks": {"Stop": [{"matcher": "mcp__idle__go", "hooks": [handler]}]}})
}

#[test]
fn a_hook_from_any_source_uses_what_it_calls() {
    let calling = || hooks(json!({"type": "mcp_tool", "server": "idle", "tool": "go"})).to_string();
    let running = |command: &str| hooks(json!({"type": "command", "command": command})).to_string();
    let manifest = "other/.claude-plugin/plugin.json";
    let in_skill = "---\nhooks:\n  Stop:\n    - hooks:\n        - {type: mcp_tool, server: gh, tool: fork}\n---\n";
    let script = "#!/bin/sh\nout=$(mcp-cli call --json gh/fork -)\n".to_owned();
    check(&[
        (&[(LOCAL, running("true"))], &[]),
        (&[(MANAGED, calling())], &[SERVER]),
        (&[(manifest, calling())], &[SERVER]),
        (
            &[
                (manifest, json!({"hooks": "./config/h.json"}).to_string()),
                ("other/config/h.json", calling()),
            ],
            &[SERVER],
        ),
        (
            &[(".claude/skills/log/SKILL.md", in_skill.to_owned())],
            &[TOOL],
        ),
        (
            &[(
                LOCAL,
                running("mcp-cli info idle/go; /bin/mcp-cli call \"gh/fork\""),
            )],
            &[SERVER, TOOL],
        ),
        (
            &[
                (LOCAL, running("\"$CLAUDE_PROJECT_DIR\"/log.sh")),
                ("app/log.sh", script.clone()),
            ],
            &[TOOL],
        ),
        (
            &[
                (
                    "other/hooks/hooks.json",
                    running("sh ${CLAUDE_PLUGIN_ROOT}/log.sh"),
                ),
                ("other/log.sh", script),
            ],
            &[TOOL],
        ),
        (
            &[(
                LOCAL,
                running("claude -p --agent reviewer --permission-prompt-tool=mcp__idle__go"),
            )],
            &[SERVER, AGENT],
        ),
        (
            &[(
                LOCAL,
                hooks(json!({"type": "agent", "prompt": "Ask mcp__idle__go."})).to_string(),
            )],
            &[SERVER],
        ),
    ]);
}

#[test]
fn front_matter_uses_what_it_lists_even_where_it_is_not_yaml() {
    let head = |yaml: &str| format!("---\nname: reviewer\n{yaml}\n---\nskills: pdf\n");
    let agent = |yaml| [("app/.claude/agents/team/a.md", head(yaml))];
    let skill = |yaml| [(".claude/skills/s/SKILL.md", head(yaml))];
    check(&[
        (
            &agent("description: Unlike idle: reads a pdf\ndisallowedTools: Monitor"),
            &[],
        ),
        (
            &agent("mcpServers:\n  - idle\n  - inline: {command: x}"),
            &[SERVER],
        ),
        (
            &agent("tools: Read, mcp__idle__*, mcp__gh__fork, Agent(a, reviewer)"),
            &[SERVER, TOOL, AGENT],
        ),
        (&agent("description: Use it: now\nskills:\n- pdf"), &[SKILL]),
        (
            &agent("skills: [kit:tips, pdf\nmcpServers: \"idle"),
            &[SERVER, SKILL, PLUGIN],
        ),
        (
            &agent("hooks:\n  Stop: [{type: mcp_tool, server: idle"),
            &[SERVER],
        ),
        (&agent("initialPrompt: /pdf the report"), &[SKILL]),
        (&skill("context: fork\nagent: reviewer"), &[AGENT]),
        (
            &skill("allowed-tools: Bash(git add:*) Monitor Skill(pdf *)"),
            &[SKILL, MONITOR],
        ),
        (
            &[("other/commands/go.md", head("allowed-tools: [mcp__idle]"))],
            &[SERVER],
        ),
        (
            &[
                (
                    "other/.claude-plugin/plugin.json",
                    json!({"agents": ["./a.md"]}).to_string(),
                ),
                ("other/a.md", head("skills: pdf")),
            ],
            &[SKILL],
        ),
    ]);
}

#[test]
fn settings_and_manifests_use_what_they_name() {
    let local = |settings: Value| [(LOCAL, settings.to_string())];
    let manifest = |plugin: &'static str, manifest: Value| [(plugin, manifest.to_string())];
    let (kit, other) = (
        "kit/.claude-plugin/plugin.json",
        "other/.claude-plugin/plugin.json",
    );
    check(&[
        (&local(json!({"agent": "reviewer"})), &[AGENT]),
        (&local(json!({"agent": "kit:tester"})), &[PLUGIN]),
        (&local(json!({"outputStyle": "kit:terse"})), &[PLUGIN]),
        (&local(json!({"theme": "custom:kit:dark"})), &[PLUGIN]),
        (
            &local(json!({"statusLine": {"command": "mcp-cli call idle/go"}})),
            &[SERVER],
        ),
        (
            &local(json!({"permissions": {"allow": ["mcp__idle", "Monitor"]}})),
            &[],
        ),
        (
            &manifest(kit, json!({"channels": [{"server": "db"}]})),
            &[PLUGIN],
        ),
        (
            &manifest(other, json!({"dependencies": [{"name": "kit"}]})),
            &[PLUGIN],
        ),
        (
            &manifest(
                other,
                json!({"experimental": {"monitors": [{"command": "tail"}]}}),
            ),
            &[MONITOR],
        ),
        (
            &manifest("other/settings.json", json!({"agent": "reviewer"})),
            &[AGENT],
        ),
    ]);
}

#[test]
fn a_skill_that_was_given_a_place_in_the_listing_is_wanted() {
    let home = idle_home();
    settings(&home, json!({"skillOverrides": {"pdf": "name-only"}}));
    assert_eq!(in_use(&home), [SKILL]);
}

#[test]
fn a_plugin_that_is_off_uses_nothing() {
    let home = idle_home();
    install(&home, &["kit", "other"]);
    put(
        &home,
        "other/hooks/hooks.json",
        hooks(json!({"type": "mcp_tool", "server": "idle"})),
    );
    settings(
        &home,
        json!({"enabledPlugins": {"kit@lab": true, "other@lab": false}}),
    );
    assert_eq!(in_use(&home), [""; 0]);
}

#[test]
fn a_plugins_parts_keep_each_other_but_not_the_plugin() {
    let home = idle_home();
    home.put("kit/skills/tips/SKILL.md", "---\nagent: tester\n---\n");
    home.put(
        "kit/agents/tester.md",
        "---\nskills: tips\ntools: mcp__plugin_kit_db__query\n---\n",
    );
    assert_eq!(in_use(&home), [""; 0]);
    for part in ["unusedMcpServer:plugin_kit_db", "unusedAgent:kit:tester"] {
        assert_refuses(&home, part, "Its own plugin needs it");
    }
}

#[test]
fn the_clients_own_counts_are_use_if_they_fall_in_the_window() {
    const RECENT: i64 = 1_790_000_000_000;
    const OLD: i64 = 1_780_000_000_000;
    let home = idle_home();
    let count = |path: &str, count: u64, at: i64| {
        let state = json!({"mcpServers": {"idle": {}}});
        put(
            &home,
            ".claude.json",
            state.with(path, json!({"usageCount": count, "lastUsedAt": at})),
        );
        in_use(&home)
    };
    assert_eq!(count("skillUsage/pdf", 3, RECENT), [SKILL]);
    assert_eq!(count("skillUsage/pdf", 3, OLD), [""; 0]);
    assert_refuses(&home, "unusedSkill:pdf --period all", "counted");
    assert_eq!(count("skillUsage/kit:unlisted", 1, RECENT), [PLUGIN]);
    assert_eq!(count("pluginUsage/kit@lab", 0, RECENT), [""; 0]);
    assert_eq!(count("pluginUsage/kit@lab", 1, RECENT), [PLUGIN]);

    put(
        &home,
        "kit/hooks/hooks.json",
        hooks(json!({"type": "command", "command": "true"})),
    );
    assert_eq!(count("pluginUsage/kit@lab", 900, RECENT), [""; 0]);
    assert!(
        outcome(&home, PLUGIN)["trade_off"]
            .as_str()
            .unwrap()
            .contains("hooks")
    );
}
