//! The page as a file. `tests/interop` loads it in a browser.

use crate::{home::Home, lines::*, mcp::Client};
use serde_json::{Value, json};
use std::{fs, os::unix::fs::PermissionsExt};

fn page(home: &Home, args: &[&str]) -> String {
    let written = home.run(&[&["dashboard", "--output", "page.html"], args].concat());
    assert_eq!(written, "Wrote ~/page.html\n");
    fs::read_to_string(home.path.join("page.html")).unwrap()
}

#[track_caller]
fn after<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark)
        .unwrap_or_else(|| panic!("no `{mark}`"))
        .1
}

/// The value of the first attribute of this name.
#[track_caller]
fn attribute(html: &str, name: &str) -> String {
    let value = after(html, &format!("{name}=\"")).split('"').next();
    value.unwrap().replace("&#34;", "\"")
}

fn dollars(amount: &Value) -> String {
    format!("${:.4}", amount.as_f64().unwrap())
}

#[test]
fn the_cli_the_mcp_server_and_the_page_show_the_same_figures() {
    let home = Home::from_fixture("demo");
    let (page, mut client) = (page(&home, &[]), Client::start(&home));
    let cli = |command| {
        let output = home.output(&[command, "--period", "month", "--format", "json"]);
        let mut answer: Value = serde_json::from_str(&output.stdout).unwrap();
        answer.as_object_mut().unwrap().remove("warnings");
        answer
    };
    let (month, whole) = (
        json!({"period": "month", "max_tokens": 99_000}),
        json!({"max_tokens": 99_000}),
    );

    let (report, served) = (cli("report"), client.call("get_mcp_usage", month.clone()));
    let (records, served) = (
        report["records"].as_array().unwrap(),
        served["records"].as_array().unwrap(),
    );
    assert!(records.len() > 10 && records.len() == served.len());
    for record in records {
        assert!(served.contains(record), "{record}");
        let server = record["server"].as_str().unwrap();
        if record["never_called"] == true {
            let name = record["name"].as_str().unwrap_or(server);
            let cell = after(after(after(&page, "id=\"idle\""), name), "startup_cost_usd");
            let cost = Some(&record["startup_cost_usd"]).filter(|cost| !cost.is_null());
            assert_eq!(
                attribute(cell, "title"),
                cost.map_or("-".to_owned(), dollars)
            );
            continue;
        }
        let rows = after(&page, &format!("data-server=\"{server}\""));
        let row = after(
            rows,
            &format!(
                "data-value=\"{}\"",
                record["tool"].as_str().unwrap_or(server)
            ),
        );
        for field in [
            "context_share",
            "cost_usd",
            "calls",
            "errors",
            "p50_ms",
            "p95_ms",
        ] {
            let shown = attribute(after(row, &format!("data-field=\"{field}\"")), "data-value");
            assert_eq!(
                shown.parse().ok(),
                record[field].as_f64(),
                "{field} of {record}"
            );
        }
    }

    let card = |label| attribute(after(&page, &format!("<dt>{label}")), "title");
    let summary = cli("summary");
    assert_eq!(client.call("get_session_analytics", month.clone()), summary);
    assert_eq!(card("Total cost"), dollars(&summary["cost_usd"]));
    assert_eq!(card("MCP cost"), dollars(&report["mcp"]["cost_usd"]));
    for list in ["models", "projects"] {
        let first = after(after(&page, &format!("id=\"{list}\"")), "class=\"amount\"");
        assert_eq!(
            attribute(first, "title"),
            dollars(&summary[list][0]["cost_usd"])
        );
    }

    let waste = cli("optimize");
    assert_eq!(client.call("get_optimization_report", month), waste);
    let mut findings = waste["findings"].as_array().unwrap().iter();
    let saving =
        findings.find_map(|finding| Some(&finding["saving_usd"]).filter(|usd| !usd.is_null()));
    assert_eq!(
        attribute(after(&page, "class=\"saving\""), "<b title"),
        dollars(saving.unwrap())
    );

    let startup = cli("startup");
    assert_eq!(
        client.call("get_startup_context_audit", whole.clone()),
        startup
    );
    assert_eq!(
        card("Startup").replace(',', ""),
        startup["size"]["median"].to_string()
    );

    let mut trends = cli("trends");
    assert_eq!(
        serde_json::from_str::<Value>(&attribute(&page, "data-trends")).unwrap(),
        trends
    );
    trends["periods"].as_array_mut().unwrap().reverse();
    assert_eq!(client.call("get_usage_trends", whole), trends);
}

#[test]
fn the_page_follows_the_filters_as_the_commands_do() {
    let home = Home::from_fixture("demo");
    for flags in [
        ["--server", "github"],
        ["--project", "/home/dev/shop"],
        ["--by", "week"],
    ] {
        let mut trends = home.json(&[&["trends"], &flags[..]].concat());
        trends.as_object_mut().unwrap().remove("warnings");
        let shown = attribute(&page(&home, &flags), "data-trends");
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), trends);
    }
    assert!(page(&home, &["--days", "200"]).contains("per week"));
}

#[test]
fn an_idle_server_is_switched_off_in_the_client_that_has_it() {
    let home = Home::from_fixture("demo");
    home.put(
        ".codex/config.toml",
        "[mcp_servers.docs]\ncommand = \"docs\"\n",
    );
    let page = page(&home, &[]);
    assert!(page.contains("Copy mcp-usage apply unusedMcpServer:claude_ai_Linear\""));
    assert!(page.contains("Copy claude mcp remove --scope user -- sentry\""));
    assert!(page.contains("set enabled = false for docs.") && !page.contains("-- docs"));
}

#[test]
fn names_from_transcripts_stay_text() {
    let home = Home::new();
    let name = "</script><img src=x>\"'\u{202e}";
    let line = call("a", &format!("mcp__{name}__{name}"), json!({}))
        .usage(1, 1, 0, 0)
        .with("cwd", format!("/code/{name}"))
        .with("message/model", name);
    home.log("s1", jsonl([line]));
    let page = page(&home, &[]);
    assert!(page.contains("&#60;img src=x&#62;&#34;&#39;\\u202e"));
    assert!(!page.contains("<img") && !page.contains('\u{202e}'));
}

#[test]
fn an_anonymous_page_names_no_path() {
    let home = Home::from_fixture("demo");
    let path = "/home/dev/shop";
    assert!(page(&home, &["--project", path]).contains(path));
    for filter in [&[][..], &["--project", path]] {
        let page = page(&home, &[filter, &["--anonymize"]].concat());
        assert!(page.contains("Project 1") && page.contains("playwright"));
        for part in [
            "/home",
            "shop",
            "docs-site",
            "src/",
            home.path.to_str().unwrap(),
        ] {
            assert!(!page.contains(part), "{part}");
        }
    }

    let empty = Home::new();
    let folder = empty.path.to_str().unwrap();
    assert!(page(&empty, &[]).contains(&format!("no transcripts found in {folder}")));
    assert!(!page(&empty, &["--anonymize"]).contains(folder));
}

#[test]
fn the_file_is_private_and_replaces_only_an_earlier_page() {
    let home = Home::new();
    let file = home.put("page.html", page(&home, &[]));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    assert!(page(&home, &[]).contains("No sessions in this window"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let notes = home.put("notes.html", "mine");
    let error = home.error(&["dashboard", "--output", "notes.html"], 1);
    assert!(error.contains("is not a dashboard"), "{error}");
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
    let error = home.error(&["dashboard", "--output", "no/such/page.html"], 1);
    assert!(
        error.contains("cannot write ~/no/such/page.html"),
        "{error}"
    );

    let default = home.json(&["dashboard"])["path"].take();
    assert!(
        default
            .as_str()
            .unwrap()
            .ends_with("mcp-usage/dashboard.html")
    );
}
