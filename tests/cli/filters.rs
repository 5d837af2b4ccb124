//! Short names for projects and servers, and `--model`.

use crate::{
    home::{Home, assert_has, assert_warns},
    lines::*,
    mcp::Client,
    report::dollars,
};
use serde_json::{Value, json};

fn home() -> Home {
    let home = Home::new();
    for (id, project, server) in [
        ("a", "/work/shop", "plugin_kit_atlas"),
        ("b", "/work/shop/api", "claude_ai_Wiki"),
        ("c", "/work/blog", "plugin_kit_wiki"),
        ("d", "/old/blog", "github"),
    ] {
        let call = call(id, &format!("mcp__{server}__find"), json!({})).usage(1, 1, 0, 0);
        home.log(id, jsonl([call.session(id).with("cwd", project)]));
    }
    home
}

#[test]
fn a_short_name_stands_for_the_one_project_or_server_that_it_fits() {
    let home = home();
    let shop = home.json(&["summary", "--project", "Shop"]);
    assert_eq!(
        (&shop["calls"], &shop["filter"]["project"]),
        (&json!(2), &json!("/work/shop"))
    );
    assert_eq!(home.json(&["summary", "--project", "old/blog"])["calls"], 1);
    assert_has(
        &home.json(&["trends", "--server", "Atlas"]),
        json!({"server": "plugin_kit_atlas", "warnings": []}),
    );
    assert_eq!(
        home.json(&["optimize", "--project", "shop"])["warnings"],
        json!([])
    );

    let mut client = Client::start(&home);
    let answer = client.call(
        "get_mcp_usage",
        json!({"project": "shop", "server": "atlas"}),
    );
    assert_has(
        &answer,
        json!({"server": "plugin_kit_atlas", "total_calls": 2}),
    );
    assert!(
        client
            .call("get_optimization_report", json!({"project": "shop"}))
            .get("_warnings")
            .is_none()
    );
}

#[test]
fn a_name_that_fits_several_or_none_lists_the_candidates() {
    let home = home();
    assert!(
        home.error(&["report", "--project", "blog"], 1)
            .contains("name one of: /old/blog, /work/blog")
    );
    let servers = "name one of: claude_ai_Wiki, plugin_kit_wiki";
    assert!(
        home.error(&["report", "--server", "wiki"], 1)
            .contains(servers)
    );
    assert!(
        Client::start(&home)
            .error("get_mcp_usage", json!({"server": "wiki"}))
            .contains(servers)
    );
    assert_warns(
        &home.json(&["report", "--server", "git"]),
        "did you mean github?",
    );
    assert_warns(
        &home.json(&["report", "--project", "shpo"]),
        "did you mean /work/shop?",
    );
    assert_warns(
        &home.json(&["report", "--model", "sonet"]),
        "did you mean claude-sonnet-4-6?",
    );
}

#[test]
fn a_path_is_never_taken_for_a_short_name() {
    let home = home();
    assert_eq!(home.json(&["summary", "--project", "./shop"])["calls"], 0);
    home.log(
        "e",
        jsonl([search("e")
            .session("e")
            .with("cwd", home.path.join("shop").to_str())]),
    );
    assert_eq!(
        home.json(&["summary", "--project", "shop"])["filter"]["project"],
        "~/shop"
    );
}

#[test]
fn commands_that_change_things_never_guess_a_project() {
    let home = home();
    home.run(&["sync"]);
    home.output(&["prune", "--project", "shop", "--write"]);
    assert_eq!(home.json(&["summary", "--no-sync"])["calls"], 4);
    let applied = home.output(&[
        "apply",
        "unusedMcpServer:github",
        "--project",
        "shop",
        "--force",
    ]);
    assert!(!(applied.stdout + &applied.stderr).contains("/work/shop"));
}

/// One thread, in which three models make one, two and three calls.
fn mixed() -> Home {
    let home = Home::new();
    let models = [
        "claude-opus-4",
        "claude-opus-4-6",
        "claude-opus-4-6",
        MODEL,
        MODEL,
        MODEL,
    ];
    let turns = (0..).zip(models).flat_map(|(n, model)| {
        let id = format!("toolu_{n}");
        let call = search(&id)
            .usage(1000 * (n + 1), 100, 0, 0)
            .with("message/model", model);
        [call, result(&id, tokens(200))].map(|line| line.second(n as u32))
    });
    home.log("s1", jsonl(turns));
    home.log(
        "s2",
        jsonl([reply("msg")
            .usage(10, 10, 0, 0)
            .with("message/model", "claude-haiku-4-5")
            .session("s2")
            .second(99)]),
    );
    home
}

#[test]
fn a_model_picks_its_own_calls_and_responses_within_a_thread() {
    let home = mixed();
    for (model, calls) in [
        ("claude-opus-4", 1),
        ("opus-4-6", 2),
        ("OPUS", 3),
        ("sonnet", 3),
    ] {
        let ask = |command| home.json(&[command, "--model", model]);
        let (report, summary, trends) = (ask("report"), ask("summary"), ask("trends"));
        assert_has(
            &summary,
            json!({"calls": calls, "responses": calls, "sessions": 1}),
        );
        assert_has(
            &report,
            json!({"total_calls": calls, "cost_usd": summary["cost_usd"]}),
        );
        assert_has(
            &trends["total"],
            json!({"calls": calls, "cost_usd": summary["cost_usd"]}),
        );
        assert_eq!(
            (
                &report["records"][0]["calls"],
                &ask("perf")["tools"][0]["calls"]
            ),
            (&json!(calls), &json!(calls))
        );
    }
    let cost = |flags: &[&str]| dollars(&home.json(&[&["summary"], flags].concat())["cost_usd"]);
    let parts: f64 = ["opus", "sonnet", "haiku"]
        .iter()
        .map(|model| cost(&["--model", model]))
        .sum();
    assert!((parts - cost(&[])).abs() < 1e-5);
    let answer: Value =
        Client::start(&home).call("get_session_analytics", json!({"model": "opus"}));
    assert_eq!(answer["calls"], 3);
}

#[test]
fn a_model_picks_a_whole_session_and_is_refused_where_it_means_nothing() {
    let home = mixed();
    assert_has(
        &home.json(&["session", "--model", "sonnet"])["session"],
        json!({"id": "s1", "calls": 6}),
    );
    for command in [
        "optimize",
        "startup",
        "dashboard",
        "apply",
        "coverage",
        "status",
    ] {
        let error = home.error(&[command, "--model", "opus"], 2);
        assert!(error.contains("--model is for report, summary"), "{error}");
    }
}
