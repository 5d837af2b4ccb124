//! Dependencies against the servers and skills that a person has.

use crate::{
    home::{Home, assert_has, assert_warns},
    lines::*,
};
use serde_json::{Value, json};

fn shop() -> Home {
    let home = Home::new();
    let needs = json!({"pg": "8", "stripe": "18", "next": "15", "@sentry/node": "9", "left-pad": "1", "zod": "4", "ui": "*"});
    home.put(
        "shop/package.json",
        json!({"dependencies": needs, "devDependencies": {"@playwright/test": "1"}}).to_string(),
    );
    home.put("shop/packages/ui/package.json", r#"{"name": "ui"}"#);
    let project = home.path.join("shop").display().to_string();
    let config = json!({"mcpServers": {"stripe": {}, "sentry": {}}, "projects": {&project: {"disabledMcpServers": ["sentry"]}}});
    home.put(".claude.json", config.to_string());
    let here = [
        call("a", "mcp__prod-postgres__query", json!({})),
        call("b", "Skill", json!({"skill": "webapp-testing"})),
    ];
    home.log(
        "s1",
        jsonl(here.map(|line| line.with("cwd", project.as_str()))),
    );
    home.log(
        "elsewhere",
        jsonl([call("c", "mcp__stripe__list", json!({})).session("s2")]),
    );
    home
}

fn states(answer: &Value) -> Value {
    let dependencies = answer["dependencies"].as_array().unwrap().iter();
    dependencies
        .map(|it| (it["name"].as_str().unwrap(), it["state"].clone()))
        .collect()
}

#[test]
fn each_dependency_has_a_state_with_its_evidence() {
    let home = shop();
    let answer = home.json(&["coverage", "--project", "shop"]);
    let expected = json!({
        "pg": "used", "@playwright/test": "used", "stripe": "idle",
        "next": "gap", "@sentry/node": "gap", "zod": "gap", "left-pad": "unknown",
    });
    assert_eq!(states(&answer), expected);
    assert_has(&answer, json!({"technologies": 5, "coverage": 0.6}));
    assert_eq!(
        answer["dependencies"][0]["tooling"],
        json!([{"kind": "server", "name": "prod-postgres", "calls": 1}])
    );
    let page = home.run(&["coverage", "--project", "shop"]);
    insta::assert_snapshot!(page.split_once("\n\n").unwrap().1);
}

#[test]
fn a_docs_server_and_the_users_catalog_change_the_states() {
    let home = shop();
    home.put(
        "shop/.mcp.json",
        r#"{"mcpServers": {"context7": {}, "padder": {}}}"#,
    );
    let entry = "[technology.padding]\ncategory = 'ui'\npriority = 'low'\nservers = ['padder']\npackages.npm = ['left-*']";
    home.put_config("catalog.toml", entry);
    let answer = home.json(&["coverage", "--project", "shop"]);
    assert_has(
        &states(&answer),
        json!({"next": "docs_only", "left-pad": "idle", "pg": "used"}),
    );
    home.put_config("catalog.toml", "\n[technology");
    assert!(
        home.error(&["coverage"], 1)
            .contains("catalog.toml:2: not valid TOML")
    );
}

#[test]
fn a_broken_manifest_is_named_and_knowing_nothing_is_not_full_coverage() {
    let home = Home::new();
    assert!(home.run(&["coverage"]).contains("No package.json"));
    home.put("api/go.mod", "module a\n\nrequires b v1\n");
    home.put("requirements.txt", "obscure\n");
    let answer = home.json(&["coverage"]);
    assert_warns(&answer, "api/go.mod:3: ");
    assert_has(
        &answer,
        json!({"coverage": null, "manifests": ["requirements.txt"]}),
    );
}
